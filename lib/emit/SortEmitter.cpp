// Kernels that sort runs of integer keys in shared memory.
//
// A run is padded to a power of two and goes through a bitonic network. Each
// key carries its position, which decides ties and so makes the sort stable.
// Short runs share a workgroup.
#include "dialects/graph/Indexing.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
#include "lib/scalar/Register.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::graph;
using graphc::scalar::Reg;

namespace graphc::emit {
namespace {

/// The words of a key and its position.
int64_t wordsPerEntry(DType keys) { return int64_t(byteSize(keys)) / 4 + 1; }

/// The most positions that a run of `op` has, and at least one.
int64_t runLength(SortOp op) {
  int64_t extent = shapeOf(op.getInput())[op.getAxis()].range().hi;
  return std::clamp<int64_t>(extent, 1, op.getRun() ? op.getRun() : INT32_MAX);
}

class SortKernel {
public:
  SortKernel(Evaluator &evaluator, int64_t threads)
      : evaluator(evaluator), k(evaluator.k),
        op(cast<SortOp>(anchorOf(evaluator.fusion))),
        dtype(dtypeOf(op.getInput())), threads(threads), run(runLength(op)),
        padded(int64_t(llvm::PowerOf2Ceil(run))),
        capacity(std::max(padded, 2 * threads)) {}

  int64_t sharedBytes() const { return capacity * wordsPerEntry(dtype) * 4; }
  void emit();

private:
  struct Entry {
    Value key, position;
  };

  Entry read(const Dim &place);
  void write(const Dim &place, const Entry &entry);
  void fill(const Lanes &lanes);
  void exchange(const Dim &pair, Reg size, Reg distance);
  void runNetwork();

