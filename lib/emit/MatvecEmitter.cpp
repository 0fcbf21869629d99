// Products of a matrix with a few vectors, which take as long as reading it.
//
// Each element of the matrix is used by one thread, so nothing is staged: a
// thread loads whole vectors along the matrix's contiguous axis, and its
// neighbours load what follows. The depth is split among the threads of a team,
// which is what fills the device when there are few results. Their sums merge
// by shuffles and then through shared memory, which also deals the results out
// for the epilogue.
#include "lib/emit/Epilogue.h"
#include "lib/emit/MatvecPlan.h"
#include "lib/scalar/ScalarOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// Divides `values` by a factor that they all have, such as the scale of a
/// quantised block, and returns it; null if there is none.
Value takeCommonFactor(MutableArrayRef<Value> values) {
  auto factorOf = [](Value value) {
    auto product = value.getDefiningOp<arith::MulFOp>();
    return product ? Value(product.getRhs()) : Value();
  };
  Value factor = factorOf(values.front());
  if (!factor || llvm::any_of(values, [&](Value value) {
        return factorOf(value) != factor;
      }))
    return {};
  for (Value &value : values)
    value = value.getDefiningOp()->getOperand(0);
  return factor;
}

class MatvecKernel {
public:
  MatvecKernel(Evaluator &evaluator, const Matvec &m, const MatvecPlan &plan)
      : evaluator(evaluator), k(evaluator.k), m(m), p(plan),
        dtype(m.c.sumType()), shuffled(p.shuffled(m, k.target)) {}

  void emit();

private:
  /// What a thread runs the epilogue on, and where its first sum lies.
  struct Results {
    Lanes lanes;
    Dims offsets;
    Value mask;
  };

  void emitProducts(int64_t vectorCount);
  Results dealResults(int64_t vectorCount, int64_t first, int64_t width);
  Registers sumOverDepth();
  Registers evaluate(bool isMatrix, ArrayRef<Dim> depths);
  Registers addChunks(ArrayRef<Dim> chunks, Registers sums);
  void shareSums(Registers sums);
  Registers collectSums(const Results &results);
  Value add(Value a, Value b) {
    return scalar::emitBinary(k.b, BinaryKind::Add, dtype, a, b);
  }

  Evaluator &evaluator;
  KernelBuilder &k;
  const Matvec &m;
  const MatvecPlan &p;
  DType dtype;
  int64_t shuffled;
  Value shared;
  Dim thread, team, placeInTeam, batch, firstVector, firstLine;
  /// Those whose products this thread sums.
  Dims vectors, lines;
};

void MatvecKernel::emit() {
  Dims grid{m.c.batches, ceilDiv(m.lines, p.tileLines()),
            ceilDiv(m.vectors, p.vectors)};
  k.launch(product(grid), p.threads, shuffled > 1, [&](Dim workgroup, Dim id) {
    Index place = delinearize(workgroup, grid);
    batch = k.bind(place[0], grid[0]);
    Dim tile = k.bind(place[1], grid[1]);
    firstLine = tile * p.tileLines();
    firstVector = k.bind(place[2], grid[2]) * p.vectors;
    thread = k.bind(id, p.threads);
    team = m.alongDepth ? floorDiv(thread, p.depthThreads)
                        : mod(thread, p.teams());
    placeInTeam = m.alongDepth ? mod(thread, p.depthThreads)
                               : floorDiv(thread, p.teams());
    shared = k.shared(p.sharedWords(m, k.target) * 4);

    // Lines beyond the edge repeat the last, and reach no stored result.
    Dim slot = tile * p.teams() + team;
    std::optional<Dim> slots = exactDiv(m.lines, p.lines);
    for (int64_t i : llvm::seq(p.lines))
      lines.push_back(slots ? k.clamp(slot, *slots) * p.lines + i
                            : k.clamp(slot * p.lines + i, m.lines));

    // A program for up to eight tokens mostly gets one, and should then not do
    // the arithmetic of eight.
    Value several;
    if (p.vectors > 2 && m.vectors.range().lo <= 1) {
      k.when(k.andLess(nullptr, m.vectors, 2), [&] { emitProducts(1); });
      several = k.andLess(nullptr, 1, m.vectors);
    }
    k.when(several, [&] { emitProducts(p.vectors); });
  });
}

