// The gradient of attention, which computes the scores again.
#include "lib/autodiff/Backward.h"

using namespace mlir;

namespace graphc::graph {

void addAttentionRules(RuleTable &table) {}

} // namespace graphc::graph
