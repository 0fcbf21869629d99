// concat(a, b, ..., y, z) -> concat(concat(a, b, ...), ..., concat(..., y, z))
//
// Fusion stores the inner concats, so that each kernel has a bounded size.
#include "passes/fusion/Passes.h"
#include "passes/graph/Rules.h"

using namespace mlir;

namespace graphc::graph {
namespace {

Value splitConcat(ConcatOp op, GraphBuilder &g) {
  SmallVector<Value> parts(op.getInputs());
  if (isa<FusionOp>(op->getParentOp()) || parts.size() <= kMaxConcatParts)
    return {};
  while (parts.size() > kMaxConcatParts) {
    SmallVector<Value> groups;
    for (ArrayRef<Value> rest = parts; !rest.empty();) {
      ArrayRef<Value> group = rest.take_front(kMaxConcatParts);
      groups.push_back(group.size() == 1
                           ? group[0]
                           : Value(g.create<ConcatOp>(group, op.getAxis())));
      rest = rest.drop_front(group.size());
    }
    parts = std::move(groups);
  }
  return g.create<ConcatOp>(parts, op.getAxis());
}

struct SplitConcats : FunctionPass<SplitConcats> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SplitConcats)
  StringRef getArgument() const override { return "split-concats"; }
  StringRef getDescription() const override {
    return "Join very many parts in groups";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(splitConcat);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createSplitConcatsPass() {
  return std::make_unique<graph::SplitConcats>();
}
