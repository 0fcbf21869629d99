// The op for a kernel that the user wrote.
include "dialects/graph/GraphBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Graph_ShaderOp : Op<Graph_Dialect, "shader", [Pure, AttrSizedOperandSegments]> {
  let summary = "Runs a compute shader that the user wrote";
  let description = [{
    `code` is GLSL as a string, or the words of SPIR-V. In order of binding,
    its read-only buffers are `inputs` and the others the results, all dense and
    row-major. The results that `zeroed` numbers start as zeros, and the others
    undefined. Each member of the push constants is read from one of
    `constants`, from the element that `offsets` gives or else the first. `grid`
    counts invocations along three axes, and is rounded up to whole workgroups.

    No pass changes what the shader sees, and it has no reference semantics.
  }];
  let arguments = (ins StrAttr:$name, Variadic<Graph_Tensor>:$inputs,
                       Variadic<Graph_Tensor>:$constants, Graph_DimsAttr:$grid,
                       AnyAttrOf<[StrAttr, DenseI32ArrayAttr]>:$code,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$zeroed,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$offsets);
  let results = (outs Variadic<Graph_Tensor>:$results);
  let assemblyFormat = [{
    $name `(` $inputs `)` (`constants` `(` $constants^ `)`)? `grid` $grid
    (`zeroed` $zeroed^)? (`offsets` $offsets^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}
