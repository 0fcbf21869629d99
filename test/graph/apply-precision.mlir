// RUN: graphc-opt %s --apply-precision | FileCheck %s

!m = tensor<2x2xf32>

// CHECK-LABEL: func @half_flows_from_a_contraction(
// CHECK-SAME: tensor<2x2xf32>) -> tensor<2x1xf32>
// CHECK-NEXT: %[[X:.+]] = graph.cast %arg0 to f16
// CHECK-NEXT: graph.constant
// CHECK-NEXT: %[[W:.+]] = graph.cast %{{.+}} to f16
// CHECK-NEXT: graph.transpose %[[X]] [1, 0] : tensor<2x2xf16>
// CHECK-NEXT: graph.matmul %{{.+}}, %[[W]] : tensor<2x2xf16>, tensor<2x2xf16>
// CHECK-NEXT: graph.binary add {{.*}}xf16>
// CHECK-NEXT: graph.unary sigmoid {{.*}}xf16>
// CHECK-NEXT: graph.binary mul {{.*}}xf16>
// CHECK-NEXT: graph.binary div {{.*}}xf16>
// CHECK-NEXT: graph.normalize {{.*}}xf16>
// CHECK-NEXT: graph.reduce mean {{.*}}xf16>
// CHECK-NEXT: %[[Y:.+]] = graph.cast %{{.+}} to f32
// CHECK-NEXT: return %[[Y]]
func.func @half_flows_from_a_contraction(%x: !m) -> tensor<2x1xf32> {
  %w = graph.constant dense<3.0> : !m
  %t = graph.transpose %x [1, 0] : !m
  %a = graph.matmul %t, %w : !m, !m
  %b = graph.binary add %a, %w : !m
  %c = graph.unary sigmoid %b : !m
  %d = graph.binary mul %b, %c : !m
  %e = graph.binary div %d, %w : !m
  %f = graph.normalize %e [1] epsilon 0.5 : !m
  %g = graph.reduce mean %f [1] : !m
  return %g : tensor<2x1xf32>
}

// CHECK-LABEL: func @risky_ops_stay_f32(
// CHECK: graph.matmul {{.*}}xf16>
// CHECK-NEXT: graph.cast %{{.+}} to f32 : tensor<2x2xf16>
// CHECK-NOT: f16
// CHECK: return
func.func @risky_ops_stay_f32(%x: !m, %a: tensor<2x5xf32>, %b: tensor<5x2xf32>) -> !m {
  %large = graph.constant dense<-1.0e9> : !m
  %tiny = graph.constant dense<1.0e-6> : !m
  %y = graph.matmul %a, %b : tensor<2x5xf32>, tensor<5x2xf32>
  %exp = graph.unary exp %y : !m
  %afterExp = graph.unary neg %exp : !m
  %square = graph.binary mul %y, %y : !m
  %sum = graph.reduce sum %y [0] : !m
  %quotient = graph.binary div %y, %y : !m
  %masked = graph.binary add %y, %large : !m
  %scaled = graph.binary mul %y, %tiny : !m
  %withInput = graph.binary add %y, %x : !m
  %position = graph.unary abs %y : !m
  %index = graph.cast %position to i32 : !m
  %output = graph.softmax %y [1] : !m
  return %output : !m
}

// CHECK-LABEL: func @f32_ends_at_the_next_contraction(
// CHECK: %[[E:.+]] = graph.unary exp {{.*}}xf32>
// CHECK-NEXT: %[[H:.+]] = graph.cast %[[E]] to f16
// CHECK-NEXT: graph.matmul %[[H]], %[[H]]
func.func @f32_ends_at_the_next_contraction(%x: !m) -> !m {
  %e = graph.unary exp %x : !m
  %y = graph.matmul %e, %e : !m, !m
  return %y : !m
}

// CHECK-LABEL: func @contractions_that_keep_their_type(
// CHECK-NOT: f16
// CHECK: return
func.func @contractions_that_keep_their_type(%x: !m, %d: tensor<2x2xf64>) {
  %large = graph.constant dense<[[1.0, 7.0e4], [1.0, 1.0]]> : !m
  %a = graph.matmul %x, %large : !m, !m
  %tiny = graph.constant dense<1.0e-7> : !m
  %b = graph.matmul %x, %tiny : !m, !m
  %i = graph.iota [4]
  %f = graph.cast %i to f32 : tensor<4xi32>
  %positions = graph.reshape %f [2, 2] : tensor<4xf32>
  %c = graph.matmul %x, %positions : !m, !m
  %e = graph.matmul %d, %d : tensor<2x2xf64>, tensor<2x2xf64>
  return
}

