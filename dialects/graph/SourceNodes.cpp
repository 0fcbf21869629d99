#include "dialects/graph/SourceNodes.h"

#include "mlir/IR/BuiltinAttributes.h"

#include <fmt/format.h>

using namespace mlir;

namespace graphc::graph {

Location getNodeLocation(MLIRContext *context, const SourceNode &node) {
  return NameLoc::get(StringAttr::get(context, node.name),
                      NameLoc::get(StringAttr::get(context, node.type)));
}

std::vector<SourceNode> getSourceNodes(Location location) {
  std::vector<SourceNode> nodes;
  location->walk([&](Location part) {
    auto name = dyn_cast<NameLoc>(part);
    auto type = name ? dyn_cast<NameLoc>(name.getChildLoc()) : NameLoc();
    if (!type)
      return WalkResult::advance();
    SourceNode node{name.getName().str(), type.getName().str()};
    if (!llvm::is_contained(nodes, node))
      nodes.push_back(std::move(node));
    return WalkResult::skip();
  });
  return nodes;
}

std::string describeLocation(Location location) {
  std::vector<SourceNode> nodes = getSourceNodes(location);
  if (!nodes.empty())
    return fmt::format("node \"{}\" ({})", nodes[0].name, nodes[0].type);
  if (auto file = location->findInstanceOf<FileLineColLoc>())
    return fmt::format("{}:{}:{}", file.getFilename().str(), file.getLine(),
                       file.getColumn());
  return "";
}

} // namespace graphc::graph
