// RUN: graphc-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<?xf32>) {
  // expected-error @below {{operand 0 must be a ranked tensor of a supported element type, with an expression for each `?`}}
  %r = graph.unary neg %a : tensor<?xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi7>) {
  // expected-error @below {{operand 0 must be a ranked tensor}}
  %r = graph.unary neg %a : tensor<2xi7>
  return
}

// -----

func.func @f() {
  // expected-error @below {{the size must have 1 entry, not 2}}
  %r = graph.iota [2, 3]
  return
}

// -----

func.func @f() {
  // expected-error @below {{the result's shape, [-2], must not be negative}}
  %r = graph.iota [-2]
  return
}

// -----

func.func @f() {
  // expected-error @below {{the value must have 1 entry, not 0}}
  %r = graph.extent []
  return
}

// -----

func.func @f() {
  // expected-error @below {{a guard compares two extents, not 1}}
  graph.guard eq [1] "m"
  return
}

// -----

func.func @f() {
  // expected-error @below {{the blob "missing" has 0 bytes, but 12 are needed}}
  %r = graph.constant dense_resource<missing> : tensor<3xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{a constant must be dense or a dense_resource}}
  %r = graph.constant sparse<[[0]], [1.0]> : tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi32>) {
  // expected-error @below {{exp does not take i32 elements}}
  %r = graph.unary exp %a : tensor<2xi32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{not does not take f32 elements}}
  %r = graph.unary not %a : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi1>) {
  // expected-error @below {{add does not take bool elements}}
  %r = graph.binary add %a, %a : tensor<2xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{shift_left does not take f32 elements}}
  %r = graph.binary shift_left %a, %a : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>) {
  // expected-error @below {{add needs operands of one shape, not [2, 3] and [3, 2]}}
  // expected-error @below {{failed to infer returned types}}
  %r = "graph.binary"(%a, %b) <{kind = 0 : i32}> : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf16>) {
  // expected-error @below {{a comparison needs operands of one element type, not f32 and f16}}
  // expected-error @below {{failed to infer returned types}}
  %r = "graph.compare"(%a, %b) <{kind = 0 : i32}> : (tensor<2x3xf32>, tensor<2x3xf16>) -> tensor<2x3xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the condition must be bool, not f32}}
  %r = graph.select %a, %a, %a : tensor<2x3xf32>, tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<3xi1>, %b: tensor<2x3xf32>) {
  // expected-error @below {{select needs operands of one shape, not [3] and [2, 3]}}
  %r = graph.select %a, %b, %b : tensor<3xi1>, tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the target of a cast must be a supported element type}}
  %r = graph.cast %a to index : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot reshape [2, 3] to [7]: the element counts, 6 and 7, must be equal}}
  %r = graph.reshape %a [7] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<?xf32, #graph.dims<"n[1..4]">>) {
  // expected-error @below {{cannot reshape [n] to [5]}}
  %r = graph.reshape %a [5] : tensor<?xf32, #graph.dims<"n[1..4]">>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the new shape, [-2, -3], must not be negative}}
  %r = graph.reshape %a [-2, -3] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot transpose [2, 3] by [1, 1]: the order must name every axis once}}
  %r = graph.transpose %a [1, 1] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the ranks must be equal}}
  %r = graph.broadcast %a [4, 2, 3] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot broadcast [2, 3] to [4, 3]: the extent 2 must be 1 or 4}}
  %r = graph.broadcast %a [4, 3] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{starts, sizes and steps must have 2 entries, not 1}}
  %r = graph.slice %a starts [0] sizes [1] steps [1] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot slice axis 1 of [2, 3] with a step of 0}}
  %r = graph.slice %a starts [0, 0] sizes [1, 1] steps [1, 0] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot slice axis 1 of [2, 3]: position -1 is outside}}
  %r = graph.slice %a starts [0, 1] sizes [2, 2] steps [1, -2] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @below {{the padding, [0, -1], must not be negative}}
  %r = graph.pad constant %a, %b low [0, -1] high [0, 0] : tensor<2x3xf32>, tensor<f32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the padding value must be a scalar, not [2, 3]}}
  %r = graph.pad constant %a, %a low [0, 1] high [0, 0] : tensor<2x3xf32>, tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<0xf32>, %b: tensor<f32>) {
  // expected-error @below {{cannot pad axis 0 of [0] in mode edge: it is empty}}
  %r = graph.pad edge %a, %b low [1] high [0] : tensor<0xf32>, tensor<f32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>) {
  // expected-error @below {{cannot join [2, 3] and [3, 2] along axis 0: the other axes must be equal}}
  %r = graph.concat %a, %b axis 0 : tensor<2x3xf32>, tensor<3x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{[2, 3] has no axis 2}}
  %r = graph.concat %a axis 2 : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{indices must be i32 or i64, not f32}}
  %r = graph.gather %a, %a axis 0 : tensor<2x3xf32>, tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<0xf32>, %b: tensor<1xi32>) {
  // expected-error @below {{cannot gather from axis 0 of [0]: it is empty}}
  %r = graph.gather %a, %b axis 0 : tensor<0xf32>, tensor<1xi32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the axes [1, 0] must ascend, without repeats}}
  %r = graph.reduce sum %a [1, 0] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi32>) {
  // expected-error @below {{mean does not take i32 elements}}
  %r = graph.reduce mean %a [0] : tensor<2xi32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{only min and max have a position, not sum}}
  %r = graph.arg_reduce sum %a axis 0 : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<0xf32>) {
  // expected-error @below {{axis 0 of [0] is empty, so it has no max}}
  %r = graph.arg_reduce max %a axis 0 : tensor<0xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{each list of a pool must have 2 entries, not 1}}
  %r = graph.pool max %a window [2] strides [1] dilations [1] low [0] high [0] sizes [1] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{the strides, [0], must be positive}}
  %r = graph.pool max %a window [2] strides [0] dilations [1] low [0] high [0] sizes [1] : tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi32>) {
  // expected-error @below {{mean pooling does not take i32 elements}}
  %r = graph.pool mean %a window [2] strides [1] dilations [1] low [0] high [0] sizes [1] : tensor<2xi32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<5x3xf32>) {
  // expected-error @below {{cannot multiply [2, 3] by [5, 3]: the inner dimensions, 3 and 5, must be equal}}
  // expected-note @below {{the shapes would match if the second operand were transposed}}
  %r = graph.matmul %a, %b : tensor<2x3xf32>, tensor<5x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<4x3x5xf32>) {
  // expected-error @below {{the leading dimensions must be equal}}
  %r = graph.matmul %a, %b : tensor<2x3xf32>, tensor<4x3x5xf32>
  return
}

