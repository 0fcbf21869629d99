// RUN: graphc-opt %s --split-concats | FileCheck %s
// RUN: graphc-opt %s --split-concats --fuse | FileCheck %s --check-prefix=FUSED

!t = tensor<2x3xf32>

// CHECK-LABEL: func @many_parts_are_joined_in_groups(
// CHECK-NEXT:    %[[A:.+]] = graph.concat
// CHECK-NEXT:    %[[B:.+]] = graph.concat %arg0, %arg0 axis 1
// CHECK-NEXT:    graph.concat %[[A]], %[[B]] axis 1 : tensor<2x96xf32>, tensor<2x6xf32>
// FUSED-LABEL: func @many_parts_are_joined_in_groups(
// FUSED:         graph.fusion {{.*}}cut = "the kernel would join too many parts"
// FUSED:         graph.fusion {{.*}}cut = "it is an output"
func.func @many_parts_are_joined_in_groups(%x: !t) -> tensor<2x102xf32> {
  %y = graph.concat %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x,
      %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x axis 1 : !t, !t, !t, !t, !t,
      !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t,
      !t, !t, !t, !t, !t, !t, !t
  return %y : tensor<2x102xf32>
}

// CHECK-LABEL: func @thirty_two_parts_stay(
// CHECK-NEXT:    graph.concat
// CHECK-NEXT:    return
// FUSED-LABEL: func @thirty_two_parts_stay(
func.func @thirty_two_parts_stay(%x: !t) -> tensor<2x96xf32> {
  %y = graph.concat %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x,
      %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x axis 1 : !t, !t, !t, !t, !t, !t, !t,
      !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, !t,
      !t, !t, !t
  return %y : tensor<2x96xf32>
}

// FUSED-LABEL: func @small_concats_share_a_kernel(
// FUSED:         graph.fusion
// FUSED-NOT:     graph.fusion
func.func @small_concats_share_a_kernel(%x: !t) -> tensor<2x9xf32> {
  %a = graph.concat %x, %x axis 1 : !t, !t
  %b = graph.concat %a, %x axis 1 : tensor<2x6xf32>, !t
  return %b : tensor<2x9xf32>
}
