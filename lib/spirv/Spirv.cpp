#include "lib/spirv/Spirv.h"

#include "dialects/kernel/Shaders.h"
#include "lib/spirv/Lowering.h"
#include "lib/spirv/ShaderBuilder.h"

#include "mlir/Target/SPIRV/SPIRVBinaryUtils.h"

using namespace mlir;

namespace graphc {
namespace {

/// Gives the entry function the debug name that profilers show. MLIR would use
/// one name for both that and the entry point, which must be "main".
std::vector<uint32_t> nameEntryFunction(ArrayRef<uint32_t> words,
                                        StringRef name) {
  std::vector<uint32_t> result = words.take_front(spirv::kHeaderWordCount);
  result.reserve(words.size() + name.size());
  uint32_t entry = 0;
  for (words = words.drop_front(spirv::kHeaderWordCount); !words.empty();) {
    ArrayRef<uint32_t> instruction = words.take_front(words.front() >> 16);
    words = words.drop_front(instruction.size());
    auto opcode = static_cast<spirv::Opcode>(instruction.front() & 0xffff);
    if (opcode == spirv::Opcode::OpEntryPoint)
      entry = instruction[2];
    if (opcode != spirv::Opcode::OpName || instruction[1] != entry) {
      llvm::append_range(result, instruction);
      continue;
    }
    SmallVector<uint32_t> operands = {entry};
    spirv::encodeStringLiteralInto(operands, name);
    result.push_back(spirv::getPrefixedOpcode(operands.size() + 1, opcode));
    llvm::append_range(result, operands);
  }
  return result;
}

/// A user's shader is finished, and finds everything in its table.
SpirvKernel takeShader(kernel::FuncOp func, DenseI32ArrayAttr code) {
  using Kind = KernelParameter::Kind;
  SpirvKernel kernel{{code.asArrayRef().begin(), code.asArrayRef().end()},
                     {{Kind::Table}}};
  for (unsigned buffer : llvm::seq(func.getBody().getNumArguments()))
    kernel.tabled.push_back({Kind::Buffer, buffer});
  if (auto lengths = func->getAttrOfType<graph::DimsAttr>(kernel::kLengthsAttr))
    for (const Dim &length : lengths.getValues())
      kernel.tabled.push_back({Kind::Extent, 0, length});
  return kernel;
}

} // namespace

FailureOr<SpirvKernel> compileToSpirv(kernel::FuncOp func,
                                      const KernelBinding &binding) {
  if (auto code = func->getAttrOfType<DenseI32ArrayAttr>(kernel::kSpirvAttr)) {
    if (binding.descriptors)
      return emitError(func.getLoc())
             << "kernel \"" << func.getSymName()
             << "\" is a user's shader, which needs device addresses";
    return takeShader(func, code);
  }
  SpirvKernel kernel;
  OwningOpRef<Operation *> module = lowerToSpirv(func, binding, kernel);
  SmallVector<uint32_t, 0> words;
  if (!module || failed(serializeShader(*module, words)))
    return failure();
  kernel.words = nameEntryFunction(words, func.getSymName());
  return kernel;
}

} // namespace graphc
