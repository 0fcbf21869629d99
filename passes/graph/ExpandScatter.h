// A scatter, as the primitives that it stands for.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::graph {

mlir::Value expandScatter(ScatterOp op, GraphBuilder &builder);

} // namespace graphc::graph
