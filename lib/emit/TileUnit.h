// The arithmetic of the tiled emitter: one unit's share of a staged tile.
#pragma once

#include "lib/emit/KernelBuilder.h"
#include "lib/emit/Tiling.h"

namespace graphc::emit {

/// Offsets into `shared` count 16-byte chunks.
class TileUnit {
public:
  /// A subgroup with cooperative matrices or a thread with plain multiply-adds,
  /// as the tiling says.
  static std::unique_ptr<TileUnit> create(KernelBuilder &k,
                                          const Tiling &tiling,
                                          mlir::Value shared,
                                          const Dim &thread);
  TileUnit(KernelBuilder &k, const Tiling &tiling, mlir::Value shared,
           const Dim &unit);
  virtual ~TileUnit() = default;

  /// The sums of all fragments, row by row.
  virtual Registers zeros() = 0;
  /// Adds the product of the operands that are staged at `stage`.
  virtual Registers multiply(const Dim &stage, Registers sums) = 0;
  /// Writes one row of fragments into the slab at `slab`. Each of the `unitsK`
  /// partial sums gets `slabRows` rows of it.
  virtual void spill(llvm::ArrayRef<mlir::Value> row, const Dim &slab) = 0;

protected:
  /// Where in the tile this unit's `i`-th fragment starts, along each axis.
  Dim rowOf(int64_t i) const { return (unitM + i * t.unitsM) * t.fragmentM(); }
  Dim columnOf(int64_t i) const {
    return (unitN + i * t.unitsN) * t.fragmentN();
  }
  Dim depthOf(const Dim &i) const {
    return (unitK + i * t.unitsK) * t.fragmentK();
  }
  /// The type of a cooperative matrix, and one of the left operand.
  mlir::Type tileType(unsigned role) const;
  mlir::Value loadLeftTile(const Dim &stage, int64_t i, const Dim &slice);
  /// The element offset, in a stage, of an operand's element.
  Dim lhsOffset(const Dim &row, const Dim &depth) const;
  Dim rhsOffset(const Dim &column, const Dim &depth) const;
  /// The line of a slab where this unit's fragments start.
  Dim slabLine() const { return unitK * t.slabRows() + rowOf(0); }
  /// The element offset, in a slab, of this unit's fragment `j`.
  Dim slabOffset(int64_t j) const;

  KernelBuilder &k;
  const Tiling &t;
  mlir::Value shared;

  Dim unitM, unitN, unitK;
};

} // namespace graphc::emit