void MatvecKernel::emitProducts(int64_t vectorCount) {
  vectors.clear();
  for (int64_t i : llvm::seq(vectorCount))
    vectors.push_back(k.clamp(firstVector + i, m.vectors));

  // A thread stores whole words if it can, and its loads wait for no sum.
  int64_t width = m.swapped ? 1 : std::gcd<int64_t>(p.tileLines(), 2);
  Epilogue epilogue(evaluator);
  Results first = dealResults(vectorCount, 0, width);
  epilogue.prefetch(m.c.result, first.lanes);

  shareSums(sumOverDepth());
  k.barrier();
  for (int64_t dealt = 0; dealt * width < vectorCount * p.tileLines();
       dealt += p.threads) {
    Results results = dealt ? dealResults(vectorCount, dealt, width) : first;
    k.when(results.mask, [&] {
      Epilogue rest(evaluator);
      rest.hold(m.c.result, {results.lanes, collectSums(results)});
      rest.storeResults();
    });
  }
}

MatvecKernel::Results MatvecKernel::dealResults(int64_t vectorCount,
                                                int64_t first, int64_t width) {
  int64_t perVector = p.tileLines() / width;
  Dim vector = floorDiv(thread + first, perVector);
  Results results;
  results.mask = k.andLess(nullptr, vector, vectorCount);
  Value mask = k.andLess(results.mask, firstVector + vector, m.vectors);
  for (int64_t i : llvm::seq(width)) {
    Dim line = mod(thread + first, perVector) * width + i;
    results.lanes.push_back(
        {m.resultAt(batch, firstVector + vector, firstLine + line),
         k.andLess(mask, firstLine + line, m.lines)});
    results.offsets.push_back(line * vectorCount + vector);
  }
  return results;
}

/// Whole steps need no masks. What is left takes a chunk at a time.
Registers MatvecKernel::sumOverDepth() {
  Dim chunks = floorDiv(m.c.depth(), p.chunk);
  int64_t perStep = p.depthThreads * p.unroll;
  Dim steps = floorDiv(chunks, perStep);
  Registers zeros(lines.size() * vectors.size(), evaluator.constant(dtype, 0));
  Registers most = k.loop(steps, zeros, [&](Dim step, Registers sums) {
    Dims taken;
    for (int64_t i : llvm::seq(p.unroll))
      taken.push_back(step * perStep + i * p.depthThreads + placeInTeam);
    return addChunks(taken, std::move(sums));
  });
  return k.loop(ceilDiv(mod(chunks, perStep), p.depthThreads), most,
                [&](Dim step, Registers sums) {
                  Dim chunk =
                      steps * perStep + step * p.depthThreads + placeInTeam;
                  return k.update(k.andLess(nullptr, chunk, chunks),
                                  std::move(sums), [&](Registers inner) {
                                    return addChunks(k.bind(chunk, chunks),
                                                     std::move(inner));
                                  });
                });
}

/// The elements at `depths` of each of the thread's lines, or of its vectors.
Registers MatvecKernel::evaluate(bool isMatrix, ArrayRef<Dim> depths) {
  bool isLhs = isMatrix == m.swapped;
  Lanes lanes;
  for (const Dim &outer : isMatrix ? lines : vectors) {
    Index result =
        isMatrix ? m.resultAt(batch, 0, outer) : m.resultAt(batch, outer, 0);
    for (const Dim &depth : depths) {
      Index reduction = delinearize(depth, m.c.reductionShape);
      lanes.push_back(evaluator.toLane(isLhs ? m.c.lhsAt(result, reduction)
                                             : m.c.rhsAt(result, reduction),
                                       nullptr));
    }
  }
  return evaluator.evaluateOrZero(isLhs ? m.c.lhs : m.c.rhs, lanes);
}

