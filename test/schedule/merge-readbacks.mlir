// RUN: graphc-opt %s --merge-readbacks | FileCheck %s

// CHECK-LABEL: @one_transaction
// CHECK-NEXT:    %[[A:.+]] = schedule.output "a"
// CHECK-NEXT:    %[[B:.+]] = schedule.output "b"
// CHECK-NEXT:    schedule.dispatch @first
// CHECK-NEXT:    schedule.dispatch @second
// CHECK-NEXT:    schedule.readback(%[[A]], %[[B]])
// CHECK-NEXT:  }
schedule.program @one_transaction {
  %a = schedule.output "a" : tensor<3xf32>
  %b = schedule.output "b" : tensor<5xi1>
  schedule.dispatch @first() -> (%a) flops [0]
  schedule.readback(%a)
  schedule.dispatch @second() -> (%b) flops [0]
  schedule.readback(%b, %a)
}

// CHECK-LABEL: @nothing_to_read
// CHECK-NOT:     schedule.readback
schedule.program @nothing_to_read {
  %x = schedule.input "x" : tensor<3xf32>
}
