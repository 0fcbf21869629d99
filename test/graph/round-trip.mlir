// RUN: graphc-opt %s | graphc-opt | FileCheck %s
// RUN: graphc-opt %s --mlir-print-op-generic | graphc-opt | FileCheck %s

// Each function's result types are what inference must find.

!rows = tensor<?x3xf32, #graph.dims<"n[1..8]">>

// CHECK: !tensor = tensor<?x?xf32, #graph.dims<"a_very_long_name[1..100]", "another_very_long_name[1..100]">>
!long = tensor<?x?xf32, #graph.dims<"a_very_long_name[1..100]", "another_very_long_name[1..100]">>

// CHECK-LABEL: func @long_extents_get_an_alias(
// CHECK-NEXT: graph.reshape %arg0 [{{.*}}] : !tensor
func.func @long_extents_get_an_alias(%x: !long) -> !long {
  %y = graph.reshape %x ["a_very_long_name[1..100]", "another_very_long_name[1..100]"] : !long
  return %y : !long
}

// CHECK-LABEL: func @sources(
// CHECK-NEXT: graph.guard le ["n[1..8]", 4] "too many"
// CHECK-NEXT: graph.constant dense<[true, false]> : tensor<2xi1>
// CHECK-NEXT: graph.constant dense_resource<weights> : tensor<2xf32>
// CHECK-NEXT: graph.iota ["n[1..8]"]
// CHECK-NEXT: graph.extent ["n[1..8]*2"]
func.func @sources() -> (tensor<?xi32, #graph.dims<"n[1..8]">>, tensor<i64>) {
  graph.guard le ["n[1..8]", 4] "too many"
  %a = graph.constant dense<[true, false]> : tensor<2xi1>
  %b = graph.constant dense_resource<weights> : tensor<2xf32>
  %i = graph.iota ["n[1..8]"]
  %e = graph.extent ["n[1..8] + n[1..8]"]
  return %i, %e : tensor<?xi32, #graph.dims<"n[1..8]">>, tensor<i64>
}

// CHECK-LABEL: func @elementwise(
// CHECK-NEXT: graph.unary tanh %arg0 : tensor<?x3xf32, #graph.dims<"n[1..8]">>
// CHECK-NEXT: graph.binary pow %0, %arg0
// CHECK-NEXT: graph.compare lt %0, %1
// CHECK-NEXT: graph.select %2, %0, %1
// CHECK-NEXT: graph.cast %3 to ui8
func.func @elementwise(%x: !rows) -> tensor<?x3xui8, #graph.dims<"n[1..8]">> {
  %a = graph.unary tanh %x : !rows
  %b = graph.binary pow %a, %x : !rows
  %c = graph.compare lt %a, %b : !rows
  %d = graph.select %c, %a, %b : tensor<?x3xi1, #graph.dims<"n[1..8]">>, !rows
  %e = graph.cast %d to ui8 : !rows
  return %e : tensor<?x3xui8, #graph.dims<"n[1..8]">>
}

// CHECK-LABEL: func @movement(
// CHECK-NEXT: graph.transpose %arg0 [2, 0, 1]
// CHECK-NEXT: graph.broadcast %0 [5, 2, 3]
// CHECK-NEXT: graph.reshape %1 [10, 3]
// CHECK-NEXT: graph.slice %2 starts [9, 0] sizes [4, 3] steps [-3, 1]
// CHECK-NEXT: graph.pad reflect %3, %arg1 low [1, 0] high [2, 0]
// CHECK-NEXT: graph.concat %4, %arg2 axis 0
// CHECK-NEXT: graph.gather %5, %arg3 axis 1
func.func @movement(%x: tensor<2x1x5xf32>, %v: tensor<f32>, %r: !rows, %i: tensor<4x2xi64>)
    -> tensor<?x4x2xf32, #graph.dims<"n[1..8] + 7">> {
  %a = graph.transpose %x [2, 0, 1] : tensor<2x1x5xf32>
  %b = graph.broadcast %a [5, 2, 3] : tensor<5x2x1xf32>
  %c = graph.reshape %b [10, 3] : tensor<5x2x3xf32>
  %d = graph.slice %c starts [9, 0] sizes [4, 3] steps [-3, 1] : tensor<10x3xf32>
  %e = graph.pad reflect %d, %v low [1, 0] high [2, 0] : tensor<4x3xf32>, tensor<f32>
  %f = graph.concat %e, %r axis 0 : tensor<7x3xf32>, !rows
  %g = graph.gather %f, %i axis 1 : tensor<?x3xf32, #graph.dims<"n[1..8] + 7">>, tensor<4x2xi64>
  return %g : tensor<?x4x2xf32, #graph.dims<"n[1..8] + 7">>
}

