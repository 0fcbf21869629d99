// What a backward pass and an optimiser's step need of fusion.
// RUN: graphc-opt %s --split-reductions --fuse | FileCheck %s

!half = tensor<160x130xf16>
!wide = tensor<160x130xf32>
!square = tensor<130x130xf16>
!sums = tensor<1x130xf32>

// CHECK-LABEL: func @a_cotangent_is_stored_once_and_narrow(
// CHECK:         graph.fusion "tiled"{{.+}} -> tensor<160x130xf16> {
// CHECK:         graph.fusion "row"
// CHECK-NOT:     graph.fusion
func.func @a_cotangent_is_stored_once_and_narrow(%dy: !half, %w: !square, %x: !wide) -> (!sums, !sums) {
  %d = graph.matmul %dy, %w : !half, !square
  %c = graph.cast %d to f32 : !half
  %a = graph.binary mul %c, %x : !wide
  %b = graph.binary mul %c, %c : !wide
  %s = graph.reduce sum %a [0] : !wide
  %t = graph.reduce sum %b [0] : !wide
  return %s, %t : !sums, !sums
}

// CHECK-LABEL: func @an_update_has_a_loop_of_its_own(
// CHECK:         graph.fusion "tiled"
// CHECK:         :2 = graph.fusion "loop"
// CHECK-NOT:     graph.fusion
func.func @an_update_has_a_loop_of_its_own(%dy: !half, %x: !square, %w: !half, %v: !half) -> (!half, !half) {
  %g = graph.matmul %dy, %x : !half, !square
  %velocity = graph.binary add %v, %g : !half
  %weight = graph.binary sub %w, %velocity : !half
  return %weight, %velocity : !half, !half
}

// CHECK-LABEL: func @in_training_one_small_output_is_an_update(
// CHECK:         graph.fusion "row"
// CHECK:         graph.fusion "loop"
func.func @in_training_one_small_output_is_an_update(%dy: !wide, %b: !sums) -> !sums attributes {graph.trains} {
  %g = graph.reduce sum %dy [0] : !wide
  %bias = graph.binary sub %b, %g : !sums
  return %bias : !sums
}

// CHECK-LABEL: func @a_residual_is_no_update(
// CHECK:         graph.fusion "tiled"
// CHECK-NOT:     graph.fusion
func.func @a_residual_is_no_update(%x: !half, %w: !square) -> !half {
  %y = graph.matmul %x, %w : !half, !square
  %z = graph.binary add %x, %y : !half
  return %z : !half
}

// Its readers would otherwise add up the whole stream again.
// CHECK-LABEL: func @a_residual_stream_is_stored(
// CHECK:         graph.fusion "tiled"
// CHECK:           graph.binary add
// CHECK:         graph.fusion "row"(%0)
func.func @a_residual_stream_is_stored(%x: !half, %w: !square) -> (!sums, !half) {
  %y = graph.matmul %x, %w : !half, !square
  %stream = graph.binary add %x, %y : !half
  %c = graph.cast %stream to f32 : !half
  %s = graph.reduce sum %c [0] : !wide
  %z = graph.matmul %x, %w : !half, !square
  %next = graph.binary add %stream, %z : !half
  return %s, %next : !sums, !half
}

// CHECK-LABEL: func @a_stored_operand_is_narrowed_first(
// CHECK:         graph.fusion "loop"{{.+}} -> tensor<160x130xf16> {
// CHECK:         graph.fusion "tiled"
func.func @a_stored_operand_is_narrowed_first(%x: !wide, %w: !square) -> !half {
  %e = graph.unary exp %x : !wide
  %h = graph.cast %e to f16 : !wide
  %y = graph.matmul %h, %w : !half, !square
  return %y : !half
}

// CHECK-LABEL: func @split_siblings_share_both_stages(
// CHECK-COUNT-2: :2 = graph.fusion "row"
// CHECK-NOT:     graph.fusion
func.func @split_siblings_share_both_stages(%x: tensor<524288x4xf32>) -> (tensor<1x4xf32>, tensor<1x4xf32>) {
  %s = graph.reduce sum %x [0] : tensor<524288x4xf32>
  %q = graph.binary mul %x, %x : tensor<524288x4xf32>
  %t = graph.reduce sum %q [0] : tensor<524288x4xf32>
  return %s, %t : tensor<1x4xf32>, tensor<1x4xf32>
}