// -----

func.func @f(%a: tensor<3xf32>) {
  // expected-error @below {{both need at least two axes}}
  %r = graph.matmul %a, %a : tensor<3xf32>, tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{they must have the same number of axes, at least three}}
  %r = graph.conv %a, %b strides [1] dilations [1] low [0] high [0] : tensor<2x3xf32>, tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x5xf32>, %b: tensor<6x3x2xf32>) {
  // expected-error @below {{cannot convolve [1, 4, 5] with the filter [6, 3, 2]: the input has 4 channels, but 3 are needed}}
  %r = graph.conv %a, %b strides [1] dilations [1] low [0] high [0] : tensor<1x4x5xf32>, tensor<6x3x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x5xf32>, %b: tensor<3x2x2xf32>) {
  // expected-error @below {{3 output channels cannot form 2 groups}}
  %r = graph.conv %a, %b strides [1] dilations [1] low [0] high [0] {groups = 2} : tensor<1x4x5xf32>, tensor<3x2x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x5xf32>, %b: tensor<6x4x3xf32>) {
  // expected-error @below {{along axis 2 the filter spans 7, but the padded input only 6}}
  %r = graph.conv %a, %b strides [1] dilations [3] low [1] high [0] : tensor<1x4x5xf32>, tensor<6x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x5xf32>, %b: tensor<6x4x3xf32>) {
  // expected-error @below {{the padding, [-1], must not be negative}}
  %r = graph.conv %a, %b strides [1] dilations [1] low [-1] high [0] : tensor<1x4x5xf32>, tensor<6x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x5xf32>, %b: tensor<6x4x?xf32, #graph.dims<"k[1..3]">>) {
  // expected-error @below {{the filter's shape must be static}}
  %r = graph.conv %a, %b strides [1] dilations [1] low [0] high [0] : tensor<1x4x5xf32>, tensor<6x4x?xf32, #graph.dims<"k[1..3]">>
  return
}

