// RUN: graphc-opt %s --build-schedule --merge-readbacks --plan-arena --place-barriers -o %t
// RUN: graphc-opt %t --verify-schedule | FileCheck %s

// Without its barriers, the same schedule is refused.
// RUN: sed /schedule.barrier/d %t | not graphc-opt --verify-schedule 2>&1 | FileCheck %s --check-prefix=DROPPED
// DROPPED: @middle reads bytes that @reduce writes, with no barrier between them

// A residual block, whose shortcut runs beside its neighbour.
// CHECK:      schedule.program @main arena 7424 peak_live 7424
// CHECK:      schedule.dispatch @reduce
// CHECK-NOT:  schedule.barrier
// CHECK:      schedule.dispatch @shortcut
// CHECK:      schedule.barrier
// CHECK-NEXT: schedule.dispatch @middle
// CHECK-NEXT: schedule.barrier
// CHECK-NEXT: schedule.dispatch @expand
// CHECK-NEXT: schedule.readback
func.func @main(%x: tensor<700xf32>) -> tensor<1200xf32> {
  %a = kernel.launch @reduce(%x) flops [0] : (tensor<700xf32>) -> tensor<300xf32>
  %s = kernel.launch @shortcut(%x) flops [0] : (tensor<700xf32>) -> tensor<1200xf32>
  %b = kernel.launch @middle(%a) flops [0] : (tensor<300xf32>) -> tensor<300xf32>
  %y = kernel.launch @expand(%b, %s) flops [0]
      : (tensor<300xf32>, tensor<1200xf32>) -> tensor<1200xf32>
  return %y : tensor<1200xf32>
}
