// The dialect's registration, and the text form of its attribute.
#include "dialects/graph/Blobs.h"
#include "dialects/graph/ControlOps.h"
#include "dialects/graph/GradientOps.h"
#include "dialects/graph/GraphOps.h"
#include "dialects/graph/ShaderOp.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/graph/GraphDialect.cpp.inc"
#include "dialects/graph/GraphEnums.cpp.inc"
#include "dialects/graph/GraphInterfaces.cpp.inc"

namespace graphc {
/// For the storage of DimsAttr.
static llvm::hash_code hash_value(const Dims &dims) {
  return llvm::hash_combine_range(dims);
}
} // namespace graphc

// The generated dispatch on mnemonics is unused: see `parseAttribute`.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#define GET_ATTRDEF_CLASSES
#include "dialects/graph/GraphAttrs.cpp.inc"
#pragma GCC diagnostic pop

using namespace mlir;

namespace graphc::graph {
namespace {

Attribute parseDims(AsmParser &parser, AsmParser::Delimiter delimiter) {
  Dims dims;
  auto parseDim = [&]() -> ParseResult {
    SMLoc position = parser.getCurrentLocation();
    std::string text;
    if (failed(parser.parseOptionalString(&text))) {
      int64_t value = 0;
      if (parser.parseInteger(value))
        return failure();
      dims.push_back(value);
      return success();
    }
    llvm::Expected<Dim> dim = Dim::parse(text);
    if (!dim)
      return parser.emitError(position, llvm::toString(dim.takeError()));
    dims.push_back(*dim);
    return success();
  };
  if (parser.parseCommaSeparatedList(delimiter, parseDim))
    return {};
  return DimsAttr::get(parser.getContext(), dims);
}

void printDims(AsmPrinter &printer, ArrayRef<Dim> dims) {
  llvm::interleaveComma(dims, printer, [&](const Dim &dim) {
    if (dim.isConstant())
      printer << dim.value();
    else
      printer.printString(dim.str());
  });
}

/// Names the types whose expressions would drown the ops that use them.
struct TensorAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Type type, raw_ostream &name) const override {
    constexpr size_t kLongestInline = 48;
    size_t length = 0;
    if (isGraphTensor(type))
      for (const Dim &dim : shapeOf(type))
        length += dim.isConstant() ? 0 : dim.str().size();
    if (length <= kLongestInline)
      return AliasResult::NoAlias;
    name << "tensor";
    return AliasResult::FinalAlias;
  }
};

} // namespace

Attribute DimsAttr::parse(AsmParser &parser, Type) {
  return parseDims(parser, AsmParser::Delimiter::Square);
}

void DimsAttr::print(AsmPrinter &printer) const {
  printer << '[';
  printDims(printer, getValues());
  printer << ']';
}

// Outside an op's own syntax, MLIR wants an attribute's body in angle brackets.
Attribute GraphDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  if (parser.parseKeyword(DimsAttr::getMnemonic()))
    return {};
  return parseDims(parser, AsmParser::Delimiter::LessGreater);
}

void GraphDialect::printAttribute(Attribute attribute,
                                  DialectAsmPrinter &printer) const {
  printer << DimsAttr::getMnemonic() << '<';
  printDims(printer, cast<DimsAttr>(attribute).getValues());
  printer << '>';
}

void GraphDialect::initialize() {
  addAttributes<DimsAttr>();
  addOperations<
#define GET_OP_LIST
#include "dialects/graph/GraphOps.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/graph/GradientOps.cpp.inc"
      >();
  addOperations<ShaderOp>();
  addOperations<
#define GET_OP_LIST
#include "dialects/graph/ControlOps.cpp.inc"
      >();
  addInterfaces<TensorAliases, BlobStore>();
}

} // namespace graphc::graph
