// RUN: graphc-opt %s --fold-batch-norm --fold-constants | FileCheck %s

!y = tensor<1x2x2xf32>
!m = tensor<2x2xf32>

// (y + c) * c, with c = [2, 3].
// CHECK-LABEL: func @conv(
// CHECK-NEXT: %[[W:.+]] = graph.constant dense<{{\[\[\[}}2.000000e+01]], {{\[\[}}6.000000e+01]]]>
// CHECK-NEXT: %[[Y:.+]] = graph.conv %arg0, %[[W]]
// CHECK-NEXT: %[[C:.+]] = graph.constant dense<{{\[\[\[}}4.000000e+00], [9.000000e+00]]]>
// CHECK-NEXT: %[[B:.+]] = graph.broadcast %[[C]]
// CHECK-NEXT: %[[Z:.+]] = graph.binary add %[[Y]], %[[B]]
// CHECK-NEXT: return %[[Z]]
func.func @conv(%x: tensor<1x1x2xf32>) -> !y {
  %w = graph.constant dense<[[[10.0]], [[20.0]]]> : tensor<2x1x1xf32>
  %c = graph.constant dense<[[[2.0], [3.0]]]> : tensor<1x2x1xf32>
  %b = graph.broadcast %c [1, 2, 2] : tensor<1x2x1xf32>
  %y = graph.conv %x, %w strides [1] dilations [1] low [0] high [0] : tensor<1x1x2xf32>, tensor<2x1x1xf32>
  %s = graph.binary add %y, %b : !y
  %t = graph.binary mul %b, %s : !y
  return %t : !y
}

// c - y / c, with c = [2, 4].
// CHECK-LABEL: func @matmul(
// CHECK-NEXT: graph.constant dense<{{\[\[}}-5.000000e-01, -2.500000e-01], [-5.000000e-01, -2.500000e-01]]>
// CHECK-NEXT: graph.matmul
// CHECK-NEXT: graph.constant dense<{{\[\[}}2.000000e+00, 4.000000e+00]]>
// CHECK-NEXT: graph.broadcast
// CHECK-NEXT: graph.binary add
// CHECK-NEXT: return
func.func @matmul(%x: !m) -> !m {
  %w = graph.constant dense<1.0> : !m
  %c = graph.constant dense<[[2.0, 4.0]]> : tensor<1x2xf32>
  %b = graph.broadcast %c [2, 2] : tensor<1x2xf32>
  %y = graph.matmul %x, %w : !m, !m
  %s = graph.binary div %y, %b : !m
  %t = graph.binary sub %b, %s : !m
  return %t : !m
}

// The second channel's weights would become subnormal under the first scale only.
// CHECK-LABEL: func @half(
// CHECK: graph.matmul
// CHECK: graph.binary mul
// CHECK: %[[Y:.+]] = graph.matmul
// CHECK-NEXT: return %{{.+}}, %[[Y]]
!h = tensor<2x2xf16>
func.func @half(%x: !h) -> (!h, !h) {
  %t = graph.constant dense<[[1.0, 0.0], [1.0e-3, 1.0e-3]]> : !h
  %w = graph.transpose %t [1, 0] : !h
  %c = graph.constant dense<[[1.0, 1.0e-3]]> : tensor<1x2xf16>
  %second = graph.broadcast %c [2, 2] : tensor<1x2xf16>
  %d = graph.constant dense<[[1.0e-3, 1.0]]> : tensor<1x2xf16>
  %first = graph.broadcast %d [2, 2] : tensor<1x2xf16>
  %a = graph.matmul %x, %w : !h, !h
  %stays = graph.binary mul %a, %second : !h
  %b = graph.matmul %x, %w : !h, !h
  %folds = graph.binary mul %b, %first : !h
  return %stays, %folds : !h, !h
}