// CHECK-LABEL: func @scans_and_what_leads_to_bits_or_an_order_are_f32(
// CHECK: graph.scan sum {{.*}}xf32>
// CHECK-NEXT: graph.unary tanh {{.*}}xf32>
// CHECK-NEXT: graph.bitcast {{.*}}xf32>
// CHECK-NEXT: graph.unary sigmoid {{.*}}xf32>
// CHECK-NEXT: graph.sort {{.*}}xf32>
func.func @scans_and_what_leads_to_bits_or_an_order_are_f32(%a: tensor<2x5xf32>, %b: tensor<5x2xf32>) {
  %y = graph.matmul %a, %b : tensor<2x5xf32>, tensor<5x2xf32>
  %sums = graph.scan sum %y axis 0 : !m
  %t = graph.unary tanh %y : !m
  %bits = graph.bitcast %t to i32 : !m
  %s = graph.unary sigmoid %y : !m
  %order = graph.sort %s axis 0 : !m
  return
}

// CHECK-LABEL: func @embeddings_narrow_and_small_tables_do_not(
// CHECK: graph.gather {{.*}} : tensor<9x64xf16>
// CHECK: graph.gather {{.*}} : tensor<9x4xf32>
func.func @embeddings_narrow_and_small_tables_do_not(%i: tensor<3xi64>) -> (tensor<3x64xf32>, tensor<3x4xf32>) {
  %vectors = graph.constant dense<0.3> : tensor<9x64xf32>
  %boxes = graph.constant dense<0.3> : tensor<9x4xf32>
  %a = graph.gather %vectors, %i axis 0 : tensor<9x64xf32>, tensor<3xi64>
  %b = graph.gather %boxes, %i axis 0 : tensor<9x4xf32>, tensor<3xi64>
  return %a, %b : tensor<3x64xf32>, tensor<3x4xf32>
}

// CHECK-LABEL: func @an_attention_mask_keeps_its_type
// CHECK:         graph.attention {{.+}} : tensor<5x4xf16>, tensor<5x4xf16>, tensor<5x4xf16>, tensor<5x5xf32>
func.func @an_attention_mask_keeps_its_type(%x: tensor<5x4xf32>, %row: tensor<1x5xf32>) -> tensor<5x4xf32> {
  %mask = graph.broadcast %row [5, 5] : tensor<1x5xf32>
  %y = graph.attention %x, %x, %x, %mask scale 0.5 : tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x5xf32>
  return %y : tensor<5x4xf32>
}

