// RUN: graphc-opt %s --recognize-attention | FileCheck %s

!q = tensor<3x4xf32>
!kt = tensor<4x3xf32>
!s = tensor<3x3xf32>
!keep = tensor<3x3xi1>

// CHECK-LABEL: func @scales_join_and_the_guard_becomes_a_flag(
// CHECK-SAME:    %[[Q:[^:]+]]: {{[^%]+}}%[[KT:[^:]+]]: {{[^%]+}}%[[V:[^:]+]]: {{[^%]+}}%[[M:[^:]+]]:
// CHECK-NEXT:    %[[K:.+]] = graph.transpose %[[KT]] [1, 0]
// CHECK-NEXT:    graph.attention %[[Q]], %[[K]], %[[V]], %[[M]] scale 3.750000e-01 {guarded}
// CHECK-NEXT:    return
func.func @scales_join_and_the_guard_becomes_a_flag(%q: !q, %kt: !kt, %v: !q, %m: !s) -> !q {
  %half = graph.constant dense<0.5> : !q
  %three = graph.constant dense<3.0> : !kt
  %four = graph.constant dense<4.0> : !s
  %zero = graph.constant dense<0.0> : !s
  %a = graph.binary mul %half, %q : !q
  %b = graph.binary mul %kt, %three : !kt
  %raw = graph.matmul %a, %b : !q, !kt
  %scaled = graph.binary div %raw, %four : !s
  %masked = graph.binary add %m, %scaled : !s
  %p = graph.softmax %masked [1] : !s
  %nan = graph.compare ne %p, %p : !s
  %safe = graph.select %nan, %zero, %p : !keep, !s
  %y = graph.matmul %safe, %v : !s, !q
  return %y : !q
}

// CHECK-LABEL: func @a_constant_triangle_is_causal(
// CHECK:         graph.attention %{{[^,]+}}, %{{[^,]+}}, %{{[^,]+}} scale 1.000000e+00 causal [1] :
func.func @a_constant_triangle_is_causal(%q: !q, %kt: !kt, %v: !q) -> !q {
  %m = graph.constant dense<[[0.0, 0.0, -3.0e38], [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]]> : !s
  %raw = graph.matmul %q, %kt : !q, !kt
  %masked = graph.binary add %raw, %m : !s
  %p = graph.softmax %masked [1] : !s
  %y = graph.matmul %p, %v : !s, !q
  return %y : !q
}

!qn = tensor<?x4xf32, #graph.dims<"n[1..9]">>
!ktn = tensor<4x?xf32, #graph.dims<"n[1..9]">>
!sn = tensor<?x?xf32, #graph.dims<"n[1..9]", "n[1..9]">>
!in = tensor<?x?xi32, #graph.dims<"n[1..9]", "n[1..9]">>

// CHECK-LABEL: func @compared_positions_are_causal(
// CHECK-NOT:     graph.iota
// CHECK:         graph.attention %{{[^,]+}}, %{{[^,]+}}, %{{[^,]+}} scale 1.000000e+00 causal [-1] :
func.func @compared_positions_are_causal(%q: !qn, %kt: !ktn, %v: !qn) -> !qn {
  %iota = graph.iota ["n[1..9]"]
  %row = graph.reshape %iota [1, "n[1..9]"] : tensor<?xi32, #graph.dims<"n[1..9]">>
  %j = graph.broadcast %row ["n[1..9]", "n[1..9]"] : tensor<1x?xi32, #graph.dims<"n[1..9]">>
  %i = graph.transpose %j [1, 0] : !in
  %hide = graph.compare ge %j, %i : !in
  %one = graph.constant dense<0xFF800000> : tensor<1x1xf32>
  %fill = graph.broadcast %one ["n[1..9]", "n[1..9]"] : tensor<1x1xf32>
  %raw = graph.matmul %q, %kt : !qn, !ktn
  %masked = graph.select %hide, %fill, %raw : tensor<?x?xi1, #graph.dims<"n[1..9]", "n[1..9]">>, !sn
  %p = graph.softmax %masked [1] : !sn
  %y = graph.matmul %p, %v : !sn, !qn
  return %y : !qn
}

