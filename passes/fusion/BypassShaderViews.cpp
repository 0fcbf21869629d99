// A shader sees only the bytes of its operands and results, so the views that
// keep those need no kernel: reshapes, and whatever picks a constant's one
// element out of a tensor, as the JIT does with numbers.
#include "dialects/graph/ShaderOp.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/Rules.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc {
namespace {

void bypassReshapes(OpOperand &use) {
  while (auto reshape = use.get().getDefiningOp<ReshapeOp>())
    use.set(reshape.getInput());
}

/// Follows the element at `offset` back through views, and returns its place.
int64_t bypassViews(OpOperand &use, int64_t offset) {
  while (auto view = use.get().getDefiningOp<ViewOpInterface>()) {
    Value source = view->getOperand(0);
    Dim place =
        linearize(view.mapIndex(delinearize(offset, shapeOf(use.get()))),
                  shapeOf(source));
    if (!place.isConstant())
      break;
    use.set(source);
    offset = place.value();
  }
  return offset;
}

void bypass(ShaderOp op) {
  SmallVector<int64_t> offsets(op.getOffsets());
  offsets.resize(op.getConstants().size());
  for (auto [use, offset] : llvm::zip(op.getConstantsMutable(), offsets))
    if (offset == 0 && product(shapeOf(use.get())) == 1)
      offset = bypassViews(use, offset);
  op.setOffsets(offsets);
  for (OpOperand &use : op->getOpOperands())
    bypassReshapes(use);

  for (Value result : op.getResults()) {
    while (result.hasOneUse() && isa<ReshapeOp>(*result.user_begin())) {
      Operation *reshape = *result.user_begin();
      result.setType(reshape->getResult(0).getType());
      reshape->getResult(0).replaceAllUsesWith(result);
      reshape->erase();
    }
  }
}

struct BypassShaderViews : FunctionPass<BypassShaderViews> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(BypassShaderViews)
  StringRef getArgument() const override { return "bypass-shader-views"; }
  StringRef getDescription() const override {
    return "Let shaders read and write through views that move nothing";
  }

  void runOnOperation() override {
    SmallVector<ShaderOp> shaders;
    getOperation().walk([&](ShaderOp op) { shaders.push_back(op); });
    llvm::for_each(shaders, bypass);
  }
};

} // namespace

std::unique_ptr<Pass> createBypassShaderViewsPass() {
  return std::make_unique<BypassShaderViews>();
}

} // namespace graphc