// CHECK-LABEL: func @reductions(
// CHECK-NEXT: graph.reduce mean %arg0 [0]
// CHECK-NEXT: graph.pool max %0 window [1, 2] strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] sizes [1, 2]
// CHECK-NEXT: graph.arg_reduce min %1 axis 1 {last}
func.func @reductions(%x: !rows) -> tensor<1x1xi64> {
  %a = graph.reduce mean %x [0] : !rows
  %b = graph.pool max %a window [1, 2] strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0] sizes [1, 2] : tensor<1x3xf32>
  %c = graph.arg_reduce min %b axis 1 {last} : tensor<1x2xf32>
  return %c : tensor<1x1xi64>
}

// CHECK-LABEL: func @contractions(
// CHECK-NEXT: graph.conv %arg0, %arg1 strides [2] dilations [3] low [1] high [0] {channels_last, groups = 2 : i64}
// CHECK-NEXT: graph.conv_transpose %0, %arg2 strides [2] dilations [1] low [1] high [-1] :
// CHECK-NEXT: graph.matmul %1, %arg3
func.func @contractions(%x: tensor<1x12x6xf32>, %w: tensor<4x2x3xf32>, %t: tensor<7x5x3xf32>, %m: tensor<1x9x2xf32>) -> tensor<1x7x2xf32> {
  %a = graph.conv %x, %w strides [2] dilations [3] low [1] high [0] {channels_last, groups = 2} : tensor<1x12x6xf32>, tensor<4x2x3xf32>
  %b = graph.conv_transpose %a, %t strides [2] dilations [1] low [1] high [-1] : tensor<1x5x4xf32>, tensor<7x5x3xf32>
  %c = graph.matmul %b, %m : tensor<1x7x9xf32>, tensor<1x9x2xf32>
  return %c : tensor<1x7x2xf32>
}

// CHECK-LABEL: func @composites(
// CHECK-NEXT: graph.softmax %arg0 [1] {log}
// CHECK-NEXT: graph.normalize %0 [0, 1] epsilon 5.000000e-01 {rms}
// CHECK-NEXT: graph.gelu %1 {approximate}
// CHECK-NEXT: graph.resize cubic tf_crop_and_resize %2 axis 0 size [5] {crop = array<f64: 2.500000e-01, 1.000000e+00>}
func.func @composites(%x: !rows) -> tensor<5x3xf32> {
  %a = graph.softmax %x [1] {log} : !rows
  %b = graph.normalize %a [0, 1] epsilon 0.5 {rms} : !rows
  %c = graph.gelu %b {approximate} : !rows
  %d = graph.resize cubic tf_crop_and_resize %c axis 0 size [5] {crop = array<f64: 0.25, 1.0>} : !rows
  return %d : tensor<5x3xf32>
}

// CHECK-LABEL: func @fusion(
// CHECK-NEXT: graph.fusion "loop"(%arg0) attributes {cut = "output"} : (tensor<2xf32>) -> tensor<2xf32>
// CHECK: graph.yield
func.func @fusion(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = graph.fusion "loop"(%x) attributes {cut = "output"} : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%a: tensor<2xf32>):
    %b = graph.unary neg %a : tensor<2xf32>
    graph.yield %b : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}

{-#
  dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}}
#-}
