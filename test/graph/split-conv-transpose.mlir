// RUN: graphc-opt %s --split-conv-transpose --fold-constants | FileCheck %s

// Phase 0 has the taps 3, 1 and phase 1 the taps 4, 2.
// CHECK-LABEL: func @phases_become_channels(
// CHECK-NEXT: %[[W:.+]] = graph.constant dense<{{\[\[\[}}3], [1]], {{\[\[}}4], [2]]]>
// CHECK-NEXT: graph.conv %arg0, %[[W]] strides [1] dilations [1] low [1] high [1] {channels_last}
// CHECK: graph.reshape %{{.+}} [1, 12, 1]
// CHECK-NEXT: graph.slice %{{.+}} starts [0, 1, 0] sizes [1, 10, 1]
func.func @phases_become_channels(%x: tensor<1x5x1xi32>) -> tensor<1x10x1xi32> {
  %w = graph.constant dense<[[[1], [2], [3], [4]]]> : tensor<1x4x1xi32>
  %y = graph.conv_transpose %x, %w strides [2] dilations [1] low [1] high [1] {channels_last} : tensor<1x5x1xi32>, tensor<1x4x1xi32>
  return %y : tensor<1x10x1xi32>
}

!t = tensor<2x2x2xf32>

// CHECK-LABEL: func @others_stay(
// CHECK-COUNT-4: graph.conv_transpose
func.func @others_stay(%x: !t, %w: tensor<2x2x1xf32>) -> (tensor<2x5x2xf32>, tensor<2x5x2xf32>, tensor<2x4x2xf32>, tensor<2x2x4xf32>) {
  %ragged = graph.conv_transpose %x, %x strides [3] dilations [1] low [0] high [0] {channels_last} : !t, !t
  %dilated = graph.conv_transpose %x, %x strides [2] dilations [2] low [0] high [0] {channels_last} : !t, !t
  %grouped = graph.conv_transpose %x, %w strides [2] dilations [1] low [0] high [0] {channels_last, groups = 2} : !t, tensor<2x2x1xf32>
  %channelsFirst = graph.conv_transpose %x, %x strides [2] dilations [1] low [0] high [0] : !t, !t
  return %ragged, %dilated, %grouped, %channelsFirst : tensor<2x5x2xf32>, tensor<2x5x2xf32>, tensor<2x4x2xf32>, tensor<2x2x4xf32>
}
