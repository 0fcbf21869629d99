// RUN: graphc-opt %s --expand-attention | FileCheck %s

!small = tensor<5x64xf16>
!large = tensor<5x256xf16>

// CHECK-LABEL: func @a_head_that_fits_keeps_its_kernel(
// CHECK-NEXT:    graph.attention
func.func @a_head_that_fits_keeps_its_kernel(%x: !small) -> !small {
  %y = graph.attention %x, %x, %x scale 0.5 : !small, !small, !small
  return %y : !small
}

// CHECK-LABEL: func @a_head_beyond_shared_memory_is_expanded(
// CHECK:         graph.matmul {{.+}} : tensor<5x256xf32>, tensor<256x5xf32>
// CHECK:         graph.compare le {{.+}} : tensor<5x5xi32>
// CHECK:         graph.unary exp
// CHECK:         graph.matmul {{.+}} : tensor<5x5xf32>, tensor<5x256xf32>
// CHECK-NEXT:    graph.cast {{.+}} to f16
func.func @a_head_beyond_shared_memory_is_expanded(%x: !large) -> !large {
  %y = graph.attention %x, %x, %x scale 0.5 causal [0] : !large, !large, !large
  return %y : !large
}