// -----

func.func @f(%a: tensor<1x4x5xf32>, %b: tensor<6x4x3xf32>) {
  // expected-error @below {{the result's shape, [1, 6, -2], must not be negative}}
  %r = graph.conv_transpose %a, %b strides [1] dilations [1] low [9] high [0] : tensor<1x4x5xf32>, tensor<6x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi32>) {
  // expected-error @below {{softmax does not take i32 elements}}
  %r = graph.softmax %a [0] : tensor<2xi32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{[2, 3] has no axis -1}}
  %r = graph.normalize %a [-1] epsilon 1.0 : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi1>) {
  // expected-error @below {{gelu does not take bool elements}}
  %r = graph.gelu %a : tensor<2xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the crop must have 2 entries, not 0}}
  %r = graph.resize floor tf_crop_and_resize %a axis 0 size [4] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot resize by the scale -2}}
  %r = graph.resize floor asymmetric %a axis 0 size [4] {scale = -2.0} : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<0xf32>) {
  // expected-error @below {{cannot resize axis 0 of [0]: it is empty}}
  %r = graph.resize floor asymmetric %a axis 0 size [4] : tensor<0xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{a fusion's arguments must have the types of its inputs}}
  %r = graph.fusion "loop"(%a) : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%x: tensor<3xf32>):
    graph.yield %x : tensor<3xf32>
  }
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{a fusion must yield the types of its results}}
  %r = graph.fusion "loop"(%a) : (tensor<2xf32>) -> tensor<3xf32> {
  ^bb0(%x: tensor<2xf32>):
    graph.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{cannot read the bits of f32 as i16}}
  %r = graph.bitcast %a to i16 : tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi8>) {
  // expected-error @below {{cannot read the bits of i8 as bool}}
  %r = graph.bitcast %a to i1 : tensor<2xi8>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{a scan takes sum, prod, min or max, not mean}}
  %r = graph.scan mean %a axis 0 : tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{segments must be i32, not f32}}
  %r = graph.scan sum %a, %a axis 0 : tensor<2xf32>, tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{cannot sort in runs of -1}}
  %r = graph.sort %a axis 0 {run = -1} : tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi32>) {
  // expected-error @below {{cannot sort in runs of 0}}
  %r = graph.merge_runs %a, %a axis 0 run 0 : tensor<2xi32>, tensor<2xi32>
  return
}

// -----

func.func @f(%a: tensor<2x2xi32>) {
  // expected-error @below {{only a vector can be searched, not [2, 2]}}
  %r = graph.search %a, %a : tensor<2x2xi32>, tensor<2x2xi32>
  return
}

// -----

func.func @f(%a: tensor<5x3xf32>, %i: tensor<2xi32>) {
  // expected-error @below {{cannot scatter [5, 3] into axis 0 of [5, 3]: for the indices [2], the updates must be [2, 3]}}
  %r = graph.scatter add %a, %i, %a axis 0 : tensor<5x3xf32>, tensor<2xi32>, tensor<5x3xf32>
  return
}

// -----

func.func @f(%q: tensor<5x3xf32>, %k: tensor<7x3xf32>) {
  // expected-error @below {{cannot attend with the query [5, 3], key [7, 3] and value [5, 3]: there must be one value for each key}}
  %r = graph.attention %q, %k, %q scale 1.0 : tensor<5x3xf32>, tensor<7x3xf32>, tensor<5x3xf32>
  return
}

// -----

func.func @f(%q: tensor<5x3xf32>) {
  // expected-error @below {{the mask is [5, 3], but the scores are [5, 5]}}
  %r = graph.attention %q, %q, %q, %q scale 1.0 : tensor<5x3xf32>, tensor<5x3xf32>, tensor<5x3xf32>, tensor<5x3xf32>
  return
}
