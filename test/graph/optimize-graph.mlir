// RUN: graphc-opt %s --optimize-graph=f16 | FileCheck %s --implicit-check-not=graph.transpose

// A stem with batch norm, a global pool and a classifier. The input and the
// packed weights have the only transposes.
// CHECK-LABEL: func @classifier(
// CHECK: graph.cast %arg0 to f16
// CHECK: graph.transpose
// CHECK: graph.pad
// CHECK: graph.conv {{.*}} {channels_last} : tensor<2x5x4xf16>, tensor<8x1x4xf16>
// CHECK-NOT: graph.binary mul
// CHECK: graph.reduce mean %{{.+}} [1]
// CHECK: %[[W:.+]] = graph.constant {{.*}} : tensor<7x8xf16>
// CHECK-NEXT: graph.transpose %[[W]]
// CHECK-NEXT: graph.matmul
// CHECK-NEXT: graph.cast %{{.+}} to f32
func.func @classifier(%x: tensor<2x3x5xf32>) -> tensor<2x7xf32> {
  %w = graph.constant dense<0.5> : tensor<8x3x1xf32>
  %c = graph.constant dense<3.0> : tensor<1x8x1xf32>
  %m = graph.constant dense<0.25> : tensor<8x7xf32>
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] : tensor<2x3x5xf32>, tensor<8x3x1xf32>
  %s = graph.broadcast %c [2, 8, 5] : tensor<1x8x1xf32>
  %a = graph.binary mul %y, %s : tensor<2x8x5xf32>
  %b = graph.reduce mean %a [2] : tensor<2x8x5xf32>
  %f = graph.reshape %b [2, 8] : tensor<2x8x1xf32>
  %z = graph.matmul %f, %m : tensor<2x8xf32>, tensor<8x7xf32>
  return %z : tensor<2x7xf32>
}
