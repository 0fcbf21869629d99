// Names and bounds the symbols that a run computes.
#pragma once

#include "lib/onnx/Proto.h"
#include "lib/onnx/Tensor.h"

#include <set>

namespace graphc::onnx {

/// A symbol is called `NODE.ROLE`, with `.2` and so on after it if the node is
/// imported again. `--dim NODE.ROLE=LO..HI` makes HI the upper end of them all.
class ComputedSymbols {
public:
  /// Takes from `dims` the entries that are named after a node of `graph`.
  ComputedSymbols(const GraphProto &graph, std::map<std::string, Range> &dims);

  /// A new name, for the node at the builder's location.
  std::string newName(const GraphBuilder &builder, llvm::StringRef role);
  /// The upper end that the user gave.
  std::optional<int64_t> given(llvm::StringRef name) const;
  /// A symbol of that range, but for an upper end that the user gave. It is
  /// never a constant, and fits a kernel's indices.
  Dim symbol(llvm::StringRef name, Range range) const;

  /// Says how to give the bound that `what` lacks.
  [[noreturn]] static void refuseUnbounded(llvm::StringRef name,
                                           const std::string &what);
  /// `--dim NODE.ROLE=0..`, which the upper end completes.
  static std::string flagFor(llvm::StringRef name);

  /// The role of the symbol that counts a loop's steps.
  static constexpr llvm::StringLiteral kSteps = "steps";
  static bool dependsOnStep(const Dim &dim);

private:
  std::map<std::string, int64_t, std::less<>> bounds;
  std::set<std::string> taken;
};

} // namespace graphc::onnx
