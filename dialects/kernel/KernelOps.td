// The kernel dialect: what a GPU kernel needs beyond arith, math, scf and
// vector.
include "dialects/graph/GraphBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::graphc::kernel";
  let summary = "The program of one GPU invocation";
  let description = [{
    Registers are scalars of i1, i32, i64, f32 or f64, and indices are i32.
    Memory is untyped: it is moved as chunks of one, two or four 32-bit words,
    which emitters pack and unpack. Emitters unroll for themselves, so every
    `scf.for` stays a loop. Drivers may fuse and reorder float arithmetic,
    except for ops with the unit attribute `kernel.precise`.
  }];
  let dependentDialects = ["::graphc::graph::GraphDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Kernel_Buffer : TypeDef<Kernel_Dialect, "Buffer">,
    BuildableType<"$_builder.getType<::graphc::kernel::BufferType>()"> {
  let mnemonic = "buffer";
  let summary = "Device or shared memory that starts at a multiple of 16 bytes";
}

def Kernel_Tile : TypeDef<Kernel_Dialect, "Tile"> {
  let mnemonic = "tile";
  let summary = "A cooperative matrix, held by a subgroup";
  let description = "`role` is 0 for A and 1 for B (f16), 2 for sums (f32).";
  let parameters = (ins "unsigned":$rows, "unsigned":$columns, "unsigned":$role);
  let assemblyFormat = "`<` $rows `,` $columns `,` $role `>`";
}

def Kernel_Chunk : AnyTypeOf<[I32, FixedVectorOfLengthAndType<[2, 4], [I32]>]>;

class Kernel_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kernel_Dialect, mnemonic, traits>;

def Kernel_FuncOp
    : Kernel_Op<"func", [Symbol, IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "A kernel";
  let description = [{
    The body's arguments are buffers: first `input_count` that are only read,
    then those that are only written, which overlap no other. `grid` is the
    number of workgroups along three axes. With `subgroup_size`, subgroups are
    full and of that size.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, I64Attr:$input_count,
                       I64Attr:$workgroup_size, Graph_DimsAttr:$grid,
                       OptionalAttr<I64Attr>:$subgroup_size);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $sym_name `inputs` $input_count `workgroup` $workgroup_size `grid` $grid
    attr-dict-with-keyword $body
  }];
}

def Kernel_LaunchOp : Kernel_Op<"launch", [Pure]> {
  let summary = "Runs a kernel on tensors";
  let description = [{
    The kernel's buffers are `inputs` and then the results. `flops` counts the
    useful arithmetic, and `layout_conversion` marks a kernel that only
    reorders data. The location holds the source nodes.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<Graph_Tensor>:$inputs,
                       Graph_DimsAttr:$flops, UnitAttr:$layout_conversion);
  let results = (outs Variadic<Graph_Tensor>:$results);
  let assemblyFormat = [{
    $kernel `(` $inputs `)` `flops` $flops attr-dict
    `:` functional-type($inputs, $results)
  }];
}

class Kernel_IdOp<string mnemonic, string text> : Kernel_Op<mnemonic, [Pure]> {
  let summary = text;
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Kernel_LocalIdOp : Kernel_IdOp<"local_id", "The invocation in its workgroup">;
def Kernel_SubgroupIdOp : Kernel_IdOp<"subgroup_id", "The subgroup in its workgroup">;
def Kernel_LaneIdOp : Kernel_IdOp<"lane_id", "The invocation in its subgroup">;

def Kernel_WorkgroupIdOp : Kernel_IdOp<"workgroup_id", "The workgroup along an axis"> {
  let arguments = (ins I64Attr:$axis);
  let assemblyFormat = "$axis attr-dict";
}

def Kernel_ExtentOp : Kernel_IdOp<"extent", "An expression that the host evaluates"> {
  let description = "The result is the low 32 bits of the one expression.";
  let arguments = (ins Graph_DimsAttr:$value);
  let assemblyFormat = "$value attr-dict";
}

def Kernel_SharedOp : Kernel_Op<"shared", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Memory of the workgroup, a multiple of 16 bytes";
  let arguments = (ins I64Attr:$bytes);
  let results = (outs Kernel_Buffer:$result);
  let assemblyFormat = "$bytes attr-dict";
}

def Kernel_LoadOp : Kernel_Op<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads a chunk; `index` counts chunks of that size";
  let description = "Where `mask` is false, nothing is read and the result is zero.";
  let arguments = (ins Kernel_Buffer:$buffer, I32:$index, Optional<I1>:$mask);
  let results = (outs Kernel_Chunk:$result);
  let assemblyFormat = "$buffer `[` $index `]` (`if` $mask^)? attr-dict `:` type($result)";
}

def Kernel_StoreOp : Kernel_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a chunk; `index` counts chunks of that size";
  let arguments = (ins Kernel_Chunk:$value, Kernel_Buffer:$buffer, I32:$index);
  let assemblyFormat = "$value `,` $buffer `[` $index `]` attr-dict `:` type($value)";
}

def Kernel_StoreNarrowOp : Kernel_Op<"store_narrow", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes the low 8 or 16 bits of a word to device memory";
  let description = [{
    `index` counts units of `bits`. Other invocations may write the rest of
    the word at the same time.
  }];
  let arguments = (ins I32:$value, Kernel_Buffer:$buffer, I32:$index, I64Attr:$bits);
  let assemblyFormat = "$value `,` $buffer `[` $index `]` `bits` $bits attr-dict";
}