  Evaluator &evaluator;
  KernelBuilder &k;
  SortOp op;
  DType dtype;
  int64_t threads, run, padded, capacity;
  Dim thread;
  Value entries;
};

SortKernel::Entry SortKernel::read(const Dim &place) {
  Registers words;
  for (int64_t i : llvm::seq(wordsPerEntry(dtype)))
    words.append(k.load(entries, i * capacity + place, 1));
  Value position = words.pop_back_val();
  return {scalar::unpack(k.b, dtype, words).front(), position};
}

void SortKernel::write(const Dim &place, const Entry &entry) {
  Registers words = scalar::pack(k.b, dtype, entry.key);
  words.push_back(entry.position);
  for (auto [i, word] : llvm::enumerate(words))
    k.store(entries, int64_t(i) * capacity + place, word);
}

/// Padding comes after every element.
void SortKernel::fill(const Lanes &lanes) {
  Value greatest = scalar::emitConstant(
      k.b, dtype, firstElementBits(identityOf(ReduceKind::Min, dtype)));
  Registers keys = evaluator.evaluate(op.getInput(), lanes);
  for (auto [i, lane] : llvm::enumerate(lanes))
    write(int64_t(i) * threads + thread,
          {k.select(lane.mask, keys[i], greatest),
           k.select(lane.mask, k.materialize(lane.index[op.getAxis()]),
                    k.materialize(INT32_MAX))});
}

/// Orders one pair, in a step of merging blocks of `size`. The first step of a
/// merge compares mirror images, which lets every block ascend.
void SortKernel::exchange(const Dim &pair, Reg size, Reg distance) {
  Reg number(k.b, k.materialize(pair));
  Reg first = number + (number & -distance);
  Reg second = first ^ select(distance * 2 == size, size - 1, distance);
  Dim low = k.bind(first.value(), capacity);
  Dim high = k.bind(second.value(), capacity);
  Entry a = read(low), b = read(high);
  Reg keyA(k.b, a.key), keyB(k.b, b.key);
  Reg swaps = signedLess(keyB, keyA) |
              ((keyA == keyB) & (Reg(k.b, b.position) < Reg(k.b, a.position)));
  k.when(swaps.value(), [&] {
    write(low, b);
    write(high, a);
  });
}

void SortKernel::runNetwork() {
  int64_t merges = llvm::Log2_64(padded);
  k.barrier();
  k.loop(merges * (merges + 1) / 2, {k.materialize(2), k.materialize(1)},
         [&](const Dim &, Registers state) {
           Reg size(k.b, state[0]), distance(k.b, state[1]);
           for (int64_t pair = 0; pair < capacity / 2; pair += threads)
             exchange(pair + thread, size, distance);
           k.barrier();
           Reg isMerged = distance == 1;
           return Registers{select(isMerged, size * 2, size).value(),
                            select(isMerged, size, distance >> 1).value()};
         });
}

void SortKernel::emit() {
  size_t axis = op.getAxis();
  Dims runs = shapeOf(op.getInput());
  Dim extent = runs[axis];
  runs[axis] = extent.range().hi > run ? ceilDiv(extent, run) : 1;
  Dim count = product(runs);
  int64_t slots = capacity / padded;
  k.launch(ceilDiv(count, slots), threads, /*subgroups=*/false,
           [&](const Dim &workgroup, const Dim &id) {
             thread = id;
             entries = k.shared(sharedBytes());
             Lanes lanes;
             for (int64_t start = 0; start < capacity; start += threads) {
               Dim slot = workgroup * slots + floorDiv(start + id, padded);
               Dim place = mod(start + id, padded);
               Value mask =
                   k.andLess(k.andLess(nullptr, slot, count), place, run);
               Index index = delinearize(k.clamp(slot, count), runs);
               index[axis] = index[axis] * run + place;
               lanes.push_back({index, k.andLess(mask, index[axis], extent)});
             }
             fill(lanes);
             runNetwork();
             Held sorted{lanes, {}};
             for (int64_t start = 0; start < capacity; start += threads)
               sorted.values.push_back(read(start + id).position);
             Epilogue epilogue(evaluator);
             epilogue.hold(op, std::move(sorted));
             epilogue.storeResults();
           });
}

class SortEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "sort"; }
  bool supports(Operation *anchor) const override {
    auto op = dyn_cast_or_null<SortOp>(anchor);
    return op && !op.getDescending() &&
           llvm::is_contained({DType::I32, DType::I64}, dtypeOf(op.getInput()));
  }

  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override {
    uint64_t pairs =
        llvm::PowerOf2Ceil(runLength(cast<SortOp>(anchorOf(fusion)))) / 2;
    return {
        {{"threads", std::min<int64_t>(llvm::bit_floor(target.maxWorkgroupSize),
                                       std::clamp<int64_t>(pairs, 128, 512))}}};
  }

  LogicalResult emit(Evaluator &evaluator,
                     const Config &config) const override {
    const Target &target = evaluator.k.target;
    int64_t threads = config.at("threads");
    if (!llvm::isPowerOf2_64(threads) || threads > target.maxWorkgroupSize)
      return emitError(evaluator.fusion.getLoc())
             << "the sort config does not suit this target";
    SortKernel kernel(evaluator, threads);
    if (kernel.sharedBytes() > target.sharedMemoryBytes)
      return emitError(evaluator.fusion.getLoc())
             << "a run of this sort needs " << kernel.sharedBytes()
             << " bytes of shared memory, but the target has "
             << target.sharedMemoryBytes;
    kernel.emit();
    return success();
  }
};

} // namespace

const Emitter &sortEmitter() {
  static const SortEmitter emitter;
  return emitter;
}

int64_t longestSortRun(DType keys, const Target &target) {
  // The network's work for each element grows with the square of the logarithm.
  constexpr uint64_t kLongest = 2048;
  uint64_t fitting = target.sharedMemoryBytes / (wordsPerEntry(keys) * 4);
  return int64_t(llvm::bit_floor(std::clamp<uint64_t>(fitting, 2, kLongest)));
}

} // namespace graphc::emit
