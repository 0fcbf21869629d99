#include "lib/shader/Shader.h"
#include "lib/support/Error.h"

#include "llvm/ADT/StringExtras.h"

namespace graphc::shader {
namespace {

llvm::Error checkCount(const char *role, llvm::ArrayRef<Buffer> buffers,
                       size_t given) {
  if (given == buffers.size())
    return llvm::Error::success();
  std::string labels;
  for (const Buffer &buffer : buffers)
    labels += (labels.empty() ? ": " : ", ") + buffer.label;
  return makeError("it was given {} {}{}, but has {}{}\nnote: inputs are the "
                   "readonly buffers, and outputs all the others",
                   given, role, given == 1 ? "" : "s", buffers.size(), labels);
}

/// What is wrong with the size, or nothing.
std::string checkSize(const Block &block, const Operand &operand) {
  Dim size = product(operand.shape) * int64_t(byteSize(operand.dtype));
  if (!size.isConstant())
    return "";
  auto bytes = uint64_t(size.value());
  if (block.stride == 0)
    return bytes == block.fixedBytes
               ? ""
               : fmt::format("takes {} bytes, not {}", block.fixedBytes, bytes);
  if (bytes >= block.fixedBytes &&
      (bytes - block.fixedBytes) % block.stride == 0)
    return "";
  return fmt::format(
      "takes {}a multiple of {} bytes, not {}",
      block.fixedBytes ? fmt::format("{} bytes and ", block.fixedBytes) : "",
      block.stride, bytes);
}

/// What is wrong with the operand, or nothing.
std::string check(const Buffer &buffer, const Operand &operand, bool isOutput) {
  // A kernel could write other bytes than 0 and 1.
  DType stored =
      operand.dtype == DType::Bool && !isOutput ? DType::U8 : operand.dtype;
  if (!llvm::is_contained(buffer.dtypes, stored))
    return "holds " +
           llvm::join(llvm::map_range(buffer.dtypes,
                                      [](DType dtype) {
                                        return llvm::StringRef(toString(dtype));
                                      }),
                      " and ");
  for (const Block &block : buffer.blocks)
    if (std::string problem = checkSize(block, operand); !problem.empty())
      return problem;
  if (!isOutput || operand.isZeroed)
    return "";
  if (!buffer.isWritten)
    return "is never written\nnote: an input must be declared readonly";
  if (buffer.hasAtomics)
    return "is changed atomically, so it must be zeroed";
  return "";
}

} // namespace

llvm::Error checkOperands(const Shader &shader, llvm::ArrayRef<Operand> inputs,
                          llvm::ArrayRef<Operand> outputs) {
  for (bool isOutput : {false, true}) {
    const char *role = isOutput ? "output" : "input";
    const auto &buffers = isOutput ? shader.outputs : shader.inputs;
    llvm::ArrayRef<Operand> operands = isOutput ? outputs : inputs;
    if (llvm::Error error = checkCount(role, buffers, operands.size()))
      return error;
    for (auto [index, buffer, operand] : llvm::enumerate(buffers, operands))
      if (std::string problem = check(buffer, operand, isOutput);
          !problem.empty())
        return makeError("{} {} is {}{}, but {} {}", role, index,
                         toString(operand.dtype), pretty(operand.shape),
                         buffer.label, problem);
  }
  return llvm::Error::success();
}

} // namespace graphc::shader
