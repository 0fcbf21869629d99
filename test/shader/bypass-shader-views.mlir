// RUN: graphc-opt %s --bypass-shader-views --cse | FileCheck %s

// CHECK-LABEL: func @views_that_move_nothing(
// CHECK-NEXT:    %[[Y:.+]] = graph.shader "k"(%arg0) constants(%arg1) grid [6, 1, 1] offsets [5] {{.*}} -> tensor<3x2xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @views_that_move_nothing(%x: tensor<2x3xf32>, %numbers: tensor<2x4xf32>) -> tensor<3x2xf32> {
  %flat = graph.reshape %x [6] : tensor<2x3xf32>
  %one = graph.slice %numbers starts [1, 1] sizes [1, 1] steps [1, 1] : tensor<2x4xf32>
  %y = graph.shader "k"(%flat) constants(%one) grid [6, 1, 1] {code = ""} : (tensor<6xf32>, tensor<1x1xf32>) -> tensor<6xf32>
  %z = graph.reshape %y [3, 2] : tensor<6xf32>
  return %z : tensor<3x2xf32>
}

// A result with two readers keeps its type.
// CHECK-LABEL: func @views_that_move_elements(
// CHECK-NEXT:    %[[X:.+]] = graph.transpose
// CHECK-NEXT:    %[[C:.+]] = graph.slice
// CHECK-NEXT:    graph.shader "k"(%[[X]]) constants(%[[C]]) {{.*}} -> tensor<6xf32>
// CHECK-NEXT:    graph.reshape
func.func @views_that_move_elements(%x: tensor<2x3xf32>, %numbers: tensor<2x4xf32>) -> (tensor<6xf32>, tensor<3x2xf32>) {
  %t = graph.transpose %x [1, 0] : tensor<2x3xf32>
  %column = graph.slice %numbers starts [0, 1] sizes [2, 1] steps [1, 1] : tensor<2x4xf32>
  %y = graph.shader "k"(%t) constants(%column) grid [6, 1, 1] {code = ""} : (tensor<3x2xf32>, tensor<2x1xf32>) -> tensor<6xf32>
  %z = graph.reshape %y [3, 2] : tensor<6xf32>
  return %y, %z : tensor<6xf32>, tensor<3x2xf32>
}
