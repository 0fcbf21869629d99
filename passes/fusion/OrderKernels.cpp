// A kernel that reads a result of the current wave starts the next, behind a
// barrier that waits for everything. Before it does, later kernels that could
// run already move up into the current wave. So
//
//   a1 | a2 b1 | b2 c1 | c2    becomes    a1 b1 c1 | a2 b2 c2
//
// A result that is made early takes memory for longer, which limits the moves.
#include "passes/fusion/FusionPlan.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/StateUpdates.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc {
namespace {

/// Early results may take this fraction of the most that is live at once.
constexpr double kEarlyShare = 1.0 / 16;

double temporaryBytes(ValueRange values) {
  double bytes = 0;
  for (Value value : values)
    if (value.getDefiningOp<FusionOp>() && !fusion::isReturned(value))
      bytes += fusion::maxBytes(value);
  return bytes;
}

double peakBytes(Block &program) {
  DenseSet<Value> live;
  double bytes = 0, peak = 0;
  for (Operation &op : llvm::reverse(program)) {
    for (Value operand : op.getOperands())
      if (live.insert(operand).second)
        bytes += temporaryBytes(operand);
    peak = std::max(peak, bytes);
    bytes -= temporaryBytes(op.getResults());
  }
  return peak;
}

/// An output stays behind the readers of the input whose memory it may take.
bool mayMove(Operation *op) {
  return isa<FusionOp>(op) &&
         llvm::none_of(op->getResults(), fusion::isReturned);
}

/// Whether `op` only makes outputs, one of which has the type of an input that
/// `op` shares with a kernel for which `isRunning` holds.
bool wouldRaceForInput(Operation *op,
                       function_ref<bool(Operation *)> isRunning) {
  if (!isa<FusionOp>(op) ||
      !llvm::all_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>))
    return false;
  return llvm::any_of(op->getOperands(), [&](Value input) {
    return isa<BlockArgument>(input) &&
           llvm::is_contained(op->getResultTypes(), input.getType()) &&
           llvm::any_of(input.getUsers(), isRunning);
  });
}

void orderKernels(Block &program) {
  auto original = llvm::to_vector(llvm::make_pointer_range(program));
  // The kernels that may still move, with their bytes, in the original order.
  std::vector<std::pair<Operation *, double>> waiting;
  for (Operation *op : llvm::make_filter_range(original, mayMove))
    waiting.emplace_back(op, temporaryBytes(op->getResults()));
  double spare = peakBytes(program) * kEarlyShare;
  DenseMap<Operation *, int64_t> waveOf;
  int64_t wave = 0;
  auto isReady = [&](Operation *op) {
    return llvm::all_of(op->getOperands(), [&](Value operand) {
      Operation *source = operand.getDefiningOp();
      return !source || isa<ConstantOp>(source) ||
             waveOf.lookup_or(source, wave) < wave;
    });
  };
  auto moveUp = [&](Operation *op, Operation *next) {
    op->moveBefore(next);
    for (Value operand : op->getOperands())
      if (auto constant = operand.getDefiningOp<ConstantOp>();
          constant && waveOf.try_emplace(constant, wave).second)
        constant->moveBefore(op);
    waveOf[op] = wave;
  };

  for (Operation *next : original) {
    if (waveOf.contains(next)) {
      spare += temporaryBytes(next->getResults());
      continue;
    }
    if (!isReady(next)) {
      std::erase_if(waiting, [&](const auto &entry) {
        return waveOf.contains(entry.first);
      });
      for (auto [op, bytes] : waiting) {
        if (bytes <= spare && isReady(op)) {
          moveUp(op, next);
          spare -= bytes;
        }
      }
      ++wave;
    }
    // An update waits for the last wave, so that it can overwrite its input.
    if (trains(program) && wouldRaceForInput(next, [&](Operation *other) {
          return waveOf.lookup_or(other, -1) == wave;
        }))
      next->moveBefore(program.getTerminator());
    waveOf[next] = wave;
  }
}

struct OrderKernelsPass
    : PassWrapper<OrderKernelsPass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OrderKernelsPass)

  StringRef getArgument() const override { return "order-kernels"; }
  StringRef getDescription() const override {
    return "Run independent kernels between the same two barriers";
  }

  void runOnOperation() override { orderKernels(getOperation().front()); }
};

} // namespace

std::unique_ptr<Pass> createOrderKernelsPass() {
  return std::make_unique<OrderKernelsPass>();
}

} // namespace graphc