// A band, a finite mask over a whole row, and one that only discourages.
// CHECK-LABEL: func @other_constants_stay_masks(
// CHECK-COUNT-3: graph.attention {{.+}} scale 1.000000e+00 :
func.func @other_constants_stay_masks(%q: !q, %kt: !kt, %v: !q) -> (!q, !q, !q) {
  %m0 = graph.constant dense<[[0.0, -3.0e38, -3.0e38], [0.0, 0.0, -3.0e38], [-3.0e38, 0.0, 0.0]]> : !s
  %m1 = graph.constant dense<[[-3.0e38, -3.0e38, -3.0e38], [0.0, -3.0e38, -3.0e38], [0.0, 0.0, -3.0e38]]> : !s
  %m2 = graph.constant dense<[[0.0, -9.0, -9.0], [0.0, 0.0, -9.0], [0.0, 0.0, 0.0]]> : !s
  %raw0 = graph.matmul %q, %kt : !q, !kt
  %masked0 = graph.binary add %raw0, %m0 : !s
  %p0 = graph.softmax %masked0 [1] : !s
  %y0 = graph.matmul %p0, %v : !s, !q
  %raw1 = graph.matmul %q, %kt : !q, !kt
  %masked1 = graph.binary add %raw1, %m1 : !s
  %p1 = graph.softmax %masked1 [1] : !s
  %y1 = graph.matmul %p1, %v : !s, !q
  %raw2 = graph.matmul %q, %kt : !q, !kt
  %masked2 = graph.binary add %raw2, %m2 : !s
  %p2 = graph.softmax %masked2 [1] : !s
  %y2 = graph.matmul %p2, %v : !s, !q
  return %y0, %y1, %y2 : !q, !q, !q
}

// CHECK-LABEL: func @weights_that_are_an_output_stay(
// CHECK-NOT:     graph.attention
func.func @weights_that_are_an_output_stay(%q: !q, %kt: !kt, %v: !q) -> (!q, !s) {
  %raw = graph.matmul %q, %kt : !q, !kt
  %p = graph.softmax %raw [1] : !s
  %y = graph.matmul %p, %v : !s, !q
  return %y, %p : !q, !s
}

// CHECK-LABEL: func @a_softmax_over_queries_stays(
// CHECK-NOT:     graph.attention
func.func @a_softmax_over_queries_stays(%q: !q, %kt: !kt, %v: !q) -> !q {
  %raw = graph.matmul %q, %kt : !q, !kt
  %p = graph.softmax %raw [0] : !s
  %y = graph.matmul %p, %v : !s, !q
  return %y : !q
}

// CHECK-LABEL: func @a_moderate_fill_stays(
// CHECK-NOT:     graph.attention
func.func @a_moderate_fill_stays(%q: !q, %kt: !kt, %v: !q, %keep: !keep) -> !q {
  %fill = graph.constant dense<-1.0e4> : !s
  %raw = graph.matmul %q, %kt : !q, !kt
  %masked = graph.select %keep, %raw, %fill : !keep, !s
  %p = graph.softmax %masked [1] : !s
  %y = graph.matmul %p, %v : !s, !q
  return %y : !q
}

// CHECK-LABEL: func @a_scale_after_the_mask_stays(
// CHECK-NOT:     graph.attention
func.func @a_scale_after_the_mask_stays(%q: !q, %kt: !kt, %v: !q, %m: !s) -> !q {
  %half = graph.constant dense<0.5> : !s
  %raw = graph.matmul %q, %kt : !q, !kt
  %masked = graph.binary add %raw, %m : !s
  %scaled = graph.binary mul %masked, %half : !s
  %p = graph.softmax %scaled [1] : !s
  %y = graph.matmul %p, %v : !s, !q
  return %y : !q
}

// With a finite fill, a row that sees nothing would attend to fewer keys.
// CHECK-LABEL: func @padding_parts_from_a_causal_mask(
// CHECK:         graph.attention %{{[^,]+}}, %{{[^,]+}}, %{{[^,]+}}, %{{[^,]+}} scale 1.000000e+00 causal [0] :
// CHECK:         graph.attention %{{[^,]+}}, %{{[^,]+}}, %{{[^,]+}}, %{{[^,]+}} scale 1.000000e+00 :
func.func @padding_parts_from_a_causal_mask(%q: !q, %kt: !kt, %v: !q, %kept: !keep) -> (!q, !q) {
  %lower = graph.constant dense<[[1, 0, 0], [1, 1, 0], [1, 1, 1]]> : !keep
  %seen = graph.binary and %kept, %lower : !keep
  %zero = graph.constant dense<0.0> : !s
  %never = graph.constant dense<0xFF800000> : !s
  %m = graph.select %seen, %zero, %never : !keep, !s
  %raw = graph.matmul %q, %kt : !q, !kt
  %masked = graph.binary add %raw, %m : !s
  %p = graph.softmax %masked [1] : !s
  %y = graph.matmul %p, %v : !s, !q

  %least = graph.constant dense<-3.0e38> : !s
  %raw2 = graph.matmul %v, %kt : !q, !kt
  %masked2 = graph.select %seen, %raw2, %least : !keep, !s
  %p2 = graph.softmax %masked2 [1] : !s
  %z = graph.matmul %p2, %v : !s, !q
  return %y, %z : !q, !q
}

