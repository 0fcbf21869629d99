#include "lib/compiler/Extents.h"

#include "dialects/graph/GraphDialect.h"
#include "lib/compiler/Errors.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using graphc::onnx::ImportOptions;
using graphc::onnx::InputInfo;

namespace graphc::compiler {
namespace {

llvm::Expected<Range> parseRange(StringRef text) {
  auto [low, high] = text.split("..");
  Range range;
  if (low.trim().getAsInteger(10, range.lo) || range.lo < 0 ||
      (text.contains("..") ? high : low).trim().getAsInteger(10, range.hi))
    return makeError("\"{}\" is neither an extent, such as 8, nor a range, "
                     "such as 1..32",
                     text.str());
  if (range.lo > range.hi)
    return makeError("the range {} is empty", text.str());
  if (range.hi > INT32_MAX)
    return makeError("the extent {} is beyond the limit of {}", range.hi,
                     INT32_MAX);
  return range;
}

/// The symbols of `inputs`, with the ranges that they were declared with.
SymbolRanges symbolsOf(ArrayRef<InputInfo> inputs) {
  SymbolRanges symbols;
  for (const InputInfo &input : inputs)
    for (const Dim &extent : input.shape.value_or(Dims()))
      extent.forEachSymbol(
          [&](const DimAtom &symbol) { symbols[symbol.name] = symbol.range; });
  return symbols;
}

llvm::Error addShape(const InputInfo &input, ArrayRef<Range> shape,
                     SymbolRanges &ranges) {
  const Dims &declared = input.shape.value_or(Dims());
  if (declared.size() != shape.size())
    return makeError("--shape gives {} axes to input \"{}\", which is {}",
                     shape.size(), input.name, describe(input));
  for (auto [axis, extent] : llvm::enumerate(declared)) {
    // An expression follows from its symbols, so only they can be set.
    Range known = extent.range();
    if (const DimAtom *symbol = extent.asSymbol())
      known = ranges.try_emplace(symbol->name, shape[axis]).first->second;
    else if (!extent.isConstant())
      continue;
    if (known != shape[axis])
      return makeError("--shape gives {} to axis {} of input \"{}\", but that "
                       "extent is already {}",
                       describe(shape[axis]), axis, input.name,
                       describe(known));
  }
  return llvm::Error::success();
}

} // namespace

llvm::Error parseDim(StringRef text, ImportOptions &options) {
  auto [name, value] = text.rsplit('=');
  if (name.empty() || value.empty())
    return makeError("\"{}\" is not NAME=N or NAME=LO..HI", text.str());
  GRAPHC_EXPECT(range, parseRange(value));
  if (!options.dims.try_emplace(name.str(), range).second)
    return makeError("\"{}\" is given twice", name.str());
  return llvm::Error::success();
}

llvm::Error parseShape(StringRef text, ImportOptions &options) {
  auto [name, value] = text.rsplit('=');
  if (name.empty() || !text.contains('=') || value.contains(','))
    return makeError("\"{}\" is not like INPUT=1x3x224x224", text.str());
  std::vector<Range> shape;
  if (!value.empty()) {
    for (StringRef part : llvm::split(value, 'x')) {
      GRAPHC_EXPECT(range, parseRange(part));
      shape.push_back(range);
    }
  }
  if (!options.shapes.try_emplace(name.str(), shape).second)
    return makeError("\"{}\" is given twice", name.str());
  return llvm::Error::success();
}

std::string describe(Range range) {
  if (range.hi == kUnbounded)
    return range.lo == 0 ? "any" : fmt::format("{} or more", range.lo);
  return range.lo == range.hi ? std::to_string(range.lo)
                              : fmt::format("{}..{}", range.lo, range.hi);
}

std::string describe(const InputInfo &input) {
  return toString(input.dtype) + (input.shape ? pretty(*input.shape) : "[...]");
}

std::string describe(ArrayRef<InputInfo> inputs) {
  std::vector<std::string> parts;
  for (const InputInfo &input : inputs)
    if (!input.hasDefault)
      parts.push_back(fmt::format("\"{}\" {}", input.name, describe(input)));
  return parts.empty() ? "none" : llvm::join(parts, ", ");
}

llvm::Expected<const InputInfo *> findInput(ArrayRef<InputInfo> inputs,
                                            StringRef name) {
  for (const InputInfo &input : inputs)
    if (input.name == name)
      return &input;
  return makeError("the model has no input \"{}\"\nnote: its inputs are: {}",
                   name.str(), describe(inputs));
}

std::optional<std::vector<Range>> rangesOf(const InputInfo &input,
                                           const ImportOptions &options) {
  if (auto shape = options.shapes.find(input.name);
      shape != options.shapes.end())
    return shape->second;
  if (!input.shape)
    return std::nullopt;
  std::vector<Range> ranges;
  for (const Dim &extent : *input.shape) {
    const DimAtom *symbol = extent.asSymbol();
    bool given = symbol && options.dims.contains(symbol->name);
    ranges.push_back(given ? options.dims.at(symbol->name) : extent.range());
  }
  return ranges;
}

llvm::Expected<SymbolRanges> resolveSymbols(ArrayRef<InputInfo> inputs,
                                            const ImportOptions &options) {
  SymbolRanges ranges = options.dims;
  for (const auto &[name, shape] : options.shapes) {
    GRAPHC_EXPECT(input, findInput(inputs, name));
    GRAPHC_CHECK(addShape(*input, shape, ranges));
  }
  SymbolRanges declared = symbolsOf(inputs);
  for (const auto &[name, range] : ranges) {
    auto symbol = declared.find(name);
    if (symbol == declared.end())
      return makeError(
          "the model has no extent called \"{}\"\nnote: its inputs "
          "are: {}",
          name, describe(inputs));
    if (range.lo < symbol->second.lo || range.hi > symbol->second.hi)
      return makeError("{} cannot be {}: the model allows {}", name,
                       describe(range), describe(symbol->second));
  }
  return ranges;
}

void narrowSymbols(ModuleOp module, const SymbolRanges &ranges) {
  std::map<std::string, Dim, std::less<>> values;
  for (const auto &[name, range] : ranges)
    values[name] = Dim::symbol(name, range);
  replaceSymbols(module, values);
}

void replaceSymbols(ModuleOp module,
                    const std::map<std::string, Dim, std::less<>> &values) {
  auto narrow = [&](ArrayRef<Dim> extents) {
    Dims result;
    for (const Dim &extent : extents)
      result.push_back(
          extent.substitute([&](const DimAtom &symbol) -> std::optional<Dim> {
            if (auto value = values.find(symbol.name); value != values.end())
              return value->second;
            return std::nullopt;
          }));
    return result;
  };
  MLIRContext *context = module.getContext();
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](graph::DimsAttr dims) -> Attribute {
    return graph::DimsAttr::get(context, narrow(dims.getValues()));
  });
  replacer.addReplacement(
      [&](RankedTensorType type) -> std::pair<Type, WalkResult> {
        if (graph::isGraphTensor(type))
          type = graph::getTensorType(context, narrow(graph::shapeOf(type)),
                                      graph::dtypeOf(type));
        // A replacement may use the name that it replaces.
        return {type, WalkResult::skip()};
      });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

llvm::Error requireBounds(ArrayRef<InputInfo> inputs) {
  std::vector<std::string> names;
  for (const auto &[name, range] : symbolsOf(inputs))
    if (range.hi == kUnbounded)
      names.push_back(name);
  if (names.empty())
    return llvm::Error::success();
  return makeError("no upper bound is known for \"{0}\"\n"
                   "note: the inputs are: {1}\n"
                   "note: give a value or a range, as in --dim {2}=1 or "
                   "--dim {2}=1..32, or use --shape",
                   llvm::join(names, "\", \""), describe(inputs), names[0]);
}

} // namespace graphc::compiler
