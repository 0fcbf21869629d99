// RUN: graphc-opt %s --fuse | FileCheck %s
// RUN: graphc-opt %s --fuse=merge=false | FileCheck %s --check-prefix=APART

!row = tensor<3x5xf32>

// CHECK-LABEL: func @chains_views_and_broadcasts(
// CHECK-NEXT:    graph.fusion "loop"
// CHECK-NOT:     graph.fusion
// APART-LABEL: func @chains_views_and_broadcasts(
// APART-COUNT-3: graph.fusion "loop"{{.*}}cut = "{{fusion is off|it is an output}}"
// APART-NOT:     graph.fusion
func.func @chains_views_and_broadcasts(%x: tensor<5x3xf32>, %b: tensor<1x5xf32>) -> !row {
  %t = graph.transpose %x [1, 0] : tensor<5x3xf32>
  %w = graph.broadcast %b [3, 5] : tensor<1x5xf32>
  %s = graph.binary add %t, %w : !row
  %y = graph.unary tanh %s : !row
  return %y : !row
}

// CHECK-LABEL: func @an_output_on_the_way_to_another(
// CHECK-NEXT:    :2 = graph.fusion "loop"
// CHECK-NOT:     graph.fusion
// APART-LABEL: func @an_output_on_the_way_to_another(
func.func @an_output_on_the_way_to_another(%x: !row) -> (!row, !row) {
  %a = graph.unary exp %x : !row
  %b = graph.unary neg %a : !row
  return %a, %b : !row, !row
}

// CHECK-LABEL: func @an_input_is_copied_to_an_output(
// CHECK-NEXT:    %[[Y:.+]] = graph.fusion "loop"
// CHECK:         return %[[Y]]
func.func @an_input_is_copied_to_an_output(%x: !row) -> !row {
  return %x : !row
}

// CHECK-LABEL: func @bias_residual_and_activation(
// CHECK-NEXT:    graph.fusion "matvec"
// CHECK-NOT:     graph.fusion
func.func @bias_residual_and_activation(%x: tensor<3x9xf32>, %w: tensor<9x5xf32>,
                                        %b: tensor<1x5xf32>, %r: !row) -> !row {
  %p = graph.matmul %x, %w : tensor<3x9xf32>, tensor<9x5xf32>
  %wide = graph.broadcast %b [3, 5] : tensor<1x5xf32>
  %s = graph.binary add %p, %wide : !row
  %t = graph.binary add %s, %r : !row
  %y = graph.unary sigmoid %t : !row
  return %y : !row
}

// The sum runs behind the later product, which cannot make a cycle.
// CHECK-LABEL: func @two_products_meet(
// CHECK:         graph.matmul
// CHECK-NEXT:    graph.yield
// CHECK:         graph.matmul
// CHECK-NEXT:    graph.binary add
func.func @two_products_meet(%x: tensor<3x9xf32>, %w: tensor<9x9xf32>) -> tensor<3x9xf32> {
  %p = graph.matmul %x, %w : tensor<3x9xf32>, tensor<9x9xf32>
  %q = graph.matmul %p, %w : tensor<3x9xf32>, tensor<9x9xf32>
  %y = graph.binary add %p, %q : tensor<3x9xf32>
  return %y : tensor<3x9xf32>
}

// A thread holds one element of the product, and this sum needs two.
// CHECK-LABEL: func @a_product_plus_its_transpose(
// CHECK:         graph.fusion "tiled"
// CHECK:         graph.fusion "loop"
// CHECK:           graph.binary add
func.func @a_product_plus_its_transpose(%x: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %p = graph.matmul %x, %x : tensor<9x9xf32>, tensor<9x9xf32>
  %t = graph.transpose %p [1, 0] : tensor<9x9xf32>
  %y = graph.binary add %p, %t : tensor<9x9xf32>
  return %y : tensor<9x9xf32>
}

// CHECK-LABEL: func @a_row_program(
// CHECK-NEXT:    graph.fusion "row"
// CHECK-NOT:     graph.fusion
func.func @a_row_program(%x: !row) -> !row {
  %a = graph.unary abs %x : !row
  %top = graph.reduce max %a [1] : !row
  %tops = graph.broadcast %top [3, 5] : tensor<3x1xf32>
  %d = graph.binary sub %x, %tops : !row
  %sum = graph.reduce sum %d [1] : !row
  %sums = graph.broadcast %sum [3, 5] : tensor<3x1xf32>
  %y = graph.binary div %d, %sums : !row
  return %y : !row
}

