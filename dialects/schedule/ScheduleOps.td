// The schedule dialect: a program as commands on memory.
include "dialects/graph/GraphBase.td"
include "mlir/IR/SymbolInterfaces.td"

def Schedule_Dialect : Dialect {
  let name = "schedule";
  let cppNamespace = "::graphc::schedule";
  let summary = "Dispatches, barriers and readbacks on buffers";
  let description = [{
    Commands start in order, but dispatches overlap unless a barrier lies
    or a step of the host lies between them. Each buffer is written by one
    dispatch, and a temporary that has parts is written only through them.
  }];
  let dependentDialects = ["::graphc::graph::GraphDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Schedule_Buffer : TypeDef<Schedule_Dialect, "Buffer">,
    BuildableType<"$_builder.getType<::graphc::schedule::BufferType>()"> {
  let mnemonic = "buffer";
  let summary = "The bytes of one tensor in device memory";
}

class Schedule_Op<string mnemonic, list<Trait> traits = []>
    : Op<Schedule_Dialect, mnemonic, traits>;

class Schedule_BodyOp<string mnemonic>
    : Schedule_Op<mnemonic, [HasParent<"ProgramOp">]>;

def Schedule_ProgramOp
    : Schedule_Op<"program", [Symbol, IsolatedFromAbove, NoTerminator,
                              NoRegionArguments, SingleBlock]> {
  let summary = "A scheduled program";
  let description = [{
    The body holds this dialect's ops, `graph.constant` and `graph.guard`.
    Temporaries lie in an `arena` of that many bytes, of which at most
    `peak_live` are in use at once; both count padding to the alignment.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, OptionalAttr<I64Attr>:$arena,
                       OptionalAttr<I64Attr>:$peak_live);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $sym_name (`arena` $arena^)? (`peak_live` $peak_live^)?
    attr-dict-with-keyword $body
  }];
  let hasVerifier = 1;
}

class Schedule_PortOp<string mnemonic> : Schedule_BodyOp<mnemonic> {
  let arguments = (ins StrAttr:$name, TypeAttrOf<Graph_Tensor>:$tensor);
  let results = (outs Schedule_Buffer:$result);
  let assemblyFormat = "$name attr-dict `:` $tensor";
}

def Schedule_InputOp : Schedule_PortOp<"input"> {
  let summary = "The caller's next input";
}

def Schedule_OutputOp : Schedule_PortOp<"output"> {
  let summary = "The caller's next output, which overlaps no other buffer";
}

def Schedule_WeightOp : Schedule_BodyOp<"weight"> {
  let summary = "A `graph.constant` that stays on the device";
  let arguments = (ins Graph_Tensor:$constant);
  let results = (outs Schedule_Buffer:$result);
  let assemblyFormat = "$constant attr-dict `:` type($constant)";
  let hasVerifier = 1;
}

def Schedule_TemporaryOp : Schedule_BodyOp<"temporary"> {
  let summary = "An intermediate tensor";
  let description = [{
    It starts at byte `offset` of the arena, and has room for the largest
    extents that the symbols' ranges allow.
  }];
  let arguments = (ins TypeAttrOf<Graph_Tensor>:$tensor,
                       OptionalAttr<I64Attr>:$offset);
  let results = (outs Schedule_Buffer:$result);
  let assemblyFormat = "(`at` $offset^)? attr-dict `:` $tensor";
}

def Schedule_PartOp : Schedule_BodyOp<"part"> {
  let summary = "A tensor inside a temporary, at a byte that symbols decide";
  let description = [{
    `offset` is one expression. Parts of a temporary that are used with no step
    of the host between them do not overlap.
  }];
  let arguments = (ins Schedule_Buffer:$whole, Graph_DimsAttr:$offset,
                       TypeAttrOf<Graph_Tensor>:$tensor);
  let results = (outs Schedule_Buffer:$result);
  let assemblyFormat = "$whole `at` $offset attr-dict `:` $tensor";
  let hasVerifier = 1;
}

def Schedule_DispatchOp
    : Schedule_Op<"dispatch", [HasParent<"ProgramOp">, AttrSizedOperandSegments]> {
  let summary = "Runs a kernel on its grid";
  let description = [{
    The kernel's buffers are `reads` and then `writes`. `flops`,
    `layout_conversion` and the location are those of `kernel.launch`.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel,
                       Variadic<Schedule_Buffer>:$reads,
                       Variadic<Schedule_Buffer>:$writes,
                       Graph_DimsAttr:$flops, UnitAttr:$layout_conversion);
  let assemblyFormat = [{
    $kernel `(` $reads `)` `->` `(` $writes `)` `flops` $flops attr-dict
  }];
  let hasVerifier = 1;
}

def Schedule_BarrierOp : Schedule_BodyOp<"barrier"> {
  let summary = "Makes later dispatches wait for all earlier ones";
  let assemblyFormat = "attr-dict";
}

// The steps of the host. After the first, a guard is checked where it stands.

def Schedule_AssignOp : Schedule_BodyOp<"assign"> {
  let summary = "Gives each of `symbols` one of `values`, all at once";
  let arguments = (ins Graph_DimsAttr:$symbols, Graph_DimsAttr:$values);
  let assemblyFormat = "$symbols `=` $values attr-dict";
}

def Schedule_ReadOp : Schedule_BodyOp<"read"> {
  let summary = "Waits for the device, and sets symbols to a temporary's i64s";
  let arguments = (ins Schedule_Buffer:$values, Graph_DimsAttr:$symbols);
  let assemblyFormat = "$symbols `=` $values attr-dict";
  let hasVerifier = 1;
}

def Schedule_LabelOp : Schedule_BodyOp<"label"> {
  let summary = "Where jumps arrive";
  let description = [{
    The label at the top of a loop has `repeats`, the most steps that the loop
    takes between two waits. The one jump back to it ends the loop.
  }];
  let arguments = (ins I64Attr:$label, OptionalAttr<I64Attr>:$repeats);
  let assemblyFormat = "$label (`repeats` $repeats^)? attr-dict";
}

def Schedule_JumpOp : Schedule_BodyOp<"jump"> {
  let summary = "Goes on at a label, unless one expression is positive";
  let arguments = (ins I64Attr:$label, Graph_DimsAttr:$unless);
  let assemblyFormat = "$label `unless` $unless attr-dict";
}

def Schedule_ReadbackOp : Schedule_BodyOp<"readback"> {
  let summary = "One transaction that hands outputs to the caller";
  let description = [{
    It waits for the dispatches before it, but orders no dispatch after another.
  }];
  let arguments = (ins Variadic<Schedule_Buffer>:$outputs);
  let assemblyFormat = "`(` $outputs `)` attr-dict";
  let hasVerifier = 1;
}
