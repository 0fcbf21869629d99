// RUN: graphc-opt %s --split-reductions | FileCheck %s

// The padding must be the reduction's identity.
// CHECK-LABEL: func @a_long_row_is_padded_and_split(
// CHECK:         graph.constant dense<0xFF800000>
// CHECK:         graph.pad constant
// CHECK:         graph.reduce max %{{.+}} [1]
// CHECK:         graph.reduce max %{{.+}} [0]
func.func @a_long_row_is_padded_and_split(%x: tensor<1000003xf32>) -> tensor<1xf32> {
  %y = graph.reduce max %x [0] : tensor<1000003xf32>
  return %y : tensor<1xf32>
}

// CHECK-LABEL: func @a_mean_sums_in_f32_and_divides_once(
// CHECK:         graph.cast %{{.+}} to f32
// CHECK-COUNT-2: graph.reduce sum
// CHECK:         graph.extent [500000]
// CHECK:         graph.binary div
// CHECK:         graph.cast %{{.+}} to f16
func.func @a_mean_sums_in_f32_and_divides_once(%x: tensor<500000x3xf16>) -> tensor<1x3xf16> {
  %y = graph.reduce mean %x [0] : tensor<500000x3xf16>
  return %y : tensor<1x3xf16>
}

// CHECK-LABEL: func @many_rows_fill_the_device(
// CHECK-NEXT:    graph.reduce sum
// CHECK-NEXT:    return
func.func @many_rows_fill_the_device(%x: tensor<300x100000xf32>) -> tensor<300x1xf32> {
  %y = graph.reduce sum %x [1] : tensor<300x100000xf32>
  return %y : tensor<300x1xf32>
}

// CHECK-LABEL: func @a_short_row_is_not_worth_a_dispatch(
// CHECK-NEXT:    graph.reduce sum
// CHECK-NEXT:    return
func.func @a_short_row_is_not_worth_a_dispatch(%x: tensor<9000xf32>) -> tensor<1xf32> {
  %y = graph.reduce sum %x [0] : tensor<9000xf32>
  return %y : tensor<1xf32>
}
