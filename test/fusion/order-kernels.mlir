// RUN: graphc-opt %s --fuse=merge=false --order-kernels | FileCheck %s

!big = tensor<9x700xf32>
!rows = tensor<9x1xf32>
!one = tensor<1x1xf32>

// CHECK-LABEL: func @independent_stages_share_a_wave(
// CHECK:         graph.unary exp
// CHECK:         graph.reduce min {{.+}} [1]
// CHECK:         graph.reduce max {{.+}} [1]
// CHECK:         graph.reduce max {{.+}} [0]
// CHECK:         graph.reduce min {{.+}} [0]
func.func @independent_stages_share_a_wave(%x: !big, %y: !big) -> (!one, !one) {
  %e = graph.unary exp %x : !big
  %a = graph.reduce max %e [1] : !big
  %b = graph.reduce max %a [0] : !rows
  %c = graph.reduce min %y [1] : !big
  %d = graph.reduce min %c [0] : !rows
  return %b, %d : !one, !one
}

// CHECK-LABEL: func @a_large_result_is_not_made_early(
// CHECK:         graph.unary exp
// CHECK:         graph.reduce max
// CHECK:         graph.unary sin
func.func @a_large_result_is_not_made_early(%x: !big, %y: !big) -> (!rows, !rows) {
  %e = graph.unary exp %x : !big
  %a = graph.reduce max %e [1] : !big
  %s = graph.unary sin %y : !big
  %b = graph.reduce min %s [1] : !big
  return %a, %b : !rows, !rows
}

// The sine may then overwrite %w.
// CHECK-LABEL: func @an_output_stays_behind_the_readers_of_its_input(
// CHECK:         graph.reduce max
// CHECK:         graph.binary mul
// CHECK:         graph.unary sin
func.func @an_output_stays_behind_the_readers_of_its_input(%x: !big, %w: !rows) -> (!rows, !rows) {
  %a = graph.reduce max %x [1] : !big
  %b = graph.binary mul %a, %w : !rows
  %s = graph.unary sin %w : !rows
  return %b, %s : !rows, !rows
}
