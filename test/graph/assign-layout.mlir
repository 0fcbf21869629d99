// RUN: graphc-opt %s --assign-layout | FileCheck %s

!x = tensor<2x6x5xf32>
!w = tensor<6x6x1xf32>

// CHECK-LABEL: func @ops_carry_the_layout(
// CHECK-NEXT: graph.transpose %arg0 [0, 2, 1]
// CHECK-NEXT: graph.transpose %arg1 [0, 2, 1]
// CHECK-NEXT: graph.conv {{.*}} {channels_last} : tensor<2x5x6xf32>, tensor<6x1x6xf32>
// CHECK-NEXT: graph.binary add %2, %0
// CHECK-NEXT: graph.pad edge {{.*}} low [0, 2, 1] high [0, 0, 0]
// CHECK-NEXT: graph.slice {{.*}} starts [0, 0, 1] sizes [2, 4, 6] steps [1, 2, 1]
// CHECK-NEXT: graph.concat {{.*}} axis 1
// CHECK-NEXT: graph.pool max {{.*}} window [1, 3, 1] strides [1, 3, 1] {{.*}} sizes [2, 3, 6]
// CHECK-NEXT: graph.gather {{.*}} axis 2
// CHECK-NEXT: graph.softmax {{.*}} [0, 2]
// CHECK-NEXT: graph.resize {{.*}} axis 1
// CHECK-NEXT: graph.arg_reduce max {{.*}} axis 2
// CHECK-NEXT: graph.transpose %{{.+}} [0, 2, 1] : tensor<2x7x1xi64>
// CHECK-NEXT: return
func.func @ops_carry_the_layout(%x: !x, %w: !w, %v: tensor<f32>, %i: tensor<4xi32>) -> tensor<2x1x7xi64> {
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] : !x, !w
  %a = graph.binary add %y, %x : !x
  %b = graph.pad edge %a, %v low [0, 1, 2] high [0, 0, 0] : !x, tensor<f32>
  %c = graph.slice %b starts [0, 1, 0] sizes [2, 6, 4] steps [1, 1, 2] : tensor<2x7x7xf32>
  %d = graph.concat %c, %y axis 2 : tensor<2x6x4xf32>, !x
  %e = graph.pool max %d window [1, 1, 3] strides [1, 1, 3] dilations [1, 1, 1] low [0, 0, 0] high [0, 0, 0] sizes [2, 6, 3] : tensor<2x6x9xf32>
  %f = graph.gather %e, %i axis 1 : tensor<2x6x3xf32>, tensor<4xi32>
  %g = graph.softmax %f [0, 1] : tensor<2x4x3xf32>
  %h = graph.resize floor asymmetric %g axis 2 size [7] : tensor<2x4x3xf32>
  %k = graph.arg_reduce max %h axis 1 : tensor<2x4x7xf32>
  return %k : tensor<2x1x7xi64>
}

// CHECK-LABEL: func @splits_and_transposes_move_nothing(
// CHECK: %[[Y:.+]] = graph.conv
// CHECK-NEXT: %[[R:.+]] = graph.reshape %[[Y]] [2, 5, 2, 3]
// CHECK-NEXT: return %[[R]]
func.func @splits_and_transposes_move_nothing(%x: !x, %w: !w) -> tensor<2x5x2x3xf32> {
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] : !x, !w
  %a = graph.reshape %y [2, 2, 3, 5] : !x
  %b = graph.transpose %a [0, 3, 1, 2] : tensor<2x2x3x5xf32>
  return %b : tensor<2x5x2x3xf32>
}

// CHECK-LABEL: func @flatten_and_matmul_share_a_conversion(
// CHECK: %[[Y:.+]] = graph.conv
// CHECK-NEXT: %[[T:.+]] = graph.transpose %[[Y]] [0, 2, 1]
// CHECK-NEXT: graph.reshape %[[T]] [2, 30]
// CHECK-NEXT: graph.matmul %arg2, %[[T]]
// CHECK-NEXT: return
func.func @flatten_and_matmul_share_a_conversion(%x: !x, %w: !w, %m: tensor<2x3x6xf32>) -> (tensor<2x30xf32>, tensor<2x3x5xf32>) {
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] : !x, !w
  %a = graph.reshape %y [2, 30] : !x
  %b = graph.matmul %m, %y : tensor<2x3x6xf32>, !x
  return %a, %b : tensor<2x30xf32>, tensor<2x3x5xf32>
}

// CHECK-LABEL: func @without_a_convolution_nothing_changes(
// CHECK-NEXT: graph.transpose
// CHECK-NEXT: graph.unary neg
// CHECK-NEXT: return
func.func @without_a_convolution_nothing_changes(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %a = graph.transpose %x [1, 0] : tensor<2x3xf32>
  %b = graph.unary neg %a : tensor<3x2xf32>
  return %b : tensor<3x2xf32>
}

// CHECK-LABEL: func @scans_and_sorts_carry_the_layout(
// CHECK: graph.conv
// CHECK-NEXT: graph.scan sum {{.*}} axis 2 : tensor<2x5x6xf32>
// CHECK-NEXT: graph.sort {{.*}} axis 1 : tensor<2x5x6xf32>
// CHECK-NEXT: graph.transpose
func.func @scans_and_sorts_carry_the_layout(%x: !x, %w: !w) -> tensor<2x6x5xi32> {
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] : !x, !w
  %a = graph.scan sum %y axis 1 : !x
  %b = graph.sort %a axis 2 : !x
  return %b : tensor<2x6x5xi32>
}

// CHECK-LABEL: func @a_scatter_gets_the_order_of_the_program(
// CHECK: %[[Y:.+]] = graph.conv
// CHECK-NEXT: %[[T:.+]] = graph.transpose %[[Y]] [0, 2, 1]
// CHECK-NEXT: graph.scatter add %[[T]], %arg2, %[[T]] axis 1
func.func @a_scatter_gets_the_order_of_the_program(%x: !x, %w: !w, %i: tensor<6xi32>) -> !x {
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] : !x, !w
  %a = graph.scatter add %y, %i, %y axis 1 : !x, tensor<6xi32>, !x
  return %a : !x
}
