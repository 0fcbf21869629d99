// Kernels with reductions, all over the same axes of one shape.
//
// A row is what reduces to one element, and `row_threads` threads share it.
// Each reduction walks the row and merges across those threads, after which
// all of them know its result; a last walk stores results of the full shape.
// Softmax is thus max, sum, store. A short row is walked without a loop, so the
// Evaluator finds its elements still in registers and memory is read once.
//
// Vectors and neighbouring threads follow the innermost axis: along the row if
// that axis is reduced, and otherwise across rows (a column reduction).
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Reducer.h"

#include <numeric>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// Elements that a thread keeps in registers at most.
constexpr int64_t kMaxHeld = 64;
/// States that a thread reads from shared memory in one round of merging.
constexpr int64_t kMergeRadix = 8;

struct Rows {
  explicit Rows(Operation *anchor)
      : shape(shapeOf(anchor->getOperand(0))), kept(shape),
        reduced(shape.size(), 1) {
    SmallVector<int64_t> axes = reducedAxes(anchor).value();
    for (int64_t axis : axes)
      std::swap(kept[axis], reduced[axis]);
    std::optional<size_t> inner = innermostAxis(shape);
    acrossRows = inner && !llvm::is_contained(axes, int64_t(*inner));
  }

  /// The elements that vectors run along, up to an axis of the other kind.
  Dim contiguousRun() const {
    Dim run = 1;
    for (auto [own, other] : llvm::reverse(llvm::zip(
             acrossRows ? kept : reduced, acrossRows ? reduced : kept))) {
      if (other != 1)
        break;
      run = run * own;
    }
    return run;
  }

  /// `kept` and `reduced` have the extent 1 on each other's axes.
  Dims shape, kept, reduced;
  bool acrossRows;
};

bool followsReduction(Value value) {
  SetVector<Value> seen;
  seen.insert(value);
  for (size_t i = 0; i < seen.size(); ++i)
    if (Operation *op = seen[i].getDefiningOp()) {
      if (reducedAxes(op))
        return true;
      seen.insert_range(op->getOperands());
    }
  return false;
}

class RowKernel {
public:
  RowKernel(Evaluator &evaluator, const Config &config)
      : evaluator(evaluator), k(evaluator.k), rows(anchorOf(evaluator.fusion)),
        threads(config.at("threads")), rowThreads(config.at("row_threads")),
        vector(config.at("vector")), rowsHeld(rows.acrossRows ? vector : 1),
        chunkSize(rows.acrossRows ? 1 : vector), rowLevel(evaluator) {}

  bool isValid() const {
    return llvm::isPowerOf2_64(threads) && llvm::isPowerOf2_64(rowThreads) &&
           rowThreads <= threads && threads <= k.target.maxWorkgroupSize &&
           vector >= 1 && vector <= 8 &&
           rows.contiguousRun().knownDivisor() % vector == 0;
  }

  void emit();

private:
  using Visit = function_ref<Registers(Epilogue &, const Lanes &, Registers)>;
  Registers walk(Operation *reader, Registers carried, Visit visit);
  void storeWhole(Epilogue &full, const Lanes &lanes, Value active);
  void emitReductions();
  void reduceTogether(ArrayRef<Operation *> ops);
  void finishReduction(Operation *op, const Reducer &reducer,
                       ArrayRef<Value> partial);
  void mergeAcrossThreads(const Reducer &reducer,
                          MutableArrayRef<Registers> states);
  void mergeThroughMemory(const Reducer &reducer,
                          MutableArrayRef<Registers> states, int64_t stride,
                          int64_t count);

  Evaluator &evaluator;
  KernelBuilder &k;
  Rows rows;
  int64_t threads, rowThreads, vector, rowsHeld, chunkSize;
  bool shuffles = false;
  Dim thread, placeInRow;
  Lanes rowLanes;
  /// Holds the reductions' results, and follows them while they keep one
  /// element for each row.
  Epilogue rowLevel;
  Value scratch;
};