// Quantised weights count by their scale: 127 times the second overflows f16.
// CHECK-LABEL: func @quantised_weights(
// CHECK: graph.matmul {{.*}} tensor<2x2xf16>
// CHECK: graph.matmul {{.*}} tensor<2x2xf32>
func.func @quantised_weights(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %bytes = graph.constant dense<127> : tensor<2x2xi8>
  %codes = graph.cast %bytes to f32 : tensor<2x2xi8>
  %small = graph.constant dense<0.25> : tensor<1x1xf32>
  %s = graph.broadcast %small [2, 2] : tensor<1x1xf32>
  %v = graph.binary mul %codes, %s : tensor<2x2xf32>
  %a = graph.matmul %x, %v : tensor<2x2xf32>, tensor<2x2xf32>
  %large = graph.constant dense<1000.0> : tensor<1x1xf32>
  %l = graph.broadcast %large [2, 2] : tensor<1x1xf32>
  %w = graph.binary mul %codes, %l : tensor<2x2xf32>
  %b = graph.matmul %x, %w : tensor<2x2xf32>, tensor<2x2xf32>
  return %a, %b : tensor<2x2xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: func @positions_cover_a_tiny_token(
// CHECK:         graph.concat %{{.+}} : tensor<1x2xf16>, tensor<2x2xf16>
// CHECK:         graph.binary add %{{.+}} : tensor<3x2xf16>
// CHECK:         graph.concat %{{.+}} : tensor<1x2xf32>, tensor<2x2xf32>
// CHECK:         graph.binary add %{{.+}} : tensor<3x2xf32>
func.func @positions_cover_a_tiny_token(%x: tensor<2x2xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %token = graph.constant dense<1.0e-6> : tensor<1x2xf32>
  %positions = graph.constant dense<0.02> : tensor<3x2xf32>
  %zeros = graph.constant dense<0.0> : tensor<3x2xf32>
  %y = graph.matmul %x, %x : tensor<2x2xf32>, tensor<2x2xf32>
  %a = graph.concat %token, %y axis 0 : tensor<1x2xf32>, tensor<2x2xf32>
  %covered = graph.binary add %a, %positions : tensor<3x2xf32>
  %b = graph.concat %token, %y axis 0 : tensor<1x2xf32>, tensor<2x2xf32>
  %bare = graph.binary add %b, %zeros : tensor<3x2xf32>
  return %covered, %bare : tensor<3x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: func @angles_of_coordinates_are_f32_and_those_of_features_not(
// CHECK:         graph.matmul {{.+}} : tensor<3x1xf32>, tensor<1x3xf32>
// CHECK:         graph.matmul {{.+}} : tensor<3x5xf16>, tensor<5x3xf16>
func.func @angles_of_coordinates_are_f32_and_those_of_features_not(
    %p: tensor<3x1xf32>, %f: tensor<1x3xf32>, %x: tensor<3x5xf32>, %w: tensor<5x3xf32>) {
  %angles = graph.matmul %p, %f : tensor<3x1xf32>, tensor<1x3xf32>
  %turned = graph.transpose %angles [1, 0] : tensor<3x3xf32>
  %c = graph.unary cos %turned : tensor<3x3xf32>
  %y = graph.matmul %x, %w : tensor<3x5xf32>, tensor<5x3xf32>
  %s = graph.unary sin %y : tensor<3x3xf32>
  return
}

!v = tensor<1x5xf32>
!w = tensor<5x5xf32>
!bank = tensor<5x1xf32>

// CHECK-LABEL: func @whole_numbers_need_coordinates_and_whole_weights(
// CHECK:         graph.matmul {{.+}} : tensor<2x2xf32>
// CHECK:         graph.matmul {{.+}} : tensor<1x5xf32>
// CHECK:         graph.matmul {{.+}} : tensor<1x5xf16>
func.func @whole_numbers_need_coordinates_and_whole_weights(%p: !m, %x: !v) {
  %moved = graph.matmul %p, %p : !m, !m
  %a = graph.unary floor %moved : !m
  %whole = graph.constant dense<3.0> : !w
  %sum = graph.matmul %x, %whole : !v, !w
  %b = graph.unary floor %sum : !v
  %learnt = graph.constant dense<0.3> : !w
  %y = graph.matmul %x, %learnt : !v, !w
  %c = graph.unary floor %y : !v
  return
}

// CHECK-LABEL: func @a_log_spectrum_is_f32(
// CHECK-NOT:     f16
// CHECK:         return
func.func @a_log_spectrum_is_f32(%x: !v, %basis: !w) {
  %spectrum = graph.matmul %x, %basis : !v, !w
  %power = graph.binary mul %spectrum, %spectrum : !v
  %bank = graph.constant dense<0.3> : !bank
  %bands = graph.matmul %power, %bank : !v, !bank
  %y = graph.unary log %bands : tensor<1x1xf32>
  return
}

// CHECK-LABEL: func @layers_before_a_log_are_f16(
// CHECK-COUNT-2: graph.matmul {{.+}}xf16>
// CHECK:         graph.unary softplus {{.+}}xf32>
func.func @layers_before_a_log_are_f16(%x: !v, %w: !w) {
  %hidden = graph.matmul %x, %w : !v, !w
  %square = graph.binary mul %hidden, %hidden : !v
  %learnt = graph.constant dense<-0.3> : !w
  %z = graph.matmul %square, %learnt : !v, !w
  %positive = graph.unary softplus %z : !v
  %y = graph.unary log %positive : !v
  return
}

// CHECK-LABEL: func @an_area_is_f32_and_a_gate_f16(
// CHECK:         graph.binary mul {{.+}}xf32>
// CHECK:         graph.binary mul {{.+}}xf16>
func.func @an_area_is_f32_and_a_gate_f16(%x: !v, %a: !w, %b: !w) -> (!v, !v) {
  %width = graph.matmul %x, %a : !v, !w
  %height = graph.matmul %x, %b : !v, !w
  %area = graph.binary mul %width, %height : !v
  %share = graph.binary div %x, %area : !v
  %gated = graph.binary mul %height, %width : !v
  %y = graph.matmul %gated, %a : !v, !w
  return %share, %y : !v, !v
}

// CHECK-LABEL: func @a_table_of_angles_is_no_embedding(
// CHECK-NOT:     f16
// CHECK:         return
func.func @a_table_of_angles_is_no_embedding(%i: tensor<3xi64>) {
  %table = graph.constant dense<200.1> : tensor<9x64xf32>
  %angles = graph.gather %table, %i axis 0 : tensor<9x64xf32>, tensor<3xi64>
  %y = graph.unary cos %angles : tensor<3x64xf32>
  return
}
