// RUN: graphc-opt %s --split-input-file --plan-arena --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @dead_memory_is_reused arena 1536 peak_live 1536
// CHECK-NEXT:    schedule.temporary at 0 : tensor<250xf32>
// CHECK-NEXT:    schedule.temporary at 1024 : tensor<129xf16>
// CHECK-NEXT:    schedule.temporary at 0 : tensor<700xi8>
schedule.program @dead_memory_is_reused {
  %a = schedule.temporary : tensor<250xf32>
  %b = schedule.temporary : tensor<129xf16>
  %c = schedule.temporary : tensor<700xi8>
  schedule.dispatch @k() -> (%a) flops [0]
  schedule.dispatch @k(%a) -> (%b) flops [0]
  schedule.dispatch @k(%b) -> (%c) flops [0]
}

// -----

// CHECK-LABEL: @a_skip_connection_stays_live arena 768 peak_live 768
schedule.program @a_skip_connection_stays_live {
  %y = schedule.output "y" : tensor<3xf32>
  %a = schedule.temporary : tensor<3xf32>
  %b = schedule.temporary : tensor<3xf32>
  %c = schedule.temporary : tensor<3xf32>
  schedule.dispatch @k() -> (%a) flops [0]
  schedule.dispatch @k(%a) -> (%b) flops [0]
  schedule.dispatch @k(%b) -> (%c) flops [0]
  schedule.dispatch @k(%c, %a) -> (%y) flops [0]
}

// -----

// The largest tensor is 31 * 8 * 8 * 4 bytes.
// CHECK-LABEL: @sizes_are_upper_bounds arena 7936
schedule.program @sizes_are_upper_bounds {
  %a = schedule.temporary
      : tensor<?x?x?xf32, #graph.dims<"n[1..31]", "h[3..10] - 2", "w[3..10] - 2">>
  schedule.dispatch @k() -> (%a) flops [0]
}

// -----

// %c could take the place of %a, but would then wait for @last_use_of_a.
// CHECK-LABEL: @a_little_memory_saves_a_barrier arena 4608 peak_live 4352
schedule.program @a_little_memory_saves_a_barrier {
  %a = schedule.temporary : tensor<256xi8>
  %b = schedule.temporary : tensor<4096xi8>
  %c = schedule.temporary : tensor<256xi8>
  schedule.dispatch @k() -> (%a) flops [0]
  schedule.dispatch @last_use_of_a(%a) -> (%b) flops [0]
  schedule.dispatch @k() -> (%c) flops [0]
  schedule.dispatch @k(%b, %c) -> () flops [0]
}

// -----

// CHECK-LABEL: @much_memory_does_not arena 4352 peak_live 4352
schedule.program @much_memory_does_not {
  %a = schedule.temporary : tensor<4096xi8>
  %b = schedule.temporary : tensor<256xi8>
  %c = schedule.temporary : tensor<4096xi8>
  schedule.dispatch @k() -> (%a) flops [0]
  schedule.dispatch @last_use_of_a(%a) -> (%b) flops [0]
  schedule.dispatch @k() -> (%c) flops [0]
  schedule.dispatch @k(%b, %c) -> () flops [0]
}

// -----

// CHECK-LABEL: @empty_tensors_take_no_room arena 0 peak_live 0
schedule.program @empty_tensors_take_no_room {
  %a = schedule.temporary : tensor<0x5xf32>
  schedule.dispatch @k() -> (%a) flops [0]
}

// -----

// expected-error @+2 {{the extent "batch" has no upper bound}}
// expected-note @+1 {{--dim batch=LO..HI}}
schedule.program @unbounded {
  %x = schedule.input "x" : tensor<?xf32, #graph.dims<"batch">>
}

// -----

schedule.program @absurd {
  // expected-error @+1 {{can be too large for any device}}
  %a = schedule.temporary : tensor<2000000000x2000000000xf32>
}
