// RUN: graphc-opt %s --optimize-graph=f16 | FileCheck %s

// The convolutions are f16 and channels last, but the shader sees neither.
// CHECK-LABEL: func @operands_stay_as_declared(
// CHECK:         graph.conv {{.*}}tensor<1x5x7x8xf16>
// CHECK:         graph.shader {{.*}} : (tensor<1x8x5x7xf32>) -> tensor<1x8x5x7xf32>
// CHECK:         graph.conv {{.*}}tensor<1x5x7x8xf16>
func.func @operands_stay_as_declared(%x: tensor<1x8x5x7xf32>, %w: tensor<8x8x1x1xf32>) -> tensor<1x8x5x7xf32> {
  %a = graph.conv %x, %w strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] : tensor<1x8x5x7xf32>, tensor<8x8x1x1xf32>
  %b = graph.shader "k"(%a) grid [1, 1, 1] {code = ""} : (tensor<1x8x5x7xf32>) -> tensor<1x8x5x7xf32>
  %c = graph.conv %b, %w strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] : tensor<1x8x5x7xf32>, tensor<8x8x1x1xf32>
  return %c : tensor<1x8x5x7xf32>
}

// CHECK-LABEL: func @dead_ones_go_and_none_is_folded(
// CHECK-NOT:     "dead"
// CHECK:         graph.shader "live"
// CHECK-NOT:     "dead"
func.func @dead_ones_go_and_none_is_folded() -> tensor<2xf32> {
  %c = graph.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %dead = graph.shader "dead"(%c) grid [1, 1, 1] {code = ""} : (tensor<2xf32>) -> tensor<2xf32>
  %live = graph.shader "live"(%c) grid [1, 1, 1] {code = ""} : (tensor<2xf32>) -> tensor<2xf32>
  return %live : tensor<2xf32>
}
