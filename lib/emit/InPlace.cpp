#include "lib/emit/InPlace.h"

#include "lib/emit/Epilogue.h"
#include "lib/emit/Kernel.h"
#include "lib/emit/LoopPlan.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

bool mayOverwrite(Value result, Value input, const Target &target) {
  auto fusion = result.getDefiningOp<FusionOp>();
  if (!fusion || fusion.getEmitter() != loopEmitter().name() ||
      anchorOf(fusion))
    return false;
  FailureOr<Config> config = chooseConfig(loopEmitter(), fusion, target);
  if (failed(config) || LoopPlan::from(*config).overlaps(shapeOf(input)))
    return false;
  // Without narrow storage, threads read and write whole words that they share.
  size_t width = byteSize(dtypeOf(input));
  if ((width == 1 && !target.storage8) || (width == 2 && !target.storage16))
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
  // The store depends on the load, so no driver can reorder the two.
  return derived.contains(
      resultsOf(fusion)[cast<OpResult>(result).getResultNumber()]);
}

} // namespace graphc::emit
