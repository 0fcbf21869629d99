// The parts of a tiled kernel that rely on a known layout of its matrices.
#include "lib/emit/TiledKernel.h"

#include "lib/scalar/ScalarOps.h"

using namespace mlir;

namespace graphc::emit {

/// What `FragmentUnit::right` holds in a step; nothing for another unit.
Registers TiledKernel::fetchFragments(const Dim &step) {
  if (!direct)
    return {};
  const FragmentLayout &role = direct->fragments.layout.right;
  int64_t width = direct->groupWidth();
  Dim groups = floorDiv(c.columns, width);
  Lanes lanes;
  for (int64_t slice : llvm::seq(t.slices())) {
    Dim start = direct->depthOf(slice);
    Value mask =
        k.andNonNegative(nullptr, reductionAt(step, start).conditions.front());
    for (int64_t j : llvm::seq(t.heldN())) {
      // A group beyond the edge reaches no stored result.
      Dim group = floorDiv(firstColumn, width) + direct->placeOf(j).group;
      if (!provablyLess(group, groups))
        group = k.clamp(group, groups);
      for (int64_t element : llvm::seq(Fragments::kElements)) {
        Dim depth = start + direct->fragments.rowOf(role, element);
        Dim column = group * width + direct->groupColumnOf(role, j, element);
        lanes.push_back(
            evaluator.toLane(c.rhsAt(c.resultAt(batch, 0, column),
                                     reductionAt(step, depth).index),
                             mask));
      }
    }
  }
  return scalar::pack(k.b, DType::F16, evaluator.evaluateOrZero(c.rhs, lanes));
}

/// Each slice's fragments are read while the slice before is multiplied, so
/// the matrix units have work when the barrier opens.
void TiledKernel::multiplyAhead(const Dim &step, bool isLast, Registers &sums) {
  for (int64_t slice : llvm::seq(t.slices())) {
    Registers next;
    if (slice + 1 < t.slices()) {
      next = direct->loadLeft(stageOf(step), slice + 1);
    } else if (!isLast) {
      k.barrier();
      next = direct->loadLeft(stageOf(step + 1), 0);
    }
    direct->multiplySlice(left, slice, sums);
    left = next;
  }
}

/// A step stores the left operand of the next, and fetches that of the one
/// after.
Registers TiledKernel::sumAhead(const Dim &steps) {
  SmallVector<Fetched> pending = fetch(0);
  direct->right = fetchFragments(0);
  store(pending, 0);
  if (steps != 1)
    pending = fetch(k.clamp(1, steps));
  k.barrier();
  left = direct->loadLeft(0, 0);

  Registers sums = unit->zeros();
  auto forEachCarried = [&](auto visit) {
    for (Registers *registers : {&sums, &left, &direct->right})
      llvm::for_each(*registers, visit);
    for (Fetched &chunk : pending)
      llvm::for_each(chunk.words, visit);
  };
  auto save = [&] {
    Registers state;
    forEachCarried([&](Value value) { state.push_back(value); });
    return state;
  };
  auto restore = [&](ArrayRef<Value> state) {
    forEachCarried([&](Value &value) { value = state.consume_front(); });
  };
  restore(walk(steps, save(), [&](Dim step, Registers state) {
    restore(state);
    store(pending, step + 1);
    Registers right;
    k.overlap(
        [&] {
          pending = fetch(k.clamp(step + 2, steps));
          right = fetchFragments(k.bind(step + 1, steps));
        },
        [&] { multiplyAhead(step, /*isLast=*/false, sums); });
    direct->right = right;
    return save();
  }));
  return sums;
}

void TiledKernel::finishInPlace(function_ref<ArrayRef<Value>()> getSums) {
  const FragmentLayout &role = direct->fragments.layout.sums;
  int64_t width = direct->groupWidth();
  // By rows of fragments.
  SmallVector<Lanes> lanes(t.heldM());
  for (int64_t i : llvm::seq(t.heldM()))
    for (int64_t j : llvm::seq(t.heldN()))
      for (int64_t element : llvm::seq(Fragments::kElements)) {
        Dim row = firstRow + direct->rowOf(i) +
                  direct->fragments.rowOf(role, element);
        Dim start = firstColumn + direct->placeOf(j).group * width;
        Value mask = k.andLess(bindRow(row, nullptr), start, c.columns);
        Dim column = start + direct->groupColumnOf(role, j, element);
        lanes[i].push_back({c.resultAt(batch, row, column), mask});
      }

  ArrayRef<Value> sums;
  k.overlap(
      [&] {
        for (const Lanes &row : lanes)
          Epilogue(evaluator).prefetch(c.result, row);
      },
      [&] { sums = getSums(); });
  for (auto [i, row] : llvm::enumerate(lanes)) {
    Held results{row, {}};
    for (Value fragment : sums.slice(i * t.heldN(), t.heldN()))
      results.values.append(elementsOf(k, fragment));
    Epilogue epilogue(evaluator);
    epilogue.hold(c.result, std::move(results));
    epilogue.storeResults();
  }
}

} // namespace graphc::emit
