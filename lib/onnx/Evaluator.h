// Finds the values of tensors while a model is being imported.
//
// Operators build graph ops without asking what they are for, so Shape is a
// concat of extents and constants. When a value must be known, the ops behind
// it are run: by the reference interpreter on numbers, and else symbolically.
#pragma once

#include "lib/onnx/Budget.h"
#include "lib/onnx/Import.h"
#include "lib/onnx/ShapeArithmetic.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace graphc::onnx {

/// At least one form is present; small tensors of numbers have both.
struct KnownValue {
  std::optional<HostTensor> numbers;
  std::optional<SymbolicTensor> symbolic;
};

class Evaluator {
public:
  /// The names of the inputs whose `values` are asked for go to
  /// `specialisedOn`.
  Evaluator(GraphBuilder &builder, Budget &budget,
            const std::map<std::string, HostTensor> &values,
            std::vector<std::string> *specialisedOn)
      : builder(builder), budget(budget), values(values),
        specialisedOn(specialisedOn) {}

  /// The value of a small tensor, if it follows from the model alone.
  std::optional<KnownValue> peek(const Tensor &tensor);
  /// The value, even at the price of guards and of specialising on inputs. If
  /// there is none, `obstacle` completes "the value ..." with the reason.
  std::optional<KnownValue> demand(const Tensor &tensor, std::string &obstacle);

  /// The same tensor, as constants and extents if it is a known list of
  /// integers.
  Tensor simplify(const Tensor &tensor);

  /// Takes `elements` as the value of a list of integers from now on.
  void assume(const Tensor &tensor, ArrayRef<Dim> elements);
  /// Forgets what was learnt since `earlier` was copied from this.
  void rewind(Evaluator earlier);

private:
  /// Whether `op` would do a model's real work, which belongs on the device.
  bool computesOnData(mlir::Operation *op);
  std::optional<KnownValue> evaluate(mlir::Value root, std::string *obstacle);
  std::optional<KnownValue> evaluateOp(mlir::Operation *op, bool mayGuard);
  std::optional<KnownValue> readInput(mlir::BlockArgument input,
                                      std::string &obstacle);

  GraphBuilder &builder;
  Budget &budget;
  const std::map<std::string, HostTensor> &values;
  std::vector<std::string> *specialisedOn;
  llvm::DenseMap<mlir::Value, KnownValue> known;
  /// Values that `peek` has failed on.
  llvm::DenseSet<mlir::Value> hidden;
  /// Values that depend on those of inputs.
  llvm::DenseSet<mlir::Value> specialised;
};

} // namespace graphc::onnx
