// Carries the failures of MLIR and of the runtime as llvm::Error.
#pragma once

#include "lib/support/Error.h"
#include "runtime/Status.h"

#include "mlir/Support/LLVM.h"

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace graphc::compiler {

/// Runs `work`. If it fails, its diagnostics become one error with lines such
/// as `file: node "x" (Conv): message`, in which no IR is printed.
llvm::Error captureDiagnostics(mlir::MLIRContext &context, llvm::StringRef file,
                               llvm::function_ref<mlir::LogicalResult()> work);

/// Puts `file: ` before the message of a failure.
inline llvm::Error inFile(llvm::StringRef file, llvm::Error error) {
  if (!error)
    return error;
  return makeError("{}: {}", file.str(), llvm::toString(std::move(error)));
}

template <typename T>
llvm::Expected<T> inFile(llvm::StringRef file, llvm::Expected<T> value) {
  if (!value)
    return inFile(file, value.takeError());
  return value;
}

inline llvm::Error toError(const runtime::Status &status) {
  return status.ok() ? llvm::Error::success()
                     : makeError("{}", status.message());
}

template <typename T>
llvm::Expected<T> toExpected(runtime::Result<T> result) {
  if (!result.ok())
    return toError(result.status());
  return std::move(*result);
}

} // namespace graphc::compiler

/// Returns the llvm::Error `expression` if it is a failure.
#define GRAPHC_CHECK(expression)                                               \
  do {                                                                         \
    if (llvm::Error checked = (expression))                                    \
      return checked;                                                          \
  } while (false)

/// Declares `name` as the value of the llvm::Expected `expression`, or returns
/// its error.
#define GRAPHC_EXPECT(name, expression)                                        \
  auto name##Expected = (expression);                                          \
  if (!name##Expected)                                                         \
    return name##Expected.takeError();                                         \
  auto &name = *name##Expected
