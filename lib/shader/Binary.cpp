#include "lib/shader/Binary.h"

#include "lib/support/Error.h"
#include "runtime/ModuleContents.h"

#include <cstring>
#include <numeric>
#include <spirv-tools/optimizer.hpp>

using namespace spv;

namespace graphc::shader {
namespace {

constexpr spv_target_env kEnvironment = SPV_ENV_VULKAN_1_2;

spvtools::MessageConsumer keepFirstError(std::string &kept) {
  return [&kept](spv_message_level_t level, const char *,
                 const spv_position_t &, const char *message) {
    if (level <= SPV_MSG_ERROR && kept.empty())
      kept = llvm::StringRef(message).rtrim();
  };
}

Instruction toInstruction(const spv_parsed_instruction_t &parsed) {
  Instruction instruction{Op(parsed.opcode), parsed.type_id, parsed.result_id};
  size_t first = 1 + (parsed.type_id != 0) + (parsed.result_id != 0);
  instruction.operands.assign(parsed.words + first,
                              parsed.words + parsed.num_words);
  for (const auto &operand :
       llvm::ArrayRef(parsed.operands, parsed.num_operands))
    if (operand.type == SPV_OPERAND_TYPE_ID)
      instruction.idPositions.push_back(operand.offset - first);
  return instruction;
}

bool isPreamble(Op op) {
  return llvm::is_contained({OpCapability, OpExtension, OpExtInstImport,
                             OpMemoryModel, OpEntryPoint, OpExecutionMode,
                             OpExecutionModeId, OpString, OpSource,
                             OpSourceContinued, OpSourceExtension, OpName,
                             OpMemberName, OpModuleProcessed},
                            op);
}

bool isAnnotation(Op op) {
  return llvm::is_contained({OpDecorate, OpMemberDecorate, OpDecorateId,
                             OpDecorateString, OpMemberDecorateString},
                            op);
}

/// The operand that follows `prefix` in an annotation, or 0.
uint32_t findOperand(const Instructions &annotations, Op op,
                     llvm::ArrayRef<uint32_t> prefix) {
  for (const Instruction &annotation : annotations)
    if (annotation.op == op &&
        llvm::ArrayRef(annotation.operands).drop_back() == prefix)
      return annotation.operands.back();
  return 0;
}

uint32_t scalarBytes(const Binary &binary, Id type) {
  const Instruction &own = binary.global(type);
  return own.op == OpTypeVector || own.op == OpTypeMatrix
             ? scalarBytes(binary, own.operands[0])
             : own.operands[0] / 8;
}

/// Follows one index of an access chain.
void descend(const Binary &binary, BufferPointer &pointer, Id index) {
  const Instruction &type = binary.global(pointer.pointee);
  uint32_t member = 0, step = 0;
  if (type.op == OpTypeStruct) {
    member = binary.global(index).operands[0];
    step = binary.decoration(type.result, member, DecorationOffset);
  } else if (type.op == OpTypeArray || type.op == OpTypeRuntimeArray) {
    step = binary.decoration(type.result, DecorationArrayStride);
  } else {
    step = scalarBytes(binary, type.result);
  }
  pointer.pointee = type.operands[member];
  pointer.alignment = std::gcd(pointer.alignment, step);
}

} // namespace

Operands encodeString(llvm::StringRef text) {
  Operands words(text.size() / sizeof(uint32_t) + 1);
  std::memcpy(words.data(), text.data(), text.size());
  return words;
}

llvm::Error validate(llvm::ArrayRef<uint32_t> words, bool scalarLayout) {
  std::string problem;
  spvtools::SpirvTools tools(kEnvironment);
  tools.SetMessageConsumer(keepFirstError(problem));
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(scalarLayout);
  if (tools.Validate(words.data(), words.size(), options))
    return llvm::Error::success();
  return makeError("it is not valid SPIR-V for Vulkan 1.2: {}", problem);
}

llvm::Expected<std::vector<uint32_t>>
normalize(llvm::ArrayRef<uint32_t> words) {
  std::string problem;
  spvtools::Optimizer optimizer(kEnvironment);
  optimizer.SetMessageConsumer(keepFirstError(problem));
  optimizer.RegisterPass(spvtools::CreateStripNonSemanticInfoPass())
      .RegisterPass(spvtools::CreateFlattenDecorationPass())
      .RegisterPass(spvtools::CreateFreezeSpecConstantValuePass())
      .RegisterPass(spvtools::CreateFoldSpecConstantOpAndCompositePass());
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  std::vector<uint32_t> result;
  if (!optimizer.Run(words.data(), words.size(), &result, options))
    return makeError("its SPIR-V cannot be read: {}", problem);
  return result;
}

Binary::Binary(llvm::ArrayRef<uint32_t> words)
    : version(words[1]), bound(words[3]) {
  auto take = [](void *self, const spv_parsed_instruction_t *parsed) {
    Binary &binary = *static_cast<Binary *>(self);
    auto op = Op(parsed->opcode);
    if (op == OpFunction)
      binary.functions.emplace_back();
    Instructions &section = isPreamble(op)     ? binary.preamble
                            : isAnnotation(op) ? binary.annotations
                            : binary.functions.empty()
                                ? binary.globals
                                : binary.functions.back();
    if (op != OpLine && op != OpNoLine)
      section.push_back(toInstruction(*parsed));
    return SPV_SUCCESS;
  };
  spvtools::Context context(kEnvironment);
  spvBinaryParse(context.CContext(), this, words.data(), words.size(), nullptr,
                 take, nullptr);
}

std::vector<uint32_t> Binary::serialize() const {
  std::vector<uint32_t> words = {MagicNumber, version, 0, bound, 0};
  auto write = [&](const Instructions &section) {
    for (const Instruction &instruction : section) {
      size_t start = words.size();
      words.push_back(instruction.op);
      for (Id id : {instruction.type, instruction.result})
        if (id != 0)
          words.push_back(id);
      llvm::append_range(words, instruction.operands);
      words[start] |= (words.size() - start) << WordCountShift;
    }
  };
  for (const Instructions *section : {&preamble, &annotations, &globals})
    write(*section);
  llvm::for_each(functions, write);
  return words;
}

Id Binary::emit(Instructions &code, Op op, Id type, Operands operands) {
  code.push_back({op, type, newId(), std::move(operands)});
  return code.back().result;
}

Id Binary::add(Op op, Id type, Operands operands) {
  return emit(globals, op, type, std::move(operands));
}

Id Binary::unique(Op op, Id type, const Operands &operands) {
  for (const Instruction &known : globals)
    if (known.op == op && known.type == type && known.operands == operands)
      return known.result;
  return add(op, type, operands);
}

const Instruction &Binary::global(Id id) const {
  return *std::ranges::find(globals, id, &Instruction::result);
}

uint32_t Binary::decoration(Id target, Decoration kind) const {
  return findOperand(annotations, OpDecorate, {target, uint32_t(kind)});
}

uint32_t Binary::decoration(Id target, uint32_t member, Decoration kind) const {
  return findOperand(annotations, OpMemberDecorate,
                     {target, member, uint32_t(kind)});
}

llvm::DenseMap<Id, BufferPointer> traceBufferPointers(const Binary &binary) {
  llvm::DenseMap<Id, BufferPointer> pointers;
  for (const Instruction &variable : binary.globals)
    if (variable.op == OpVariable &&
        (variable.operands[0] == StorageClassStorageBuffer ||
         variable.operands[0] == StorageClassUniform))
      pointers[variable.result] = {variable.result,
                                   binary.global(variable.type).operands[1],
                                   runtime::kChunkBytes};
  // A block comes after those that dominate it, so a base is always known.
  for (const Instructions &function : binary.functions) {
    for (const Instruction &own : function) {
      if (!llvm::is_contained(
              {OpAccessChain, OpInBoundsAccessChain, OpCopyObject}, own.op) ||
          !pointers.contains(own.operands[0]))
        continue;
      BufferPointer pointer = pointers[own.operands[0]];
      for (Id index : llvm::drop_begin(own.operands))
        descend(binary, pointer, index);
      pointers[own.result] = pointer;
    }
  }
  return pointers;
}

} // namespace graphc::shader
