// RUN: graphc-opt %s --expand-composites --fold-constants | FileCheck %s

!h = tensor<2x5xf16>
!f = tensor<2x5xf32>

// CHECK-LABEL: func @softmax_computes_in_f32(
// CHECK-NEXT: graph.cast %arg0 to f32
// CHECK-NEXT: graph.reduce max %0 [1]
// CHECK: graph.unary exp
// CHECK-NEXT: graph.reduce sum
// CHECK: graph.binary div {{.+}} : tensor<2x1xf32>
// CHECK: graph.binary mul
// CHECK-NEXT: graph.cast %{{.+}} to f16
func.func @softmax_computes_in_f32(%x: !h) -> !h {
  %y = graph.softmax %x [1] : !h
  return %y : !h
}

// CHECK-LABEL: func @variance_is_of_centred_values(
// CHECK-NEXT: graph.reduce mean %arg0 [1]
// CHECK: %[[D:.+]] = graph.binary sub %arg0
// CHECK-NEXT: %[[S:.+]] = graph.binary mul %[[D]], %[[D]]
// CHECK-NEXT: graph.reduce mean %[[S]] [1]
// CHECK: graph.unary rsqrt
func.func @variance_is_of_centred_values(%x: !f) -> !f {
  %y = graph.normalize %x [1] epsilon 0.5 : !f
  return %y : !f
}

// CHECK-LABEL: func @rms_is_not_centred(
// CHECK-NEXT: graph.binary mul %arg0, %arg0
func.func @rms_is_not_centred(%x: !f) -> !f {
  %y = graph.normalize %x [1] epsilon 0.5 {rms} : !f
  return %y : !f
}

// CHECK-LABEL: func @gelu(
// CHECK: graph.unary erf
// CHECK: graph.unary sigmoid {{.+}} {graph.gate}
func.func @gelu(%x: !f) -> !f {
  %a = graph.gelu %x : !f
  %b = graph.gelu %a {approximate} : !f
  return %b : !f
}

// CHECK-LABEL: func @nearest_clamps_after_rounding(
// CHECK-NEXT: %[[I:.+]] = graph.constant dense<[0, 0, 0, 1, 1, 2, 2, 3]> : tensor<8xi32>
// CHECK-NEXT: graph.gather %arg0, %[[I]] axis 0
// CHECK-NEXT: return
func.func @nearest_clamps_after_rounding(%x: tensor<4xf32>) -> tensor<8xf32> {
  %y = graph.resize floor half_pixel %x axis 0 size [8] {scale = 2.0} : tensor<4xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func @linear_keeps_f16(
// CHECK-NEXT: graph.constant dense<[0, 0, 0, 1]>
// CHECK-NEXT: graph.gather
// CHECK-NEXT: graph.constant dense<[2.500000e-01, 7.500000e-01, 2.500000e-01, 7.500000e-01]> : tensor<4xf16>
// CHECK-NEXT: graph.binary mul
// CHECK-NEXT: graph.constant dense<[0, 1, 1, 1]>
// CHECK: graph.binary add {{.*}} : tensor<4xf16>
// CHECK-NEXT: return
func.func @linear_keeps_f16(%x: tensor<2xf16>) -> tensor<4xf16> {
  %y = graph.resize linear half_pixel %x axis 0 size [4] : tensor<2xf16>
  return %y : tensor<4xf16>
}

!n = tensor<?xi8, #graph.dims<"n[1..99]">>
!doubled = tensor<?xi8, #graph.dims<"n[1..99]*2">>

// CHECK-LABEL: func @symbolic_doubling_uses_only_integers(
// CHECK-NOT: f32
// CHECK-NOT: f64
// CHECK: graph.gather
// CHECK-NEXT: return
func.func @symbolic_doubling_uses_only_integers(%x: !n) -> !doubled {
  %y = graph.resize round_prefer_ceil half_pixel %x axis 0 size ["n[1..99]*2"] : !n
  return %y : !doubled
}

// CHECK-LABEL: func @symbolic_nearest_corrects_its_quotients(
// CHECK-NOT: f64
// CHECK: graph.bitcast
// CHECK-NOT: f64
// CHECK: graph.gather
// CHECK-NEXT: return
func.func @symbolic_nearest_corrects_its_quotients(%x: !n) -> tensor<7xi8> {
  %y = graph.resize round_prefer_ceil half_pixel_symmetric %x axis 0 size [7] : !n
  return %y : tensor<7xi8>
}

// CHECK-LABEL: func @primitives_stay(
// CHECK-NEXT: graph.unary sigmoid
// CHECK-NEXT: return
func.func @primitives_stay(%x: !h) -> !h {
  %y = graph.unary sigmoid %x : !h
  return %y : !h
}

// The gradient of a pool with overlapping windows is marked like this.
// CHECK-LABEL: func @operand_is_stored(
// CHECK:         graph.unary neg {{.*}} {graph.stored}
// CHECK-NOT:     graph.gelu
// CHECK:         return
func.func @operand_is_stored(%x: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %a = graph.unary neg %x {graph.stored} : tensor<3x5xf32>
  %y = graph.gelu %a : tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}