void RowKernel::emit() {
  int64_t slots = threads / rowThreads;
  Dim count = floorDiv(product(rows.kept), rowsHeld);
  shuffles = k.target.subgroupSize && threads >= k.target.subgroupSize &&
             rowThreads > 1;
  k.launch(
      ceilDiv(count, slots), threads, shuffles, [&](Dim workgroup, Dim id) {
        thread = id;
        placeInRow =
            rows.acrossRows ? floorDiv(id, slots) : mod(id, rowThreads);
        Dim slot =
            workgroup * slots +
            (rows.acrossRows ? mod(id, slots) : floorDiv(id, rowThreads));
        // Threads beyond the last row repeat it, since barriers need them.
        Value active = k.andLess(nullptr, slot, count);
        slot = k.clamp(slot, count);
        for (int64_t i : llvm::seq(rowsHeld))
          rowLanes.push_back(
              {delinearize(slot * rowsHeld + i, rows.kept), nullptr});

        emitReductions();
        rowLevel.storeResults(k.andLess(active, placeInRow, 1));
        if (llvm::all_of(resultsOf(evaluator.fusion),
                         [&](Value result) { return rowLevel.follow(result); }))
          return;
        Operation *yield = evaluator.fusion.getBody().front().getTerminator();
        walk(yield, {},
             [&](Epilogue &full, const Lanes &lanes, Registers none) {
               storeWhole(full, lanes, active);
               return none;
             });
      });
}

/// Stores the results of the full shape. One that follows from no reduction
/// lies on the way to one, as a residual sum does before a norm.
void RowKernel::storeWhole(Epilogue &full, const Lanes &lanes, Value active) {
  SmallVector<std::pair<size_t, Registers>> earlier;
  for (auto [number, result] : llvm::enumerate(resultsOf(evaluator.fusion)))
    if (!rowLevel.follow(result) && !full.follow(result) &&
        shapeOf(result) == rows.shape && !followsReduction(result))
      earlier.emplace_back(number, evaluator.evaluate(result, lanes));
  full.storeResults(active);
  for (const auto &result : earlier)
    k.when(active,
           [&] { evaluator.store(result.first, lanes, result.second); });
}

/// Visits this thread's part of its rows, a batch at a time. Lane `i` of a
/// batch belongs to the row `i % rowsHeld`.
Registers RowKernel::walk(Operation *reader, Registers carried, Visit visit) {
  Dim chunks = floorDiv(product(rows.reduced), chunkSize);
  Dim steps = ceilDiv(chunks, rowThreads);
  int64_t most = steps.range().hi;
  if (most == 0)
    return carried;
  bool isShort = most * vector <= kMaxHeld;
  // Very long rows take larger batches, to stay inside the bound on loops.
  int64_t unroll = isShort ? most : most > 32768 ? kMaxHeld / vector : 4;

  // Broadcasts of what is known of the rows so far. One after `reader` may
  // also depend on a reduction that is still to come.
  SmallVector<std::pair<Value, const Held *>> spread;
  for (auto op : evaluator.fusion.getBody().getOps<BroadcastOp>())
    if (op->isBeforeInBlock(reader))
      if (const Held *known = rowLevel.follow(op.getInput()))
        spread.emplace_back(op.getResult(), known);

  auto visitBatch = [&](const Dim &step, Registers values) {
    Lanes lanes;
    for (int64_t i : llvm::seq(unroll)) {
      Dim chunk = (step * unroll + i) * rowThreads + placeInRow;
      Value mask = k.andLess(nullptr, chunk, chunks);
      for (int64_t j : llvm::seq(chunkSize)) {
        Index along = delinearize(chunk * chunkSize + j, rows.reduced);
        for (const Lane &row : rowLanes) {
          lanes.push_back({row.index, mask});
          for (auto [position, offset] : llvm::zip(lanes.back().index, along))
            position = position + offset;
        }
      }
    }
    Epilogue full(evaluator);
    for (auto [tensor, known] : spread) {
      Held repeated{lanes, {}};
      for (size_t i : llvm::seq(lanes.size()))
        repeated.values.push_back(known->values[i % rowsHeld]);
      full.hold(tensor, std::move(repeated));
    }
    return visit(full, lanes, std::move(values));
  };
  return k.loop(isShort ? 1 : ceilDiv(steps, unroll), std::move(carried),
                visitBatch);
}

