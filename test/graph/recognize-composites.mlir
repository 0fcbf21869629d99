// RUN: graphc-opt %s --recognize-composites | FileCheck %s

!x = tensor<3x3xf32>
!column = tensor<3x1xf32>

// The second has the wrong factor, and the third the wrong slope.
// CHECK-LABEL: func @gelu_with_erf(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK:         %[[Y:.+]] = graph.gelu %[[X]] :
// CHECK-NOT:     graph.gelu
// CHECK:         return %[[Y]],
func.func @gelu_with_erf(%x: !x) -> (!x, !x, !x) {
  %root = graph.constant dense<1.41421354> : !x
  %one = graph.constant dense<1.0> : !x
  %half = graph.constant dense<0.5> : !x
  %u = graph.binary div %x, %root : !x
  %erf = graph.unary erf %u : !x
  %share = graph.binary add %erf, %one : !x
  %twice = graph.binary mul %x, %share : !x
  %y = graph.binary mul %twice, %half : !x
  %steep = graph.unary erf %x : !x
  %other = graph.binary add %steep, %one : !x
  %halved = graph.binary mul %x, %half : !x
  %z = graph.binary mul %halved, %other : !x
  return %y, %twice, %z : !x, !x, !x
}

// CHECK-LABEL: func @gelu_with_tanh(
// CHECK-NEXT:    graph.gelu %{{.+}} {approximate}
// CHECK-NEXT:    return
func.func @gelu_with_tanh(%x: !x) -> !x {
  %cubic = graph.constant dense<0.044715> : !x
  %slope = graph.constant dense<0.797884583> : !x
  %one = graph.constant dense<1.0> : !x
  %half = graph.constant dense<0.5> : !x
  %square = graph.binary mul %x, %x : !x
  %cube = graph.binary mul %square, %x : !x
  %term = graph.binary mul %cube, %cubic : !x
  %sum = graph.binary add %x, %term : !x
  %u = graph.binary mul %slope, %sum : !x
  %tanh = graph.unary tanh %u : !x
  %share = graph.binary add %one, %tanh : !x
  %halved = graph.binary mul %x, %half : !x
  %y = graph.binary mul %halved, %share : !x
  return %y : !x
}

!half = tensor<3xf16>

// In 16 bits the cube is still a power. The second has another exponent.
// CHECK-LABEL: func @gelu_with_a_power(
// CHECK:         %[[Y:.+]] = graph.gelu %arg0 {approximate}
// CHECK-NOT:     graph.gelu
// CHECK:         return %[[Y]],
func.func @gelu_with_a_power(%x: !half) -> (!half, !half) {
  %cubic = graph.constant dense<0.044715> : !half
  %slope = graph.constant dense<0.797884583> : !half
  %one = graph.constant dense<1.0> : !half
  %half = graph.constant dense<0.5> : !half
  %three = graph.constant dense<3.0> : !half
  %four = graph.constant dense<4.0> : !half
  %halved = graph.binary mul %x, %half : !half

  %cube = graph.binary pow %x, %three : !half
  %term = graph.binary mul %cube, %cubic : !half
  %sum = graph.binary add %x, %term : !half
  %u = graph.binary mul %slope, %sum : !half
  %tanh = graph.unary tanh %u : !half
  %share = graph.binary add %one, %tanh : !half
  %y = graph.binary mul %halved, %share : !half

  %fourth = graph.binary pow %x, %four : !half
  %term4 = graph.binary mul %fourth, %cubic : !half
  %sum4 = graph.binary add %x, %term4 : !half
  %u4 = graph.binary mul %slope, %sum4 : !half
  %tanh4 = graph.unary tanh %u4 : !half
  %share4 = graph.binary add %one, %tanh4 : !half
  %z = graph.binary mul %halved, %share4 : !half
  return %y, %z : !half, !half
}

// CHECK-LABEL: func @layer_norm(
// CHECK-NEXT:    graph.normalize %{{.+}} [1] epsilon 2.500000e-01 :
// CHECK-NEXT:    return
func.func @layer_norm(%x: !x) -> !x {
  %epsilon = graph.constant dense<0.25> : !column
  %mean = graph.reduce mean %x [1] : !x
  %means = graph.broadcast %mean [3, 3] : !column
  %c = graph.binary sub %x, %means : !x
  %square = graph.binary mul %c, %c : !x
  %variance = graph.reduce mean %square [1] : !x
  %spread = graph.binary add %variance, %epsilon : !column
  %root = graph.unary sqrt %spread : !column
  %roots = graph.broadcast %root [3, 3] : !column
  %y = graph.binary div %c, %roots : !x
  return %y : !x
}

// The mean is over another axis, and the second result scales another tensor.
// CHECK-LABEL: func @rms_norm(
// CHECK:         %[[C:.+]] = graph.binary sub
// CHECK:         graph.normalize %[[C]] [1] epsilon 2.500000e-01 {rms}
// CHECK-NEXT:    graph.binary mul
func.func @rms_norm(%x: !x) -> (!x, !x) {
  %epsilon = graph.constant dense<0.25> : !column
  %one = graph.constant dense<1.0> : !column
  %mean = graph.reduce mean %x [0] : !x
  %means = graph.broadcast %mean [3, 3] : tensor<1x3xf32>
  %c = graph.binary sub %x, %means : !x
  %square = graph.binary mul %c, %c : !x
  %variance = graph.reduce mean %square [1] : !x
  %spread = graph.binary add %variance, %epsilon : !column
  %root = graph.unary sqrt %spread : !column
  %factor = graph.binary div %one, %root : !column
  %factors = graph.broadcast %factor [3, 3] : !column
  %y = graph.binary mul %factors, %c : !x
  %z = graph.binary mul %factors, %x : !x
  return %y, %z : !x, !x
}
