// The ops that ask for gradients, and those that only gradients are made of.
include "dialects/graph/GraphBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

//===- Marks --------------------------------------------------------------===//

// `differentiate` removes these. They are not pure, so that no pass before it
// merges, folds or drops one.
class Graph_MarkOp<string mnemonic, list<Trait> traits = []>
    : Op<Graph_Dialect, mnemonic, traits>;

class Graph_UnaryMarkOp<string mnemonic>
    : Graph_MarkOp<mnemonic, [AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins Graph_Tensor:$input);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Graph_VariableOp : Graph_UnaryMarkOp<"variable"> {
  let summary = "`input`, as a value to differentiate with respect to";
  let description = [{
    Only what reads the result counts as depending on the variable. Other
    readers of `input` do not.
  }];
}

def Graph_StopGradientOp : Graph_UnaryMarkOp<"stop_gradient"> {
  let summary = "`input`, which every gradient treats as a constant";
}

def Graph_GradientOp
    : Graph_MarkOp<"gradient", [AllTypesMatch<["variable", "result"]>]> {
  let summary = "The gradient of a float scalar with respect to a `variable`";
  let description = "The gradients of one `loss` share one backward pass.";
  let arguments = (ins Graph_Tensor:$loss, Graph_Tensor:$variable);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = [{
    $loss `,` $variable attr-dict `:` type($loss) `,` type($variable)
  }];
  let hasVerifier = 1;
}

def Graph_HoleOp : Graph_MarkOp<"hole"> {
  let summary = "An argument of the backward function of a `custom_gradient`";
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Graph_CustomGradientOp
    : Graph_MarkOp<"custom_gradient", [AttrSizedOperandSegments]> {
  let summary = "`values`, with a given rule for the gradients of `inputs`";
  let description = [{
    `gradients` has one entry for each input, computed from any earlier values
    and from `holes`: one that stands for each result, and then one for each
    result's cotangent. `values` must depend on no variable, so they are
    computed from the `stop_gradient` of the inputs.
  }];
  let arguments = (ins Variadic<Graph_Tensor>:$values,
                       Variadic<Graph_Tensor>:$holes,
                       Variadic<Graph_Tensor>:$inputs,
                       Variadic<Graph_Tensor>:$gradients);
  let results = (outs Variadic<Graph_Tensor>:$results);
  let assemblyFormat = [{
    `(` $values `)` `holes` `(` $holes `)` `inputs` `(` $inputs `)`
    `gradients` `(` $gradients `)` attr-dict
    `:` functional-type(operands, $results)
  }];
  let hasVerifier = 1;
}

//===- Parts of backward passes -------------------------------------------===//

class Graph_BackwardOp<string mnemonic, list<Trait> traits = []>
    : Op<Graph_Dialect, mnemonic, traits # [Pure, InferTypeOpAdaptor]> {
  let results = (outs Graph_Tensor:$result);
}

class Graph_BackwardViewOp<string mnemonic>
    : Graph_BackwardOp<mnemonic,
                       [DeclareOpInterfaceMethods<Graph_ViewOpInterface>]>;

def Graph_SavedOp : Graph_BackwardViewOp<"saved"> {
  let summary = "`input`, a value of the forward pass, as the backward reads it";
  let description = [{
    What is computed from the result neither merges with the forward pass nor
    joins its kernels, where it would have to be stored until it is needed.
  }];
  let arguments = (ins Graph_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Graph_UnfoldOp : Graph_BackwardViewOp<"unfold"> {
  let summary = "The windows that slide along an axis";
  let description = [{
    `axis` becomes the two axes of `sizes`: windows and taps. Tap `t` of window
    `i` is the input's `i * stride + t * dilation`, which lies inside it.
  }];
  let arguments = (ins Graph_Tensor:$input, I64Attr:$axis,
                       Graph_DimsAttr:$sizes, I64Attr:$stride,
                       I64Attr:$dilation);
  let assemblyFormat = [{
    $input `axis` $axis `sizes` $sizes `stride` $stride `dilation` $dilation
    attr-dict `:` type($input)
  }];
}

def Graph_AttentionStatisticsOp : Graph_BackwardOp<"attention_statistics"> {
  let summary = "The log-sum-exp of each query's scores, in two terms";
  let description = [{
    The operands and attributes are those of `attention`. The result is
    [..., Lq, 2], and at least f32: the greatest score, and the logarithm of the
    sum of exp(score - greatest). Added up, a large mask would absorb the second.
    A query that sees nothing has the lowest f32 and infinity.
  }];
  let arguments = (ins Graph_Tensor:$query, Graph_Tensor:$key,
                       Optional<Graph_Tensor>:$mask, F64Attr:$scale,
                       OptionalAttr<Graph_DimsAttr>:$causal);
  let assemblyFormat = [{
    operands `scale` $scale (`causal` $causal^)? attr-dict `:` type(operands)
  }];
}

def Graph_AttentionGradientOp : Graph_BackwardOp<"attention_gradient"> {
  let summary = "The gradient of an `attention` for one of its operands";
  let description = [{
    `of` is 0 for the query, 1 for the key and 2 for the value.
    `cotangent` is that of the attention's result, `statistics` its
    `attention_statistics`, and `delta`, [..., Lq, 1] of their type, the sum
    along each row of the result times its cotangent. With the weights
    P = exp(scores - statistics), the value's gradient is transpose(P) times
    `cotangent`. That of the scores is P * (cotangent * transpose(value) -
    delta), and reaches the query and key wherever no mask replaced the score.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<2>]>:$of,
                       Graph_Tensor:$query,
                       Graph_Tensor:$key, Graph_Tensor:$value,
                       Graph_Tensor:$cotangent, Graph_Tensor:$statistics,
                       Graph_Tensor:$delta, Optional<Graph_Tensor>:$mask,
                       F64Attr:$scale, OptionalAttr<Graph_DimsAttr>:$causal);
  let assemblyFormat = [{
    `of` $of operands `scale` $scale (`causal` $causal^)? attr-dict
    `:` type(operands)
  }];
  let extraClassDeclaration = [{
    AttentionOperand getTarget() { return AttentionOperand(getOf()); }
  }];
}
