// RUN: graphc-opt %s --split-input-file --lower-to-spirv | FileCheck %s
// RUN: graphc-opt %s --split-input-file --lower-to-spirv | %validate

// CHECK-LABEL: spirv.module @control_flow
// CHECK:         spirv.mlir.loop control(DontUnroll)
// CHECK:           spirv.SLessThan
// CHECK:           spirv.mlir.selection
// CHECK:             spirv.IMul
// CHECK:           spirv.IAdd
kernel.func @control_flow inputs 0 workgroup 16 grid [1, 1, 1] {
^bb0(%out: !kernel.buffer):
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %id = kernel.local_id
  %last:2 = scf.for %i = %zero to %id step %one iter_args(%a = %one, %b = %id) -> (i32, i32) : i32 {
    %less = arith.cmpi slt, %a, %b : i32
    %next = scf.if %less -> i32 {
      %product = arith.muli %a, %i : i32
      scf.yield %product : i32
    } else {
      scf.yield %a : i32
    }
    scf.yield %b, %next : i32, i32
  }
  kernel.store %last#0, %out[%id] : i32
}

// -----

// CHECK-LABEL: spirv.module @bools_and_floats
// CHECK:         spirv.FAdd {{.*}} {no_contraction}
// CHECK-NEXT:    spirv.FMul %{{[0-9]+}}, %{{[0-9]+}} : f32
// CHECK-NEXT:    spirv.FUnordLessThan
// CHECK-NEXT:    spirv.IsNan
// CHECK-NEXT:    spirv.LogicalNotEqual
// CHECK-NEXT:    spirv.Select
kernel.func @bools_and_floats inputs 0 workgroup 16 grid [1, 1, 1] {
^bb0(%out: !kernel.buffer):
  %id = kernel.local_id
  %x = arith.uitofp %id : i32 to f32
  %sum = arith.addf %x, %x {kernel.precise} : f32
  %product = arith.mulf %sum, %x : f32
  %less = arith.cmpf ult, %product, %x : f32
  %nan = arith.cmpf uno, %x, %x : f32
  %either = arith.xori %less, %nan : i1
  %word = arith.extui %either : i1 to i32
  kernel.store %word, %out[%id] : i32
}

// -----

// PackHalf2x16 may round towards zero.
// CHECK-LABEL: spirv.module @portable_halves
// CHECK-NOT:     Float16
// CHECK:         spirv.GL.UnpackHalf2x16
// CHECK-NOT:     PackHalf2x16
// CHECK-NOT:     FConvert
kernel.func @portable_halves inputs 0 workgroup 16 grid [1, 1, 1] {
^bb0(%out: !kernel.buffer):
  %id = kernel.local_id
  %low, %high = kernel.unpack_halves %id
  %word = kernel.pack_halves %high, %low
  kernel.store %word, %out[%id] : i32
}

// -----

// A rounding that is undone at once is hidden from the driver.
// CHECK-LABEL: spirv.module @native_halves
// CHECK-NOT:     FConvert
// CHECK:         spirv.GL.RoundEven
// CHECK:         spirv.FConvert {{.*}} vector<2xf16> to vector<2xf32>
// CHECK:         spirv.FConvert {{.*}} vector<2xf32> to vector<2xf16>
// CHECK:         "RoundingModeRTE", 16
module attributes {graph.target = {float16 = true}} {
  kernel.func @native_halves inputs 0 workgroup 16 grid [1, 1, 1] {
  ^bb0(%out: !kernel.buffer):
    %id = kernel.local_id
    %x = arith.uitofp %id : i32 to f32
    %rounded = kernel.pack_halves %x, %x
    %low, %high = kernel.unpack_halves %rounded
    %sum = arith.addf %low, %x : f32
    %word = kernel.pack_halves %sum, %high
    kernel.store %word, %out[%id] : i32
  }
}

// -----

// CHECK-LABEL: spirv.module @subgroups
// CHECK-SAME:    GroupNonUniform, GroupNonUniformShuffle]
// CHECK:         spirv.GroupNonUniformShuffleXor <Subgroup>
// CHECK:         spirv.ControlBarrier <Subgroup>, <Subgroup>
module attributes {graph.target = {subgroup_size = 32}} {
  kernel.func @subgroups inputs 0 workgroup 64 grid [1, 1, 1] attributes {subgroup_size = 32} {
  ^bb0(%out: !kernel.buffer):
    %lane = kernel.lane_id
    %subgroup = kernel.subgroup_id
    %other = kernel.shuffle_xor %lane, 4 : i32
    kernel.barrier {subgroup}
    kernel.store %other, %out[%subgroup] : i32
  }
}
