// A unit of the tiled emitter that knows its matrices' layout. Its right
// operand comes from device memory straight into fragments, and its sums can be
// finished where they are.
#pragma once

#include "lib/emit/Fragments.h"
#include "lib/emit/TileUnit.h"

namespace graphc::emit {

class FragmentUnit final : public TileUnit {
public:
  FragmentUnit(KernelBuilder &k, const Tiling &tiling, mlir::Value shared,
               const Dim &thread);

  Registers zeros() override;
  Registers multiply(const Dim &stage, Registers sums) override;
  void spill(llvm::ArrayRef<mlir::Value> row, const Dim &slab) override;

  /// The left operand's fragments for one slice of a stage.
  Registers loadLeft(const Dim &stage, int64_t slice);
  void multiplySlice(llvm::ArrayRef<mlir::Value> left, int64_t slice,
                     Registers &sums);

  /// Where in the tile a column of fragments lies.
  struct Column {
    Dim group, member;
  };
  Column placeOf(int64_t j) const;
  /// The column, in its group, of one of this lane's elements.
  Dim groupColumnOf(const FragmentLayout &role, int64_t j,
                    int64_t element) const {
    return fragments.groupColumnOf(role, element, placeOf(j).member);
  }
  int64_t groupWidth() const { return kGroupSize * t.fragmentN(); }

  using TileUnit::depthOf;
  using TileUnit::rowOf;

  const Fragments fragments;
  /// This lane's words of the right operand in the step that is multiplied: by
  /// slices, and in each by fragments.
  Registers right;
};

} // namespace graphc::emit
