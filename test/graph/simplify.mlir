// RUN: graphc-opt %s --simplify --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

!v = tensor<3xf32>

// These orders do not commute, so composing them backwards fails.
// CHECK-LABEL: func @transposes_merge(
// CHECK-NEXT: graph.transpose %arg0 [1, 0, 2] {{.*}} loc(fused["a"("Transpose"), "b"("Transpose")])
// CHECK-NEXT: return
func.func @transposes_merge(%x: tensor<2x3x5xf32>) -> tensor<3x2x5xf32> {
  %a = graph.transpose %x [1, 2, 0] : tensor<2x3x5xf32> loc("a"("Transpose"))
  %b = graph.transpose %a [0, 2, 1] : tensor<3x5x2xf32> loc("b"("Transpose"))
  return %b : tensor<3x2x5xf32>
}

// CHECK-LABEL: func @unit_transposes_and_reshapes_cancel(
// CHECK-NEXT: return %arg0
func.func @unit_transposes_and_reshapes_cancel(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %a = graph.reshape %x [2, 1, 5] : tensor<2x5xf32>
  %b = graph.transpose %a [1, 0, 2] : tensor<2x1x5xf32>
  %c = graph.reshape %b [2, 5] : tensor<1x2x5xf32>
  return %c : tensor<2x5xf32>
}

// CHECK-LABEL: func @slices_merge(
// CHECK-NEXT: graph.slice %arg0 starts [16] sizes [2] steps [-6]
// CHECK-NEXT: return
func.func @slices_merge(%x: tensor<20xf32>) -> tensor<2xf32> {
  %a = graph.slice %x starts [19] sizes [6] steps [-3] : tensor<20xf32>
  %b = graph.slice %a starts [1] sizes [2] steps [2] : tensor<6xf32>
  return %b : tensor<2xf32>
}

// CHECK-LABEL: func @reversals_and_square_transposes_stay(
// CHECK-NEXT: graph.slice
// CHECK-NEXT: graph.transpose
func.func @reversals_and_square_transposes_stay(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %a = graph.slice %x starts [2, 0] sizes [3, 3] steps [-1, 1] : tensor<3x3xf32>
  %b = graph.transpose %a [1, 0] : tensor<3x3xf32>
  return %b : tensor<3x3xf32>
}

// CHECK-LABEL: func @empty_parts_go(
// CHECK-NEXT: return %arg1
func.func @empty_parts_go(%e: tensor<0xf32>, %x: !v) -> !v {
  %a = graph.concat %e, %x axis 0 : tensor<0xf32>, !v
  return %a : !v
}

// CHECK-LABEL: func @work_moves_before_broadcasts(
// CHECK-NEXT: %[[E:.+]] = graph.unary exp %arg0 : tensor<1x3x1xf32>
// CHECK-NEXT: %[[R:.+]] = graph.reshape %[[E]] [1, 1, 3]
// CHECK-NEXT: graph.broadcast %[[R]] [5, 2, 3]
// CHECK-NEXT: return
func.func @work_moves_before_broadcasts(%x: tensor<1x3x1xf32>) -> tensor<5x2x3xf32> {
  %a = graph.broadcast %x [2, 3, 1] : tensor<1x3x1xf32>
  %b = graph.broadcast %a [2, 3, 5] : tensor<2x3x1xf32>
  %c = graph.unary exp %b : tensor<2x3x5xf32>
  %d = graph.transpose %c [2, 0, 1] : tensor<2x3x5xf32>
  return %d : tensor<5x2x3xf32>
}

// CHECK-LABEL: func @outer_products_stay(
// CHECK: graph.binary mul {{.*}} : tensor<2x3xf32>
// CHECK-NEXT: return
func.func @outer_products_stay(%x: tensor<2x1xf32>, %y: tensor<1x3xf32>) -> tensor<2x3xf32> {
  %a = graph.broadcast %x [2, 3] : tensor<2x1xf32>
  %b = graph.broadcast %y [2, 3] : tensor<1x3xf32>
  %c = graph.binary mul %a, %b : tensor<2x3xf32>
  return %c : tensor<2x3xf32>
}

