// RUN: graphc-opt %s --prune-kernel | FileCheck %s

// CHECK-LABEL: kernel.func @dead_and_repeated
// CHECK:         %[[ID:.+]] = kernel.local_id
// CHECK-NEXT:    kernel.store %[[ID]], %{{.+}}[%[[ID]]]
// CHECK-NEXT:  }
kernel.func @dead_and_repeated inputs 1 workgroup 8 grid [1, 1, 1] {
^bb0(%in: !kernel.buffer, %out: !kernel.buffer):
  %id = kernel.local_id
  %again = kernel.local_id
  %word = kernel.load %in[%id] : i32
  %low, %high = kernel.unpack_halves %word
  %sum = arith.addf %low, %high : f32
  kernel.store %again, %out[%id] : i32
}

// Another invocation may have written in between, and two allocations are two.
// CHECK-LABEL: kernel.func @barrier_keeps_loads
// CHECK-COUNT-2: kernel.shared
// CHECK:         kernel.load
// CHECK-NEXT:    kernel.barrier
// CHECK-NEXT:    kernel.load
kernel.func @barrier_keeps_loads inputs 0 workgroup 8 grid [1, 1, 1] {
  %first = kernel.shared 32
  %second = kernel.shared 32
  %id = kernel.local_id
  %before = kernel.load %first[%id] : i32
  kernel.barrier
  %after = kernel.load %first[%id] : i32
  kernel.store %before, %second[%after] : i32
}
