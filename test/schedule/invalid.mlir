// RUN: graphc-opt %s --split-input-file --verify-diagnostics

schedule.program @inputs_are_constant {
  %x = schedule.input "x" : tensor<3xf32>
  // expected-error @+1 {{may write only temporaries and outputs}}
  schedule.dispatch @k() -> (%x) flops [0]
}

// -----

schedule.program @results_are_apart {
  %y = schedule.output "y" : tensor<3xf32>
  // expected-error @+1 {{may not use a buffer that it writes twice}}
  schedule.dispatch @k(%y) -> (%y) flops [0]
}

// -----

schedule.program @flops_is_one_number {
  // expected-error @+1 {{must be one expression}}
  schedule.dispatch @k() -> () flops [1, 2]
}

// -----

schedule.program @temporaries_stay_on_the_device {
  %a = schedule.temporary at 0 : tensor<3xf32>
  // expected-error @+1 {{only outputs can be read back}}
  schedule.readback(%a)
}

// -----

schedule.program @tensors_are_not_computed {
  // expected-error @+1 {{cannot be part of a schedule}}
  %a = graph.iota [3]
}
