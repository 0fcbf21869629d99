// Packs the temporaries into one arena, sized for the symbols' upper bounds.
//
// Memory that is reused at once forces a barrier between dispatches that have
// nothing else to do with each other. So lifetimes are also measured in waves,
// runs of dispatches that need no result of one another, and that packing is
// taken unless it is much larger.
#include "passes/schedule/ArenaPacking.h"
#include "passes/schedule/Passes.h"
#include "passes/schedule/ProgramPass.h"

using namespace mlir;

namespace graphc {
namespace {

using namespace schedule;

/// Fewer barriers may cost this fraction of the least possible arena.
constexpr int64_t kSlackDivisor = 8;

LogicalResult checkSymbolsAreBounded(ProgramOp program) {
  std::string name;
  for (Operation &op : program.getBody().front()) {
    if (!isa<InputOp, OutputOp, TemporaryOp>(op))
      continue;
    for (const Dim &extent : graph::shapeOf(tensorOf(op.getResult(0))))
      extent.forEachSymbol([&](const DimAtom &symbol) {
        if (name.empty() && symbol.range.hi == kUnbounded)
          name = symbol.name;
      });
  }
  if (name.empty())
    return success();
  InFlightDiagnostic error = emitError(program.getLoc());
  error << "the extent \"" << name
        << "\" has no upper bound, so memory cannot be planned for it";
  error.attachNote() << "give it a value with --dim " << name
                     << "=N, or a range with --dim " << name << "=LO..HI";
  return error;
}

using Steps = DenseMap<Operation *, int64_t>;

Steps numberDispatches(ProgramOp program) {
  Steps steps;
  for (Operation &op : program.getBody().front())
    if (isa<DispatchOp>(op) || isHostStep(&op))
      steps.try_emplace(&op, steps.size());
  return steps;
}

Steps numberWaves(ProgramOp program) {
  Steps steps;
  int64_t wave = 0;
  DenseSet<Value> written;
  for (Operation &op : program.getBody().front()) {
    if (isHostStep(&op)) {
      steps[&op] = wave + 1;
      wave += 2;
      written.clear();
    }
    auto dispatch = dyn_cast<DispatchOp>(op);
    if (!dispatch)
      continue;
    if (llvm::any_of(dispatch.getReads(),
                     [&](Value buffer) { return written.contains(buffer); })) {
      ++wave;
      written.clear();
    }
    written.insert_range(dispatch.getWrites());
    steps[dispatch] = wave;
  }
  return steps;
}

void includeUsers(Operation *buffer, const Steps &steps, LiveBlock &block) {
  for (Operation *user : buffer->getUsers()) {
    if (isa<PartOp>(user)) {
      includeUsers(user, steps, block);
      continue;
    }
    block.first = std::min(block.first, steps.lookup(user));
    block.last = std::max(block.last, steps.lookup(user));
  }
}

/// A temporary that is used inside a loop lives through all of it, unless it is
/// a step's own: declared and last used there.
std::vector<LiveBlock> measureLifetimes(ProgramOp program,
                                        ArrayRef<int64_t> sizes,
                                        const Steps &steps) {
  auto loops = loopsOf(program);
  std::vector<LiveBlock> blocks;
  for (auto [temporary, bytes] :
       llvm::zip_equal(program.getOps<TemporaryOp>(), sizes)) {
    LiveBlock block{bytes, INT64_MAX, 0};
    includeUsers(temporary, steps, block);
    block.first = std::min(block.first, block.last);
    for (auto [label, jump] : loops) {
      int64_t top = steps.at(label), bottom = steps.at(jump);
      bool meetsLoop = block.first < bottom && top < block.last;
      if (meetsLoop &&
          (temporary->isBeforeInBlock(label) || bottom < block.last)) {
        block.first = std::min(block.first, top);
        block.last = std::max(block.last, bottom);
      }
    }
    blocks.push_back(block);
  }
  return blocks;
}

FailureOr<SmallVector<int64_t>>
measureSizes(ArrayRef<TemporaryOp> temporaries) {
  SmallVector<int64_t> sizes;
  int64_t total = 0;
  for (TemporaryOp temporary : temporaries) {
    std::optional<int64_t> bytes = capacityOf(temporary);
    if (!bytes || llvm::AddOverflow(total, *bytes, total))
      return emitError(temporary.getLoc())
             << "a tensor of shape "
             << pretty(graph::shapeOf(temporary.getTensor()))
             << " can be too large for any device";
    sizes.push_back(*bytes);
  }
  return sizes;
}

struct PlanArena : ProgramPass<PlanArena> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PlanArena)

  StringRef getArgument() const final { return "plan-arena"; }
  StringRef getDescription() const final {
    return "Give each temporary an offset in one arena";
  }

  static LogicalResult run(ProgramOp program) {
    if (failed(checkSymbolsAreBounded(program)))
      return failure();
    auto temporaries = llvm::to_vector(program.getOps<TemporaryOp>());
    auto sizes = measureSizes(temporaries);
    if (failed(sizes))
      return failure();

    auto exact = measureLifetimes(program, *sizes, numberDispatches(program));
    int64_t peak = peakLiveBytes(exact);
    ArenaPacking packing =
        packArena(measureLifetimes(program, *sizes, numberWaves(program)));
    if (packing.bytes - peak > peak / kSlackDivisor)
      if (ArenaPacking tight = packArena(exact); tight.bytes < packing.bytes)
        packing = std::move(tight);

    for (auto [temporary, offset] :
         llvm::zip_equal(temporaries, packing.offsets))
      temporary.setOffset(offset);
    program.setArena(packing.bytes);
    program.setPeakLive(peak);
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createPlanArenaPass() {
  return std::make_unique<PlanArena>();
}

} // namespace graphc
