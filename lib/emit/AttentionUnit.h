// The arithmetic of the attention emitter: one unit's queries against the keys
// and values that are staged in shared memory.
#pragma once

#include "lib/emit/AttentionTiling.h"
#include "lib/emit/KernelBuilder.h"
#include "lib/scalar/Register.h"

namespace graphc::emit {

class AttentionUnit {
public:
  /// `firstQuery` is that of the workgroup.
  AttentionUnit(KernelBuilder &k, graph::AttentionOp op,
                const AttentionTiling &tiling, mlir::Value shared,
                const Dim &thread, const Dim &firstQuery);
  virtual ~AttentionUnit() = default;

  /// Which of a step's keys belongs in a row of `keys()`.
  virtual Dim keyInRow(const Dim &row) const { return row; }
  /// The state before any key. The queries are staged, and the keys are not.
  virtual Registers start() = 0;
  /// Takes in the step that is staged `stage` chunks after the first stage.
  virtual Registers advance(const Dim &stage, const Dim &firstKey,
                            Registers state) = 0;
  /// Writes this unit's rows of `results()`.
  virtual void finish(Registers state) = 0;

protected:
  using Reg = scalar::Reg;

  /// The first peak. Being finite, it gives a score of -infinity no weight.
  static constexpr float kLowest = std::numeric_limits<float>::lowest();

  Reg number(double value) const;
  /// Without a mask, scores count powers of two, which saves a product each.
  Reg score(Reg product) const;
  Reg score(Reg product, Reg mask) const;
  /// The weight of `score` beside that of `peak`.
  Reg weigh(Reg score, Reg peak) const;
  /// Either, if one is NaN.
  Reg greater(Reg a, Reg b) const;
  /// An element of the result, from its weighted sum and the sum of weights.
  Reg divide(Reg sum, Reg total, Reg undefined) const;
  /// The result of a row that has no softmax.
  Reg undefinedResult() const;

  KernelBuilder &k;
  mutable graph::AttentionOp op;
  const AttentionTiling &t;
  mlir::Value shared;
  Dim firstQuery, part, unit, lane;
};

std::unique_ptr<AttentionUnit>
createMatrixAttention(KernelBuilder &k, graph::AttentionOp op,
                      const AttentionTiling &tiling, mlir::Value shared,
                      const Dim &thread, const Dim &firstQuery);
std::unique_ptr<AttentionUnit>
createThreadAttention(KernelBuilder &k, graph::AttentionOp op,
                      const AttentionTiling &tiling, mlir::Value shared,
                      const Dim &thread, const Dim &firstQuery);

} // namespace graphc::emit
