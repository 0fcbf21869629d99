// RUN: graphc-opt %s --fold-constants | FileCheck %s

// CHECK-LABEL: func @chains_fold(
// CHECK-NEXT: graph.constant dense<[10, 21]> : tensor<2xi32>
// CHECK-NEXT: return
func.func @chains_fold() -> tensor<2xi32> {
  %w = graph.constant dense_resource<weights> : tensor<2xf32>
  %c = graph.constant dense<10.0> : tensor<1xf32>
  %b = graph.broadcast %c [2] : tensor<1xf32>
  %p = graph.binary mul %w, %b : tensor<2xf32>
  %i = graph.cast %p to i32 : tensor<2xf32>
  %n = graph.iota [2]
  %y = graph.binary add %i, %n : tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: func @broadcasts_stay(
// CHECK-NEXT: graph.constant dense<{{\[\[}}true, false]]>
// CHECK-NEXT: graph.broadcast
// CHECK-NEXT: graph.reshape
func.func @broadcasts_stay() -> tensor<6xi1> {
  %c = graph.constant dense<[[false, true]]> : tensor<1x2xi1>
  %n = graph.unary not %c : tensor<1x2xi1>
  %b = graph.broadcast %n [3, 2] : tensor<1x2xi1>
  %r = graph.reshape %b [6] : tensor<3x2xi1>
  return %r : tensor<6xi1>
}

// CHECK-LABEL: func @growth_stays(
// CHECK: graph.pad
// CHECK: graph.iota
func.func @growth_stays() -> (tensor<100001xf32>, tensor<100000xi32>) {
  %c = graph.constant dense<1.0> : tensor<1xf32>
  %z = graph.constant dense<0.0> : tensor<f32>
  %p = graph.pad constant %c, %z low [0] high [100000] : tensor<1xf32>, tensor<f32>
  %i = graph.iota [100000]
  return %p, %i : tensor<100001xf32>, tensor<100000xi32>
}

// The slice's type is static, but not its start.
// CHECK-LABEL: func @symbols_stay(
// CHECK: graph.slice
// CHECK: graph.extent
func.func @symbols_stay() -> (tensor<1xi32>, tensor<i64>) {
  %c = graph.constant dense<[1, 2, 3]> : tensor<3xi32>
  %s = graph.slice %c starts ["n[1..2]"] sizes [1] steps [1] : tensor<3xi32>
  %e = graph.extent ["n[1..2]"]
  return %s, %e : tensor<1xi32>, tensor<i64>
}

// CHECK-LABEL: func @only_the_transpose_of_a_matmuls_rhs_stays(
// CHECK-NEXT: %[[W:.+]] = graph.constant dense<{{\[\[}}1, 2], [3, 4]]>
// CHECK-NEXT: %[[RHS:.+]] = graph.transpose %[[W]]
// CHECK-NEXT: %[[LHS:.+]] = graph.constant dense<{{\[\[}}1, 3], [2, 4]]>
// CHECK-NEXT: %[[Y:.+]] = graph.matmul %arg0, %[[RHS]]
// CHECK-NEXT: graph.matmul %[[LHS]], %[[Y]]
func.func @only_the_transpose_of_a_matmuls_rhs_stays(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %w = graph.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %r = graph.transpose %w [1, 0] : tensor<2x2xi32>
  %l = graph.transpose %w [1, 0] : tensor<2x2xi32>
  %a = graph.matmul %x, %r : tensor<2x2xi32>, tensor<2x2xi32>
  %b = graph.matmul %l, %a : tensor<2x2xi32>, tensor<2x2xi32>
  return %b : tensor<2x2xi32>
}

// CHECK-LABEL: func @quantised_weights_stay_packed(
// CHECK-NEXT: %[[MANY:.+]] = graph.constant {{.*}} : tensor<64x64xi8>
// CHECK-NEXT: graph.cast %[[MANY]] to f32
// CHECK-NEXT: graph.constant {{.*}} : tensor<64xf32>
// CHECK-NEXT: return
func.func @quantised_weights_stay_packed() -> (tensor<64x64xf32>, tensor<64xf32>) {
  %many = graph.constant dense<3> : tensor<64x64xi8>
  %a = graph.cast %many to f32 : tensor<64x64xi8>
  %few = graph.constant dense<3> : tensor<64xi8>
  %b = graph.cast %few to f32 : tensor<64xi8>
  return %a, %b : tensor<64x64xf32>, tensor<64xf32>
}

{-#
  dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}}
#-}

// Earlier runs have used up the room.
// CHECK-LABEL: func @growth_is_not_repeated(
// CHECK:         graph.unary neg
func.func @growth_is_not_repeated() -> tensor<2xf32> attributes {graph.grown = 134217728} {
  %w = graph.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = graph.unary neg %w : tensor<2xf32>
  return %y : tensor<2xf32>
}