// CHECK-LABEL: func @lossless_casts_merge(
// CHECK-NEXT: %[[Y:.+]] = graph.cast %arg1 to f16
// CHECK-NEXT: return %arg0, %[[Y]]
func.func @lossless_casts_merge(%x: tensor<3xf16>, %y: tensor<3xui8>) -> (tensor<3xf16>, tensor<3xf16>) {
  %a = graph.cast %x to f32 : tensor<3xf16>
  %b = graph.cast %a to f16 : !v
  %c = graph.cast %y to f32 : tensor<3xui8>
  %d = graph.cast %c to f16 : !v
  return %b, %d : tensor<3xf16>, tensor<3xf16>
}

// The first pair rounds, the second saturates, and the third loses the sign.
// CHECK-LABEL: func @other_casts_stay(
// CHECK-COUNT-6: graph.cast
func.func @other_casts_stay(%x: !v, %y: tensor<3xi16>) -> (!v, tensor<3xi8>, tensor<3xi64>) {
  %a = graph.cast %x to f16 : !v
  %b = graph.cast %a to f32 : tensor<3xf16>
  %c = graph.cast %y to f32 : tensor<3xi16>
  %d = graph.cast %c to i8 : !v
  %e = graph.cast %y to ui32 : tensor<3xi16>
  %f = graph.cast %e to i64 : tensor<3xui32>
  return %b, %d, %f : !v, tensor<3xi8>, tensor<3xi64>
}

// CHECK-LABEL: func @constant_operands(
// CHECK-NEXT: %[[SQUARE:.+]] = graph.binary mul %arg0, %arg0
// CHECK-NEXT: %[[CUBE:.+]] = graph.binary mul %[[SQUARE]], %arg0
// CHECK-NEXT: graph.unary rsqrt %[[CUBE]]
// CHECK: %[[ROOT:.+]] = graph.select
// CHECK-NEXT: graph.constant dense<-2.000000e+00>
// CHECK: %[[Y:.+]] = graph.binary mul %[[ROOT]],
// CHECK-NEXT: return %[[Y]]
func.func @constant_operands(%x: !v) -> !v {
  %one = graph.constant dense<1.0> : !v
  %three = graph.constant dense<3.0> : !v
  %half = graph.constant dense<-0.5> : !v
  %a = graph.binary pow %x, %three : !v
  %b = graph.binary pow %a, %half : !v
  %c = graph.binary div %b, %half : !v
  %d = graph.binary mul %one, %c : !v
  return %d : !v
}

// CHECK-LABEL: func @short_floats_are_rounded_once(
// CHECK: %[[SQUARE:.+]] = graph.binary mul %arg0, %arg0
// CHECK-NEXT: graph.binary pow %[[SQUARE]],
// CHECK-NEXT: graph.binary pow %arg1,
func.func @short_floats_are_rounded_once(%x: tensor<3xf16>, %y: tensor<3xbf16>) -> (tensor<3xf16>, tensor<3xbf16>) {
  %two = graph.constant dense<2.0> : tensor<3xf16>
  %three = graph.constant dense<3.0> : tensor<3xf16>
  %four = graph.constant dense<4.0> : tensor<3xbf16>
  %a = graph.binary pow %x, %two : tensor<3xf16>
  %b = graph.binary pow %a, %three : tensor<3xf16>
  %c = graph.binary pow %y, %four : tensor<3xbf16>
  return %b, %c : tensor<3xf16>, tensor<3xbf16>
}

