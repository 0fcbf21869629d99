// The arithmetic of attention's backward kernels, on fragments: cooperative
// matrices, or one element in each thread of a team.
#pragma once

#include "lib/emit/BackwardTiling.h"
#include "lib/scalar/Register.h"

namespace graphc::emit {

/// Fragment (i, j) is in this unit's `i`th row of fragments. Lists of them go
/// row by row.
class BackwardUnit {
public:
  static std::unique_ptr<BackwardUnit> create(KernelBuilder &k,
                                              const BackwardTiling &tiling,
                                              mlir::Value shared,
                                              const Dim &thread);
  BackwardUnit(KernelBuilder &k, const BackwardTiling &tiling,
               mlir::Value shared, const Dim &thread)
      : k(k), t(tiling), shared(shared), unit(floorDiv(thread, t.unitSize())),
        lane(mod(thread, t.unitSize())) {}
  virtual ~BackwardUnit() = default;

  using Function = llvm::function_ref<scalar::Reg(scalar::Regs)>;
  /// How far apart, in chunks, a table of f32 has its rows, and whether they
  /// are the own rows. With a pitch of 0 all rows are the first.
  struct Table {
    Dim start;
    int64_t pitch;
    bool hasOwnRows;
  };

  virtual mlir::Value splat(float value) = 0;
  /// A function of the elements at each place.
  virtual mlir::Value map(mlir::ValueRange fragments, Function function) = 0;
  virtual mlir::Value load(const Table &table, int64_t i, int64_t j) = 0;
  /// Lets `multiplyRows` keep this panel, which no longer changes, at hand.
  virtual void hold(const Panel &own) {}
  /// The product of each own row with each other row.
  virtual Registers multiplyRows(const Panel &own, const Panel &other) = 0;

  /// Zeros for this unit's part of `results()`.
  virtual Registers zeroSums() = 0;
  /// Adds `weights`, a step's worth, times `summed()`.
  virtual Registers addWeighted(Registers weights, Registers sums) = 0;
  virtual void spillSums(Registers sums) = 0;
  /// Writes a fragment as f32 into `results()`, from `chunk` of its rows on.
  virtual void spill(mlir::Value fragment, int64_t i, int64_t chunk) = 0;

protected:
  KernelBuilder &k;
  const BackwardTiling &t;
  mlir::Value shared;
  Dim unit, lane;
};

} // namespace graphc::emit
