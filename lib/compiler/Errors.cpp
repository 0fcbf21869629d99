#include "lib/compiler/Errors.h"

#include "dialects/graph/SourceNodes.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace graphc::compiler {
namespace {

std::string format(Diagnostic &diagnostic, StringRef file) {
  std::string whole = diagnostic.str();
  StringRef message = whole;
  std::string place = graph::describeLocation(diagnostic.getLocation());
  if (!graph::getSourceNodes(diagnostic.getLocation()).empty()) {
    place = fmt::format("{}: {}", file.str(), place);
    // The user wrote a node, and has never heard of the op that it became.
    if (message.starts_with("'") && message.contains("' op "))
      message = message.split("' op ").second;
  }
  std::string text =
      fmt::format("{}: {}", place.empty() ? file.str() : place, message.str());
  for (Diagnostic &note : diagnostic.getNotes())
    text += "\nnote: " + note.str();
  return text;
}

} // namespace

llvm::Error captureDiagnostics(MLIRContext &context, StringRef file,
                               function_ref<LogicalResult()> work) {
  context.printOpOnDiagnostic(false);
  std::vector<std::string> messages;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return;
    std::string text = format(diagnostic, file);
    // MLIR follows the message of an op's type inference with this one.
    bool echo = StringRef(text).ends_with("failed to infer returned types");
    if (!echo && !llvm::is_contained(messages, text))
      messages.push_back(std::move(text));
  });
  if (succeeded(work()) && messages.empty())
    return llvm::Error::success();
  if (messages.empty())
    return makeError("{}: the compiler failed without a reason, which is a bug "
                     "in graphc",
                     file.str());
  return makeError("{}", llvm::join(messages, "\n"));
}

} // namespace graphc::compiler