// CHECK-LABEL: func @other_operands_stay(
// CHECK: graph.binary pow
// CHECK-NEXT: graph.binary div
// CHECK-NEXT: graph.binary add
func.func @other_operands_stay(%x: !v) -> !v {
  %mixed = graph.constant dense<[2.0, 2.0, 3.0]> : !v
  %three = graph.constant dense<3.0> : !v
  %zero = graph.constant dense<0.0> : !v
  %a = graph.binary pow %x, %mixed : !v
  %b = graph.binary div %a, %three : !v
  %c = graph.binary add %b, %zero : !v
  return %c : !v
}

// CHECK-LABEL: func @repeated_guards_go(
// CHECK-NEXT: graph.guard eq {{.*}} "first"
// CHECK-NEXT: graph.guard le {{.*}} "other"
// CHECK-NEXT: return
func.func @repeated_guards_go() {
  graph.guard eq ["n[1..8]", 4] "first"
  graph.guard le ["n[1..8]", 4] "other"
  graph.guard eq ["n[1..8]", 4] "again"
  return
}

// CHECK-LABEL: func @only_zeros_in_space_join_a_conv(
// CHECK: graph.conv %arg0, %arg1 strides [1] dilations [1] low [3] high [1]
// CHECK-NEXT: graph.pad constant
// CHECK-NEXT: graph.conv
// CHECK-NEXT: graph.pad edge
// CHECK-NEXT: graph.conv
// CHECK-NEXT: graph.pad constant
// CHECK-NEXT: graph.conv
func.func @only_zeros_in_space_join_a_conv(%x: tensor<1x2x5xf32>, %w: tensor<2x2x5xf32>) -> tensor<2x2x1xf32> {
  %zero = graph.constant dense<0.0> : tensor<f32>
  %one = graph.constant dense<1.0> : tensor<f32>
  %p = graph.pad constant %x, %zero low [0, 0, 2] high [0, 0, 1] : tensor<1x2x5xf32>, tensor<f32>
  %a = graph.conv %p, %w strides [1] dilations [1] low [1] high [0] : tensor<1x2x8xf32>, tensor<2x2x5xf32>
  %q = graph.pad constant %a, %one low [0, 0, 2] high [0, 0, 2] : tensor<1x2x5xf32>, tensor<f32>
  %b = graph.conv %q, %w strides [1] dilations [1] low [0] high [0] : tensor<1x2x9xf32>, tensor<2x2x5xf32>
  %r = graph.pad edge %b, %zero low [0, 0, 2] high [0, 0, 2] : tensor<1x2x5xf32>, tensor<f32>
  %c = graph.conv %r, %w strides [1] dilations [1] low [0] high [0] : tensor<1x2x9xf32>, tensor<2x2x5xf32>
  %s = graph.pad constant %c, %zero low [1, 0, 0] high [0, 0, 0] : tensor<1x2x5xf32>, tensor<f32>
  %d = graph.conv %s, %w strides [1] dilations [1] low [0] high [0] : tensor<2x2x5xf32>, tensor<2x2x5xf32>
  return %d : tensor<2x2x1xf32>
}

// The second norm's groups cut through channels.
// CHECK-LABEL: func @group_norm_keeps_channels_apart(
// CHECK-NEXT: graph.reshape %arg0 [1, 2, 3, 4, 5]
// CHECK-NEXT: graph.normalize %0 [2, 3, 4]
// CHECK: graph.reshape %arg0 [1, 4, 30]
// CHECK-NEXT: graph.normalize %{{.+}} [2]
func.func @group_norm_keeps_channels_apart(%x: tensor<1x6x4x5xf32>) -> (tensor<1x2x60xf32>, tensor<1x4x30xf32>) {
  %a = graph.reshape %x [1, 2, 60] : tensor<1x6x4x5xf32>
  %b = graph.normalize %a [2] epsilon 0.5 : tensor<1x2x60xf32>
  %c = graph.reshape %x [1, 4, 30] : tensor<1x6x4x5xf32>
  %d = graph.normalize %c [2] epsilon 0.5 : tensor<1x4x30xf32>
  return %b, %d : tensor<1x2x60xf32>, tensor<1x4x30xf32>
}

