// RUN: graphc-opt %s --merge-projections | FileCheck %s

!x = tensor<5x3xf32>
!w = tensor<3x8xf32>
!y = tensor<5x8xf32>

// CHECK-LABEL: func @siblings_merge_with_or_without_a_bias(
// CHECK:         graph.constant dense<-0.000000e+00>
// CHECK:         %[[PRODUCT:.+]] = graph.matmul {{.+}} tensor<3x24xf32>
// CHECK:         %[[ALL:.+]] = graph.binary add %[[PRODUCT]],
// CHECK-NEXT:    %[[Q:.+]] = graph.slice %[[ALL]] starts [0, 0] sizes [5, 8]
// CHECK-NEXT:    %[[V:.+]] = graph.slice %[[ALL]] starts [0, 8] sizes [5, 16]
// CHECK-NEXT:    graph.attention %[[Q]], %[[Q]], %[[V]]
func.func @siblings_merge_with_or_without_a_bias(%x: !x) -> tensor<5x16xf32> {
  %a = graph.constant dense<1.0> : !w
  %q = graph.matmul %x, %a : !x, !w
  %b = graph.constant dense<2.0> : tensor<3x16xf32>
  %product = graph.matmul %x, %b : !x, tensor<3x16xf32>
  %bias = graph.constant dense<3.0> : tensor<1x16xf32>
  %biases = graph.broadcast %bias [5, 16] : tensor<1x16xf32>
  %v = graph.binary add %biases, %product : tensor<5x16xf32>
  %y = graph.attention %q, %q, %v scale 1.0 : !y, !y, tensor<5x16xf32>
  return %y : tensor<5x16xf32>
}

// CHECK-LABEL: func @products_with_epilogues_stay_apart(
// CHECK-NOT:     graph.concat
func.func @products_with_epilogues_stay_apart(%x: !x) -> !y {
  %a = graph.constant dense<1.0> : !w
  %b = graph.constant dense<2.0> : !w
  %gate = graph.matmul %x, %a : !x, !w
  %up = graph.matmul %x, %b : !x, !w
  %y = graph.binary mul %gate, %up : !y
  return %y : !y
}

// CHECK-LABEL: func @other_inputs_and_variable_weights_stay_apart(
// CHECK-NOT:     graph.concat
func.func @other_inputs_and_variable_weights_stay_apart(%x: !x, %z: !x, %b: !w) -> !y {
  %a = graph.constant dense<1.0> : !w
  %q = graph.matmul %z, %a : !x, !w
  %k = graph.matmul %x, %a : !x, !w
  %v = graph.matmul %x, %b : !x, !w
  %y = graph.attention %q, %k, %v scale 1.0 : !y, !y, !y
  return %y : !y
}

!tall = tensor<40000000x8xf32>

// CHECK-LABEL: func @large_results_stay_apart(
// CHECK-NOT:     graph.concat
func.func @large_results_stay_apart(%x: tensor<40000000x3xf32>) -> !tall {
  %a = graph.constant dense<1.0> : !w
  %b = graph.constant dense<2.0> : !w
  %q = graph.matmul %x, %a : tensor<40000000x3xf32>, !w
  %v = graph.matmul %x, %b : tensor<40000000x3xf32>, !w
  %y = graph.attention %q, %q, %v scale 1.0 : !tall, !tall, !tall
  return %y : !tall
}
