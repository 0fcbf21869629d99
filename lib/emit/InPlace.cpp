#include "lib/emit/InPlace.h"

#include "dialects/kernel/Attributes.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Kernel.h"
#include "lib/emit/LoopPlan.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// The kernel's buffers that hold `result` or `input`.
SmallVector<int64_t> buffersOf(Value result, Value input) {
  Operation *fusion = result.getDefiningOp();
  SmallVector<int64_t> buffers;
  for (auto [number, tensor] : llvm::enumerate(
           llvm::concat<Value>(fusion->getOperands(), fusion->getResults())))
    if (tensor == result || tensor == input)
      buffers.push_back(int64_t(number));
  return buffers;
}

ArrayRef<int64_t> aliasedBuffers(Operation *fusion) {
  auto buffers = fusion->getAttrOfType<DenseI64ArrayAttr>(kernel::kAliasedAttr);
  return buffers ? buffers.asArrayRef() : ArrayRef<int64_t>();
}

} // namespace

bool mayOverwrite(Value result, Value input, const Target &target) {
  auto fusion = result.getDefiningOp<FusionOp>();
  if (!fusion || fusion.getEmitter() != loopEmitter().name() ||
      anchorOf(fusion))
    return false;
  FailureOr<Config> config = chooseConfig(loopEmitter(), fusion, target);
  if (failed(config))
    return false;
  LoopPlan plan = LoopPlan::from(*config);
  Dims shape = shapeOf(input);
  if (plan.overlaps(shape))
    return false;
  // Loads take whole words, so no word may be shared between threads.
  auto width = int64_t(byteSize(dtypeOf(input)));
  Dim run = plan.tile > 1 ? shape.back() : product(shape);
  if (width < 4 && (plan.vector * width % 4 != 0 || mod(run, plan.vector) != 0))
    return false;

  Block &body = fusion.getBody().front();
  DenseSet<Value> derived;
  for (auto [operand, argument] :
       llvm::zip(fusion.getInputs(), body.getArguments())) {
    Value source = operand;
    while (auto alias = source.getDefiningOp<ReshapeOp>())
      source = alias.getInput();
    if (source == input && operand != input)
      return false;
    if (source == input)
      derived.insert(argument);
  }
  for (Operation &op : body.without_terminator()) {
    if (llvm::none_of(op.getOperands(),
                      [&](Value operand) { return derived.contains(operand); }))
      continue;
    if (!op.hasTrait<Elementwise>())
      return false;
    derived.insert(op.getResult(0));
  }
  // All loads come before the first store. Only an update is worth aliasing.
  return derived.contains(
      resultsOf(fusion)[cast<OpResult>(result).getResultNumber()]);
}

void markAliased(Value result, Value input) {
  Operation *fusion = result.getDefiningOp();
  SmallVector<int64_t> buffers = buffersOf(result, input);
  llvm::append_range(buffers, aliasedBuffers(fusion));
  llvm::sort(buffers);
  buffers.erase(llvm::unique(buffers), buffers.end());
  fusion->setAttr(kernel::kAliasedAttr,
                  DenseI64ArrayAttr::get(fusion->getContext(), buffers));
}

} // namespace graphc::emit
