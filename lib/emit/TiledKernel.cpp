#include "lib/emit/TiledKernel.h"

#include "lib/scalar/ScalarOps.h"

#include <numeric>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

void TiledKernel::emit() {
  // Workgroups that read the same rows run together.
  Dims grid{c.batches, ceilDiv(c.rows, t.tileM), ceilDiv(c.columns, t.tileN)};
  k.launch(product(grid), t.threads(), t.matrices, [&](Dim workgroup, Dim id) {
    Index place = delinearize(workgroup, grid);
    if (t.band > 1)
      orderInBands(place, grid);
    batch = k.bind(place[0], grid[0]);
    firstRow = k.bind(place[1], grid[1]) * t.tileM;
    firstColumn = k.bind(place[2], grid[2]) * t.tileN;
    thread = k.bind(id, t.threads());
    shared = k.shared(t.sharedChunks() * 16);
    if (t.direct)
      unit.reset(direct = new FragmentUnit(k, t, shared, id));
    else
      unit = TileUnit::create(k, t, shared, id);

    // The last step fetches no operands, so it has the registers and the time
    // to fetch those of the epilogue.
    Dim steps = max(product(stepShape()), 1);
    Registers sums = steps == 1 ? Registers() : sumAllButLastStep(steps);
    auto completeSums = [&]() -> ArrayRef<Value> {
      return sums = sumLastStep(steps,
                                steps == 1 ? sumAllButLastStep(steps) : sums);
    };
    if (!t.spill)
      return finishInPlace(completeSums);
    int64_t passes =
        llvm::divideCeil(t.heldM(), t.sharedChunks() / t.slabChunks());
    int64_t atOnce = llvm::divideCeil(t.heldM(), passes);
    finishSlabs(completeSums, 0, atOnce);
    for (int64_t first = atOnce; first < t.heldM(); first += atOnce)
      finishSlabs([&] { return ArrayRef(sums); }, first,
                  std::min(atOnce, t.heldM() - first));
  });
}

/// The rows that fill no band keep their order.
void TiledKernel::orderInBands(Index &place, ArrayRef<Dim> grid) {
  Dim number = k.bind(place[1] * grid[2] + place[2], grid[1] * grid[2]);
  Index inBand =
      delinearize(number, Dims{ceilDiv(grid[1], t.band), grid[2], t.band});
  Value isBanded =
      k.andLess(nullptr, number, floorDiv(grid[1], t.band) * t.band * grid[2]);
  auto choose = [&](size_t axis, const Dim &banded) {
    place[axis] = k.bind(
        k.select(isBanded, k.materialize(banded), k.materialize(place[axis])),
        grid[axis]);
  };
  choose(1, inBand[0] * t.band + inBand[2]);
  choose(2, inBand[1]);
}

/// Shared memory serves eight threads' chunks at once if they lie in different
/// banks. With an odd pitch that holds for eight chunks of a line, and for runs
/// of `n` chunks in every `n`-th line.
SmallVector<TiledKernel::Share> TiledKernel::shareOut(int64_t lines,
                                                      int64_t chunksPerLine) {
  int64_t run = std::gcd(chunksPerLine, 8);
  Dims order{chunksPerLine / run, ceilDiv(lines, 8), run, 8 / run, run};
  int64_t total = product(order).value();
  SmallVector<Share> shares;
  for (int64_t first = 0; first < total; first += t.threads()) {
    Index place = delinearize(thread + first, order);
    Dim line = place[1] * 8 + place[3] * run + place[2];
    Value mask = k.andLess(nullptr, thread + first, total);
    shares.push_back(
        {line, place[0] * run + place[4], k.andLess(mask, line, lines)});
  }
  return shares;
}

/// The steps of the walk over the depth.
Dims TiledKernel::stepShape() const {
  if (t.taps == 1)
    return {ceilDiv(c.depth(), t.tileK)};
  Dims shape(ArrayRef(c.reductionShape).drop_back(2));
  shape.push_back(ceilDiv(c.reductionShape.back(), t.tileK));
  return shape;
}

