// A depthwise kernel reads its filter with the channels last.
// RUN: graphc-opt %s --optimize-graph --fuse | FileCheck %s

// CHECK-LABEL: func @a_constant_filter_costs_no_kernel(
// CHECK-NOT:     graph.fusion
// CHECK:         graph.fusion "loop"{{.+}} (tensor<1x41x30x2xf32>, tensor<2x1x1x2xf32>)
// CHECK-NOT:     graph.fusion
func.func @a_constant_filter_costs_no_kernel(%x: tensor<1x41x30x2xf32>) -> tensor<1x40x30x2xf32> {
  %w = graph.constant dense<[[[[1.0]], [[2.0]]], [[[3.0]], [[4.0]]]]> : tensor<2x2x1x1xf32>
  %y = graph.conv %x, %w strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] {channels_last, groups = 2} : tensor<1x41x30x2xf32>, tensor<2x2x1x1xf32>
  return %y : tensor<1x40x30x2xf32>
}

// CHECK-LABEL: func @another_is_reordered_first(
// CHECK:         graph.fusion "loop"(%arg1){{.+}} -> tensor<3x1x1x2xf32>
// CHECK:         graph.fusion "loop"{{.+}} (tensor<1x41x30x2xf32>, tensor<3x1x1x2xf32>)
// CHECK-NOT:     graph.fusion
func.func @another_is_reordered_first(%x: tensor<1x41x30x2xf32>, %w: tensor<2x3x1x1xf32>) -> tensor<1x39x30x2xf32> {
  %y = graph.conv %x, %w strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] {channels_last, groups = 2} : tensor<1x41x30x2xf32>, tensor<2x3x1x1xf32>
  return %y : tensor<1x39x30x2xf32>
}

// CHECK-LABEL: func @but_not_for_a_few_pixels(
// CHECK:         graph.fusion "loop"(%arg0, %arg1)
// CHECK-NOT:     graph.fusion
func.func @but_not_for_a_few_pixels(%x: tensor<1x4x3x2xf32>, %w: tensor<2x3x1x1xf32>) -> tensor<1x2x3x2xf32> {
  %y = graph.conv %x, %w strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] {channels_last, groups = 2} : tensor<1x4x3x2xf32>, tensor<2x3x1x1xf32>
  return %y : tensor<1x2x3x2xf32>
}
