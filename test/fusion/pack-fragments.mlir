// RUN: graphc-opt %s --split-input-file --pack-fragments --pack-fragments=constants=false | FileCheck %s

module attributes {graph.target = {subgroup_size = 32, float16 = true, matrix_m = 16, matrix_n = 16, matrix_k = 16, matrix_layout = 1}} {

// CHECK-LABEL: func @a_batch_of_weights_lies_side_by_side(
// CHECK:         graph.reshape %{{.+}} [6, 3, 512] {graph.stored}
// CHECK:         graph.transpose %{{.+}} [0, 2, 1] {graph.fragments}
func.func @a_batch_of_weights_lies_side_by_side(%x: tensor<3x77x48xf16>) -> tensor<3x77x64xf16> {
  %w = graph.constant dense<1.0> : tensor<3x48x64xf16>
  %y = graph.matmul %x, %w : tensor<3x77x48xf16>, tensor<3x48x64xf16>
  return %y : tensor<3x77x64xf16>
}

// Two groups of 32 columns, by three slices of 16.
// CHECK-LABEL: func @weights_are_packed(
// CHECK:         graph.reshape %{{.+}} [2, 3, 512] {graph.stored}
// CHECK:         %[[VIEW:.+]] = graph.transpose %{{.+}} [1, 0] {graph.fragments}
// CHECK-NEXT:    graph.matmul %arg0, %[[VIEW]]
func.func @weights_are_packed(%x: tensor<77x48xf16>) -> tensor<77x64xf16> {
  %w = graph.constant dense<1.0> : tensor<48x64xf16>
  %y = graph.matmul %x, %w : tensor<77x48xf16>, tensor<48x64xf16>
  return %y : tensor<77x64xf16>
}

// CHECK-LABEL: func @many_rows_repay_packing_an_input(
// CHECK:         {graph.fragments}
func.func @many_rows_repay_packing_an_input(%x: tensor<5000x48xf16>, %w: tensor<48x64xf16>) -> tensor<5000x64xf16> {
  %y = graph.matmul %x, %w : tensor<5000x48xf16>, tensor<48x64xf16>
  return %y : tensor<5000x64xf16>
}

// CHECK-LABEL: func @others_stay(
// CHECK-NOT:     graph.fragments
// CHECK:         return
func.func @others_stay(%x: tensor<77x48xf16>, %input: tensor<48x64xf16>, %row: tensor<1x48xf16>, %single: tensor<77x48xf32>) {
  %w = graph.constant dense<1.0> : tensor<48x64xf16>
  %narrow = graph.constant dense<1.0> : tensor<48x40xf16>
  %wide = graph.constant dense<1.0> : tensor<48x64xf32>
  %fewRows = graph.matmul %x, %input : tensor<77x48xf16>, tensor<48x64xf16>
  %ragged = graph.matmul %x, %narrow : tensor<77x48xf16>, tensor<48x40xf16>
  %vector = graph.matmul %row, %w : tensor<1x48xf16>, tensor<48x64xf16>
  %f32 = graph.matmul %single, %wide : tensor<77x48xf32>, tensor<48x64xf32>
  return
}

}

// -----

module attributes {graph.target = {subgroup_size = 32, float16 = true, matrix_m = 16, matrix_n = 16, matrix_k = 16}} {

// CHECK-LABEL: func @an_unknown_layout_packs_nothing(
// CHECK-NEXT:    graph.constant
// CHECK-NEXT:    graph.matmul
func.func @an_unknown_layout_packs_nothing(%x: tensor<77x48xf16>) -> tensor<77x64xf16> {
  %w = graph.constant dense<1.0> : tensor<48x64xf16>
  %y = graph.matmul %x, %w : tensor<77x48xf16>, tensor<48x64xf16>
  return %y : tensor<77x64xf16>
}

}