/// What `depth`, a position in a staged tile, stands for in a step.
Access TiledKernel::reductionAt(const Dim &step, const Dim &depth) const {
  if (t.taps == 1) {
    Dim flat = step * t.tileK + depth;
    return {delinearize(flat, c.reductionShape), {c.depth() - 1 - flat}};
  }
  Index index = delinearize(step, stepShape());
  Dim channel = index.pop_back_val() * t.tileK + mod(depth, t.tileK);
  index.append({floorDiv(depth, t.tileK), channel});
  return {index, {c.reductionShape.back() - 1 - channel}};
}

void TiledKernel::fetchOperand(bool isLhs, const Dim &step,
                               SmallVectorImpl<Fetched> &fetched) {
  StagedOperand staged = isLhs ? t.lhs() : t.rhs();
  const Dim &extent = isLhs ? c.rows : c.columns;
  int64_t width = t.chunkElements();
  SmallVector<Share> shares = shareOut(staged.lines, staged.chunksPerLine);

  Lanes lanes;
  for (const Share &share : shares) {
    for (int64_t i : llvm::seq(width)) {
      Dim along = share.chunk * width + i;
      auto [reduction, inside] =
          reductionAt(step, staged.alongDepth ? along : share.line);
      Dim outer = (isLhs ? firstRow : firstColumn) +
                  (staged.alongDepth ? share.line : along);
      Value mask = k.andNonNegative(share.mask, inside.front());
      // What lies beyond the edge reaches no stored result. Repeating the last
      // line costs nothing in the loop, but inside a vector it takes a mask.
      // So does a row that sliding taps read as the last line's padding.
      if (!staged.alongDepth || (isLhs && t.taps > 1))
        mask = k.andLess(mask, outer, extent);
      if (staged.alongDepth)
        outer = k.clamp(outer, extent);
      lanes.push_back(evaluator.toLane(
          isLhs ? c.lhsAt(c.resultAt(batch, outer, 0), reduction)
                : c.rhsAt(c.resultAt(batch, 0, outer), reduction),
          mask));
    }
  }
  Registers values = evaluator.evaluateOrZero(isLhs ? c.lhs : c.rhs, lanes);
  for (auto [i, share] : llvm::enumerate(shares))
    fetched.push_back({share.line * staged.pitch() + share.chunk +
                           (isLhs ? 0 : t.lhs().size()),
                       share.mask,
                       scalar::pack(k.b, t.stagedType(),
                                    ArrayRef(values).slice(i * width, width))});
}

SmallVector<TiledKernel::Fetched> TiledKernel::fetch(const Dim &step) {
  SmallVector<Fetched> fetched;
  fetchOperand(/*isLhs=*/true, step, fetched);
  if (!direct)
    fetchOperand(/*isLhs=*/false, step, fetched);
  return fetched;
}

void TiledKernel::store(ArrayRef<Fetched> fetched, const Dim &step) {
  for (const Fetched &chunk : fetched)
    k.when(chunk.mask,
           [&] { k.store(shared, stageOf(step) + chunk.offset, chunk.words); });
}

Registers TiledKernel::walk(const Dim &steps, Registers carried,
                            KernelBuilder::LoopBody body) {
  Dim rounds = floorDiv(steps - 1, t.unroll);
  carried = k.loop(rounds, std::move(carried), [&](Dim round, Registers state) {
    for (int64_t i : llvm::seq(t.unroll))
      state = body(round * t.unroll + i, std::move(state));
    return state;
  });
  return k.loop(mod(steps - 1, t.unroll), std::move(carried),
                [&](Dim, Registers state) {
                  return body(rounds * t.unroll, std::move(state));
                });
}

