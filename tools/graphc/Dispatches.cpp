#include "tools/graphc/Dispatches.h"

#include "tools/graphc/Console.h"

#include "llvm/ADT/StringExtras.h"

namespace graphc::cli {

std::string describeNodes(const runtime::Dispatch &dispatch) {
  constexpr size_t kMostNodes = 4;
  std::vector<std::string> parts;
  for (const runtime::Node &node : dispatch.nodes)
    parts.push_back(fmt::format("{} ({})", node.name, node.type));
  if (parts.size() > kMostNodes)
    parts = {parts[0], parts[1], fmt::format("{} more", parts.size() - 3),
             parts.back()};
  return llvm::join(parts, ", ");
}

llvm::json::Object toJson(const runtime::Dispatch &dispatch,
                          const runtime::Plan &plan,
                          const runtime::SymbolBindings &symbols) {
  llvm::json::Array nodes, grid;
  for (const runtime::Node &node : dispatch.nodes)
    nodes.push_back(llvm::json::Object{{"name", jsonText(node.name)},
                                       {"type", jsonText(node.type)}});
  for (const runtime::Expression &extent : dispatch.grid)
    grid.push_back(extent.evaluate(symbols));
  const runtime::Kernel &kernel = plan.kernels[dispatch.kernel];
  return llvm::json::Object{{"kernel", jsonText(kernel.name)},
                            {"nodes", std::move(nodes)},
                            {"grid", std::move(grid)},
                            {"workgroup_size", kernel.workgroupSize},
                            {"flops", dispatch.flops.evaluate(symbols)},
                            {"bytes", dispatch.bytes.evaluate(symbols)}};
}

size_t longestKernelName(const runtime::Plan &plan) {
  size_t width = std::string_view("kernel").size();
  for (const runtime::Kernel &kernel : plan.kernels)
    width = std::max(width, kernel.name.size());
  return width;
}

} // namespace graphc::cli
