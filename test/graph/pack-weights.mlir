// RUN: graphc-opt %s --pack-weights --fold-constants | FileCheck %s

// CHECK-LABEL: func @weights_repeated_over_a_batch(
// CHECK-NEXT: %[[X:.+]] = graph.reshape %arg0 [35, 2]
// CHECK-NEXT: %[[W:.+]] = graph.constant dense<{{\[\[}}1, 4], [2, 5], [3, 6]]>
// CHECK-NEXT: %[[T:.+]] = graph.transpose %[[W]] [1, 0]
// CHECK-NEXT: %[[Y:.+]] = graph.matmul %[[X]], %[[T]]
// CHECK-NEXT: graph.reshape %[[Y]] [5, 7, 3]
func.func @weights_repeated_over_a_batch(%x: tensor<5x7x2xi32>) -> tensor<5x7x3xi32> {
  %w = graph.constant dense<[[[1, 2, 3], [4, 5, 6]]]> : tensor<1x2x3xi32>
  %b = graph.broadcast %w [5, 2, 3] : tensor<1x2x3xi32>
  %y = graph.matmul %x, %b : tensor<5x7x2xi32>, tensor<5x2x3xi32>
  return %y : tensor<5x7x3xi32>
}

// CHECK-LABEL: func @batches_of_activations_stay(
// CHECK-NEXT: graph.matmul %arg0, %arg1
// CHECK-NEXT: return
func.func @batches_of_activations_stay(%x: tensor<5x7x2xf32>, %w: tensor<5x2x3xf32>) -> tensor<5x7x3xf32> {
  %y = graph.matmul %x, %w : tensor<5x7x2xf32>, tensor<5x2x3xf32>
  return %y : tensor<5x7x3xf32>
}

// CHECK-LABEL: func @three_channels_become_four(
// CHECK: %[[X:.+]] = graph.pad constant %arg0, %{{.+}} low [0, 0, 0] high [0, 0, 1]
// CHECK-NEXT: %[[W:.+]] = graph.constant dense<{{\[\[\[}}1, 2, 3, 0]]]>
// CHECK-NEXT: graph.conv %[[X]], %[[W]]
func.func @three_channels_become_four(%x: tensor<1x5x3xi32>) -> tensor<1x5x1xi32> {
  %w = graph.constant dense<[[[1, 2, 3]]]> : tensor<1x1x3xi32>
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] {channels_last} : tensor<1x5x3xi32>, tensor<1x1x3xi32>
  return %y : tensor<1x5x1xi32>
}

// CHECK-LABEL: func @aligned_and_grouped_convolutions_stay(
// CHECK-NEXT: graph.conv %arg0, %arg1
// CHECK-NEXT: graph.conv %0, %arg2
func.func @aligned_and_grouped_convolutions_stay(%x: tensor<1x5x8xf32>, %w: tensor<3x1x8xf32>, %d: tensor<3x1x1xf32>) -> tensor<1x5x3xf32> {
  %a = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] {channels_last} : tensor<1x5x8xf32>, tensor<3x1x8xf32>
  %b = graph.conv %a, %d strides [1] dilations [1] low [0] high [0] {channels_last, groups = 3} : tensor<1x5x3xf32>, tensor<3x1x1xf32>
  return %b : tensor<1x5x3xf32>
}

// A thread's vector runs along a depthwise filter's channels. Wide groups are
// matrix products, which read a filter as it is.
// CHECK-LABEL: func @only_thin_groups_store_channels_last(
// CHECK:         %[[PACKED:.+]] = graph.transpose %{{.+}} [3, 0, 1, 2]
// CHECK:         graph.conv %{{.+}}, %[[PACKED]]
// CHECK-NOT:     graph.transpose
// CHECK:         return
func.func @only_thin_groups_store_channels_last(%x: tensor<1x5x6x2xf32>) -> (tensor<1x4x6x2xf32>, tensor<1x4x6x16xf32>) {
  %thin = graph.constant dense<[[[[1.0]], [[2.0]]], [[[3.0]], [[4.0]]]]> : tensor<2x2x1x1xf32>
  %wide = graph.constant dense<1.0> : tensor<16x2x1x1xf32>
  %a = graph.conv %x, %thin strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] {channels_last, groups = 2} : tensor<1x5x6x2xf32>, tensor<2x2x1x1xf32>
  %b = graph.conv %x, %wide strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] {channels_last, groups = 2} : tensor<1x5x6x2xf32>, tensor<16x2x1x1xf32>
  return %a, %b : tensor<1x4x6x2xf32>, tensor<1x4x6x16xf32>
}

// CHECK-LABEL: func @bytes_are_transposed_before_they_are_unpacked(
// CHECK-NEXT: %[[BYTES:.+]] = graph.constant {{.*}} : tensor<80x64xi8>
// CHECK-NEXT: %[[W:.+]] = graph.cast %[[BYTES]] to f32
// CHECK-NEXT: %[[T:.+]] = graph.transpose %[[W]] [1, 0]
// CHECK-NEXT: graph.matmul %arg0, %[[T]]
func.func @bytes_are_transposed_before_they_are_unpacked(%x: tensor<3x64xf32>) -> tensor<3x80xf32> {
  %bytes = graph.constant dense<3> : tensor<64x80xi8>
  %w = graph.cast %bytes to f32 : tensor<64x80xi8>
  %y = graph.matmul %x, %w : tensor<3x64xf32>, tensor<64x80xf32>
  return %y : tensor<3x80xf32>
}
