// The ops of the graph dialect. Each description is the op's specification.
include "dialects/graph/GraphBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// A pure op with one result, whose type is inferred. Inference also checks the
// operands, and its messages are the ones that users see.
class Graph_Op<string mnemonic, list<Trait> traits = []>
    : Op<Graph_Dialect, mnemonic, traits # [Pure, InferTypeOpAdaptor]> {
  let results = (outs Graph_Tensor:$result);
}

class Graph_ElementwiseOp<string mnemonic>
    : Graph_Op<mnemonic, [Graph_Elementwise]>;

class Graph_CompositeOp<string mnemonic> : Graph_Op<mnemonic, [Graph_Composite]>;

class Graph_ViewOp<string mnemonic>
    : Graph_Op<mnemonic, [DeclareOpInterfaceMethods<Graph_ViewOpInterface>]>;

//===- Sources and guards -------------------------------------------------===//

def Graph_ConstantOp
    : Op<Graph_Dialect, "constant", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor known at compile time";
  let description = [{
    Small values are `dense<...>`. Weights are `dense_resource<...>`: references
    to blobs, which may be mapped from a file and are never copied or hashed.
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasVerifier = 1;
  let extraClassDeclaration = "::graphc::HostTensor getTensor();";
}

def Graph_IotaOp : Graph_Op<"iota"> {
  let summary = "The i32 vector 0, 1, ..., size - 1";
  let arguments = (ins Graph_DimsAttr:$size);
  let assemblyFormat = "$size attr-dict";
}

def Graph_ExtentOp : Graph_Op<"extent"> {
  let summary = "The value of one symbolic expression, as an i64 scalar";
  let arguments = (ins Graph_DimsAttr:$value);
  let assemblyFormat = "$value attr-dict";
}

def Graph_GuardOp : Op<Graph_Dialect, "guard"> {
  let summary = "A condition on extents under which the program is valid";
  let description = [{
    `sides` has two expressions, which must be equal (`eq`) or in order (`le`).
    All guards are checked before the program starts, and a run that fails one
    is refused with `message`.
  }];
  let arguments = (ins Graph_GuardKind:$kind, Graph_DimsAttr:$sides,
                       StrAttr:$message);
  let assemblyFormat = "$kind $sides $message attr-dict";
  let hasVerifier = 1;
}

//===- Elementwise --------------------------------------------------------===//

def Graph_UnaryOp : Graph_ElementwiseOp<"unary"> {
  let summary = "A function of each element";
  let description = [{
    `neg`, `abs` and `sign` take integers and floats; `not` takes bool and
    integers, whose bits it flips; the others take floats and follow C.
    `round` takes halves to even, and the `sign` of NaN is NaN.
  }];
  let arguments = (ins Graph_UnaryKind:$kind, Graph_Tensor:$input);
  let assemblyFormat = "$kind $input attr-dict `:` type($input)";
}

def Graph_BinaryOp : Graph_ElementwiseOp<"binary"> {
  let summary = "A function of two tensors of one type";
  let description = [{
    Integer `div` truncates. `rem` has the sign of `lhs` and `mod` that of
    `rhs`. An integer divisor of zero gives zero. Float `pow` follows C; an
    integer to a negative power is 0 unless it is 1 or -1. `min` and `max`
    propagate NaN. Bool takes `and`, `or`, `xor`, `min` and `max`. Shifts take
    integers, and a count outside the type's width shifts every bit out.
  }];
  let arguments = (ins Graph_BinaryKind:$kind, Graph_Tensor:$lhs,
                       Graph_Tensor:$rhs);
  let assemblyFormat = [{
    $kind $lhs `,` $rhs attr-dict `:` custom<SameTypes>(type($lhs), type($rhs))
  }];
}

def Graph_CompareOp : Graph_ElementwiseOp<"compare"> {
  let summary = "Compares two tensors of one type, giving bool";
  let description = "With a NaN, only `ne` is true.";
  let arguments = (ins Graph_CompareKind:$kind, Graph_Tensor:$lhs,
                       Graph_Tensor:$rhs);
  let assemblyFormat = [{
    $kind $lhs `,` $rhs attr-dict `:` custom<SameTypes>(type($lhs), type($rhs))
  }];
}

def Graph_SelectOp : Graph_ElementwiseOp<"select"> {
  let summary = "`lhs` where `condition` holds, `rhs` elsewhere";
  let arguments = (ins Graph_Tensor:$condition, Graph_Tensor:$lhs,
                       Graph_Tensor:$rhs);
  let assemblyFormat = [{
    operands attr-dict `:` type($condition) `,`
    custom<SameTypes>(type($lhs), type($rhs))
  }];
}

def Graph_CastOp : Graph_ElementwiseOp<"cast"> {
  let summary = "Converts each element to another type";
  let description = [{
    To a float, it rounds to nearest even. Between integers it wraps. From a
    float to an integer it truncates and saturates, and NaN gives 0. To bool,
    everything but zero is true.
  }];
  let arguments = (ins Graph_Tensor:$input, TypeAttr:$to);
  let assemblyFormat = "$input `to` $to attr-dict `:` type($input)";
}

def Graph_BitcastOp : Graph_ElementwiseOp<"bitcast"> {
  let summary = "Reads the stored bits of each element as another type";
  let description = "The two types are equally wide, and neither is bool.";
  let arguments = (ins Graph_Tensor:$input, TypeAttr:$to);
  let assemblyFormat = "$input `to` $to attr-dict `:` type($input)";
}

//===- Data movement ------------------------------------------------------===//

def Graph_ReshapeOp : Graph_ViewOp<"reshape"> {
  let summary = "The same elements, in row-major order, under another shape";
  let description = [{
    The element counts must be equal; where that cannot be proved, a guard
    must say so.
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_DimsAttr:$shape);
  let assemblyFormat = "$input $shape attr-dict `:` type($input)";
}

def Graph_TransposeOp : Graph_ViewOp<"transpose"> {
  let summary = "Reorders the axes of a tensor";
  let description = [{
    Axis `i` of the result is axis `order[i]` of `input`.
    `order` names every axis exactly once.
  }];
  let arguments = (ins Graph_Tensor:$input, DenseI64ArrayAttr:$order);
  let assemblyFormat = "$input $order attr-dict `:` type($input)";
}

def Graph_BroadcastOp : Graph_ViewOp<"broadcast"> {
  let summary = "Repeats axes of extent 1";
  let description = "`shape` has the input's rank, and its other extents.";
  let arguments = (ins Graph_Tensor:$input, Graph_DimsAttr:$shape);
  let assemblyFormat = "$input $shape attr-dict `:` type($input)";
}

def Graph_SliceOp : Graph_ViewOp<"slice"> {
  let summary = "An evenly spaced part of a tensor";
  let description = [{
    Position `i` of an axis is the input's `start + i * step`, for `i` below
    `size`. Steps are not zero, and every position lies inside the input; where
    that cannot be proved, a guard or the frontend's clamping must ensure it.
    A slice from 0 also respells an extent that a guard equates with another.
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_DimsAttr:$starts,
                       Graph_DimsAttr:$sizes, DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $input `starts` $starts `sizes` $sizes `steps` $steps attr-dict
    `:` type($input)
  }];
}

def Graph_PadOp : Graph_Op<"pad"> {
  let summary = "Extends each axis at both ends";
  let description = [{
    `low` and `high` are not negative, and the modes are NumPy's. `value` is a
    scalar of rank 0, which only `constant` reads.
  }];
  let arguments = (ins Graph_PadMode:$mode, Graph_Tensor:$input,
                       Graph_Tensor:$value, Graph_DimsAttr:$low,
                       Graph_DimsAttr:$high);
  let assemblyFormat = [{
    $mode $input `,` $value `low` $low `high` $high attr-dict `:` type(operands)
  }];
}

def Graph_ConcatOp : Graph_Op<"concat"> {
  let summary = "Joins one or more tensors along an axis";
  let arguments = (ins Variadic<Graph_Tensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = "$inputs `axis` $axis attr-dict `:` type($inputs)";
}

def Graph_GatherOp : Graph_Op<"gather"> {
  let summary = "Takes positions along an axis";
  let description = [{
    The result has the axes of `indices` (i32 or i64) in place of `axis`. A
    negative index counts from the end; one still out of range is clamped.
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$indices,
                       I64Attr:$axis);
  let assemblyFormat = "operands `axis` $axis attr-dict `:` type(operands)";
}

def Graph_ScatterOp : Graph_Op<"scatter"> {
  let summary = "A copy of `input` with positions along an axis updated";
  let description = [{
    `updates` has the shape that `gather` would give for `input` and `indices`
    (i32 or i64). Each update replaces the position that its index names, or is
    combined with it. A negative index counts from the end; one still out of
    range is dropped. With `replace`, the last of equal indices wins. The other
    kinds take all of them, in an order that is the same on every run. Bool
    takes `replace`, `min` and `max`.
  }];
  let arguments = (ins Graph_ScatterKind:$kind, Graph_Tensor:$input,
                       Graph_Tensor:$indices, Graph_Tensor:$updates,
                       I64Attr:$axis);
  let assemblyFormat = "$kind operands `axis` $axis attr-dict `:` type(operands)";
}

//===- Order --------------------------------------------------------------===//

def Graph_SortOp : Graph_Op<"sort"> {
  let summary = "The i32 positions that put the elements along an axis in order";
  let description = [{
    Equal elements, among them zeros of either sign, keep their order. NaN comes
    last, with `descending` too. A `run` other than 0 cuts the axis into runs of
    that many positions, and sorts each by itself.
  }];
  let arguments = (ins Graph_Tensor:$input, I64Attr:$axis, UnitAttr:$descending,
                       DefaultValuedAttr<I64Attr, "0">:$run);
  let assemblyFormat = "$input `axis` $axis attr-dict `:` type($input)";
}

def Graph_MergeRunsOp : Graph_Op<"merge_runs"> {
  let summary = "One stage of a long sort";
  let description = [{
    `order` is the ascending `sort` of `keys` (i32 or i64) in runs of `run`. The
    result is their `sort` in runs twice as long.
  }];
  let arguments = (ins Graph_Tensor:$keys, Graph_Tensor:$order, I64Attr:$axis,
                       I64Attr:$run);
  let assemblyFormat = [{
    operands `axis` $axis `run` $run attr-dict `:` type(operands)
  }];
}

def Graph_SearchOp : Graph_Op<"search"> {
  let summary = "For each of `values`, how many of `sorted` are not greater";
  let description = "`sorted` is an ascending vector. All three are i32.";
  let arguments = (ins Graph_Tensor:$sorted, Graph_Tensor:$values);
  let assemblyFormat = "operands attr-dict `:` type(operands)";
}

//===- Reductions and windows ---------------------------------------------===//

def Graph_ReduceOp : Graph_Op<"reduce"> {
  let summary = "Combines the elements along some axes";
  let description = [{
    `axes` ascend, and stay in the result with extent 1. Over no elements the
    result is the identity: 0, 1, or the type's greatest or least value,
    infinite for floats. `mean` takes floats only, and is then NaN. Bool takes
    `min` and `max`. The order of combination is unspecified.
  }];
  let arguments = (ins Graph_ReduceKind:$kind, Graph_Tensor:$input,
                       DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$kind $input $axes attr-dict `:` type($input)";
}

def Graph_ArgReduceOp : Graph_Op<"arg_reduce"> {
  let summary = "The i64 position of the `min` or `max` along an axis";
  let description = [{
    The axis stays, with extent 1. NaN beats every number. Of equal elements
    the first wins, or with `last` the last.
  }];
  let arguments = (ins Graph_ReduceKind:$kind, Graph_Tensor:$input,
                       I64Attr:$axis, UnitAttr:$last);
  let assemblyFormat = "$kind $input `axis` $axis attr-dict `:` type($input)";
}

def Graph_ScanOp : Graph_Op<"scan"> {
  let summary = "Combines each element with all before it along an axis";
  let description = [{
    The kinds and types are those of `reduce`, without `mean`, and the order of
    combination is unspecified. `segments`, i32 of the input's shape, restricts
    it to elements with the same number there. Along the axis, equal numbers
    must be adjacent.
  }];
  let arguments = (ins Graph_ReduceKind:$kind, Graph_Tensor:$input,
                       Optional<Graph_Tensor>:$segments, I64Attr:$axis);
  let assemblyFormat = "$kind operands `axis` $axis attr-dict `:` type(operands)";
}

def Graph_PoolOp : Graph_Op<"pool"> {
  let summary = "Combines the elements under a sliding window";
  let description = [{
    Every list has an entry for each axis, so the op suits any layout. Tap `t`
    of position `i` reads `i * stride + t * dilation - low`; taps outside the
    input are skipped. `sizes` is the result's shape. `mean` divides by the
    number of taps inside the input, and `mean_with_pads` by those inside the
    input extended by `low` and `high`; both take floats only.
  }];
  let arguments = (ins Graph_PoolKind:$kind, Graph_Tensor:$input,
                       DenseI64ArrayAttr:$window, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations, Graph_DimsAttr:$low,
                       Graph_DimsAttr:$high, Graph_DimsAttr:$sizes);
  let assemblyFormat = [{
    $kind $input `window` $window `strides` $strides `dilations` $dilations
    `low` $low `high` $high `sizes` $sizes attr-dict `:` type($input)
  }];
}

//===- Contractions -------------------------------------------------------===//

def Graph_MatmulOp : Graph_Op<"matmul"> {
  let summary = "[..., M, K] times [..., K, N]";
  let description = "The leading axes are equal. Sums are at least f32.";
  let arguments = (ins Graph_Tensor:$lhs, Graph_Tensor:$rhs);
  let assemblyFormat = "operands attr-dict `:` type(operands)";
}

def Graph_AttentionOp : Graph_Op<"attention"> {
  let summary = "softmax(scale * query * transpose(key) + mask) * value";
  let description = [{
    `query` is [..., Lq, D], `key` [..., Lk, D] and `value` [..., Lk, Dv], with
    equal leading axes. Scores are at least f32. `mask` is [..., Lq, Lk], of any
    float type; where it is -1e30 or less, it replaces the score. With `causal`,
    which holds one offset, query `i` sees only the keys up to `i + offset`.

    A row whose softmax is NaN, as when every score is -infinity, gives NaN, or
    zeros with `guarded`. Without keys the result is zero. A value that is not
    finite may or may not reach the rows that do not see it.
  }];
  let arguments = (ins Graph_Tensor:$query, Graph_Tensor:$key,
                       Graph_Tensor:$value, Optional<Graph_Tensor>:$mask,
                       F64Attr:$scale, OptionalAttr<Graph_DimsAttr>:$causal,
                       UnitAttr:$guarded);
  let assemblyFormat = [{
    operands `scale` $scale (`causal` $causal^)? attr-dict `:` type(operands)
  }];
  let extraClassDeclaration = [{
    /// A mask at or below this replaces the score.
    static constexpr double kHidden = -1e30;
  }];
}

// The lists have an entry for each spatial axis, and the filter's are static.
class Graph_ConvolutionOp<string mnemonic> : Graph_Op<mnemonic> {
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$filter,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                       Graph_DimsAttr:$low, Graph_DimsAttr:$high,
                       DefaultValuedAttr<I64Attr, "1">:$groups,
                       UnitAttr:$channels_last);
  let assemblyFormat = [{
    operands `strides` $strides `dilations` $dilations `low` $low `high` $high
    attr-dict `:` type(operands)
  }];
}

def Graph_ConvOp : Graph_ConvolutionOp<"conv"> {
  let summary = "Cross-correlation over one or more spatial axes";
  let description = [{
    `input` is [N, C, spatial...] and `filter` [O, C / groups, taps...]; with
    `channels_last`, axis 1 of both and of the result comes last. Tap `t` of
    position `i` reads `i * stride + t * dilation - low`, or zero outside. An
    extent becomes `(n + low + high - (taps - 1) * dilation - 1) / stride + 1`.
  }];
}

def Graph_ConvTransposeOp : Graph_ConvolutionOp<"conv_transpose"> {
  let summary = "The adjoint of a convolution";
  let description = [{
    The layouts are those of `conv`: `filter` is [O, C / groups, taps...], with
    O the result's channels. Tap `t` of input position `i` adds to position
    `i * stride + t * dilation - low`. An extent becomes
    `(n - 1) * stride + (taps - 1) * dilation + 1 - low - high`. `low` and
    `high` may be negative, which is how output padding is written.
  }];
}

//===- Composites ---------------------------------------------------------===//

def Graph_SoftmaxOp : Graph_CompositeOp<"softmax"> {
  let summary = "exp(x) / sum(exp(x)) over ascending `axes`, or its `log`";
  let arguments = (ins Graph_Tensor:$input, DenseI64ArrayAttr:$axes,
                       UnitAttr:$log);
  let assemblyFormat = "$input $axes attr-dict `:` type($input)";
}

def Graph_NormalizeOp : Graph_CompositeOp<"normalize"> {
  let summary = "(x - mean) / sqrt(variance + epsilon) over ascending `axes`";
  let description = [{
    The core of layer, instance and group norm. With `rms` the mean is taken
    to be zero.
  }];
  let arguments = (ins Graph_Tensor:$input, DenseI64ArrayAttr:$axes,
                       F64Attr:$epsilon, UnitAttr:$rms);
  let assemblyFormat = "$input $axes `epsilon` $epsilon attr-dict `:` type($input)";
}

def Graph_GeluOp : Graph_CompositeOp<"gelu"> {
  let summary = "x times the normal distribution function of x";
  let description = "`approximate` selects the form with tanh.";
  let arguments = (ins Graph_Tensor:$input, UnitAttr:$approximate);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Graph_ResizeOp : Graph_CompositeOp<"resize"> {
  let summary = "Resamples one axis to `size` positions";
  let description = [{
    As ONNX's Resize does along one axis; several axes are resized in turn.
    `grid` maps a position to a coordinate of the input, using `scale`, or the
    ratio of the extents when `scale` is 0. `mode` rounds it or interpolates,
    and positions are clamped afterwards. `crop` holds the start and end of
    `tf_crop_and_resize`; the frontend selects the extrapolation value.
  }];
  let arguments = (ins Graph_ResizeMode:$mode, Graph_ResizeGrid:$grid,
                       Graph_Tensor:$input, I64Attr:$axis, Graph_DimsAttr:$size,
                       DefaultValuedAttr<F64Attr, "0.0">:$scale,
                       DefaultValuedAttr<F64Attr, "-0.75">:$cubic_a,
                       UnitAttr:$exclude_outside, UnitAttr:$antialias,
                       OptionalAttr<DenseF64ArrayAttr>:$crop);
  let assemblyFormat = [{
    $mode $grid $input `axis` $axis `size` $size attr-dict `:` type($input)
  }];
}

//===- Fusions ------------------------------------------------------------===//

def Graph_FusionOp : Op<Graph_Dialect, "fusion", [Pure, IsolatedFromAbove]> {
  let summary = "Ops that run as one kernel";
  let description = [{
    The body's arguments are `inputs`, and it yields the results. `emitter`
    names what generates the kernel. The optional `config` overrides that
    emitter's choices, and `cut` says why the results were not fused further.
  }];
  let arguments = (ins Variadic<Graph_Tensor>:$inputs, StrAttr:$emitter,
                       OptionalAttr<DictionaryAttr>:$config,
                       OptionalAttr<StrAttr>:$cut);
  let results = (outs Variadic<Graph_Tensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $emitter `(` $inputs `)` attr-dict-with-keyword
    `:` functional-type($inputs, $results) $body
  }];
  let hasVerifier = 1;
}

def Graph_YieldOp
    : Op<Graph_Dialect, "yield", [Pure, Terminator, HasParent<"FusionOp">]> {
  let summary = "Ends a fusion with its results";
  let arguments = (ins Variadic<Graph_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