// CHECK-LABEL: func @reductions_over_other_axes(
// CHECK-COUNT-2: graph.fusion "row"
func.func @reductions_over_other_axes(%x: !row) -> tensor<1x5xf32> {
  %top = graph.reduce max %x [1] : !row
  %tops = graph.broadcast %top [3, 5] : tensor<3x1xf32>
  %d = graph.binary sub %x, %tops : !row
  %y = graph.reduce sum %d [0] : !row
  return %y : tensor<1x5xf32>
}

!image = tensor<1x6x7x8xf32>
!filter = tensor<8x3x3x8xf32>

// Nine taps would each compute the activation again.
// CHECK-LABEL: func @arithmetic_stays_out_of_a_window(
// CHECK-NEXT:    graph.fusion "loop"{{.*}}cut = "its readers would compute it too often"
// CHECK:         graph.fusion "tiled"
func.func @arithmetic_stays_out_of_a_window(%x: !image, %w: !filter) -> !image {
  %a = graph.unary abs %x : !image
  %y = graph.conv %a, %w strides [1, 1] dilations [1, 1] low [1, 1] high [1, 1] {channels_last} : !image, !filter
  return %y : !image
}

// CHECK-LABEL: func @a_concat_is_read_in_place(
// CHECK-NEXT:    graph.fusion "tiled"
// CHECK-NOT:     graph.fusion
func.func @a_concat_is_read_in_place(%x: tensor<1x6x7x4xf32>, %w: !filter) -> !image {
  %c = graph.concat %x, %x axis 3 : tensor<1x6x7x4xf32>, tensor<1x6x7x4xf32>
  %y = graph.conv %c, %w strides [1, 1] dilations [1, 1] low [1, 1] high [1, 1] {channels_last} : !image, !filter
  return %y : !image
}

// CHECK-LABEL: func @a_layout_conversion_is_stored(
// CHECK-NEXT:    graph.fusion "loop"{{.*}}cut = "a window would read it across its layout"
func.func @a_layout_conversion_is_stored(%x: tensor<1x8x6x7xf32>, %w: !filter) -> !image {
  %t = graph.transpose %x [0, 2, 3, 1] : tensor<1x8x6x7xf32>
  %y = graph.conv %t, %w strides [1, 1] dilations [1, 1] low [1, 1] high [1, 1] {channels_last} : !image, !filter
  return %y : !image
}

// The narrow product is stored, and its reader widens it.
// CHECK-LABEL: func @a_widening_cast_goes_to_its_reader(
// CHECK-NEXT:    graph.fusion "matvec"{{.*}} -> tensor<3x5xf16>
// CHECK:         graph.fusion "row"
// CHECK:           graph.cast
func.func @a_widening_cast_goes_to_its_reader(%x: tensor<3x9xf16>, %w: tensor<9x5xf16>) -> tensor<3x1xf32> {
  %p = graph.matmul %x, %w : tensor<3x9xf16>, tensor<9x5xf16>
  %c = graph.cast %p to f32 : tensor<3x5xf16>
  %y = graph.reduce sum %c [1] : !row
  return %y : tensor<3x1xf32>
}

// Eight tiles of rows each unpack the weights again, where floats are stored.
// CHECK-LABEL: func @quantised_weights_are_unpacked_by_their_reader(
// CHECK-NEXT:    graph.fusion "tiled"{{.*}}tensor<9x5xi8>
// CHECK:         graph.fusion "loop"{{.*}}cut = "its readers would compute it too often"
// CHECK:         graph.fusion "tiled"
func.func @quantised_weights_are_unpacked_by_their_reader(%x: tensor<999x9xf32>, %bytes: tensor<9x5xi8>, %halves: tensor<9x5xf16>) -> (tensor<999x5xf32>, tensor<999x5xf32>) {
  %v = graph.cast %bytes to f32 : tensor<9x5xi8>
  %a = graph.matmul %x, %v : tensor<999x9xf32>, tensor<9x5xf32>
  %w = graph.cast %halves to f32 : tensor<9x5xf16>
  %b = graph.matmul %x, %w : tensor<999x9xf32>, tensor<9x5xf32>
  return %a, %b : tensor<999x5xf32>, tensor<999x5xf32>
}