/// Leaves the last step staged.
Registers TiledKernel::sumAllButLastStep(const Dim &steps) {
  if (t.ahead)
    return sumAhead(steps);
  // A direct unit's right operand is carried after the sums.
  Registers state = unit->zeros();
  size_t count = state.size();
  auto takeSums = [&](Registers &state) {
    if (direct)
      direct->right.assign(state.begin() + count, state.end());
    state.truncate(count);
  };
  SmallVector<Fetched> first = fetch(0);
  state.append(fetchFragments(0));
  store(first, 0);
  k.barrier();
  state = walk(steps, state, [&](Dim step, Registers sums) {
    takeSums(sums);
    SmallVector<Fetched> next;
    Registers right;
    k.overlap(
        [&] {
          Dim following = k.bind(step + 1, steps);
          next = fetch(following);
          right = fetchFragments(following);
        },
        [&] { sums = unit->multiply(stageOf(step), std::move(sums)); });
    if (t.stages == 1)
      k.barrier();
    store(next, step + 1);
    k.barrier();
    sums.append(right);
    return sums;
  });
  takeSums(state);
  return state;
}

Registers TiledKernel::sumLastStep(const Dim &steps, Registers sums) {
  if (!t.ahead)
    return unit->multiply(stageOf(steps - 1), std::move(sums));
  multiplyAhead(steps - 1, /*isLast=*/true, sums);
  return sums;
}

Value TiledKernel::bindRow(Dim &row, Value mask) {
  mask = k.andLess(mask, row, c.rows);
  // Rows that keep their structure differ by constants in memory.
  if (t.spill || t.taps > 1)
    row = k.bind(row, row.range().hi + 1);
  if (t.taps > 1)
    mask = k.andNonNegative(mask, c.gapCondition(c.resultAt(batch, row, 0)));
  return mask;
}

void TiledKernel::finishSlabs(function_ref<ArrayRef<Value>()> getSums,
                              int64_t first, int64_t count) {
  int64_t width = byteSize(dtypeOf(c.result)) < 4 ? 8 : 4;
  SmallVector<Share> shares = shareOut(count * t.slabRows(), t.tileN / width);
  Lanes lanes;
  for (const Share &share : shares) {
    Dim row = firstRow + first * t.slabRows() + share.line;
    Value mask = bindRow(row, share.mask);
    for (int64_t i : llvm::seq(width)) {
      Dim column = firstColumn + share.chunk * width + i;
      lanes.push_back(
          {c.resultAt(batch, row, column), k.andLess(mask, column, c.columns)});
    }
  }

  Epilogue epilogue(evaluator);
  k.overlap([&] { epilogue.prefetch(c.result, lanes); },
            [&] {
              ArrayRef<Value> sums = getSums();
              k.barrier();
              for (int64_t i : llvm::seq(count))
                unit->spill(sums.slice((first + i) * t.heldN(), t.heldN()),
                            i * t.slabChunks());
              k.barrier();
            });

  Held results{lanes, {}};
  for (const Share &share : shares) {
    Dim line = share.line;
    if (t.unitsK > 1)
      line =
          line + floorDiv(line, t.slabRows()) * t.slabRows() * (t.unitsK - 1);
    for (int64_t half : llvm::seq(width / t.spilledPerChunk())) {
      Registers total;
      for (int64_t part : llvm::seq(t.unitsK)) {
        Dim chunk = (line + part * t.slabRows()) * t.resultPitch() +
                    share.chunk * (width / t.spilledPerChunk()) + half;
        Registers values = scalar::unpack(k.b, t.spilledType(),
                                          k.load(shared, chunk, 4, share.mask));
        for (auto [value, sum] : llvm::zip(values, total))
          value =
              scalar::emitBinary(k.b, BinaryKind::Add, t.sumType, sum, value);
        total = values;
      }
      results.values.append(total);
    }
  }
  epilogue.hold(c.result, std::move(results));
  epilogue.storeResults();
}

} // namespace graphc::emit
