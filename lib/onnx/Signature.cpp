#include "lib/onnx/Signature.h"

#include "lib/onnx/Refusal.h"
#include "lib/onnx/TensorLoader.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace graphc::onnx {
namespace {

using Ranges = std::map<std::string, Range>;

std::string axisName(const std::string &input, size_t axis) {
  return text("{}_{}", input, axis);
}

std::string describe(Range range) {
  return range.lo == range.hi ? text("{}", range.lo)
                              : text("{}..{}", range.lo, range.hi);
}

Dims declaredShape(const ValueInfoProto &input, const std::string &subject) {
  Dims shape;
  std::vector<int64_t> extents;
  for (auto [index, axis] : llvm::enumerate(*input.shape)) {
    // Exporters write these where they mean "unknown", not "the same".
    bool isNamed = !llvm::is_contained({"", "?", "None", "-1"},
                                       llvm::StringRef(axis.symbol));
    extents.push_back(axis.extent);
    shape.push_back(
        axis.extent >= 0
            ? Dim(axis.extent)
            : Dim::symbol(isNamed ? axis.symbol : axisName(input.name, index)));
  }
  checkSize(extents, subject);
  return shape;
}

/// The declared shape, or with no declared rank one new symbol for each axis.
Dims shapeWithRank(const InputInfo &input, const ImportOptions &options) {
  if (input.shape)
    return *input.shape;
  auto given = options.shapes.find(input.name);
  if (given == options.shapes.end())
    refuse("the file gives no shape for the input \"{0}\": give one, as with "
           "--shape {0}=1x3x224x224",
           input.name);
  Dims shape;
  for (size_t axis = 0; axis < given->second.size(); ++axis)
    shape.push_back(Dim::symbol(axisName(input.name, axis)));
  return shape;
}

void narrow(Ranges &ranges, const std::string &symbol, Range range,
            const std::string &source) {
  Range &known = ranges[symbol];
  Range both{std::max(known.lo, range.lo), std::min(known.hi, range.hi)};
  if (both.lo > both.hi)
    refuse("{} makes the extent \"{}\" {}, but elsewhere it is {}", source,
           symbol, describe(range), describe(known));
  known = both;
}

void applyShape(const InputInfo &input, llvm::ArrayRef<Range> given,
                Ranges &ranges) {
  const Dims &shape = *input.shape;
  if (given.size() != shape.size())
    refuse("the input \"{}\" has the shape {}, but is given {} axes",
           input.name, pretty(shape), given.size());
  for (auto [axis, extent, range] : llvm::enumerate(shape, given)) {
    if (const DimAtom *symbol = extent.asSymbol())
      narrow(ranges, symbol->name, range, text("the input \"{}\"", input.name));
    else if (range != Range{extent.value(), extent.value()})
      refuse("the input \"{}\" has the shape {}, but axis {} is given as {}",
             input.name, pretty(shape), axis, describe(range));
  }
}

/// onnxruntime lets axes of one name differ, and exporters rely on it: a mask
/// is often longer than the tokens whose name it has. Where the shapes given do
/// so, each of those axes gets a symbol of its own.
void separateDisagreeing(std::vector<InputInfo> &inputs,
                         const ImportOptions &options) {
  struct Axis {
    Dim *extent;
    std::string ownName;
    Range given;
  };
  std::map<std::string, std::vector<Axis>> byName;
  for (InputInfo &input : inputs) {
    auto given = options.shapes.find(input.name);
    if (given == options.shapes.end())
      continue;
    for (auto [axis, extent, range] :
         llvm::zip(llvm::seq(input.shape->size()), *input.shape, given->second))
      if (const DimAtom *symbol = extent.asSymbol())
        byName[symbol->name].push_back(
            {&extent, axisName(input.name, axis), range});
  }
  for (const auto &[name, axes] : byName) {
    Range first = axes.front().given;
    if (!options.dims.contains(name) &&
        llvm::any_of(axes,
                     [&](const Axis &axis) { return axis.given != first; }))
      for (const Axis &axis : axes)
        *axis.extent = Dim::symbol(axis.ownName);
  }
}

} // namespace

std::vector<InputInfo> declaredInputs(const GraphProto &graph) {
  llvm::StringSet<> weights, seen;
  for (const TensorProto &initializer : graph.initializers)
    weights.insert(initializer.name);
  std::vector<InputInfo> inputs;
  for (const ValueInfoProto &input : graph.inputs) {
    std::string subject = text("the input \"{}\"", input.name);
    if (!seen.insert(input.name).second)
      refuse("{} is declared twice", subject);
    if (!input.otherKind.empty())
      refuse("{} is {}, which is not supported", subject, input.otherKind);
    inputs.push_back({input.name, toDType(input.elementType, subject),
                      std::nullopt, weights.contains(input.name)});
    if (input.shape)
      inputs.back().shape = declaredShape(input, subject);
  }
  return inputs;
}

std::vector<InputInfo> resolveInputs(llvm::ArrayRef<InputInfo> declared,
                                     const ImportOptions &options) {
  std::vector<InputInfo> inputs;
  Ranges ranges;
  for (InputInfo input : declared) {
    if (input.hasDefault && !options.shapes.contains(input.name))
      continue;
    input.shape = shapeWithRank(input, options);
    inputs.push_back(input);
  }
  separateDisagreeing(inputs, options);
  for (const InputInfo &input : inputs)
    for (const Dim &extent : *input.shape)
      if (const DimAtom *symbol = extent.asSymbol())
        ranges.try_emplace(symbol->name);

  for (const auto &[name, range] : options.dims) {
    if (!ranges.contains(name))
      refuse("no input of the model has an extent named \"{}\"\nnote: the "
             "names are: {}",
             name,
             ranges.empty() ? "none"
                            : llvm::join(llvm::make_first_range(ranges), ", "));
    narrow(ranges, name, range, "--dim");
  }
  for (const auto &entry : options.shapes) {
    auto input = llvm::find_if(inputs, [&](const InputInfo &info) {
      return info.name == entry.first;
    });
    if (input == inputs.end())
      refuse("the model has no input named \"{}\"", entry.first);
    applyShape(*input, entry.second, ranges);
  }

  for (InputInfo &input : inputs) {
    std::vector<int64_t> least;
    for (Dim &extent : *input.shape) {
      if (const DimAtom *symbol = extent.asSymbol())
        extent = Dim::symbol(symbol->name, ranges[symbol->name]);
      least.push_back(extent.range().lo);
    }
    checkSize(least, text("the input \"{}\"", input.name));
  }
  return inputs;
}

} // namespace graphc::onnx
