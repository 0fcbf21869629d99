// Finds the operation that first makes a NaN or an infinity.
#pragma once

#include "lib/compiler/Ir.h"

namespace graphc::trace {

/// Gives a program in `Phase::Graph` a last output with a byte for each float
/// tensor that an input or a node provides, if there is any, and describes
/// those tensors.
std::vector<std::string> addChecks(compiler::Ir &program);

/// Throws for the first tensor that `findings`, that output, finds fault with.
void reportChecks(llvm::ArrayRef<std::string> checks,
                  const std::byte *findings);

/// Turns validation off in this thread while it lasts.
class ValidationPause {
public:
  ValidationPause();
  ValidationPause(const ValidationPause &) = delete;
  ValidationPause &operator=(const ValidationPause &) = delete;
  ~ValidationPause();
};

} // namespace graphc::trace