def Kernel_PackHalvesOp : Kernel_Op<"pack_halves", [Pure]> {
  let summary = "Rounds two floats to f16, to nearest even, and joins them";
  let arguments = (ins F32:$low, F32:$high);
  let results = (outs I32:$result);
  let assemblyFormat = "operands attr-dict";
}

def Kernel_UnpackHalvesOp : Kernel_Op<"unpack_halves", [Pure]> {
  let summary = "The two f16 values in a word";
  let arguments = (ins I32:$word);
  let results = (outs F32:$low, F32:$high);
  let assemblyFormat = "$word attr-dict";
}

def Kernel_JoinWordsOp : Kernel_Op<"join_words", [Pure]> {
  let summary = "The 64-bit value whose bits are those of two words";
  let arguments = (ins I32:$low, I32:$high);
  let results = (outs AnyTypeOf<[I64, F64]>:$result);
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

def Kernel_SplitWordsOp : Kernel_Op<"split_words", [Pure]> {
  let summary = "The bits of a 64-bit value, as two words";
  let arguments = (ins AnyTypeOf<[I64, F64]>:$value);
  let results = (outs I32:$low, I32:$high);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Kernel_BarrierOp : Kernel_Op<"barrier"> {
  let summary = "Waits for the workgroup, or the `subgroup`, and its shared memory";
  let arguments = (ins UnitAttr:$subgroup);
  let assemblyFormat = "attr-dict";
}

def Kernel_ShuffleXorOp : Kernel_Op<"shuffle_xor", [AllTypesMatch<["value", "result"]>]> {
  let summary = "`value` in the lane whose id differs by the bits of `mask`";
  let arguments = (ins AnyTypeOf<[I32, F32]>:$value, I64Attr:$mask);
  let results = (outs AnyTypeOf<[I32, F32]>:$result);
  let assemblyFormat = "$value `,` $mask attr-dict `:` type($value)";
}

def Kernel_TileZeroOp : Kernel_Op<"tile_zero", [Pure]> {
  let summary = "A tile of zeros";
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Kernel_TileSplatOp : Kernel_Op<"tile_splat", [Pure]> {
  let summary = "A tile whose elements are all `value`";
  let arguments = (ins F32Attr:$value);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($result))";
}

def Kernel_TileJoinOp : Kernel_Op<"tile_join", [Pure]> {
  let summary = "The tile of which each lane gives its own elements";
  let description = [{
    `words` hold the elements' bits, in the order of the target's matrix layout.
  }];
  let arguments = (ins Variadic<I32>:$words);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = "$words attr-dict `:` qualified(type($result))";
}

def Kernel_TileElementOp : Kernel_Op<"tile_element", [Pure]> {
  let summary = "One of the elements that this lane holds of a tile of sums";
  let arguments = (ins Kernel_Tile:$tile, I64Attr:$number);
  let results = (outs F32:$result);
  let assemblyFormat = "$tile `[` $number `]` attr-dict `:` qualified(type($tile))";
}

def Kernel_TileMapOp
    : Kernel_Op<"tile_map", [Pure, SameOperandsAndResultType]> {
  let summary = "A function of the elements at each place of tiles of sums";
  let description = "The body takes one f32 from each tile, and yields one.";
  let arguments = (ins Variadic<Kernel_Tile>:$tiles);
  let results = (outs Kernel_Tile:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$tiles attr-dict `:` qualified(type($result)) $body";
}

def Kernel_TileYieldOp
    : Kernel_Op<"tile_yield", [Pure, Terminator, HasParent<"TileMapOp">]> {
  let summary = "Ends a `tile_map` with the element of its result";
  let arguments = (ins F32:$value);
  let assemblyFormat = "$value attr-dict";
}

def Kernel_TileAnyOp : Kernel_Op<"tile_any"> {
  let summary = "Whether any element of a tile of sums is above `bound`";
  let arguments = (ins Kernel_Tile:$tile, F32Attr:$bound);
  let results = (outs I1:$result);
  let assemblyFormat = "$tile `above` $bound attr-dict `:` qualified(type($tile))";
}

def Kernel_TileLoadOp : Kernel_Op<"tile_load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads a tile; `index` and `pitch` count 16 bytes";
  let arguments = (ins Kernel_Buffer:$buffer, I32:$index, I64Attr:$pitch,
                       UnitAttr:$column_major);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $buffer `[` $index `]` `pitch` $pitch attr-dict `:` qualified(type($result))
  }];
}

def Kernel_TileStoreOp : Kernel_Op<"tile_store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a tile by rows; `index` and `pitch` count 16 bytes";
  let description = "With `as_halves`, sums are rounded to f16.";
  let arguments = (ins Kernel_Tile:$value, Kernel_Buffer:$buffer, I32:$index,
                       I64Attr:$pitch, UnitAttr:$as_halves);
  let assemblyFormat = [{
    $value `,` $buffer `[` $index `]` `pitch` $pitch attr-dict
    `:` qualified(type($value))
  }];
}

def Kernel_TileMulAddOp
    : Kernel_Op<"tile_mul_add", [Pure, AllTypesMatch<["sum", "result"]>]> {
  let summary = "`a * b + sum`";
  let arguments = (ins Kernel_Tile:$a, Kernel_Tile:$b, Kernel_Tile:$sum);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    operands attr-dict `:` qualified(type($a)) `,` qualified(type($b)) `,`
    qualified(type($sum))
  }];
}
