// The nodes of the user's model that an op came from, kept in its location.
#pragma once

#include "mlir/IR/Location.h"

#include <string>
#include <vector>

namespace graphc::graph {

struct SourceNode {
  std::string name;
  /// The operator in the user's terms, such as "Conv".
  std::string type;
  bool operator==(const SourceNode &) const = default;
};

/// Prints as `loc("name"("type"))`. Ops that merge have fused locations.
mlir::Location getNodeLocation(mlir::MLIRContext *context,
                               const SourceNode &node);

/// The nodes in `location`, in order and without repeats.
std::vector<SourceNode> getSourceNodes(mlir::Location location);

/// For messages: `node "layer2/proj" (MatMul)`, `file:line:column`, or nothing.
std::string describeLocation(mlir::Location location);

} // namespace graphc::graph