/// Reductions share a walk, until something needs one of them along the rows.
void RowKernel::emitReductions() {
  SmallVector<Operation *> waiting;
  DenseSet<Value> unknown;
  for (Operation &op : evaluator.fusion.getBody().front()) {
    bool waits = llvm::any_of(op.getOperands(), [&](Value operand) {
      return unknown.contains(operand);
    });
    if (waits && (reducedAxes(&op) || isa<BroadcastOp, YieldOp>(op))) {
      reduceTogether(std::exchange(waiting, {}));
      unknown.clear();
      waits = false;
    }
    if (reducedAxes(&op))
      waiting.push_back(&op);
    if (waits || reducedAxes(&op))
      unknown.insert_range(op.getResults());
  }
}

void RowKernel::reduceTogether(ArrayRef<Operation *> ops) {
  // Each lane of a vector has a state of its own, so sums do not wait in line.
  std::vector<Reducer> reducers;
  SmallVector<size_t> offsets{0};
  Registers start;
  for (Operation *op : ops) {
    reducers.push_back(Reducer::of(k, op));
    for (int64_t i = 0; i < vector; ++i)
      start.append(reducers.back().start());
    offsets.push_back(start.size());
  }

  Registers partial =
      walk(ops.back(), start,
           [&](Epilogue &full, const Lanes &lanes, Registers all) {
             for (auto [number, op, reducer] : llvm::enumerate(ops, reducers)) {
               Value input = op->getOperand(0);
               size_t width = reducer.start().size();
               const Held *known = full.follow(input);
               Registers elements =
                   known ? known->values : evaluator.evaluate(input, lanes);
               auto search = dyn_cast<ArgReduceOp>(op);
               if (search)
                 elements = evaluator.asStored(input, std::move(elements));
               for (auto [i, lane] : llvm::enumerate(lanes)) {
                 auto state = MutableArrayRef(all).slice(
                     offsets[number] + i % vector * width, width);
                 Dim position = search ? lane.index[search.getAxis()] : 0;
                 llvm::copy(reducer.add(ArrayRef<Value>(state), elements[i],
                                        position, lane.mask),
                            state.begin());
               }
             }
             return all;
           });
  for (auto [op, reducer, offset] : llvm::zip(ops, reducers, offsets))
    finishReduction(op, reducer, ArrayRef(partial).drop_front(offset));
}

void RowKernel::finishReduction(Operation *op, const Reducer &reducer,
                                ArrayRef<Value> partial) {
  size_t width = reducer.start().size();
  SmallVector<Registers> states(rowsHeld);
  for (int64_t i : llvm::seq(vector)) {
    ArrayRef<Value> part = partial.slice(i * width, width);
    Registers &state = states[i % rowsHeld];
    state = state.empty() ? Registers(part) : reducer.merge(state, part);
  }
  mergeAcrossThreads(reducer, states);

  Held result{rowLanes, {}};
  for (const Registers &state : states)
    result.values.push_back(reducer.finish(state, product(rows.reduced)));
  rowLevel.hold(op->getResult(0), std::move(result));
}

void RowKernel::mergeAcrossThreads(const Reducer &reducer,
                                   MutableArrayRef<Registers> states) {
  // The ids of a row's threads differ in the bits from `stride` up to `end`.
  int64_t stride = rows.acrossRows ? threads / rowThreads : 1;
  int64_t end = stride * rowThreads;
  for (; shuffles && stride < std::min<int64_t>(end, k.target.subgroupSize);
       stride *= 2) {
    for (Registers &state : states) {
      Registers words = reducer.toWords(state);
      for (Value &word : words)
        word = kernel::ShuffleXorOp::create(k.b, word, stride);
      state = reducer.merge(state, reducer.fromWords(words));
    }
  }
  for (; stride < end; stride *= kMergeRadix)
    mergeThroughMemory(reducer, states, stride,
                       std::min(end / stride, kMergeRadix));
}

