// Orders the nodes of a graph, which files do not always do.
#pragma once

#include "lib/onnx/Proto.h"

namespace graphc::onnx {

/// The nodes that the graph's outputs depend on, each after those it reads and
/// otherwise in the file's order. Refuses cycles and values defined twice.
std::vector<const NodeProto *> orderNodes(const GraphProto &graph);

} // namespace graphc::onnx