// CHECK-LABEL: func @a_reduction_stores_a_sum_of_many(
// CHECK-NEXT:    :2 = graph.fusion "row"
// CHECK:         graph.fusion "loop"
// CHECK-NOT:     graph.fusion
// APART-LABEL: func @a_reduction_stores_a_sum_of_many(
func.func @a_reduction_stores_a_sum_of_many(%a: !row, %b: !row, %c: !row, %w: tensor<1x5xf32>) -> !row {
  %ab = graph.binary add %a, %b : !row
  %s = graph.binary add %ab, %c : !row
  %m = graph.reduce mean %s [1] : !row
  %p = graph.matmul %m, %w : tensor<3x1xf32>, tensor<1x5xf32>
  %y = graph.binary add %p, %s : !row
  return %y : !row
}

// CHECK-LABEL: func @a_sum_of_two_is_recomputed(
// CHECK-NOT:     :2 = graph.fusion
// CHECK:         return
// APART-LABEL: func @a_sum_of_two_is_recomputed(
func.func @a_sum_of_two_is_recomputed(%a: !row, %b: !row, %w: tensor<1x5xf32>) -> !row {
  %s = graph.binary add %a, %b : !row
  %m = graph.reduce mean %s [1] : !row
  %p = graph.matmul %m, %w : tensor<3x1xf32>, tensor<1x5xf32>
  %y = graph.binary add %p, %s : !row
  return %y : !row
}

// CHECK-LABEL: func @a_slice_is_read_in_place(
// CHECK-NOT:     :2 = graph.fusion
// CHECK:         return
// APART-LABEL: func @a_slice_is_read_in_place(
func.func @a_slice_is_read_in_place(%x: tensor<3x15xf32>, %w: tensor<1x5xf32>) -> !row {
  %s = graph.slice %x starts [0, 5] sizes [3, 5] steps [1, 1] : tensor<3x15xf32>
  %m = graph.reduce mean %s [1] : !row
  %p = graph.matmul %m, %w : tensor<3x1xf32>, tensor<1x5xf32>
  %y = graph.binary add %p, %s : !row
  return %y : !row
}

// The reduction waits for the product, so it cannot store its operand.
// CHECK-LABEL: func @an_earlier_kernel_reads_the_sum(
// CHECK-NOT:     :2 = graph.fusion
// CHECK:         return
// APART-LABEL: func @an_earlier_kernel_reads_the_sum(
func.func @an_earlier_kernel_reads_the_sum(%a: !row, %b: !row, %c: !row, %w: tensor<5x5xf32>) -> tensor<3x1xf32> {
  %ab = graph.binary add %a, %b : !row
  %s = graph.binary add %ab, %c : !row
  %p = graph.matmul %s, %w : !row, tensor<5x5xf32>
  %z = graph.reduce max %p [0] : !row
  %wide = graph.broadcast %z [3, 5] : tensor<1x5xf32>
  %flipped = graph.slice %wide starts [0, 4] sizes [3, 5] steps [1, -1] : !row
  %t = graph.binary add %flipped, %s : !row
  %m = graph.reduce mean %t [1] : !row
  return %m : tensor<3x1xf32>
}

// An integer power loops, and so stays out of a walk, before it and after it.
// CHECK-LABEL: func @an_op_that_loops_stays_out_of_walks(
// CHECK-NEXT:    graph.fusion "loop"{{.*}}cut = "its readers would loop for too long"
// CHECK:           graph.binary pow
// CHECK:         graph.fusion "row"
// CHECK:         graph.fusion "loop"
// CHECK:           graph.binary pow
// CHECK-NEXT:      graph.unary neg
func.func @an_op_that_loops_stays_out_of_walks(%x: tensor<3x5xi32>, %y: tensor<3x5xi32>) -> tensor<3x1xi32> {
  %p = graph.binary pow %x, %y : tensor<3x5xi32>
  %s = graph.reduce sum %p [1] : tensor<3x5xi32>
  %q = graph.binary pow %s, %s : tensor<3x1xi32>
  %n = graph.unary neg %q : tensor<3x1xi32>
  return %n : tensor<3x1xi32>
}

// CHECK-LABEL: func @a_float_power_does_not_loop(
// CHECK-NEXT:    graph.fusion "row"
// CHECK-NOT:     graph.fusion
// CHECK:         return
func.func @a_float_power_does_not_loop(%x: !row, %y: !row) -> tensor<3x1xf32> {
  %p = graph.binary pow %x, %y : !row
  %s = graph.reduce sum %p [1] : !row
  return %s : tensor<3x1xf32>
}
