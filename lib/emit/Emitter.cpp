#include "lib/emit/Emitter.h"

#include "dialects/graph/Algorithm.h"
#include "dialects/graph/Convolutions.h"
#include "lib/emit/AttentionBackward.h"
#include "lib/emit/Contraction.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

const Emitter *findEmitter(StringRef name) {
  for (const Emitter *emitter :
       {&loopEmitter(), &rowEmitter(), &tiledEmitter(), &matvecEmitter(),
        &attentionEmitter(), &attentionBackwardEmitter(), &scanEmitter(),
        &sortEmitter()})
    if (emitter->name() == name)
      return emitter;
  return nullptr;
}

const Emitter &chooseEmitter(Operation *anchor) {
  for (const Emitter *emitter :
       {&rowEmitter(), &attentionEmitter(), &attentionBackwardEmitter(),
        &scanEmitter(), &sortEmitter()})
    if (emitter->supports(anchor))
      return *emitter;
  if (!tiledEmitter().supports(anchor))
    return loopEmitter();
  // Tiles pay by reusing operands, which thin groups and short sums cannot do.
  bool isShort = Contraction::match(anchor).value().depth().range().hi < 8;
  std::optional<Algorithm> forced = algorithmOf(anchor);
  if (forced ? forced == Algorithm::Direct : isShort || hasThinGroups(anchor))
    return loopEmitter();
  return suitsMatvec(anchor) ? matvecEmitter() : tiledEmitter();
}

bool isAnchor(Operation *op) {
  return isa<MatmulOp, ConvOp, ConvTransposeOp, PoolOp, ReduceOp, ArgReduceOp,
             AttentionOp, ScanOp, SortOp, MergeRunsOp, SearchOp>(op) ||
         isAttentionBackward(op);
}

Operation *anchorOf(FusionOp fusion) {
  for (Operation &op : fusion.getBody().front())
    if (isAnchor(&op))
      return &op;
  return nullptr;
}

} // namespace graphc::emit
