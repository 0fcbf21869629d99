// RUN: graphc-opt %s --split-scans | FileCheck %s

// CHECK-LABEL: func @a_long_row_is_scanned_in_parts_and_in_f32
// CHECK:         graph.scan sum %{{.+}} axis 2 : tensor<3x5x2048xf32>
// CHECK:         graph.scan sum %{{.+}} axis 1 : tensor<3x5x1xf32>
// CHECK:         graph.binary add
// CHECK:         graph.cast %{{.+}} to f16 : tensor<3x10000xf32>
func.func @a_long_row_is_scanned_in_parts_and_in_f32(%x: tensor<3x10000xf16>) -> tensor<3x10000xf16> {
  %y = graph.scan sum %x axis 1 : tensor<3x10000xf16>
  return %y : tensor<3x10000xf16>
}

// CHECK-LABEL: func @many_totals_are_split_again
// CHECK-COUNT-3: graph.scan max
// CHECK-NOT:     graph.scan
func.func @many_totals_are_split_again(%x: tensor<20000000xi32>) -> tensor<20000000xi32> {
  %y = graph.scan max %x axis 0 : tensor<20000000xi32>
  return %y : tensor<20000000xi32>
}

// CHECK-LABEL: func @a_total_is_carried_only_within_its_segment
// CHECK:         graph.scan sum {{.+}} : tensor<5x2048xf32>, tensor<5x2048xi32>
// CHECK:         graph.scan sum {{.+}} : tensor<5x1xf32>, tensor<5x1xi32>
// CHECK:         graph.compare eq
// CHECK:         graph.select
func.func @a_total_is_carried_only_within_its_segment(%x: tensor<9000xf32>, %s: tensor<9000xi32>) -> tensor<9000xf32> {
  %y = graph.scan sum %x, %s axis 0 : tensor<9000xf32>, tensor<9000xi32>
  return %y : tensor<9000xf32>
}

// CHECK-LABEL: func @short_rows_and_many_rows_stay
// CHECK-NEXT:    graph.scan
// CHECK-NEXT:    graph.scan
// CHECK-NEXT:    return
func.func @short_rows_and_many_rows_stay(%x: tensor<8192xf32>, %y: tensor<4096x10000xf32>)
    -> (tensor<8192xf32>, tensor<4096x10000xf32>) {
  %a = graph.scan sum %x axis 0 : tensor<8192xf32>
  %b = graph.scan sum %y axis 1 : tensor<4096x10000xf32>
  return %a, %b : tensor<8192xf32>, tensor<4096x10000xf32>
}
