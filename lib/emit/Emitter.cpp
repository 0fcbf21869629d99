#include "lib/emit/Emitter.h"

#include "lib/emit/Contraction.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

const Emitter *findEmitter(StringRef name) {
  for (const Emitter *emitter : {&loopEmitter(), &rowEmitter(), &tiledEmitter(),
                                 &scanEmitter(), &sortEmitter()})
    if (emitter->name() == name)
      return emitter;
  return nullptr;
}

const Emitter &chooseEmitter(Operation *anchor) {
  for (const Emitter *emitter : {&rowEmitter(), &scanEmitter(), &sortEmitter()})
    if (emitter->supports(anchor))
      return *emitter;
  if (!tiledEmitter().supports(anchor))
    return loopEmitter();
  // Tiles pay by reusing operands, which thin groups and short sums cannot do.
  Contraction c = Contraction::match(anchor).value();
  bool thinGroups =
      c.isConvolution() && c.batches != 1 && c.columns.range().hi < 8;
  return thinGroups || c.depth().range().hi < 8 ? loopEmitter()
                                                : tiledEmitter();
}

bool isAnchor(Operation *op) {
  return isa<MatmulOp, ConvOp, ConvTransposeOp, PoolOp, ReduceOp, ArgReduceOp,
             ScanOp, SortOp, MergeRunsOp, SearchOp>(op);
}

Operation *anchorOf(FusionOp fusion) {
  for (Operation &op : fusion.getBody().front())
    if (isAnchor(&op))
      return &op;
  return nullptr;
}

} // namespace graphc::emit
