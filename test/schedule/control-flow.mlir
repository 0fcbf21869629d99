// RUN: graphc-opt %s --build-schedule --merge-readbacks --plan-arena --place-barriers -o %t
// RUN: graphc-opt %t --verify-schedule | FileCheck %s

// With every temporary at one place, the same schedule is refused.
// RUN: sed -E 's/temporary at [0-9]+/temporary at 0/' %t | not graphc-opt --verify-schedule

// The carried value takes turns in two places, and a step writes its own row.
// CHECK:      %[[STATE:.+]] = schedule.temporary {{.*}} tensor<2x256xui8>
// CHECK:      %[[ROWS:.+]] = schedule.temporary
// CHECK:      schedule.part %[[STATE]] at [0]
// CHECK:      schedule.assign ["i[0..9]"] = [0]
// CHECK-NEXT: schedule.label 0 repeats 9
// CHECK-NEXT: schedule.jump 1 unless ["-i[0..9] + 9"]
// CHECK-NEXT: schedule.part %[[STATE]] at ["(i[0..9]%2)*256"]
// CHECK-NEXT: schedule.part %[[STATE]] at ["((i[0..9] + 1)%2)*256"]
// CHECK-NEXT: schedule.part %[[ROWS]] at ["i[0..9]*16"]
// CHECK:      schedule.dispatch @first
// CHECK:      schedule.barrier
// CHECK:      schedule.dispatch @second
// CHECK:      schedule.jump 0 unless [0]
// CHECK:      schedule.read ["n[0..5]"]
// CHECK:      graph.guard
// CHECK-NEXT: schedule.dispatch @finish
!v = tensor<4xf32>
!rows = tensor<?x4xf32, #graph.dims<"i[0..9]">>
func.func @main(%x: !v) -> !v {
  // Only the top of the body reads %kept, but later steps need it too.
  %kept, %start = kernel.launch @start(%x) flops [0] : (!v) -> (!v, !v)
  %last, %all = graph.loop(%start) symbols ["i[0..9]"] from [0] while ["9 - i[0..9]"]
      : (!v) -> (!v, !rows) {
  ^body(%state: !v):
    %a = kernel.launch @first(%state, %kept) flops [0] : (!v, !v) -> !v
    %b = kernel.launch @between(%a) flops [0] : (!v) -> !v
    %next, %row = kernel.launch @second(%b) flops [0] : (!v) -> (!v, !v)
    graph.end ["i[0..9] + 1"] %next, %row : !v, !v
  }
  %n = kernel.launch @count(%all) flops [0] : (!rows) -> tensor<1xi64>
  graph.bind ["n[0..5]"] to %n : tensor<1xi64>
  %y = kernel.launch @finish(%last) flops [0] : (!v) -> !v
  graph.guard le [1, "n[0..5]"] "nothing was found"
  return %y : !v
}

// Nothing reads the rows after the loop. They keep their place all the same,
// while the temporaries of a step share theirs.
// CHECK-LABEL: schedule.program @rows_that_only_their_step_reads arena 1280
func.func @rows_that_only_their_step_reads(%x: !v) -> !v {
  %start = kernel.launch @start(%x) flops [0] : (!v) -> !v
  %last, %all = graph.loop(%start) symbols ["i[0..9]"] from [0] while ["9 - i[0..9]"]
      : (!v) -> (!v, !rows) {
  ^body(%state: !v):
    %a = kernel.launch @first(%state) flops [0] : (!v) -> !v
    %b = kernel.launch @second(%a) flops [0] : (!v) -> !v
    %c = kernel.launch @third(%b) flops [0] : (!v) -> !v
    %row = kernel.launch @row(%c) flops [0] : (!v) -> !v
    %next = kernel.launch @next(%row) flops [0] : (!v) -> !v
    graph.end ["i[0..9] + 1"] %next, %row : !v, !v
  }
  %y = kernel.launch @finish(%last) flops [0] : (!v) -> !v
  return %y : !v
}
