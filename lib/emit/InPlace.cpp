#include "lib/emit/InPlace.h"

#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

bool mayOverwrite(Value result, Value input, const Target &target) {
  auto fusion = result.getDefiningOp<FusionOp>();
  // Loop tiles may overlap, so that two threads compute one element.
  if (!fusion || fusion.getEmitter() != loopEmitter().name() ||
      anchorOf(fusion) || fusion.getConfig() ||
      loopEmitter().defaultConfig(fusion, target).at("tile") != 1)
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
