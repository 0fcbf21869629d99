#include "passes/fusion/FusionPlan.h"
#include "dialects/graph/ShaderOp.h"

#include "lib/emit/Contiguity.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fusion {

bool isFusible(Operation *op) {
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    auto dense = dyn_cast<DenseElementsAttr>(constant.getValue());
    return dense && dense.isSplat();
  }
  return op->getNumResults() == 1 && !isa<FusionOp, ShaderOp>(op);
}

bool isReturned(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    return user->hasTrait<OpTrait::IsTerminator>();
  });
}

double maxBytes(Value value) {
  return emit::maxElements(value) * double(byteSize(dtypeOf(value)));
}

size_t Plan::open(Operation *anchor) {
  groups.push_back({anchor, {}, {}});
  return groups.size() - 1;
}

void Plan::assign(Operation *op, size_t group) {
  groups[group].owned.push_back(op);
  owner[op] = group;
}

std::optional<size_t> Plan::groupOf(Value value) const {
  auto found = owner.find(value.getDefiningOp());
  return found == owner.end() ? std::nullopt : std::optional(found->second);
}

bool Plan::isStored(Value value) const {
  Operation *op = value.getDefiningOp();
  return !op || !isFusible(op) || owner.contains(op);
}

} // namespace graphc::fusion
