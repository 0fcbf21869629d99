// REQUIRES: new-spirv-tools
// RUN: graphc-opt %s --lower-to-spirv | FileCheck %s
// RUN: graphc-opt %s --lower-to-spirv | %validate

// CHECK-LABEL: spirv.module @product PhysicalStorageBuffer64 Vulkan
// CHECK-SAME:    [SPV_KHR_cooperative_matrix]
// CHECK:         spirv.mlir.loop
// CHECK:           spirv.Store "Workgroup" {{.*}} ["NonPrivatePointer"]
// CHECK:           spirv.ControlBarrier {{.*}}MakeAvailable|MakeVisible>
// CHECK:           spirv.KHR.CooperativeMatrixLoad {{.*}} <RowMajor>, <NonPrivatePointer> {{.*}} -> !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>
// CHECK:           spirv.KHR.CooperativeMatrixLoad {{.*}} <ColumnMajor>, <Aligned>, 16 {{.*}} -> !spirv.coopmatrix<16x8xf16, Subgroup, MatrixB>
// CHECK:           spirv.KHR.CooperativeMatrixMulAdd
// CHECK:         spirv.KHR.CooperativeMatrixStore {{.*}} !spirv.coopmatrix<16x8xf32, Subgroup, MatrixAcc>
// CHECK:         spirv.AtomicAnd <QueueFamily>
module attributes {graph.target = {subgroup_size = 32, float16 = true, matrix_m = 16, matrix_n = 8, matrix_k = 16}} {
  kernel.func @product inputs 2 workgroup 32 grid [1, 1, 1] attributes {subgroup_size = 32} {
  ^bb0(%lhs: !kernel.buffer, %rhs: !kernel.buffer, %out: !kernel.buffer, %flags: !kernel.buffer):
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %steps = kernel.extent ["k[1..9]"]
    %id = kernel.local_id
    %staged = kernel.shared 512
    %none = kernel.tile_zero : !kernel.tile<16, 8, 2>
    %total = scf.for %k = %zero to %steps step %one iter_args(%sum = %none) -> !kernel.tile<16, 8, 2> : i32 {
      %chunk = kernel.load %lhs[%id] : vector<4xi32>
      kernel.store %chunk, %staged[%id] : vector<4xi32>
      kernel.barrier
      %a = kernel.tile_load %staged[%zero] pitch 2 : !kernel.tile<16, 16, 0>
      %b = kernel.tile_load %rhs[%k] pitch 2 {column_major} : !kernel.tile<16, 8, 1>
      %next = kernel.tile_mul_add %a, %b, %sum : !kernel.tile<16, 16, 0>, !kernel.tile<16, 8, 1>, !kernel.tile<16, 8, 2>
      scf.yield %next : !kernel.tile<16, 8, 2>
    }
    kernel.tile_store %total, %out[%zero] pitch 2 : !kernel.tile<16, 8, 2>
    kernel.store_narrow %one, %flags[%id] bits 8
  }
}
