#include "lib/emit/FragmentUnit.h"

#include "lib/emit/TensorMemory.h"

using namespace mlir;

namespace graphc::emit {
namespace {

constexpr int64_t kWords = Fragments::kElements / 2;

} // namespace

FragmentUnit::FragmentUnit(KernelBuilder &k, const Tiling &tiling, Value shared,
                           const Dim &thread)
    : TileUnit(k, tiling, shared, floorDiv(thread, k.target.subgroupSize)),
      fragments(k, mod(thread, k.target.subgroupSize)) {}

Registers FragmentUnit::zeros() {
  return Registers(t.heldM() * t.heldN(),
                   kernel::TileZeroOp::create(k.b, tileType(2)));
}

/// Units take whole groups in turn. An odd fragment shares one with another's.
FragmentUnit::Column FragmentUnit::placeOf(int64_t j) const {
  Dim first = j / kGroupSize * t.unitsN;
  if (j < t.heldN() / kGroupSize * kGroupSize)
    return {first + unitN, j % kGroupSize};
  return {first + floorDiv(unitN, kGroupSize), mod(unitN, kGroupSize)};
}

Registers FragmentUnit::loadLeft(const Dim &stage, int64_t slice) {
  Registers left;
  for (int64_t i : llvm::seq(t.heldM()))
    left.push_back(loadLeftTile(stage, i, slice));
  return left;
}

void FragmentUnit::multiplySlice(ArrayRef<Value> left, int64_t slice,
                                 Registers &sums) {
  for (int64_t j : llvm::seq(t.heldN())) {
    Value tile = kernel::TileJoinOp::create(
        k.b, tileType(1),
        ArrayRef(right).slice((slice * t.heldN() + j) * kWords, kWords));
    for (int64_t i : llvm::seq(t.heldM())) {
      Value &sum = sums[i * t.heldN() + j];
      sum =
          kernel::TileMulAddOp::create(k.b, sum.getType(), left[i], tile, sum);
    }
  }
}

Registers FragmentUnit::multiply(const Dim &stage, Registers sums) {
  for (int64_t slice : llvm::seq(t.slices()))
    multiplySlice(loadLeft(stage, slice), slice, sums);
  return sums;
}

void FragmentUnit::spill(ArrayRef<Value> row, const Dim &slab) {
  const FragmentLayout &role = fragments.layout.sums;
  int64_t perChunk = t.spilledPerChunk();
  Lanes lanes;
  Registers values;
  for (auto [j, sums] : llvm::enumerate(row)) {
    values.append(elementsOf(k, sums));
    for (int64_t element : llvm::seq(Fragments::kElements)) {
      Dim line = slabLine() + fragments.rowOf(role, element);
      lanes.push_back({{(slab + line * t.resultPitch()) * perChunk +
                        placeOf(int64_t(j)).group * groupWidth() +
                        groupColumnOf(role, int64_t(j), element)}});
    }
  }
  Type type = graph::getTensorType(
      k.b.getContext(), Dims{t.sharedChunks() * perChunk}, t.spilledType());
  TensorMemory(k).store(shared, type, lanes, values);
}

} // namespace graphc::emit
