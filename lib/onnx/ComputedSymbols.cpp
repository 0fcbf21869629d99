#include "lib/onnx/ComputedSymbols.h"

#include "dialects/graph/SourceNodes.h"

#include "llvm/ADT/StringExtras.h"

namespace graphc::onnx {
namespace {

using llvm::StringRef;

/// A node's name in a form that needs no quotes in a shell.
std::string plainName(StringRef name) {
  std::string plain;
  for (char c : name)
    plain += llvm::isAlnum(c) ? c : '_';
  return StringRef(plain).ltrim('_').str();
}

/// A node in a function has the name of the call before its own.
bool namesNode(const GraphProto &graph, StringRef name) {
  return llvm::any_of(graph.nodes, [&](const NodeProto &node) {
    std::string plain = plainName(node.name);
    return name == plain || name.starts_with(plain + "_") ||
           llvm::any_of(node.attributes, [&](const AttributeProto &attribute) {
             return attribute.graph && namesNode(*attribute.graph, name);
           });
  });
}

StringRef withoutRepeat(StringRef name) {
  return name.count('.') > 1 ? name.rsplit('.').first : name;
}

} // namespace

ComputedSymbols::ComputedSymbols(const GraphProto &graph,
                                 std::map<std::string, Range> &dims) {
  for (const ValueInfoProto &input : graph.inputs)
    if (input.shape)
      for (const ValueInfoProto::Axis &axis : *input.shape)
        taken.insert(axis.symbol);
  auto isAxisOfInput = [&](StringRef name) {
    return llvm::is_contained(llvm::map_range(graph.inputs,
                                              [](const auto &input) {
                                                return StringRef(input.name);
                                              }),
                              name.rsplit('_').first);
  };
  std::erase_if(dims, [&](const auto &entry) {
    StringRef name = entry.first;
    if (!name.contains('.') || taken.contains(entry.first) ||
        isAxisOfInput(name) || !namesNode(graph, name.split('.').first))
      return false;
    bounds[entry.first] = entry.second.hi;
    return true;
  });
}

std::string ComputedSymbols::newName(const GraphBuilder &builder,
                                     StringRef role) {
  std::string first = text(
      "{}.{}", plainName(graph::getSourceNodes(builder.location).front().name),
      role.str());
  std::string name = first;
  for (int repeat = 2; !taken.insert(name).second; ++repeat)
    name = text("{}.{}", first, repeat);
  return name;
}

std::optional<int64_t> ComputedSymbols::given(StringRef name) const {
  for (StringRef key : {name, withoutRepeat(name)})
    if (auto found = bounds.find(key); found != bounds.end())
      return found->second;
  return std::nullopt;
}

Dim ComputedSymbols::symbol(StringRef name, Range range) const {
  int64_t hi =
      std::clamp<int64_t>(given(name).value_or(range.hi), 1, INT32_MAX);
  return Dim::symbol(name, {std::clamp<int64_t>(range.lo, 0, hi - 1), hi});
}

std::string ComputedSymbols::flagFor(StringRef name) {
  return text("--dim {}=0..", withoutRepeat(name).str());
}

void ComputedSymbols::refuseUnbounded(StringRef name, const std::string &what) {
  refuse("{}, and has no upper bound to plan memory for\n"
         "note: give one, as in {}1000",
         what, flagFor(name));
}

bool ComputedSymbols::dependsOnStep(const Dim &dim) {
  bool found = false;
  dim.forEachSymbol([&](const DimAtom &symbol) {
    found |= withoutRepeat(symbol.name).split('.').second == kSteps;
  });
  return found;
}

} // namespace graphc::onnx
