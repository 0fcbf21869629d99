// Holds a model to the limits of lib/support/Limits.h.
#pragma once

#include "lib/onnx/Proto.h"
#include "lib/support/Dim.h"

namespace graphc::onnx {

/// Refuses a shape that no device could hold. Negative extents are ignored.
void checkSize(llvm::ArrayRef<int64_t> shape, const std::string &subject);

/// The same for a node's result, whose expressions must also be short enough to
/// be multiplied together.
void checkResultSize(llvm::ArrayRef<Dim> shape);

/// Refuses, before any is imported, functions that call each other too often.
void checkNodeCount(const ModelProto &model);

/// The work that one import has done. Once either kind is spent it stays so,
/// also for the attempts that follow a refusal.
class Budget {
public:
  /// Counts nodes or ops without refusing, for where nothing may be thrown.
  void addNodes(int64_t count) { nodes += count; }
  void spendNodes(int64_t count);
  /// Comes before `subject` is computed on the host.
  void spendElements(double count, const std::string &subject);

private:
  int64_t nodes = 0;
  double elements = 0;
};

} // namespace graphc::onnx