// Without them, the operands might not fit the type that they are stored in.
// CHECK-LABEL: func @extreme_factors_stay_on_their_operands(
// CHECK:         %[[Q:.+]] = graph.binary mul
// CHECK:         graph.binary div
// CHECK:         graph.attention %[[Q]], {{.+}} scale 1.000000e+00 :
func.func @extreme_factors_stay_on_their_operands(%q: !q, %kt: !kt, %v: !q) -> !q {
  %a = graph.constant dense<1.0e5> : !q
  %b = graph.constant dense<1.0e5> : !kt
  %larger = graph.binary mul %q, %a : !q
  %smaller = graph.binary div %kt, %b : !kt
  %raw = graph.matmul %larger, %smaller : !q, !kt
  %p = graph.softmax %raw [1] : !s
  %y = graph.matmul %p, %v : !s, !q
  return %y : !q
}

!qh = tensor<3x4xf16>
!kth = tensor<4x3xf16>
!sh = tensor<3x3xf16>

// CHECK-LABEL: func @a_wider_softmax_is_seen_through(
// CHECK-NOT:     graph.cast
// CHECK:         graph.attention
func.func @a_wider_softmax_is_seen_through(%q: !qh, %kt: !kth, %v: !qh, %m: !s) -> !qh {
  %raw = graph.matmul %q, %kt : !qh, !kth
  %wide = graph.cast %raw to f32 : !sh
  %masked = graph.binary add %wide, %m : !s
  %p = graph.softmax %masked [1] : !s
  %half = graph.cast %p to f16 : !s
  %y = graph.matmul %half, %v : !sh, !qh
  return %y : !qh
}

// The cast makes -infinity of a mask of -1e9.
// CHECK-LABEL: func @masked_scores_are_still_rounded(
// CHECK-NOT:     graph.attention
func.func @masked_scores_are_still_rounded(%q: !qh, %kt: !kth, %v: !qh, %m: !s) -> !qh {
  %raw = graph.matmul %q, %kt : !qh, !kth
  %wide = graph.cast %raw to f32 : !sh
  %masked = graph.binary add %wide, %m : !s
  %half = graph.cast %masked to f16 : !s
  %p = graph.softmax %half [1] : !sh
  %y = graph.matmul %p, %v : !sh, !qh
  return %y : !qh
}

// CHECK-LABEL: func @masks_that_rounding_keeps(
// CHECK:         graph.attention
func.func @masks_that_rounding_keeps(%q: !qh, %kt: !kth, %v: !qh, %m: !sh, %seen: !keep) -> !qh {
  %raw = graph.matmul %q, %kt : !qh, !kth
  %wide = graph.cast %raw to f32 : !sh
  %bias = graph.cast %m to f32 : !sh
  %biased = graph.binary add %wide, %bias : !s
  %never = graph.constant dense<0xFF800000> : !s
  %masked = graph.select %seen, %biased, %never : !keep, !s
  %half = graph.cast %masked to f16 : !s
  %p = graph.softmax %half [1] : !sh
  %y = graph.matmul %p, %v : !sh, !qh
  return %y : !qh
}

// CHECK-LABEL: func @casts_to_a_narrower_type_stay(
// CHECK-NOT:     graph.attention
func.func @casts_to_a_narrower_type_stay(%q: !q, %kt: !kt, %v: !q) -> (!q, !q) {
  %raw = graph.matmul %q, %kt : !q, !kt
  %half = graph.cast %raw to f16 : !s
  %back = graph.cast %half to f32 : !sh
  %p = graph.softmax %back [1] : !s
  %y = graph.matmul %p, %v : !s, !q

  %raw2 = graph.matmul %v, %kt : !q, !kt
  %p2 = graph.softmax %raw2 [1] : !s
  %half2 = graph.cast %p2 to f16 : !s
  %back2 = graph.cast %half2 to f32 : !sh
  %z = graph.matmul %back2, %v : !s, !q
  return %y, %z : !q, !q
}
