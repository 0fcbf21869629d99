#include "dialects/kernel/KernelOps.h"
#include "dialects/schedule/ScheduleOps.h"
#include "tools/graphc-fuzz/Trial.h"

#include <csignal>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fuzz {
namespace {

/// Hands ops to `damage` until it says that it has done some.
template <typename Op, typename Damage>
void damageOne(ModuleOp module, Damage damage) {
  module.walk([&](Op op) {
    return damage(op) ? WalkResult::interrupt() : WalkResult::advance();
  });
}

bool dropFusedOp(BinaryOp op) {
  if (!op.getLhs().getDefiningOp() ||
      llvm::any_of(op->getUsers(), llvm::IsaPred<YieldOp>))
    return false;
  op.replaceAllUsesWith(op.getLhs());
  op.erase();
  return true;
}

bool forgetTranspose(TransposeOp op) {
  OpBuilder builder(op);
  op->replaceAllUsesWith(ReshapeOp::create(builder, op.getLoc(), op.getType(),
                                           op.getInput(),
                                           shapeOf(op.getType())));
  op.erase();
  return true;
}

/// Puts what `dispatch` writes on a temporary that is read after it.
bool overwriteLiveTemporary(schedule::DispatchOp dispatch) {
  auto written =
      dispatch.getWrites().front().getDefiningOp<schedule::TemporaryOp>();
  if (!written)
    return false;
  for (auto live : dispatch->getBlock()->getOps<schedule::TemporaryOp>()) {
    auto isEarlier = [&](Operation *op) {
      return op->isBeforeInBlock(dispatch);
    };
    auto isLater = [&](Operation *op) { return dispatch->isBeforeInBlock(op); };
    if (llvm::any_of(live->getUsers(), isEarlier) &&
        llvm::any_of(live->getUsers(), isLater) &&
        schedule::capacityOf(live.getResult()) >=
            schedule::capacityOf(written.getResult())) {
      written.setOffset(live.getOffset());
      return true;
    }
  }
  return false;
}

/// Turns `<=` into `<` in a tiled kernel, which so loses the last row or column
/// of a ragged tile.
void tightenBoundsChecks(kernel::FuncOp kernel) {
  // The numbers of arith's predicates, whose header is slow to compile.
  constexpr int64_t kLess = 2, kLessEqual = 3;
  if (!kernel.getSymName().starts_with("tiled"))
    return;
  kernel.walk([](Operation *op) {
    auto predicate = op->getAttrOfType<IntegerAttr>("predicate");
    if (op->getName().getStringRef() == "arith.cmpi" &&
        predicate.getInt() == kLessEqual)
      op->setAttr("predicate", IntegerAttr::get(predicate.getType(), kLess));
  });
}

/// The readers move with the writer, so only the guard bytes show it.
bool shiftLastTemporary(schedule::ProgramOp program) {
  auto temporaries = llvm::to_vector(program.getOps<schedule::TemporaryOp>());
  if (temporaries.empty())
    return false;
  auto last = *llvm::max_element(temporaries, [](auto a, auto b) {
    return a.getOffset() < b.getOffset();
  });
  last.setOffset(*last.getOffset() + runtime::kTensorAlignment);
  program.setArena(*program.getArena() + runtime::kTensorAlignment);
  return true;
}

} // namespace

void plant(Fault fault, Phase phase, ModuleOp module) {
  auto is = [&](Fault kind, Phase when) {
    return fault == kind && phase == when;
  };
  if (is(Fault::Fusion, Phase::Optimized))
    damageOne<BinaryOp>(module, dropFusedOp);
  if (is(Fault::Layout, Phase::Optimized))
    damageOne<TransposeOp>(module, forgetTranspose);
  if (is(Fault::Crash, Phase::Optimized))
    module.walk([](ReduceOp) { std::raise(SIGKILL); });
  if (is(Fault::Edge, Phase::Kernel))
    module.walk(tightenBoundsChecks);
  if (is(Fault::Race, Phase::Kernel))
    module.walk([](kernel::BarrierOp barrier) { barrier.erase(); });
  if (is(Fault::Arena, Phase::Schedule))
    damageOne<schedule::DispatchOp>(module, overwriteLiveTemporary);
  if (is(Fault::Overrun, Phase::Schedule))
    damageOne<schedule::ProgramOp>(module, shiftLastTemporary);
  if (is(Fault::Barrier, Phase::Schedule))
    damageOne<schedule::BarrierOp>(module, [](schedule::BarrierOp barrier) {
      barrier.erase();
      return true;
    });
}

} // namespace graphc::fuzz
