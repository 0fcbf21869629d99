// RUN: graphc-opt %s --split-input-file --build-schedule --verify-diagnostics | FileCheck %s

// CHECK-LABEL: schedule.program @tensors_get_buffers {
// CHECK-NEXT:    %[[X:.+]] = schedule.input "x" : tensor<3x5xf32>
// CHECK-NEXT:    %[[Y:.+]] = schedule.output "y" : tensor<3x5xf32>
// CHECK-NEXT:    %[[C:.+]] = graph.constant dense<2.0
// CHECK-NEXT:    %[[W:.+]] = schedule.weight %[[C]]
// CHECK-NEXT:    %[[T:.+]] = schedule.temporary : tensor<5x3xf16>
// CHECK-NEXT:    schedule.dispatch @a(%[[X]], %[[W]]) -> (%[[T]]) flops [0] {layout_conversion}
// CHECK-NEXT:    schedule.dispatch @b(%[[T]], %[[W]]) -> (%[[Y]]) flops [15]
// CHECK-NEXT:    schedule.readback(%[[Y]])
// CHECK-NEXT:  }
func.func @tensors_get_buffers(%x: tensor<3x5xf32> {graph.name = "x"})
    -> (tensor<3x5xf32> {graph.name = "y"}) {
  %unused = graph.constant dense<1.0> : tensor<7xf32>
  %w = graph.constant dense<2.0> : tensor<5xf32>
  %t = kernel.launch @a(%x, %w) flops [0] {layout_conversion}
      : (tensor<3x5xf32>, tensor<5xf32>) -> tensor<5x3xf16>
  %y = kernel.launch @b(%t, %w) flops [15] : (tensor<5x3xf16>, tensor<5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// -----

// An output has the shape that is returned, and later dispatches read it in place.
// CHECK-LABEL: schedule.program @reshapes_are_aliases {
// CHECK-NEXT:    %[[X:.+]] = schedule.input "input0"
// CHECK-NEXT:    %[[FIRST:.+]] = schedule.output "output0" : tensor<7xf32>
// CHECK-NEXT:    %[[SECOND:.+]] = schedule.output "output1" : tensor<5x3xf32>
// CHECK-NEXT:    schedule.dispatch @a(%[[X]]) -> (%[[SECOND]])
// CHECK-NEXT:    schedule.readback(%[[SECOND]])
// CHECK-NEXT:    schedule.dispatch @b(%[[SECOND]]) -> (%[[FIRST]])
func.func @reshapes_are_aliases(%x: tensor<3x5xf32>) -> (tensor<7xf32>, tensor<5x3xf32>) {
  %flat = graph.reshape %x [15] : tensor<3x5xf32>
  %a = kernel.launch @a(%flat) flops [0] : (tensor<15xf32>) -> tensor<15xf32>
  %shaped = graph.reshape %a [5, 3] : tensor<15xf32>
  %b = kernel.launch @b(%a) flops [0] : (tensor<15xf32>) -> tensor<7xf32>
  return %b, %shaped : tensor<7xf32>, tensor<5x3xf32>
}

// -----

// CHECK-LABEL: schedule.program @guards_stay {
// CHECK:         graph.guard le ["n[1..9]", 4] "n is too large"
func.func @guards_stay(%x: tensor<?xf32, #graph.dims<"n[1..9]">>) {
  graph.guard le ["n[1..9]", 4] "n is too large"
  return
}

// -----

func.func @an_input_is_not_an_output(%x: tensor<3xf32>) -> (tensor<3xf32> {graph.name = "y"}) {
  // expected-error @+1 {{output "y" has no kernel result of its own}}
  return %x : tensor<3xf32>
}

// -----

func.func @outputs_do_not_share() -> (tensor<3xf32>, tensor<3xf32>) {
  %a = kernel.launch @a() flops [0] : () -> tensor<3xf32>
  // expected-error @+1 {{output "output1" has no kernel result of its own}}
  return %a, %a : tensor<3xf32>, tensor<3xf32>
}

// -----

func.func @every_op_needs_a_kernel(%x: tensor<3xf32>) {
  // expected-error @+1 {{graph.unary}}
  %a = graph.unary neg %x : tensor<3xf32>
  return
}
