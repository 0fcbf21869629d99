// RUN: graphc-opt %s --split-input-file --launch-shaders --verify-diagnostics | FileCheck %s
// RUN: graphc-opt %s --split-input-file --launch-shaders --generate-kernels --build-schedule --merge-readbacks --plan-arena --place-barriers --verify-schedule --verify-diagnostics | FileCheck %s --check-prefix=SCHEDULE

#count = "layout(local_size_x = 8) in; layout(binding = 0) readonly buffer X { vec2 x[]; }; layout(binding = 1) buffer Y { uint y; }; shared float s[5]; void main() { atomicAdd(y, x.length()); }"
!rows = tensor<?x4xf32, #graph.dims<"n[1..64]">>

// Equal calls share a kernel, and each has a fill of its own.
// CHECK:      kernel.func @count inputs 1 workgroup 8 grid ["{{.*}}n[1..64]{{.*}}", 1, 1]
// CHECK-SAME:   kernel.lengths = #graph.dims<"n[1..64]*2">
// CHECK:        kernel.shared 32
// CHECK-NOT:  kernel.func
// CHECK:      %[[A:.+]] = graph.fusion "loop"()
// CHECK:      kernel.launch @count(%arg0, %[[A]]) {{.*}}kernel.updates = array<i64: 0>
// CHECK:      %[[B:.+]] = graph.fusion "loop"()
// CHECK:      kernel.launch @count(%arg1, %[[B]])

// SCHEDULE:      %[[Y:.+]] = schedule.output "output0"
// SCHEDULE:      schedule.dispatch @loop0() -> (%[[Y]])
// SCHEDULE-NEXT: schedule.barrier
// SCHEDULE-NEXT: schedule.dispatch @count(%{{[^,]+}}) -> (%[[Y]])
func.func @zeroed(%a: !rows, %b: !rows) -> (tensor<ui32>, tensor<ui32>) {
  %0 = graph.shader "count"(%a) grid ["n[1..64]", 1, 1] zeroed [0] {code = #count} : (!rows) -> tensor<ui32>
  %1 = graph.shader "count"(%b) grid ["n[1..64]", 1, 1] zeroed [0] {code = #count} : (!rows) -> tensor<ui32>
  return %0, %1 : tensor<ui32>, tensor<ui32>
}

// -----

// CHECK-LABEL: func @not_zeroed(
// CHECK-NEXT:    kernel.launch @one()
// CHECK-NOT:     kernel.updates
func.func @not_zeroed() -> tensor<f32> {
  %0 = graph.shader "one"() grid [1, 1, 1] {code = "layout(binding = 0) buffer Y { float y; }; void main() { y = 1; }"} : () -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @constant_past_the_end(%c: tensor<2xf32>) -> tensor<f32> {
  // expected-error @+1 {{its constants are not those that its code declares}}
  %0 = graph.shader "one"() constants(%c) grid [1, 1, 1] offsets [2] {code = "layout(binding = 0) buffer Y { float y; }; layout(push_constant) uniform P { float c; }; void main() { y = c; }"} : (tensor<2xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}
