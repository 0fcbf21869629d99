// Proves a schedule safe by playing it, independently of the passes that made
// it: every read finds the bytes that the buffer's one writer left, and no two
// dispatches that may run at once conflict. Vulkan's validation layer cannot do
// this, because it does not see accesses through device addresses.
//
// Both branches of a condition are played in turn, and a loop is played twice.
#include "dialects/kernel/Shaders.h"
#include "passes/schedule/Passes.h"
#include "passes/schedule/ProgramPass.h"
#include "runtime/ModuleContents.h"

using namespace mlir;

namespace graphc {
namespace {

using namespace schedule;

class Playback {
public:
  explicit Playback(ProgramOp program) : program(program) {}

  LogicalResult run() {
    DenseMap<Operation *, Operation *> tops;
    for (auto [label, jump] : loopsOf(program))
      tops[jump] = label;
    Block &body = program.getBody().front();
    for (Operation &op : body) {
      if (failed(play(&op)))
        return failure();
      for (Operation *again = tops.lookup(&op); again && again != &op;
           again = again->getNextNode())
        if (failed(play(again)))
          return failure();
    }
    for (OutputOp output : program.getOps<OutputOp>())
      if (!readBack.contains(output))
        return output.emitError()
               << "output \"" << output.getName() << "\" is never read back";
    return success();
  }

private:
  struct Access {
    Footprint footprint;
    bool writes;
    DispatchOp dispatch;
  };

  LogicalResult play(Operation *op) {
    if (auto temporary = dyn_cast<TemporaryOp>(op)) {
      // In a loop, each step has its own.
      written.erase(temporary);
      overwrittenBy.erase(temporary);
      llvm::erase_if(intact, [&](const Footprint &old) {
        return old.whole == temporary.getResult();
      });
      return checkPlacement(temporary);
    }
    if (auto read = dyn_cast<ReadOp>(op);
        read && (!written.contains(read.getValues()) ||
                 overwrittenBy.contains(read.getValues())))
      return read.emitError(
          "the host reads a buffer that does not hold its value");
    if (auto dispatch = dyn_cast<DispatchOp>(op))
      return playDispatch(dispatch);
    if (auto readback = dyn_cast<ReadbackOp>(op))
      return playReadback(readback);
    if (isa<BarrierOp>(op) || isHostStep(op))
      unfinished.clear();
    return success();
  }

  LogicalResult checkPlacement(TemporaryOp temporary) {
    if (!temporary.getOffset() || !program.getArena())
      return temporary.emitError("a temporary has no place in an arena");
    Footprint place(temporary);
    if (place.begin % runtime::kTensorAlignment != 0)
      return temporary.emitError()
             << "offset " << place.begin << " is not a multiple of "
             << runtime::kTensorAlignment;
    if (place.begin < 0 || place.end > program.getArenaAttr().getInt())
      return temporary.emitError() << "bytes " << place.begin << " to "
                                   << place.end << " lie outside the arena";
    return success();
  }

  LogicalResult playReadback(ReadbackOp readback) {
    for (Value output : readback.getOutputs()) {
      if (!written.contains(output))
        return readback.emitError(
            "an output is read back before it is written");
      readBack.insert(output);
    }
    return success();
  }

  /// Writes come first, since a dispatch may do them before its reads.
  LogicalResult playDispatch(DispatchOp dispatch) {
    SmallVector<Access> accesses;
    for (auto [index, buffer] : llvm::enumerate(dispatch.getWrites())) {
      if (llvm::is_contained(kernel::getUpdates(dispatch), int64_t(index))) {
        if (failed(checkIntact(wholeOf(buffer), dispatch)))
          return failure();
        accesses.push_back({Footprint(buffer), true, dispatch});
        continue;
      }
      if (!written.insert(wholeOf(buffer)).second && buffer == wholeOf(buffer))
        return complain(dispatch) << "writes a buffer that is already written";
      accesses.push_back({Footprint(buffer), true, dispatch});
      overwrite(accesses.back());
    }
    for (Value buffer : dispatch.getReads()) {
      if (failed(checkIntact(wholeOf(buffer), dispatch)))
        return failure();
      accesses.push_back({Footprint(buffer), false, dispatch});
    }
    for (const Access &access : accesses) {
      if (failed(checkOrdered(access)))
        return failure();
      unfinished.push_back(access);
    }
    return success();
  }

  void overwrite(const Access &write) {
    llvm::erase_if(intact, [&](const Footprint &old) {
      if (old.whole == write.footprint.whole)
        return true;
      if (!old.overlaps(write.footprint))
        return false;
      overwrittenBy[old.whole] = write.dispatch;
      return true;
    });
    intact.push_back(write.footprint);
  }

  LogicalResult checkIntact(Value buffer, DispatchOp reader) {
    if (isa<InputOp, WeightOp>(buffer.getDefiningOp()))
      return success();
    if (!written.contains(buffer))
      return complain(reader) << "reads a buffer before it is written";
    if (DispatchOp culprit = overwrittenBy.lookup(buffer))
      return complain(reader)
             << "reads a buffer that " << culprit.getKernelAttr()
             << " overwrites while it is live";
    return success();
  }

  LogicalResult checkOrdered(const Access &access) {
    for (Access &earlier : unfinished)
      if ((access.writes || earlier.writes) &&
          access.footprint.overlaps(earlier.footprint))
        return complain(access.dispatch)
               << (access.writes ? "writes" : "reads") << " bytes that "
               << earlier.dispatch.getKernelAttr()
               << (earlier.writes ? " writes" : " reads")
               << ", with no barrier between them";
    return success();
  }

  static InFlightDiagnostic complain(DispatchOp dispatch) {
    return dispatch.emitError() << dispatch.getKernelAttr() << " ";
  }

  ProgramOp program;
  /// The accesses since the last barrier.
  SmallVector<Access> unfinished;
  /// The written buffers that still hold their values, and those that do not.
  SmallVector<Footprint> intact;
  DenseMap<Value, DispatchOp> overwrittenBy;
  DenseSet<Value> written, readBack;
};

struct VerifySchedule : ProgramPass<VerifySchedule> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(VerifySchedule)

  StringRef getArgument() const final { return "verify-schedule"; }
  StringRef getDescription() const final {
    return "Prove that a schedule has no hazard";
  }

  static LogicalResult run(ProgramOp program) {
    return Playback(program).run();
  }
};

} // namespace

std::unique_ptr<Pass> createVerifySchedulePass() {
  return std::make_unique<VerifySchedule>();
}

} // namespace graphc