// CHECK-LABEL: func @scales_that_stay(
// CHECK-COUNT-4: graph.binary mul
// CHECK: graph.binary div
func.func @scales_that_stay(%x: !m) -> (!m, !m, !m, !m, !m, !m) {
  %w = graph.constant dense<1.0> : !m
  %c = graph.constant dense<[[2.0, 4.0]]> : tensor<1x2xf32>
  %columns = graph.broadcast %c [2, 2] : tensor<1x2xf32>
  %r = graph.constant dense<[[2.0], [4.0]]> : tensor<2x1xf32>
  %rows = graph.broadcast %r [2, 2] : tensor<2x1xf32>
  %t = graph.constant dense<1.0e-6> : tensor<1x1xf32>
  %tiny = graph.broadcast %t [2, 2] : tensor<1x1xf32>

  %a = graph.matmul %x, %w : !m, !m
  %alongRows = graph.binary mul %a, %rows : !m
  %shared = graph.matmul %x, %w : !m, !m
  %afterShared = graph.binary mul %shared, %columns : !m
  %b = graph.matmul %w, %x : !m, !m
  %withoutWeights = graph.binary mul %b, %columns : !m
  %d = graph.matmul %x, %w : !m, !m
  %outOfRange = graph.binary mul %d, %tiny : !m
  %e = graph.matmul %x, %w : !m, !m
  %reciprocal = graph.binary div %columns, %e : !m
  return %alongRows, %shared, %afterShared, %withoutWeights, %outOfRange, %reciprocal : !m, !m, !m, !m, !m, !m
}

// Adding and subtracting 1.5 * 2^23 rounds to a whole number.
// CHECK-LABEL: func @large_shifts_stay(
// CHECK:         graph.binary add
// CHECK-NEXT:    graph.binary sub
// CHECK:         graph.binary sub
// CHECK-NEXT:    graph.binary div
func.func @large_shifts_stay(%x: !m, %half: !h) -> (!m, !h) {
  %w = graph.constant dense<1.0> : !m
  %c = graph.constant dense<12582912.0> : tensor<1x1xf32>
  %magic = graph.broadcast %c [2, 2] : tensor<1x1xf32>
  %y = graph.matmul %x, %w : !m, !m
  %up = graph.binary add %y, %magic : !m
  %rounded = graph.binary sub %up, %magic : !m

  %v = graph.constant dense<1.0> : !h
  %m = graph.constant dense<100.0> : tensor<1x1xf16>
  %mean = graph.broadcast %m [2, 2] : tensor<1x1xf16>
  %z = graph.matmul %half, %v : !h, !h
  %centred = graph.binary sub %z, %mean : !h
  %scaled = graph.binary div %centred, %mean : !h
  return %rounded, %scaled : !m, !h
}

// CHECK-LABEL: func @learnt_weights_take_a_scale_before_a_rounding(
// CHECK:         graph.matmul
// CHECK-NEXT:    graph.unary round
func.func @learnt_weights_take_a_scale_before_a_rounding(%x: !m) -> !m {
  %w = graph.constant dense<0.3> : !m
  %c = graph.constant dense<49.0> : tensor<1x1xf32>
  %step = graph.broadcast %c [2, 2] : tensor<1x1xf32>
  %sum = graph.matmul %x, %w : !m, !m
  %levels = graph.binary div %sum, %step : !m
  %y = graph.unary round %levels : !m
  return %y : !m
}

// CHECK-LABEL: func @what_becomes_a_whole_number_stays(
// CHECK:         graph.binary div
// CHECK-NEXT:    graph.unary abs
func.func @what_becomes_a_whole_number_stays(%x: !m) -> tensor<2x2xui8> {
  %w = graph.constant dense<[[1.0, 0.5], [3.0, 0.0625]]> : !m
  %c = graph.constant dense<49.0> : tensor<1x1xf32>
  %count = graph.broadcast %c [2, 2] : tensor<1x1xf32>
  %sum = graph.matmul %x, %w : !m, !m
  %mean = graph.binary div %sum, %count : !m
  %size = graph.unary abs %mean : !m
  %y = graph.cast %size to ui8 : !m
  return %y : tensor<2x2xui8>
}
