// Kernels that scan along an axis.
//
// `row_threads` threads share a row and walk it in steps. In a step each scans
// `chunk` consecutive elements in registers, the chunks' totals are scanned
// through shared memory, and what came before a chunk is then added to it.
// Neighbouring threads follow the innermost axis, along a row or across rows.
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Reducer.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// A running value of up to two words, and its segment.
constexpr int64_t kMaxStateWords = 3;

struct Rows {
  explicit Rows(ScanOp op) : axis(op.getAxis()), kept(shapeOf(op.getInput())) {
    isAcross = innermostAxis(kept).value_or(axis) != axis;
    length = std::exchange(kept[axis], 1);
  }
  size_t axis;
  /// The shape, with the extent 1 on `axis`.
  Dims kept;
  Dim length;
  bool isAcross;
};

class ScanKernel {
public:
  ScanKernel(Evaluator &evaluator, const Config &config)
      : evaluator(evaluator), k(evaluator.k),
        op(cast<ScanOp>(anchorOf(evaluator.fusion))), rows(op),
        reducer(k, op.getKind(), dtypeOf(op.getInput())),
        threads(config.at("threads")), rowThreads(config.at("row_threads")),
        chunk(config.at("chunk")) {}

  bool isValid() const {
    return llvm::isPowerOf2_64(threads) && llvm::isPowerOf2_64(rowThreads) &&
           rowThreads <= threads && threads <= k.target.maxWorkgroupSize &&
           scratchBytes() <= k.target.sharedMemoryBytes && chunk >= 1 &&
           chunk <= 64;
  }

  void emit();

private:
  /// The running value and, if there are segments, that of its last element.
  using State = Registers;

  int64_t scratchBytes() const { return 2 * kMaxStateWords * threads * 4; }
  State merge(const State &earlier, const State &later);
  State select(Value mask, const State &lhs, State rhs);
  void publish(const State &state);
  State receive(const Dim &place, Value mask = nullptr);
  State totalBefore(State total, State &carry);
  State emitStep(const Dim &step, State carry);

  Evaluator &evaluator;
  KernelBuilder &k;
  ScanOp op;
  Rows rows;
  Reducer reducer;
  int64_t threads, rowThreads, chunk;
  /// The id of the thread at `place` of this row is `first + place * stride`.
  Dim placeInRow, first;
  int64_t stride = 1;
  Index row;
  Value isActive, scratch;
  /// Rounds use the halves of `scratch` in turn, so one barrier serves each.
  int64_t half = 0, words = 0;
};

ScanKernel::State ScanKernel::merge(const State &earlier, const State &later) {
  State merged = reducer.merge(earlier[0], later[0]);
  if (!op.getSegments())
    return merged;
  Value continues = scalar::emitCompare(k.b, CompareKind::Eq, DType::I32,
                                        earlier[1], later[1]);
  return {k.select(continues, merged[0], later[0]), later[1]};
}

ScanKernel::State ScanKernel::select(Value mask, const State &lhs, State rhs) {
  for (auto [chosen, other] : llvm::zip(lhs, rhs))
    other = k.select(mask, chosen, other);
  return rhs;
}

void ScanKernel::publish(const State &state) {
  half = 1 - half;
  words = 0;
  for (Value word : reducer.toWords(state))
    k.store(scratch,
            (half * kMaxStateWords + words++) * threads + first +
                placeInRow * stride,
            word);
  k.barrier();
}

ScanKernel::State ScanKernel::receive(const Dim &place, Value mask) {
  Registers loaded;
  for (int64_t i : llvm::seq(words))
    loaded.append(k.load(
        scratch, (half * kMaxStateWords + i) * threads + first + place * stride,
        1, mask));
  if (!op.getSegments())
    return reducer.fromWords(loaded);
  Value segment = loaded.pop_back_val();
  return {reducer.fromWords(loaded).front(), segment};
}

