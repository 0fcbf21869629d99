// RUN: graphc-opt %s --split-input-file --lower-to-spirv | FileCheck %s
// RUN: graphc-opt %s --split-input-file --lower-to-spirv | %validate
// RUN: graphc-opt %s --split-input-file --lower-to-spirv=tabled=0 | FileCheck %s --check-prefix=TABLE
// RUN: graphc-opt %s --split-input-file --lower-to-spirv=tabled=0 | %validate
// RUN: graphc-opt %s --split-input-file --lower-to-spirv=descriptors | FileCheck %s --check-prefix=BOUND
// RUN: graphc-opt %s --split-input-file --lower-to-spirv=descriptors | %validate

// Two addresses and one extent: the unused buffer and the repeated extent take no room.
// CHECK-LABEL: spirv.module @copy PhysicalStorageBuffer64 GLSL450
// CHECK-SAME:    <v1.5, [Shader, PhysicalStorageBufferAddresses], []>
// CHECK:         spirv.GlobalVariable @parameters
// CHECK-SAME:      vector<4xi32>, stride=16> [0, Restrict, NonWritable]), Block>, PhysicalStorageBuffer> [0],
// CHECK-SAME:      vector<4xi32>, stride=16> [0, Restrict]), Block>, PhysicalStorageBuffer> [8], i32 [16]), Block>, PushConstant>
// CHECK:         spirv.mlir.selection
// CHECK:           spirv.Load "PhysicalStorageBuffer" {{.*}} ["Aligned", 16]
// CHECK:           spirv.mlir.merge
// CHECK:         spirv.Store "PhysicalStorageBuffer" {{.*}} ["Aligned", 16]
// CHECK:         "LocalSize", 64, 1, 1

// The table's address comes first, and the table holds the input's.
// TABLE-LABEL: spirv.module @copy
// TABLE:         spirv.GlobalVariable @parameters
// TABLE-SAME:      [0, Restrict, NonWritable]), Block>, PhysicalStorageBuffer> [0, NonWritable]), Block>, PhysicalStorageBuffer> [0],
// TABLE:         spirv.Load "PhysicalStorageBuffer" {{.*}} ["Aligned", 8]

// BOUND-LABEL: spirv.module @copy Logical GLSL450 requires #spirv.vce<v1.5, [Shader], []>
// BOUND:         spirv.GlobalVariable @buffer0 bind(0, 0)
// BOUND-NEXT:    spirv.GlobalVariable @buffer2 bind(0, 2)
kernel.func @copy inputs 2 workgroup 64 grid [1, 1, 1] {
^bb0(%in: !kernel.buffer, %unused: !kernel.buffer, %out: !kernel.buffer):
  %id = kernel.local_id
  %n = kernel.extent ["n[1..9]"]
  %again = kernel.extent ["n[1..9]"]
  %inside = arith.cmpi ult, %id, %n : i32
  %chunk = kernel.load %in[%id] if %inside : vector<4xi32>
  kernel.store %chunk, %out[%again] : vector<4xi32>
}

// -----

// CHECK-LABEL: spirv.module @mixed_widths
// CHECK:         spirv.Bitcast {{.*}}stride=16{{.*}} to {{.*}}stride=4
// CHECK:         spirv.Load "PhysicalStorageBuffer" {{.*}} ["Aligned", 4]
// CHECK:         spirv.Load "PhysicalStorageBuffer" {{.*}} ["Aligned", 16]
kernel.func @mixed_widths inputs 1 workgroup 64 grid [1, 1, 1] {
^bb0(%in: !kernel.buffer, %out: !kernel.buffer):
  %id = kernel.workgroup_id 1
  %word = kernel.load %in[%id] : i32
  %chunk = kernel.load %in[%id] : vector<4xi32>
  %last = vector.extract %chunk[3] : i32 from vector<4xi32>
  %pair = vector.from_elements %word, %last : vector<2xi32>
  kernel.store %pair, %out[%id] : vector<2xi32>
}

// -----

// Shared memory is an array of its widest access.
// CHECK-LABEL: spirv.module @shared_memory
// CHECK:         @shared0 : !spirv.ptr<!spirv.array<16 x vector<4xi32>>, Workgroup>
// CHECK:         @shared1 : !spirv.ptr<!spirv.array<8 x i32>, Workgroup>
// CHECK:         spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
// CHECK-COUNT-2: spirv.Load "Workgroup" {{.*}} : i32
kernel.func @shared_memory inputs 1 workgroup 16 grid [1, 1, 1] {
^bb0(%in: !kernel.buffer, %out: !kernel.buffer):
  %wide = kernel.shared 256
  %narrow = kernel.shared 32
  %id = kernel.local_id
  %chunk = kernel.load %in[%id] : vector<4xi32>
  kernel.store %chunk, %wide[%id] : vector<4xi32>
  kernel.store %id, %narrow[%id] : i32
  kernel.barrier
  %pair = kernel.load %wide[%id] : vector<2xi32>
  kernel.store %pair, %out[%id] : vector<2xi32>
}

// -----

// Only 16-bit storage is native here, and with descriptors none is.
// CHECK-LABEL: spirv.module @narrow_stores
// CHECK-SAME:    [Shader, PhysicalStorageBufferAddresses, Int16, StorageBuffer16BitAccess]
// CHECK:         spirv.Store "PhysicalStorageBuffer" {{.*}} ["Aligned", 2] : i16
// CHECK:         spirv.AtomicAnd <Device> <None>
// CHECK-NEXT:    spirv.AtomicOr <Device> <None>
// BOUND-LABEL: spirv.module @narrow_stores
// BOUND-COUNT-2: spirv.AtomicOr
module attributes {graph.target = {storage16 = true}} {
  kernel.func @narrow_stores inputs 0 workgroup 16 grid [1, 1, 1] {
  ^bb0(%halves: !kernel.buffer, %bytes: !kernel.buffer):
    %id = kernel.local_id
    kernel.store_narrow %id, %halves[%id] bits 16
    kernel.store_narrow %id, %bytes[%id] bits 8
  }
}

// -----

// Only the buffers that may share an address lose their promises.
// CHECK-LABEL: spirv.module @update
// CHECK:         spirv.GlobalVariable @parameters
// CHECK-SAME:      stride=4> [0]), Block>, PhysicalStorageBuffer> [0],
// CHECK-SAME:      stride=4> [0, Restrict, NonWritable]), Block>, PhysicalStorageBuffer> [8],
// CHECK-SAME:      stride=4> [0]), Block>, PhysicalStorageBuffer> [16]
// CHECK:         spirv.Variable {aliased_pointer}
// CHECK:         spirv.Variable {restrict_pointer}
// CHECK:         spirv.Variable {aliased_pointer}
kernel.func @update inputs 2 workgroup 64 grid [1, 1, 1] attributes {kernel.aliased = array<i64: 0, 2>} {
^bb0(%old: !kernel.buffer, %step: !kernel.buffer, %new: !kernel.buffer):
  %id = kernel.local_id
  %a = kernel.load %old[%id] : i32
  %b = kernel.load %step[%id] : i32
  %sum = arith.addi %a, %b : i32
  kernel.store %sum, %new[%id] : i32
}
