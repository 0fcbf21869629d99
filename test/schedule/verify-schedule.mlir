// RUN: graphc-opt %s --split-input-file --verify-schedule --verify-diagnostics

schedule.program @sound arena 512 {
  %x = schedule.input "x" : tensor<3xf32>
  %y = schedule.output "y" : tensor<3xf32>
  %a = schedule.temporary at 0 : tensor<3xf32>
  %b = schedule.temporary at 256 : tensor<3xf32>
  %c = schedule.temporary at 0 : tensor<3xf32>
  schedule.dispatch @k(%x) -> (%a) flops [0]
  schedule.barrier
  schedule.dispatch @k(%a) -> (%b) flops [0]
  schedule.barrier
  schedule.dispatch @k(%b) -> (%c) flops [0]
  schedule.barrier
  schedule.dispatch @k(%c, %b) -> (%y) flops [0]
  schedule.readback(%y)
}

// -----

schedule.program @read_after_write arena 256 {
  %a = schedule.temporary at 0 : tensor<3xf32>
  schedule.dispatch @make() -> (%a) flops [0]
  // expected-error @+1 {{@use reads bytes that @make writes, with no barrier between them}}
  schedule.dispatch @use(%a) -> () flops [0]
}

// -----

schedule.program @write_after_read arena 512 {
  %a = schedule.temporary at 0 : tensor<65xf32>
  %b = schedule.temporary at 256 : tensor<3xf32>
  schedule.dispatch @make() -> (%a) flops [0]
  schedule.barrier
  schedule.dispatch @use(%a) -> () flops [0]
  // expected-error @+1 {{@reuse writes bytes that @use reads}}
  schedule.dispatch @reuse() -> (%b) flops [0]
}

// -----

schedule.program @write_after_write arena 256 {
  %a = schedule.temporary at 0 : tensor<3xf32>
  %b = schedule.temporary at 0 : tensor<3xf32>
  schedule.dispatch @make() -> (%a) flops [0]
  // expected-error @+1 {{@reuse writes bytes that @make writes}}
  schedule.dispatch @reuse() -> (%b) flops [0]
}

// -----

schedule.program @live_buffers_overlap arena 256 {
  %a = schedule.temporary at 0 : tensor<3xf32>
  %b = schedule.temporary at 0 : tensor<3xf32>
  schedule.dispatch @make() -> (%a) flops [0]
  schedule.barrier
  schedule.dispatch @reuse() -> (%b) flops [0]
  schedule.barrier
  // expected-error @+1 {{@use reads a buffer that @reuse overwrites while it is live}}
  schedule.dispatch @use(%a) -> () flops [0]
}

// -----

schedule.program @a_dispatch_overwrites_its_operand arena 256 {
  %a = schedule.temporary at 0 : tensor<3xf32>
  %b = schedule.temporary at 0 : tensor<3xf32>
  schedule.dispatch @make() -> (%a) flops [0]
  schedule.barrier
  // expected-error @+1 {{@use reads a buffer that @use overwrites}}
  schedule.dispatch @use(%a) -> (%b) flops [0]
}

// -----

schedule.program @read_before_write arena 256 {
  %a = schedule.temporary at 0 : tensor<3xf32>
  // expected-error @+1 {{@use reads a buffer before it is written}}
  schedule.dispatch @use(%a) -> () flops [0]
}

// -----

schedule.program @written_twice {
  %y = schedule.output "y" : tensor<3xf32>
  schedule.dispatch @make() -> (%y) flops [0]
  schedule.barrier
  // expected-error @+1 {{@again writes a buffer that is already written}}
  schedule.dispatch @again() -> (%y) flops [0]
}

// -----

schedule.program @unplanned {
  // expected-error @+1 {{has no place in an arena}}
  %a = schedule.temporary : tensor<3xf32>
}

// -----

schedule.program @misaligned arena 512 {
  // expected-error @+1 {{offset 16 is not a multiple of 256}}
  %a = schedule.temporary at 16 : tensor<3xf32>
}

// -----

schedule.program @outside_at_the_upper_bound arena 256 {
  // expected-error @+1 {{bytes 0 to 512 lie outside the arena}}
  %a = schedule.temporary at 0 : tensor<?xf32, #graph.dims<"n[1..65]">>
}

// -----

schedule.program @early_readback {
  %y = schedule.output "y" : tensor<3xf32>
  // expected-error @+1 {{read back before it is written}}
  schedule.readback(%y)
  schedule.dispatch @make() -> (%y) flops [0]
}

// -----

schedule.program @no_readback {
  // expected-error @+1 {{output "y" is never read back}}
  %y = schedule.output "y" : tensor<3xf32>
  schedule.dispatch @make() -> (%y) flops [0]
}

// -----

// The first step would be right, and the second would not.
schedule.program @overwritten_in_a_loop arena 256 {
  %kept = schedule.temporary at 0 : tensor<3xf32>
  schedule.dispatch @start() -> (%kept) flops [0]
  schedule.label 0 repeats 2
  // expected-error @below {{@first reads a buffer that @second overwrites while it is live}}
  schedule.dispatch @first(%kept) -> () flops [0]
  schedule.barrier
  %late = schedule.temporary at 0 : tensor<3xf32>
  schedule.dispatch @second() -> (%late) flops [0]
  schedule.jump 0 unless [0]
}