/// All that precedes this thread's chunk, whose own is `total`. `carry` is all
/// that precedes the step, and becomes what precedes the next.
ScanKernel::State ScanKernel::totalBefore(State total, State &carry) {
  if (rowThreads == 1)
    return std::exchange(carry, merge(carry, total));
  for (int64_t distance = 1; distance < rowThreads; distance *= 2) {
    publish(total);
    Value reaches = k.andNonNegative(nullptr, placeInRow - distance);
    total = select(
        reaches, merge(receive(placeInRow - distance, reaches), total), total);
  }
  publish(merge(carry, total));
  Value follows = k.andNonNegative(nullptr, placeInRow - 1);
  State before = select(follows, receive(placeInRow - 1, follows), carry);
  carry = receive(rowThreads - 1);
  k.barrier();
  return before;
}

/// Lanes beyond the end hold anything, and only affect one another.
ScanKernel::State ScanKernel::emitStep(const Dim &step, State carry) {
  Held result;
  for (int64_t i : llvm::seq(chunk)) {
    Dim position = (step * rowThreads + placeInRow) * chunk + i;
    result.lanes.push_back({row, k.andLess(nullptr, position, rows.length)});
    result.lanes.back().index[rows.axis] = position;
  }
  SmallVector<State> states(chunk);
  for (Value operand : op->getOperands())
    for (auto [state, value] :
         llvm::zip(states, evaluator.evaluate(operand, result.lanes)))
      state.push_back(value);
  for (int64_t i = 1; i < chunk; ++i)
    states[i] = merge(states[i - 1], states[i]);

  State before = totalBefore(states.back(), carry);
  for (const State &state : states)
    result.values.push_back(merge(before, state).front());
  Epilogue epilogue(evaluator);
  epilogue.hold(op, std::move(result));
  epilogue.storeResults(isActive);
  return carry;
}

void ScanKernel::emit() {
  int64_t slots = threads / rowThreads;
  Dim count = product(rows.kept);
  k.launch(ceilDiv(count, slots), threads, /*subgroups=*/false,
           [&](const Dim &workgroup, const Dim &id) {
             stride = rows.isAcross ? slots : 1;
             placeInRow = mod(floorDiv(id, stride), rowThreads);
             Dim own =
                 rows.isAcross ? mod(id, slots) : floorDiv(id, rowThreads);
             first = rows.isAcross ? own : own * rowThreads;
             // Threads beyond the last row repeat it, since barriers need them.
             Dim slot = workgroup * slots + own;
             isActive = k.andLess(nullptr, slot, count);
             row = delinearize(k.clamp(slot, count), rows.kept);
             if (rowThreads > 1)
               scratch = k.shared(scratchBytes());

             State start = reducer.start();
             if (op.getSegments())
               start.push_back(k.materialize(0));
             k.loop(ceilDiv(rows.length, rowThreads * chunk), start,
                    [&](const Dim &step, State carry) {
                      return emitStep(step, std::move(carry));
                    });
           });
}

class ScanEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "scan"; }
  bool supports(Operation *anchor) const override {
    return isa_and_nonnull<ScanOp>(anchor);
  }

  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override {
    Rows rows(cast<ScanOp>(anchorOf(fusion)));
    int64_t length = rows.length.range().hi;
    int64_t count = product(rows.kept).range().hi;
    int64_t threads = llvm::bit_floor(std::min(target.maxWorkgroupSize, 256u));
    int64_t chunk = std::clamp<int64_t>(length, 1, 8);
    // Across rows, sharing is worth its barriers only while the device is short
    // of threads, and eight neighbours still fill a 32-byte sector.
    int64_t limit =
        rows.isAcross ? threads / std::clamp<int64_t>(count, 1, 8) : threads;
    int64_t rowThreads = 1;
    while (
        rowThreads * 2 <= limit && rowThreads * chunk < length &&
        (!rows.isAcross || count * rowThreads < computeUnitsOf(target) * 1024))
      rowThreads *= 2;
    return {
        {{"threads", threads}, {"row_threads", rowThreads}, {"chunk", chunk}}};
  }

  LogicalResult emit(Evaluator &evaluator,
                     const Config &config) const override {
    ScanKernel kernel(evaluator, config);
    if (!kernel.isValid())
      return emitError(evaluator.fusion.getLoc())
             << "the scan config does not suit this target";
    kernel.emit();
    return success();
  }
};

} // namespace

const Emitter &scanEmitter() {
  static const ScanEmitter emitter;
  return emitter;
}

} // namespace graphc::emit
