// RUN: graphc-opt %s --split-input-file --verify-diagnostics --differentiate --cse | FileCheck %s

// Both gradients come from one backward pass, and what is stopped has none.
// CHECK-LABEL: func @one_pass(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<f32>, %[[W:[^:]+]]:
// CHECK:         graph.unary cos
// CHECK-NOT:     graph.unary
// CHECK-NOT:     graph.variable
// CHECK-NOT:     graph.stop_gradient
func.func @one_pass(%x: tensor<f32>, %w: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %a = graph.variable %x : tensor<f32>
  %b = graph.variable %w : tensor<f32>
  %p = graph.binary mul %a, %b : tensor<f32>
  %s = graph.unary sin %p : tensor<f32>
  %e = graph.unary exp %a : tensor<f32>
  %c = graph.stop_gradient %e : tensor<f32>
  %l = graph.binary add %s, %c : tensor<f32>
  %da = graph.gradient %l, %a : tensor<f32>, tensor<f32>
  %db = graph.gradient %l, %b : tensor<f32>, tensor<f32>
  return %da, %db : tensor<f32>, tensor<f32>
}

// -----

// A matrix that the batch shares gets one product, over all of the rows.
// CHECK-LABEL: func @shared_weights(
// CHECK:         graph.matmul {{.*}} : tensor<5x?xf32, #graph.dims<"n[1..8]*3">>, tensor<?x7xf32,
// CHECK-NOT:     graph.reduce
!x = tensor<?x3x5xf32, #graph.dims<"n[1..8]">>
!w = tensor<?x5x7xf32, #graph.dims<"n[1..8]">>
!y = tensor<?x3x7xf32, #graph.dims<"n[1..8]">>
func.func @shared_weights(%x: !x, %w: tensor<1x5x7xf32>) -> tensor<1x5x7xf32> {
  %v = graph.variable %w : tensor<1x5x7xf32>
  %b = graph.broadcast %v ["n[1..8]", 5, 7] : tensor<1x5x7xf32>
  %y = graph.matmul %x, %b : !x, !w
  %s = graph.reduce sum %y [0, 1, 2] : !y
  %l = graph.reshape %s [] : tensor<1x1x1xf32>
  %d = graph.gradient %l, %v : tensor<f32>, tensor<1x5x7xf32>
  return %d : tensor<1x5x7xf32>
}

// -----

// The filter's gradient reads the windows as a view. The input is no variable,
// and gets no gradient.
// CHECK-LABEL: func @filter(
// CHECK-COUNT-2: graph.unfold
// CHECK:         graph.matmul {{.*}} : tensor<1x8x24xf16>, tensor<1x24x36xf16>
// CHECK-NOT:     graph.conv
func.func @filter(%x: tensor<2x4x7x5xf16>, %w: tensor<8x4x3x3xf16>) -> tensor<8x4x3x3xf16> {
  %v = graph.variable %w : tensor<8x4x3x3xf16>
  %y = graph.conv %x, %v strides [2, 2] dilations [1, 1] low [1, 1] high [1, 1]
      : tensor<2x4x7x5xf16>, tensor<8x4x3x3xf16>
  %s = graph.reduce sum %y [0, 1, 2, 3] : tensor<2x8x4x3xf16>
  %l = graph.reshape %s [] : tensor<1x1x1x1xf16>
  %d = graph.gradient %l, %v : tensor<f16>, tensor<8x4x3x3xf16>
  return %d : tensor<8x4x3x3xf16>
}

// -----

// CHECK-LABEL: func @max_pool(
// CHECK:         graph.reduce min
// CHECK-NOT:     graph.scatter
// CHECK-NOT:     graph.reduce
// CHECK:         return
func.func @max_pool(%x: tensor<9xf32>) -> tensor<9xf32> {
  %v = graph.variable %x : tensor<9xf32>
  %y = graph.pool max %v window [3] strides [2] dilations [1] low [1] high [1] sizes [5] : tensor<9xf32>
  %s = graph.reduce sum %y [0] : tensor<5xf32>
  %l = graph.reshape %s [] : tensor<1xf32>
  %d = graph.gradient %l, %v : tensor<f32>, tensor<9xf32>
  return %d : tensor<9xf32>
}

// -----

// The given rule replaces that of `floor`, and sees the result in its hole.
// CHECK-LABEL: func @custom(
// CHECK:         %[[Y:.+]] = graph.unary floor
// CHECK:         %[[D:.+]] = graph.binary div %{{.+}}, %[[Y]]
// CHECK-NEXT:    return %[[D]]
!t = tensor<f32>
func.func @custom(%x: !t) -> !t {
  %v = graph.variable %x : !t
  %c = graph.stop_gradient %v : !t
  %f = graph.unary floor %c : !t
  %y = graph.hole : !t
  %dy = graph.hole : !t
  %dx = graph.binary div %dy, %y : !t
  %l = graph.custom_gradient (%f) holes (%y, %dy) inputs (%v) gradients (%dx) : (!t, !t, !t, !t, !t) -> !t
  %d = graph.gradient %l, %v : !t, !t
  return %d : !t
}

// -----

func.func @no_rule(%x: tensor<f32>) -> tensor<f32> {
  %v = graph.variable %x : tensor<f32>
  %i = graph.bitcast %v to i32 : tensor<f32>
  // expected-error @+1 {{cannot differentiate through `bitcast`}}
  %l = graph.bitcast %i to f32 : tensor<i32>
  %d = graph.gradient %l, %v : tensor<f32>, tensor<f32>
  return %d : tensor<f32>
}

// -----

func.func @no_variable(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{with respect to a float `graph.variable`}}
  %d = graph.gradient %x, %x : tensor<f32>, tensor<f32>
  return %d : tensor<f32>
}

// -----

func.func @windows_outside(%x: tensor<6xf32>) {
  // expected-error @+1 {{the last window reaches position 6}}
  %u = graph.unfold %x axis 0 sizes [3, 3] stride 2 dilation 1 : tensor<6xf32>
  return
}
