// RUN: graphc-opt %s --apply-algorithms --fold-constants | FileCheck %s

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

// Phase 0 has the tap 2, and phase 1 the taps 3, 1.
// CHECK-LABEL: func @unequal_phases_are_convolutions(
// CHECK-DAG: %[[EVEN:.+]] = graph.constant dense<2>
// CHECK-DAG: %[[ODD:.+]] = graph.constant dense<{{\[\[\[}}3], [1]]]>
// CHECK-DAG: graph.conv %arg0, %[[EVEN]] strides [1] dilations [1] low [0] high [0]
// CHECK-DAG: graph.conv %arg0, %[[ODD]] strides [1] dilations [1] low [0] high [1]
// CHECK: graph.concat
func.func @unequal_phases_are_convolutions(%x: tensor<1x5x1xi32>) -> tensor<1x9x1xi32> {
  %w = graph.constant dense<[[[1], [2], [3]]]> : tensor<1x3x1xi32>
  %y = graph.conv_transpose %x, %w strides [2] dilations [1] low [1] high [1] {channels_last} : tensor<1x5x1xi32>, tensor<1x3x1xi32>
  return %y : tensor<1x9x1xi32>
}

!t = tensor<2x2x2xf32>

// CHECK-LABEL: func @others_stay(
// CHECK-COUNT-4: graph.conv_transpose
func.func @others_stay(%x: !t, %w: tensor<2x2x1xf32>) -> (tensor<2x5x2xf32>, tensor<2x5x2xf32>, tensor<2x4x2xf32>, tensor<2x2x4xf32>) {
  %ragged = graph.conv_transpose %x, %x strides [9] dilations [1] low [0] high [6] {channels_last} : !t, !t
  %dilated = graph.conv_transpose %x, %x strides [2] dilations [2] low [0] high [0] {channels_last} : !t, !t
  %grouped = graph.conv_transpose %x, %w strides [2] dilations [1] low [0] high [0] {channels_last, groups = 2} : !t, tensor<2x2x1xf32>
  %channelsFirst = graph.conv_transpose %x, %x strides [2] dilations [1] low [0] high [0] : !t, !t
  return %ragged, %dilated, %grouped, %channelsFirst : tensor<2x5x2xf32>, tensor<2x5x2xf32>, tensor<2x4x2xf32>, tensor<2x2x4xf32>
}

// CHECK-LABEL: func @windows_are_stored_as_rows(
// CHECK:         graph.gather
// CHECK:         %[[ROWS:.+]] = graph.pad {{.+}} {graph.stored}
// CHECK:         graph.matmul %[[ROWS]], %{{.+}} : tensor<7x16xf32>, tensor<16x5xf32>
func.func @windows_are_stored_as_rows(%x: tensor<1x9x2xf32>, %w: tensor<5x3x2xf32>) -> tensor<1x7x5xf32> {
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] {channels_last, algorithm = "im2col"} : tensor<1x9x2xf32>, tensor<5x3x2xf32>
  return %y : tensor<1x7x5xf32>
}

// Three taps at a stride of 2 overlap twice.
// CHECK-LABEL: func @overlaps_are_added_in_f32(
// CHECK:         graph.matmul %{{.+}} : tensor<9x2xf16>, tensor<2x15xf16>
// CHECK-NEXT:    to f32 {graph.for_storage, graph.stored}
// CHECK-COUNT-2: graph.gather
// CHECK-NEXT:    graph.binary add
func.func @overlaps_are_added_in_f32(%x: tensor<1x9x2xf16>, %w: tensor<5x3x2xf16>) -> tensor<1x19x5xf16> {
  %y = graph.conv_transpose %x, %w strides [2] dilations [1] low [0] high [0] {channels_last, algorithm = "col2im"} : tensor<1x9x2xf16>, tensor<5x3x2xf16>
  return %y : tensor<1x19x5xf16>
}

// CHECK-LABEL: func @a_deep_product_with_few_tiles_is_split(
// CHECK:         graph.matmul %{{.+}} : tensor<32x9x512xf32>, tensor<32x512x7xf32>
// CHECK-NEXT:    graph.reduce sum %{{.+}} [0]
func.func @a_deep_product_with_few_tiles_is_split(%a: tensor<9x16384xf32>, %b: tensor<16384x7xf32>) -> tensor<9x7xf32> {
  %y = graph.matmul %a, %b : tensor<9x16384xf32>, tensor<16384x7xf32>
  return %y : tensor<9x7xf32>
}

// CHECK-LABEL: func @many_tiles_fill_the_device(
// CHECK-NEXT:    graph.matmul
// CHECK-NEXT:    return
func.func @many_tiles_fill_the_device(%a: tensor<900x16384xf32>, %b: tensor<16384x700xf32>) -> tensor<900x700xf32> {
  %y = graph.matmul %a, %b : tensor<900x16384xf32>, tensor<16384x700xf32>
  return %y : tensor<900x700xf32>
}

// CHECK-LABEL: func @a_norm_adds_a_few_parts(
// CHECK:         graph.matmul %{{.+}} : tensor<2x19x256xf32>, tensor<2x256x7xf32>
// CHECK-COUNT-2: graph.slice
// CHECK-NEXT:    graph.binary add
func.func @a_norm_adds_a_few_parts(%a: tensor<19x512xf32>) -> tensor<19x1xf32> {
  %w = graph.constant dense<0.5> : tensor<512x7xf32>
  %p = graph.matmul %a, %w : tensor<19x512xf32>, tensor<512x7xf32>
  %y = graph.reduce mean %p [1] : tensor<19x7xf32>
  return %y : tensor<19x1xf32>
}

// CHECK-LABEL: func @parts_would_cost_a_kernel(
// CHECK-NOT:     graph.slice
// CHECK:         return
func.func @parts_would_cost_a_kernel(%a: tensor<19x512xf32>) -> (tensor<19x7xf32>, tensor<1x7xf32>) {
  %w = graph.constant dense<0.5> : tensor<512x7xf32>
  %p = graph.matmul %a, %w : tensor<19x512xf32>, tensor<512x7xf32>
  %y = graph.reduce mean %p [0] : tensor<19x7xf32>
  return %p, %y : tensor<19x7xf32>, tensor<1x7xf32>
}

// CHECK-LABEL: func @shared_weights_keep_one_order(
// CHECK-NOT:     graph.slice
// CHECK:         return
func.func @shared_weights_keep_one_order(%a: tensor<19x512xf32>, %b: tensor<19x512xf32>) -> (tensor<19x1xf32>, tensor<19x7xf32>) {
  %w = graph.constant dense<0.5> : tensor<512x7xf32>
  %p = graph.matmul %a, %w : tensor<19x512xf32>, tensor<512x7xf32>
  %q = graph.matmul %b, %w : tensor<19x512xf32>, tensor<512x7xf32>
  %y = graph.reduce mean %p [1] : tensor<19x7xf32>
  return %y, %q : tensor<19x1xf32>, tensor<19x7xf32>
}

// CHECK-LABEL: func @a_reduction_does_not_limit_a_deep_split(
// CHECK:         graph.matmul %{{.+}} : tensor<32x9x512xf32>, tensor<32x512x7xf32>
func.func @a_reduction_does_not_limit_a_deep_split(%a: tensor<9x16384xf32>, %b: tensor<16384x7xf32>) -> tensor<9x1xf32> {
  %p = graph.matmul %a, %b : tensor<9x16384xf32>, tensor<16384x7xf32>
  %y = graph.reduce max %p [1] : tensor<9x7xf32>
  return %y : tensor<9x1xf32>
}