// Every position is at least 0, but not above it.
// CHECK-LABEL: func @a_condition_that_always_holds_is_dropped(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK:         %[[Y:.+]] = graph.binary and
// CHECK-NEXT:    return %[[X]], %[[Y]]
func.func @a_condition_that_always_holds_is_dropped(%x: tensor<5xi1>) -> (tensor<5xi1>, tensor<5xi1>) {
  %i = graph.iota [5]
  %zero = graph.constant dense<0> : tensor<5xi32>
  %all = graph.compare ge %i, %zero : tensor<5xi32>
  %most = graph.compare gt %i, %zero : tensor<5xi32>
  %a = graph.binary and %all, %x : tensor<5xi1>
  %b = graph.binary and %x, %most : tensor<5xi1>
  return %a, %b : tensor<5xi1>, tensor<5xi1>
}

// CHECK-LABEL: func @only_a_global_pool_is_a_reduction(
// CHECK-NEXT: graph.reduce mean %arg0 [1]
// CHECK-NEXT: graph.pool mean
// CHECK-NEXT: graph.pool mean_with_pads
func.func @only_a_global_pool_is_a_reduction(%x: tensor<3x7xf32>) -> (tensor<3x1xf32>, tensor<3x1xf32>, tensor<3x1xf32>) {
  %a = graph.pool mean %x window [1, 7] strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] sizes [3, 1] : tensor<3x7xf32>
  %b = graph.pool mean %x window [1, 6] strides [1, 2] dilations [1, 1] low [0, 0] high [0, 0] sizes [3, 1] : tensor<3x7xf32>
  %c = graph.pool mean_with_pads %x window [1, 7] strides [1, 7] dilations [1, 1] low [0, 1] high [0, 1] sizes [3, 1] : tensor<3x7xf32>
  return %a, %b, %c : tensor<3x1xf32>, tensor<3x1xf32>, tensor<3x1xf32>
}

// CHECK-LABEL: func @consecutive_positions_are_a_view(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    %[[PART:.+]] = graph.slice %[[X]] starts [0, 2] sizes [5, 3]
// CHECK-NEXT:    %[[ROW:.+]] = graph.reshape %[[PART]] [5, 1, 3]
// CHECK-NEXT:    graph.broadcast %[[ROW]] [5, 4, 3]
func.func @consecutive_positions_are_a_view(%x: tensor<5x7xf32>) -> tensor<5x4x3xf32> {
  %row = graph.constant dense<[[2, 3, 4]]> : tensor<1x3xi64>
  %at = graph.broadcast %row [4, 3] : tensor<1x3xi64>
  %y = graph.gather %x, %at axis 1 : tensor<5x7xf32>, tensor<4x3xi64>
  return %y : tensor<5x4x3xf32>
}

// They may pass the end, begin before the start, or skip.
// CHECK-LABEL: func @other_positions_are_gathered(
// CHECK-COUNT-3: graph.gather
func.func @other_positions_are_gathered(%x: tensor<7xf32>, %n: tensor<?xf32, #graph.dims<"n[1..8]">>)
    -> (tensor<?xf32, #graph.dims<"n[1..8]">>, tensor<3xf32>, tensor<3xf32>) {
  %long = graph.iota ["n[1..8]"]
  %a = graph.gather %x, %long axis 0 : tensor<7xf32>, tensor<?xi32, #graph.dims<"n[1..8]">>
  %early = graph.constant dense<[-1, 0, 1]> : tensor<3xi32>
  %b = graph.gather %x, %early axis 0 : tensor<7xf32>, tensor<3xi32>
  %iota = graph.iota [3]
  %even = graph.binary add %iota, %iota : tensor<3xi32>
  %c = graph.gather %x, %even axis 0 : tensor<7xf32>, tensor<3xi32>
  return %a, %b, %c : tensor<?xf32, #graph.dims<"n[1..8]">>, tensor<3xf32>, tensor<3xf32>
}
