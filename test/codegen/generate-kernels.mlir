// RUN: graphc-opt %s --split-input-file --verify-diagnostics --fuse --generate-kernels --prune-kernel | FileCheck %s

// Equal fusions share a kernel, which is named after the first one's node.
// CHECK:         kernel.func @[[NAME:loop0_first_neg]]
// CHECK:           kernel.load {{.*}} : vector<4xi32>
// CHECK:           kernel.store {{.*}} : vector<4xi32>
// CHECK-NOT:     kernel.func
// CHECK-COUNT-2: kernel.launch @[[NAME]]
func.func @main(%x: tensor<999x1004xf32>, %y: tensor<999x1004xf32>) -> (tensor<999x1004xf32>, tensor<999x1004xf32>) {
  %a = graph.unary neg %x : tensor<999x1004xf32> loc("first/neg"("Neg"))
  %b = graph.unary neg %y : tensor<999x1004xf32> loc("second"("Neg"))
  return %a, %b : tensor<999x1004xf32>, tensor<999x1004xf32>
}

// -----

// A transpose reads and writes whole vectors.
// CHECK:         kernel.func
// CHECK-NOT:       {{kernel.(load|store) .* : i32}}
// CHECK:         kernel.launch {{.*}}layout_conversion
func.func @main(%x: tensor<1000x2000xf32>) -> tensor<2000x1000xf32> {
  %y = graph.transpose %x [1, 0] : tensor<1000x2000xf32>
  return %y : tensor<2000x1000xf32>
}

// -----

// Matrix units take f16, on ragged and symbolic rows too, and never f32.
// CHECK:         kernel.func @tiled0{{.*}}subgroup_size = 32
// CHECK:           kernel.extent ["rows[1..77]"]
// CHECK:           kernel.tile_mul_add
// CHECK:         kernel.func @tiled1
// CHECK-NOT:       kernel.tile_mul_add
// CHECK:           math.fma
!rows = tensor<?x40xf16, #graph.dims<"rows[1..77]">>
module attributes {graph.target = {subgroup_size = 32, float16 = true, matrix_m = 16, matrix_n = 16, matrix_k = 16}} {
  func.func @main(%x: !rows, %w: tensor<40x40xf16>, %f: tensor<9x9xf32>) -> (!rows, tensor<9x9xf32>) {
    %a = graph.matmul %x, %w : !rows, tensor<40x40xf16>
    %b = graph.matmul %f, %f : tensor<9x9xf32>, tensor<9x9xf32>
    return %a, %b : !rows, tensor<9x9xf32>
  }
}

// -----

!open = tensor<?xf32, #graph.dims<"batch">>
func.func @main(%x: !open) -> !open {
  // expected-error @+1 {{the extent "batch" has no upper bound}}
  %y = graph.unary neg %x : !open
  return %y : !open
}

// -----

func.func @main(%x: tensor<50000x50000xf32>) -> tensor<50000x50000xf32> {
  // expected-error @+1 {{a tensor of f32[50000, 50000] is too large}}
  %y = graph.unary neg %x : tensor<50000x50000xf32>
  return %y : tensor<50000x50000xf32>
}

// -----

func.func @main(%x: tensor<600000000xi8>) -> tensor<600000000xi64> {
  // expected-error @+1 {{a tensor of i64[600000000] is too large}}
  %y = graph.cast %x to i64 : tensor<600000000xi8>
  return %y : tensor<600000000xi64>
}

// -----

// The same value may pass through a kernel that never stores it.
// CHECK: kernel.launch {{.*}} : (tensor<600000000xi8>) -> tensor<600000000xi8>
func.func @main(%x: tensor<600000000xi8>) -> tensor<600000000xi8> {
  %wide = graph.cast %x to i64 : tensor<600000000xi8>
  %squares = graph.binary mul %wide, %wide : tensor<600000000xi64>
  %y = graph.cast %squares to i8 : tensor<600000000xi64>
  return %y : tensor<600000000xi8>
}

// -----

!bounded = tensor<?x1024xi8, #graph.dims<"n[1..2096129]">>
func.func @main(%x: !bounded) -> !bounded {
  // expected-error @+1 {{i8[n[1..2096129], 1024] is too large: the limits are 2^31 - 2^20 elements}}
  %y = graph.unary neg %x : !bounded
  return %y : !bounded
}

// -----

func.func @main(%x: tensor<3xf64>) -> tensor<3xf64> {
  // expected-error @+1 {{it computes in f64, which the target "portable" does not have}}
  %y = graph.unary neg %x : tensor<3xf64>
  return %y : tensor<3xf64>
}

// -----

func.func @main(%a: tensor<1x9000001xi64>, %b: tensor<9000001x1xi64>) -> tensor<1x1xi64> {
  // expected-error @+1 {{it sums too many elements for one kernel}}
  %y = graph.matmul %a, %b : tensor<1x9000001xi64>, tensor<9000001x1xi64>
  return %y : tensor<1x1xi64>
}