Registers MatvecKernel::addChunks(ArrayRef<Dim> chunks, Registers sums) {
  Dims depths;
  for (const Dim &chunk : chunks)
    for (int64_t i : llvm::seq(p.chunk))
      depths.push_back(chunk * p.chunk + i);
  Registers matrix = evaluate(/*isMatrix=*/true, depths);
  Registers elements = evaluate(/*isMatrix=*/false, depths);

  // Scaling a chunk's sums is less work than scaling its elements.
  bool scalesSums = m.bits <= 8 && size_t(p.chunk) > vectors.size();
  Value zero = evaluator.constant(dtype, 0);
  for (size_t first = 0; first < matrix.size(); first += p.chunk) {
    auto [line, depth] = std::div(long(first), long(depths.size()));
    MutableArrayRef<Value> chunk =
        MutableArrayRef(matrix).slice(first, p.chunk);
    Value scale = scalesSums ? takeCommonFactor(chunk) : nullptr;
    for (size_t vector : llvm::seq(vectors.size())) {
      Value &sum = sums[line * vectors.size() + vector];
      Value part = scale ? zero : sum;
      for (auto [i, weight] : llvm::enumerate(chunk))
        part =
            k.fma(elements[vector * depths.size() + depth + i], weight, part);
      sum = scale ? k.fma(part, scale, sum) : part;
    }
  }
  return sums;
}

/// Merges sums inside subgroups, and writes what is left to shared memory. Two
/// threads that hold several sums each take half of them, which needs half as
/// many shuffles in every round.
void MatvecKernel::shareSums(Registers sums) {
  auto held = int64_t(sums.size());
  Dim offset = (floorDiv(placeInTeam, shuffled) * p.teams() + team) * held;
  Value writes;
  for (int64_t distance = 1; distance < shuffled; distance *= 2) {
    auto exchange = [&](Value kept, Value sent) {
      return add(kept,
                 kernel::ShuffleXorOp::create(
                     k.b, sent, distance * (m.alongDepth ? 1 : p.teams())));
    };
    Dim side = mod(floorDiv(placeInTeam, distance), 2);
    Value isLow = k.andLess(nullptr, side, 1);
    if (sums.size() % 2) {
      for (Value &sum : sums)
        sum = exchange(sum, sum);
      writes = k.both(writes, isLow);
      continue;
    }
    size_t half = sums.size() / 2;
    for (size_t i : llvm::seq(half)) {
      Value kept = k.select(isLow, sums[i], sums[half + i]);
      sums[i] = exchange(kept, k.select(isLow, sums[half + i], sums[i]));
    }
    sums.truncate(half);
    offset = offset + side * int64_t(half);
  }
  k.when(writes, [&] {
    for (auto [i, sum] : llvm::enumerate(sums))
      k.store(shared, offset + int64_t(i), scalar::pack(k.b, dtype, sum));
  });
}

Registers MatvecKernel::collectSums(const Results &results) {
  int64_t pitch = p.tileLines() * int64_t(vectors.size());
  Registers zeros(results.lanes.size(), evaluator.constant(dtype, 0));
  return k.loopNest(
      Dim(p.depthThreads / shuffled), 16, zeros,
      [&](Index part, Registers sums) {
        for (auto [sum, offset] : llvm::zip(sums, results.offsets)) {
          Registers word = k.load(shared, part[0] * pitch + offset, 1);
          sum = add(sum, scalar::unpack(k.b, dtype, word).front());
        }
        return sums;
      });
}

class MatvecEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "matvec"; }
  bool supports(Operation *anchor) const override {
    return tiledEmitter().supports(anchor);
  }

  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override {
    constexpr size_t kMostCandidates = 24;
    Matvec problem(Contraction::match(anchorOf(fusion)).value());
    std::vector<Config> configs;
    for (const MatvecPlan &plan :
         rankMatvecPlans(problem, target, kMostCandidates))
      configs.push_back(plan.toConfig());
    return configs;
  }

  LogicalResult emit(Evaluator &evaluator,
                     const Config &config) const override {
    Matvec problem(Contraction::match(anchorOf(evaluator.fusion)).value());
    MatvecPlan plan = MatvecPlan::fromConfig(config);
    if (!plan.fits(problem, evaluator.k.target))
      return emitError(evaluator.fusion.getLoc())
             << "the matvec config does not divide evenly, or exceeds this "
                "target";
    MatvecKernel(evaluator, problem, plan).emit();
    return success();
  }
};

} // namespace

const Emitter &matvecEmitter() {
  static const MatvecEmitter emitter;
  return emitter;
}

} // namespace graphc::emit
