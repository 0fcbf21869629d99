// RUN: graphc-opt %s --place-barriers | FileCheck %s --implicit-check-not=schedule.barrier

// CHECK-LABEL: @read_after_write
// CHECK:         schedule.dispatch @left
// CHECK-NEXT:    schedule.dispatch @right
// CHECK-NEXT:    schedule.barrier
// CHECK-NEXT:    schedule.dispatch @join
schedule.program @read_after_write arena 512 {
  %x = schedule.input "x" : tensor<64xf32>
  %y = schedule.output "y" : tensor<64xf32>
  %a = schedule.temporary at 0 : tensor<64xf32>
  %b = schedule.temporary at 256 : tensor<64xf32>
  schedule.dispatch @left(%x) -> (%a) flops [0]
  schedule.barrier
  schedule.dispatch @right(%x) -> (%b) flops [0]
  schedule.dispatch @join(%a, %b) -> (%y) flops [0]
}

// %b lies over the last word of %a.
// CHECK-LABEL: @write_after_read
// CHECK:         schedule.dispatch @make
// CHECK-NEXT:    schedule.barrier
// CHECK-NEXT:    schedule.dispatch @use
// CHECK-NEXT:    schedule.barrier
// CHECK-NEXT:    schedule.dispatch @reuse
schedule.program @write_after_read arena 512 {
  %y = schedule.output "y" : tensor<3xf32>
  %a = schedule.temporary at 0 : tensor<65xf32>
  %b = schedule.temporary at 256 : tensor<3xf32>
  schedule.dispatch @make() -> (%a) flops [0]
  schedule.dispatch @use(%a) -> (%y) flops [0]
  schedule.dispatch @reuse() -> (%b) flops [0]
}

// CHECK-LABEL: @write_after_write
// CHECK:         schedule.dispatch @never_read
// CHECK-NEXT:    schedule.dispatch @apart
// CHECK-NEXT:    schedule.barrier
// CHECK-NEXT:    schedule.dispatch @reuse
schedule.program @write_after_write arena 512 {
  %a = schedule.temporary at 0 : tensor<3xf32>
  %b = schedule.temporary at 256 : tensor<3xf32>
  %c = schedule.temporary at 0 : tensor<3xf32>
  schedule.dispatch @never_read() -> (%a) flops [0]
  schedule.dispatch @apart() -> (%b) flops [0]
  schedule.dispatch @reuse() -> (%c) flops [0]
}

// CHECK-LABEL: @one_barrier_serves_all_readers_of_an_output
// CHECK:         schedule.dispatch @make
// CHECK-NEXT:    schedule.barrier
// CHECK-NEXT:    schedule.dispatch @first
// CHECK-NEXT:    schedule.dispatch @second
schedule.program @one_barrier_serves_all_readers_of_an_output {
  %a = schedule.output "a" : tensor<3xf32>
  %b = schedule.output "b" : tensor<3xf32>
  %c = schedule.output "c" : tensor<3xf32>
  schedule.dispatch @make() -> (%a) flops [0]
  schedule.dispatch @first(%a) -> (%b) flops [0]
  schedule.dispatch @second(%a) -> (%c) flops [0]
}
