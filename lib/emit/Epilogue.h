// Carries elements that an anchor produced on to the fusion's results.
//
// The Evaluator pulls, which suits producers. Consumers are pushed: a thread
// holds the anchor's value at some index, and each op after it says where that
// element goes. Their other operands are pulled at that place.
#pragma once

#include "lib/emit/Evaluator.h"

namespace graphc::emit {

/// Whether each element of the operands of `op` goes to exactly one place.
bool isPushable(mlir::Operation *op);

/// The place in a pushable op's result of its operand's element at `index`.
Index pushIndex(mlir::Operation *op, llvm::ArrayRef<Dim> index);

/// Elements of one tensor that a thread holds.
struct Held {
  Lanes lanes;
  Registers values;
};

class Epilogue {
public:
  explicit Epilogue(Evaluator &evaluator) : evaluator(evaluator) {}

  void hold(mlir::Value tensor, Held elements);
  /// The elements of `tensor` that follow from those held; null if none do.
  const Held *follow(mlir::Value tensor);
  /// Stores what follows for each result, where `mask` holds too.
  void storeResults(mlir::Value mask = nullptr);
  /// Pulls now what `storeResults` will need for these lanes of `tensor`.
  void prefetch(mlir::Value tensor, Lanes lanes);

private:
  std::optional<Held> push(mlir::Operation *op);

  Evaluator &evaluator;
  struct ValueHash {
    size_t operator()(mlir::Value value) const { return hash_value(value); }
  };
  std::unordered_map<mlir::Value, std::optional<Held>, ValueHash> held;
};

/// The values that a fusion yields.
mlir::ValueRange resultsOf(graph::FusionOp fusion);

} // namespace graphc::emit
