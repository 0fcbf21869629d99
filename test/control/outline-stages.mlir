// RUN: graphc-opt %s --split-input-file --outline-stages | FileCheck %s
// RUN: graphc-opt %s --split-input-file --outline-stages --inline-stages | FileCheck %s --check-prefix=BACK

// The weight and the view are copied into the body's stage, and only the
// exponential crosses into it. A row of 3 floats is padded to 4.
// CHECK:      func @main.stage1(%[[E:[^:]+]]: tensor<9x3xf32>
// CHECK:        graph.constant
// CHECK:        graph.transpose %[[E]]
// CHECK:        graph.pad
// CHECK:      func @main.stage0(
// CHECK:        graph.slice
// CHECK:      module @control
// CHECK:        graph.stage "main.stage2"
// CHECK-NEXT:   graph.loop
// CHECK-NEXT:     graph.stage "main.stage1"
// CHECK-NEXT:     graph.end {{.*}} tensor<4xf32>
// CHECK:        graph.stage "main.stage0"
// CHECK-NEXT:   return

// BACK-NOT:  stage
// BACK:      func @main(
// BACK:        graph.unary exp
// BACK:        graph.loop
// BACK:          graph.binary mul
// BACK-NOT:  stage
!rows = tensor<?x3xf32, #graph.dims<"i[0..9]">>
func.func @main(%x: tensor<9x3xf32>) -> !rows {
  %w = graph.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %e = graph.unary exp %x : tensor<9x3xf32>
  %t = graph.transpose %e [1, 0] : tensor<9x3xf32>
  %y = graph.loop() symbols ["i[0..9]"] from [0] while ["9 - i[0..9]"] : () -> !rows {
    %s = graph.slice %t starts [0, "i[0..9]"] sizes [3, 1] steps [1, 1] : tensor<3x9xf32>
    %r = graph.reshape %s [3] : tensor<3x1xf32>
    %m = graph.binary mul %r, %w : tensor<3xf32>
    graph.end ["i[0..9] + 1"] %m : tensor<3xf32>
  }
  return %y : !rows
}

// -----

// CHECK-LABEL: func @straight(
// CHECK-NEXT:    graph.unary
// CHECK-NOT:   module @control
func.func @straight(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = graph.unary exp %x : tensor<3xf32>
  return %y : tensor<3xf32>
}
