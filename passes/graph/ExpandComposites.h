// The expansion that later phases need too.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::graph {

mlir::Value expandSoftmax(SoftmaxOp op, GraphBuilder &builder);

} // namespace graphc::graph
