// The graph dialect with its attributes, enums and interfaces.
#ifndef GRAPHC_GRAPH_BASE
#define GRAPHC_GRAPH_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Graph_Dialect : Dialect {
  let name = "graph";
  let cppNamespace = "::graphc::graph";
  let summary = "Tensor programs as pure dataflow";
  let description = [{
    A program is one `func.func` whose arguments and results are row-major
    tensors, named by their `graph.name` attributes. Signless integers are
    signed and `i1` is bool. Nothing broadcasts or converts implicitly.

    f16 and bf16 are storage formats: ops on them compute in f32, and a result
    that is not stored may keep that precision. `graph.cast` always rounds.
    Integers wrap around. NaN propagates.
  }];
  let useDefaultAttributePrinterParser = 0;
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &parser,
                                     ::mlir::Type type) const override;
    void printAttribute(::mlir::Attribute attribute,
                        ::mlir::DialectAsmPrinter &printer) const override;
  }];
}

// Dims own heap memory, so the attribute's storage holds a real vector.
def Graph_DimList : AttrOrTypeParameter<"::graphc::Dims", ""> {
  let cppAccessorType = "::llvm::ArrayRef<::graphc::Dim>";
}

def Graph_DimsAttr : AttrDef<Graph_Dialect, "Dims"> {
  let mnemonic = "dims";
  let summary = "A list of extents, constant or symbolic";
  let description = [{
    Written `[3, "batch[1..32]*2"]`. As a tensor type's encoding it has one
    entry for each `?`: `tensor<?x3xf32, #graph.dims<"batch[1..32]">>`.
  }];
  let parameters = (ins Graph_DimList:$values);
  let skipDefaultBuilders = 1;
  let builders = [
    AttrBuilder<(ins "::llvm::ArrayRef<::graphc::Dim>":$values), [{
      return $_get($_ctxt, ::graphc::Dims(values));
    }]>
  ];
  let hasCustomAssemblyFormat = 1;
  let returnType = "::llvm::ArrayRef<::graphc::Dim>";
  let convertFromStorage = "$_self.getValues()";
  let constBuilderCall = "::graphc::graph::DimsAttr::get($_builder.getContext(), $0)";
}

// Each case is the C++ name and the spelling in the IR.
class Graph_Enum<string name, list<list<string>> cases>
    : I32EnumAttr<name, name, !foreach(i, !range(cases),
          I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::graphc::graph";
}

def Graph_UnaryKind : Graph_Enum<"UnaryKind", [
  ["Neg", "neg"], ["Abs", "abs"], ["Sign", "sign"], ["Not", "not"],
  ["Floor", "floor"], ["Ceil", "ceil"], ["Round", "round"], ["Trunc", "trunc"],
  ["Sqrt", "sqrt"], ["Rsqrt", "rsqrt"], ["Exp", "exp"], ["Expm1", "expm1"],
  ["Log", "log"], ["Log1p", "log1p"], ["Sin", "sin"], ["Cos", "cos"],
  ["Tan", "tan"], ["Asin", "asin"], ["Acos", "acos"], ["Atan", "atan"],
  ["Sinh", "sinh"], ["Cosh", "cosh"], ["Tanh", "tanh"], ["Asinh", "asinh"],
  ["Acosh", "acosh"], ["Atanh", "atanh"], ["Erf", "erf"],
  ["Sigmoid", "sigmoid"], ["Softplus", "softplus"]]>;

def Graph_BinaryKind : Graph_Enum<"BinaryKind", [
  ["Add", "add"], ["Sub", "sub"], ["Mul", "mul"], ["Div", "div"],
  ["Rem", "rem"], ["Mod", "mod"], ["Pow", "pow"], ["Min", "min"],
  ["Max", "max"], ["And", "and"], ["Or", "or"], ["Xor", "xor"],
  ["ShiftLeft", "shift_left"], ["ShiftRight", "shift_right"]]>;

def Graph_CompareKind : Graph_Enum<"CompareKind", [
  ["Eq", "eq"], ["Ne", "ne"], ["Lt", "lt"], ["Le", "le"], ["Gt", "gt"],
  ["Ge", "ge"]]>;

def Graph_ReduceKind : Graph_Enum<"ReduceKind", [
  ["Sum", "sum"], ["Mean", "mean"], ["Prod", "prod"], ["Min", "min"],
  ["Max", "max"]]>;

def Graph_ScatterKind : Graph_Enum<"ScatterKind", [
  ["Replace", "replace"], ["Add", "add"], ["Mul", "mul"], ["Min", "min"],
  ["Max", "max"]]>;

def Graph_PoolKind : Graph_Enum<"PoolKind", [
  ["Max", "max"], ["Sum", "sum"], ["Mean", "mean"],
  ["MeanWithPads", "mean_with_pads"]]>;

def Graph_PadMode : Graph_Enum<"PadMode", [
  ["Constant", "constant"], ["Edge", "edge"], ["Reflect", "reflect"],
  ["Wrap", "wrap"]]>;

def Graph_GuardKind : Graph_Enum<"GuardKind", [["Eq", "eq"], ["Le", "le"]]>;

def Graph_ResizeMode : Graph_Enum<"ResizeMode", [
  ["Floor", "floor"], ["Ceil", "ceil"], ["RoundDown", "round_prefer_floor"],
  ["RoundUp", "round_prefer_ceil"], ["Linear", "linear"], ["Cubic", "cubic"]]>;

def Graph_ResizeGrid : Graph_Enum<"ResizeGrid", [
  ["HalfPixel", "half_pixel"], ["HalfPixelSymmetric", "half_pixel_symmetric"],
  ["PytorchHalfPixel", "pytorch_half_pixel"], ["AlignCorners", "align_corners"],
  ["Asymmetric", "asymmetric"], ["TfHalfPixel", "tf_half_pixel_for_nn"],
  ["Crop", "tf_crop_and_resize"]]>;

class Graph_Trait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::graphc::graph";
}

// Each result element depends on the operands' elements at the same index.
def Graph_Elementwise : Graph_Trait<"Elementwise">;

// Stands for a composition of other ops, which `expand-composites` writes out.
def Graph_Composite : Graph_Trait<"Composite">;

def Graph_ViewOpInterface : OpInterface<"ViewOpInterface"> {
  let cppNamespace = "::graphc::graph";
  let description = "Each result element is one element of the only operand.";
  let methods = [
    InterfaceMethod<"The operand's index for the result's `index`.",
      "::graphc::Index", "mapIndex",
      (ins "::llvm::ArrayRef<::graphc::Dim>":$index)>
  ];
}

def Graph_Tensor : Type<CPred<"::graphc::graph::isGraphTensor($_self)">,
                        "graph tensor", "::mlir::RankedTensorType">;

#endif