void RowKernel::mergeThroughMemory(const Reducer &reducer,
                                   MutableArrayRef<Registers> states,
                                   int64_t stride, int64_t count) {
  // A state has at most three words: a 64-bit value and a position.
  int64_t capacity =
      std::min(k.target.sharedMemoryBytes / (threads * 4), rowsHeld * 3);
  if (!scratch)
    scratch = k.shared(capacity * threads * 4);
  auto width = int64_t(reducer.toWords(states[0]).size());
  Dim first = thread - mod(floorDiv(thread, stride), count) * stride;

  while (!states.empty()) {
    MutableArrayRef<Registers> batch = states.take_front(capacity / width);
    states = states.drop_front(batch.size());
    for (auto [i, state] : llvm::enumerate(batch))
      for (auto [j, word] : llvm::enumerate(reducer.toWords(state)))
        k.store(scratch, int64_t(i * width + j) * threads + thread, word);
    k.barrier();
    for (auto [i, state] : llvm::enumerate(batch)) {
      for (int64_t other : llvm::seq(count)) {
        Registers words;
        for (int64_t j : llvm::seq(width))
          words.append(k.load(
              scratch,
              int64_t(i * width + j) * threads + first + other * stride, 1));
        Registers theirs = reducer.fromWords(words);
        state = other ? reducer.merge(state, theirs) : theirs;
      }
    }
    k.barrier();
  }
}

class RowEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "row"; }
  bool supports(Operation *anchor) const override {
    return anchor && reducedAxes(anchor);
  }
  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override;

  LogicalResult emit(Evaluator &evaluator,
                     const Config &config) const override {
    RowKernel kernel(evaluator, config);
    if (!kernel.isValid())
      return emitError(evaluator.fusion.getLoc())
             << "the row config does not suit this reduction on this target";
    kernel.emit();
    return success();
  }
};

std::vector<Config> RowEmitter::candidates(FusionOp fusion,
                                           const Target &target) const {
  Rows rows(anchorOf(fusion));
  int64_t widest = 2;
  for (Value input : fusion.getInputs())
    widest =
        std::max(widest, std::min<int64_t>(vectorWidth(dtypeOf(input)), 8));
  int64_t vector = std::gcd(rows.contiguousRun().knownDivisor(), widest);
  int64_t count =
      product(rows.kept).range().hi / (rows.acrossRows ? vector : 1);
  int64_t chunks =
      product(rows.reduced).range().hi / (rows.acrossRows ? 1 : vector);
  auto most = int64_t(llvm::bit_floor(std::min(target.maxWorkgroupSize, 512u)));

  // Share a row until a thread has a few chunks, and further while the device
  // is short of threads. Across rows, two neighbours still fill a 32-byte
  // sector.
  int64_t limit = rows.acrossRows && count > 1 ? most / 2 : most;
  int64_t wanted = computeUnitsOf(target) * 1024, rowThreads = 1;
  // Across rows, merging goes through shared memory, and needs work to pay for
  // it.
  int64_t fewest = rows.acrossRows ? 4 : 1;
  auto plenty = [&] { return rows.acrossRows ? 64 : rowThreads < 16 ? 4 : 8; };
  while (rowThreads < limit && rowThreads * fewest < chunks &&
         (count * rowThreads < wanted || chunks > rowThreads * plenty()))
    rowThreads *= 2;

  std::vector<Config> configs;
  for (int64_t each :
       {rowThreads, rowThreads / 2, rowThreads / 4, rowThreads * 2})
    if (each >= 1 && each <= most)
      configs.push_back(
          {{"vector", vector},
           {"row_threads", each},
           {"threads",
            std::min(std::max<int64_t>(each * (rows.acrossRows ? 4 : 1), 128),
                     most)}});
  return configs;
}

} // namespace

const Emitter &rowEmitter() {
  static const RowEmitter emitter;
  return emitter;
}

} // namespace graphc::emit
