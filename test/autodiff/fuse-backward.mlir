// RUN: graphc-opt %s --fuse | FileCheck %s

!m = tensor<64x64xf32>
!h = tensor<64x64xf16>

// Without `saved`, the sine would be a second result of the product's kernel.
// CHECK-LABEL: func @a_saved_value_ends_the_epilogue(
// CHECK:         graph.matmul
// CHECK-NEXT:    graph.yield
// CHECK:         graph.saved
// CHECK-NEXT:    graph.unary sin
func.func @a_saved_value_ends_the_epilogue(%x: !m) -> (!m, !m) {
  %p = graph.matmul %x, %x : !m, !m
  %s = graph.saved %p : !m
  %y = graph.unary sin %s : !m
  return %p, %y : !m, !m
}

// CHECK-LABEL: func @a_computed_operand_is_stored_narrow(
// CHECK:         graph.fusion "loop"{{.*}} -> tensor<64x64xf16>
// CHECK:         graph.fusion "tiled"
func.func @a_computed_operand_is_stored_narrow(%x: !m, %w: !h) -> !h {
  %a = graph.unary exp %x : !m
  %b = graph.binary add %a, %x : !m
  %c = graph.cast %b to f16 : !m
  %y = graph.matmul %c, %w : !h, !h
  return %y : !h
}

// CHECK-LABEL: func @an_input_is_narrowed_as_it_is_read(
// CHECK-NOT:     graph.fusion "loop"
func.func @an_input_is_narrowed_as_it_is_read(%x: !m, %w: !h) -> !h {
  %c = graph.cast %x to f16 : !m
  %y = graph.matmul %c, %w : !h, !h
  return %y : !h
}

// CHECK-LABEL: func @a_converted_filter_is_stored_channels_last(
// CHECK:         graph.fusion "loop"{{.*}} -> tensor<16x3x8xf16>
// CHECK:         graph.fusion "tiled"
func.func @a_converted_filter_is_stored_channels_last(%x: tensor<2x50x8xf16>, %w: tensor<16x8x3xf32>)
    -> tensor<2x48x16xf16> {
  %c = graph.cast %w to f16 : tensor<16x8x3xf32>
  %t = graph.transpose %c [0, 2, 1] : tensor<16x8x3xf16>
  %y = graph.conv %x, %t strides [1] dilations [1] low [0] high [0] {channels_last}
      : tensor<2x50x8xf16>, tensor<16x3x8xf16>
  return %y : tensor<2x48x16xf16>
}
