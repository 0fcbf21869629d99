// Puts a barrier before each dispatch that touches bytes which an unfinished
// dispatch writes, or writes bytes which an unfinished one reads. A barrier
// waits for everything, so placing each as late as possible gives the fewest.
#include "passes/schedule/Passes.h"
#include "passes/schedule/ProgramPass.h"

using namespace mlir;

namespace graphc {
namespace {

using namespace schedule;

using Footprints = SmallVector<Footprint>;

Footprints footprintsOf(ValueRange buffers) {
  return llvm::map_to_vector(buffers,
                             [](Value buffer) { return Footprint(buffer); });
}

bool intersect(ArrayRef<Footprint> some, ArrayRef<Footprint> others) {
  for (const Footprint &a : some)
    for (const Footprint &b : others)
      if (a.overlaps(b))
        return true;
  return false;
}

struct PlaceBarriers : ProgramPass<PlaceBarriers> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PlaceBarriers)

  StringRef getArgument() const final { return "place-barriers"; }
  StringRef getDescription() const final {
    return "Separate dispatches whose memory accesses conflict";
  }

  static LogicalResult run(ProgramOp program) {
    for (BarrierOp stale : llvm::to_vector(program.getOps<BarrierOp>()))
      stale.erase();

    Footprints beingRead, beingWritten;
    for (Operation &op : program.getBody().front()) {
      // The runtime puts a barrier after each step of the host.
      if (isHostStep(&op)) {
        beingRead.clear();
        beingWritten.clear();
      }
      auto dispatch = dyn_cast<DispatchOp>(op);
      if (!dispatch)
        continue;
      Footprints reads = footprintsOf(dispatch.getReads());
      Footprints writes = footprintsOf(dispatch.getWrites());
      if (intersect(reads, beingWritten) || intersect(writes, beingRead) ||
          intersect(writes, beingWritten)) {
        OpBuilder builder(dispatch);
        BarrierOp::create(builder, dispatch.getLoc());
        beingRead.clear();
        beingWritten.clear();
      }
      beingRead.append(reads);
      beingWritten.append(writes);
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createPlaceBarriersPass() {
  return std::make_unique<PlaceBarriers>();
}

} // namespace graphc
