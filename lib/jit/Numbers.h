// Numbers: scalars on the host, which belong to no device.
//
// An elementwise operation on numbers alone gives a number at once. Under
// `jit`, an argument that is a number has a stand-in, and so has each number
// that is derived from it. A derived stand-in remembers its operation and its
// inputs, so that a replay can do on the host just what the function would.
#pragma once

#include "lib/jit/Node.h"

#include <map>

namespace graphc::trace {

inline bool isNumber(const Node &node) { return !node.device; }

/// Whether the operation is one on numbers that gives a number.
bool staysOnHost(const Operation &operation, llvm::ArrayRef<Tensor> inputs);
/// The result of such an operation.
Tensor computeNumber(const char *name, const Operation &operation,
                     llvm::ArrayRef<Tensor> inputs);

/// From all of the number's digits. It must fit an integer type, and under
/// validation a float type too.
Tensor convertNumber(const char *name, Tensor number, DType dtype);

/// The numbers that a traced function derives from its arguments.
class DerivedNumbers {
public:
  /// Tells which argument a stand-in is, and gives nothing for a derived one.
  using ArgumentOf = llvm::function_ref<std::optional<size_t>(Node &)>;

  /// Returns the position of a derived stand-in among the results of `compute`.
  size_t add(Node &standIn, ArgumentOf argumentOf);
  /// Frees what only `add` needs.
  void finish();

  std::vector<Tensor> compute(llvm::ArrayRef<Tensor> arguments) const;

private:
  /// A constant, an argument, or an operation on earlier steps.
  struct Step {
    Tensor constant;
    std::optional<size_t> argument;
    Operation operation;
    llvm::SmallVector<size_t, 3> inputs;
  };
  size_t addStep(Node &node, std::optional<size_t> argument);

  std::vector<Step> steps;
  std::map<const Node *, size_t> byNode;
  /// Equal steps are computed once.
  std::map<std::vector<uint64_t>, size_t> byContents;
};

} // namespace graphc::trace
