// RUN: graphc-opt %s --recognize-rotary --simplify | FileCheck %s

!x = tensor<3x4xf32>
!half = tensor<3x2xf32>
!column = tensor<3x2x1xf32>

// CHECK-LABEL: func @halves_swap_by_a_view(
// CHECK-SAME:    %[[X:[^:]+]]: {{[^%]+}}%[[SIN:[^:]+]]:
// CHECK:         %[[PAIRS:.+]] = graph.reshape %[[X]] [3, 1, 2, 2]
// CHECK:         graph.slice %[[PAIRS]] starts [0, 0, 1, 0] sizes [3, 1, 2, 2] steps [1, 1, -1, 1]
// CHECK:         graph.constant dense<[-1.{{0+}}e+00, -1.{{0+}}e+00, 1.{{0+}}e+00, 1.{{0+}}e+00]>
// CHECK:         graph.binary mul %[[SIN]], %{{.+}} : tensor<1x4xf32>
// CHECK-NOT:     graph.concat
func.func @halves_swap_by_a_view(%x: !x, %sin: tensor<1x4xf32>) -> !x {
  %a = graph.slice %x starts [0, 0] sizes [3, 2] steps [1, 1] : !x
  %b = graph.slice %x starts [0, 2] sizes [3, 2] steps [1, 1] : !x
  %minus = graph.unary neg %b : !half
  %turned = graph.concat %minus, %a axis 1 : !half, !half
  %table = graph.broadcast %sin [3, 4] : tensor<1x4xf32>
  %y = graph.binary mul %turned, %table : !x
  return %y : !x
}

// CHECK-LABEL: func @neighbours_in_a_complex_product(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK:         %[[PAIRS:.+]] = graph.reshape %[[X]] [3, 2, 2]
// CHECK:         graph.slice %[[PAIRS]] starts [0, 0, 1] sizes [3, 2, 2] steps [1, 1, -1]
// CHECK-NOT:     graph.concat
func.func @neighbours_in_a_complex_product(%x: !x, %cos: !half, %sin: !half) -> tensor<3x2x2xf32> {
  %a = graph.slice %x starts [0, 0] sizes [3, 2] steps [1, 2] : !x
  %b = graph.slice %x starts [0, 1] sizes [3, 2] steps [1, 2] : !x
  %ac = graph.binary mul %a, %cos : !half
  %bs = graph.binary mul %sin, %b : !half
  %as = graph.binary mul %a, %sin : !half
  %bc = graph.binary mul %b, %cos : !half
  %real = graph.binary sub %ac, %bs : !half
  %imaginary = graph.binary add %bc, %as : !half
  %first = graph.reshape %real [3, 2, 1] : !half
  %second = graph.reshape %imaginary [3, 2, 1] : !half
  %y = graph.concat %first, %second axis 2 : !column, !column
  return %y : tensor<3x2x2xf32>
}

// Neighbours that are joined as halves, and halves that do not swap.
// CHECK-LABEL: func @other_joins_stay(
// CHECK-COUNT-2: graph.concat
func.func @other_joins_stay(%x: !x, %sin: !x) -> (!x, !x) {
  %even = graph.slice %x starts [0, 0] sizes [3, 2] steps [1, 2] : !x
  %odd = graph.slice %x starts [0, 1] sizes [3, 2] steps [1, 2] : !x
  %minus = graph.unary neg %odd : !half
  %mixed = graph.concat %minus, %even axis 1 : !half, !half
  %y = graph.binary mul %mixed, %sin : !x
  %a = graph.slice %x starts [0, 0] sizes [3, 2] steps [1, 1] : !x
  %b = graph.slice %x starts [0, 2] sizes [3, 2] steps [1, 1] : !x
  %negative = graph.unary neg %a : !half
  %kept = graph.concat %negative, %b axis 1 : !half, !half
  %z = graph.binary mul %kept, %sin : !x
  return %y, %z : !x, !x
}
