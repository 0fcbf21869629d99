// RUN: graphc-opt %s --lower-sorts | FileCheck %s

// CHECK-LABEL: func @floats_become_ascending_integers
// CHECK:         graph.bitcast %{{.+}} to i16
// CHECK:         graph.sort %{{.+}} axis 1 : tensor<3x7xi32>
func.func @floats_become_ascending_integers(%x: tensor<3x7xf16>) -> tensor<3x7xi32> {
  %y = graph.sort %x axis 1 {descending} : tensor<3x7xf16>
  return %y : tensor<3x7xi32>
}

// CHECK-LABEL: func @each_doubling_is_a_merge(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    %[[A:.+]] = graph.sort %[[X]] axis 0 {run = 2048 : i64}
// CHECK-NEXT:    %[[B:.+]] = graph.merge_runs %[[X]], %[[A]] axis 0 run 2048
// CHECK-NEXT:    %[[C:.+]] = graph.merge_runs %[[X]], %[[B]] axis 0 run 4096
// CHECK-NEXT:    return %[[C]]
func.func @each_doubling_is_a_merge(%x: tensor<8192xi32>) -> tensor<8192xi32> {
  %y = graph.sort %x axis 0 : tensor<8192xi32>
  return %y : tensor<8192xi32>
}

// CHECK-LABEL: func @wide_keys_have_shorter_runs
// CHECK-NEXT:    graph.sort %{{.+}} axis 0 {run = 1024 : i64}
func.func @wide_keys_have_shorter_runs(%x: tensor<1025xi64>) -> tensor<1025xi32> {
  %y = graph.sort %x axis 0 : tensor<1025xi64>
  return %y : tensor<1025xi32>
}

// CHECK-LABEL: func @a_short_axis_of_keys_stays
// CHECK-NEXT:    graph.sort %{{.+}} axis 1 : tensor<9000x2048xi32>
// CHECK-NEXT:    return
func.func @a_short_axis_of_keys_stays(%x: tensor<9000x2048xi32>) -> tensor<9000x2048xi32> {
  %y = graph.sort %x axis 1 : tensor<9000x2048xi32>
  return %y : tensor<9000x2048xi32>
}

// CHECK-LABEL: func @a_stored_operand_gets_keys_too
// CHECK:         graph.sort %{{.+}} axis 0 : tensor<7xi32>
func.func @a_stored_operand_gets_keys_too(%x: tensor<7xf32>) -> tensor<7xi32> {
  %sum = graph.binary add %x, %x {graph.stored} : tensor<7xf32>
  %y = graph.sort %sum axis 0 : tensor<7xf32>
  return %y : tensor<7xi32>
}
