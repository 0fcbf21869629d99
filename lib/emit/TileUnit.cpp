#include "lib/emit/TileUnit.h"

#include "lib/scalar/ScalarOps.h"

using namespace mlir;

namespace graphc::emit {
namespace {

/// `offset` counts f16 elements.
Value loadTile(KernelBuilder &k, Type type, Value shared, const Dim &stage,
               const Dim &offset, int64_t pitch, bool byColumns) {
  return kernel::TileLoadOp::create(k.b, type, shared,
                                    k.materialize(stage + floorDiv(offset, 8)),
                                    pitch, byColumns);
}

class MatrixUnit final : public TileUnit {
public:
  using TileUnit::TileUnit;

  Registers zeros() override {
    return Registers(t.heldM() * t.heldN(),
                     kernel::TileZeroOp::create(k.b, tileType(2)));
  }

  Registers multiply(const Dim &stage, Registers sums) override {
    int64_t unroll = t.isEmulated() ? 1 : t.slices();
    return k.loopNest(
        Dim(t.slices()), unroll, sums, [&](Index place, Registers sums) {
          const Dim &slice = place.front();
          Registers left;
          for (int64_t i : llvm::seq(t.heldM()))
            left.push_back(loadLeftTile(stage, i, slice));
          for (int64_t j : llvm::seq(t.heldN())) {
            Value right = loadTile(k, tileType(1), shared, stage,
                                   rhsOffset(columnOf(j), depthOf(slice)),
                                   t.rhs().pitch(), t.rhs().alongDepth);
            for (int64_t i : llvm::seq(t.heldM())) {
              Value &sum = sums[i * t.heldN() + j];
              sum = kernel::TileMulAddOp::create(k.b, sum.getType(), left[i],
                                                 right, sum);
            }
          }
          return sums;
        });
  }

  void spill(ArrayRef<Value> row, const Dim &slab) override {
    for (auto [j, sum] : llvm::enumerate(row))
      kernel::TileStoreOp::create(
          k.b, sum, shared,
          k.materialize(slab +
                        floorDiv(slabOffset(int64_t(j)), t.spilledPerChunk())),
          t.resultPitch(), t.spilledType() == DType::F16);
  }
};

class ThreadUnit final : public TileUnit {
public:
  using TileUnit::TileUnit;

  Registers zeros() override {
    return Registers(t.heldM() * t.heldN(),
                     scalar::emitConstant(k.b, t.sumType, 0));
  }

  Registers multiply(const Dim &stage, Registers sums) override {
    // The four depths of a fragment: one chunk, or a word of four lines.
    auto load = [&](const Dim &offset, const StagedOperand &operand) {
      Registers words;
      if (operand.alongDepth)
        words = k.load(shared, stage + floorDiv(offset, 4), 4);
      else
        for (int64_t line : llvm::seq(4))
          words.append(
              k.load(shared, (stage + line * operand.pitch()) * 4 + offset, 1));
      return scalar::unpack(k.b, t.sumType, words);
    };
    int64_t unroll = std::max<int64_t>(128 / int64_t(sums.size()), 1);
    return k.loopNest(
        Dim(t.slices()), unroll, sums, [&](Index slice, Registers sums) {
          SmallVector<Registers> left;
          for (int64_t i : llvm::seq(t.heldM()))
            left.push_back(
                load(lhsOffset(rowOf(i), depthOf(slice[0])), t.lhs()));
          for (int64_t j : llvm::seq(t.heldN())) {
            Registers right =
                load(rhsOffset(columnOf(j), depthOf(slice[0])), t.rhs());
            for (auto [depth, factor] : llvm::enumerate(right))
              for (int64_t i : llvm::seq(t.heldM())) {
                Value &sum = sums[i * t.heldN() + j];
                sum = k.fma(left[i][depth], factor, sum);
              }
          }
          return sums;
        });
  }

  void spill(ArrayRef<Value> row, const Dim &slab) override {
    for (auto [j, sum] : llvm::enumerate(row))
      k.store(shared, slab * 4 + slabOffset(int64_t(j)),
              scalar::pack(k.b, t.sumType, sum));
  }
};

Dim offsetIn(const StagedOperand &operand, int64_t chunkElements,
             const Dim &outer, const Dim &depth) {
  int64_t pitch = operand.pitch() * chunkElements;
  return operand.alongDepth ? outer * pitch + depth : depth * pitch + outer;
}

} // namespace

std::unique_ptr<TileUnit> TileUnit::create(KernelBuilder &k,
                                           const Tiling &tiling, Value shared,
                                           const Dim &thread) {
  if (tiling.matrices)
    return std::make_unique<MatrixUnit>(
        k, tiling, shared, floorDiv(thread, k.target.subgroupSize));
  return std::make_unique<ThreadUnit>(k, tiling, shared, thread);
}

TileUnit::TileUnit(KernelBuilder &k, const Tiling &tiling, Value shared,
                   const Dim &unit)
    : k(k), t(tiling), shared(shared) {
  Index place = delinearize(unit, toDims({t.unitsK, t.unitsM, t.unitsN}));
  unitK = place[0];
  unitM = place[1];
  unitN = place[2];
}

Type TileUnit::tileType(unsigned role) const {
  return kernel::TileType::get(k.b.getContext(),
                               role == 1 ? t.fragmentK() : t.fragmentM(),
                               role == 0 ? t.fragmentK() : t.fragmentN(), role);
}

Value TileUnit::loadLeftTile(const Dim &stage, int64_t i, const Dim &slice) {
  return loadTile(k, tileType(0), shared, stage,
                  lhsOffset(rowOf(i), depthOf(slice)), t.lhs().pitch(),
                  !t.lhs().alongDepth);
}

Dim TileUnit::lhsOffset(const Dim &row, const Dim &depth) const {
  return offsetIn(t.lhs(), t.chunkElements(),
                  row + floorDiv(depth, t.tileK) * t.tapDistance,
                  mod(depth, t.tileK));
}

Dim TileUnit::rhsOffset(const Dim &column, const Dim &depth) const {
  return offsetIn(t.rhs(), t.chunkElements(), column, depth) +
         t.lhs().size() * t.chunkElements();
}

Dim TileUnit::slabOffset(int64_t j) const {
  return slabLine() * t.resultPitch() * t.spilledPerChunk() + columnOf(j);
}

} // namespace graphc::emit
