// RUN: graphc-opt %s --expand-composites | FileCheck %s
// RUN: graphc-opt %s --optimize-graph | FileCheck %s --check-prefix=FOLDED

!table = tensor<100x3xf16>

// CHECK-LABEL: func @a_few_updates_are_selected
// CHECK-NOT:     graph.{{sort|scatter}}
// CHECK-COUNT-2: graph.select {{.+}} : tensor<100x3xi1>, tensor<100x3xf16>
// CHECK-NEXT:    return
func.func @a_few_updates_are_selected(%x: !table, %i: tensor<2xi64>, %u: tensor<2x3xf16>) -> !table {
  %y = graph.scatter replace %x, %i, %u axis 0 : !table, tensor<2xi64>, tensor<2x3xf16>
  return %y : !table
}

// CHECK-LABEL: func @many_are_sorted_and_summed_in_f32
// CHECK:         graph.sort %{{.+}} axis 0 : tensor<20xi32>
// CHECK:         graph.scan sum {{.+}} : tensor<20x3xf32>, tensor<20x3xi32>
// CHECK:         graph.search {{.+}} : tensor<20xi32>, tensor<100xi32>
func.func @many_are_sorted_and_summed_in_f32(%x: !table, %i: tensor<4x5xi32>, %u: tensor<4x5x3xf16>) -> !table {
  %y = graph.scatter add %x, %i, %u axis 0 : !table, tensor<4x5xi32>, tensor<4x5x3xf16>
  return %y : !table
}

// CHECK-LABEL: func @replacing_needs_no_scan
// CHECK:         graph.sort
// CHECK-NOT:     graph.scan
// CHECK:         return

// Known indices are sorted and searched while compiling.
// FOLDED-LABEL: func @replacing_needs_no_scan
// FOLDED-NOT:     graph.{{sort|search}}
// FOLDED:         return
func.func @replacing_needs_no_scan(%x: !table, %u: tensor<9x3xf16>) -> !table {
  %i = graph.constant dense<[7, 1, 7, -2, 50, 3, 200, 0, 9]> : tensor<9xi32>
  %y = graph.scatter replace %x, %i, %u axis 0 : !table, tensor<9xi32>, tensor<9x3xf16>
  return %y : !table
}
