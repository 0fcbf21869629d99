// A buffer's variable becomes a pointer that each function loads from the table
// as it starts:
//
//   layout(binding = 1) buffer B { float y[]; };    B b = table.address[1];
//   y[i] = y.length();                              b.y[i] = table.length[0];
//
// The push constants become a private variable, which the entry point fills
// from tensors. Real push constants are part of a recording, so a new value
// would need a new one, and could not come from the device.
#include "lib/shader/Rebind.h"

#include "lib/shader/Binary.h"
#include "lib/shader/FloatAtomics.h"
#include "lib/support/Error.h"

#include "llvm/ADT/Sequence.h"

#include <numeric>

using namespace spv;

namespace graphc::shader {
namespace {

constexpr uint32_t kVersion14 = 0x10400;
constexpr uint32_t kAddressBytes = 8, kWordBytes = 4;
constexpr StorageClass kAddressed = StorageClassPhysicalStorageBuffer;

class Rebinder {
public:
  Rebinder(const Shader &shader, llvm::ArrayRef<Dim> operandBytes);
  void run(llvm::ArrayRef<int64_t> offsets);

  Binary binary;
  Dims lengths;

private:
  /// What the table has for a buffer's variable.
  struct Entry {
    Id type = 0;
    uint32_t address = 0, length = 0;
  };

  void convertGlobals();
  void convertAnnotations();
  Id addBlockType(const Operands &types, const Operands &offsets);
  uint32_t bytesOf(size_t member) const {
    return member < operandCount ? kAddressBytes : kWordBytes;
  }
  void declareTable();
  Id loadMember(Instructions &code, uint32_t member, Id type);
  void fillConstants(Instructions &code, llvm::ArrayRef<int64_t> offsets);
  void alignAccess(Instruction &access);
  void convertFunction(Instructions &function, Instructions prologue);
  void convertPreamble();
  void declareNarrowTypes();

  const Shader &shader;
  const size_t operandCount;
  const llvm::DenseMap<Id, BufferPointer> pointers;
  llvm::DenseMap<Id, Entry> entries;
  /// The user's push constants, if any, and the new ones.
  Id constants = 0, constantsType = 0, pushed = 0;
  Id tablePointerType = 0, wordsType = 0;
  /// The types in the table. A constant's operand is seen as words.
  Operands members;
};

Rebinder::Rebinder(const Shader &shader, llvm::ArrayRef<Dim> operandBytes)
    : binary(shader.words), shader(shader), operandCount(operandBytes.size()),
      pointers(traceBufferPointers(binary)) {
  auto add = [&](llvm::ArrayRef<Buffer> buffers, uint32_t operand) {
    for (const Buffer &buffer : buffers) {
      for (const auto &[variable, fixedBytes, stride] : buffer.blocks) {
        entries[variable] = {binary.global(variable).type, operand,
                             uint32_t(operandCount + lengths.size())};
        if (stride != 0)
          lengths.push_back(floorDiv(
              operandBytes[operand] - int64_t(fixedBytes), int64_t(stride)));
      }
      ++operand;
    }
  };
  add(shader.inputs, 0);
  add(shader.outputs, operandCount - shader.outputs.size());
}

void Rebinder::convertGlobals() {
  for (Instruction &own : binary.globals) {
    if (own.op != OpTypePointer && own.op != OpVariable)
      continue;
    uint32_t &storage = own.operands[0];
    if (storage == StorageClassStorageBuffer || storage == StorageClassUniform)
      storage = kAddressed;
    if (storage != StorageClassPushConstant)
      continue;
    storage = StorageClassPrivate;
    if (own.op == OpVariable) {
      constants = own.result;
      constantsType = binary.global(own.type).operands[1];
    }
  }
  llvm::erase_if(binary.globals, [&](const Instruction &own) {
    return entries.contains(own.result);
  });
}

/// What a variable promised about its memory, its block's members now do.
void Rebinder::convertAnnotations() {
  Instructions converted;
  for (Instruction &own : binary.annotations) {
    Id target = own.operands[0];
    uint32_t kind = own.op == OpDecorate ? own.operands[1] : DecorationMax;
    if (kind == DecorationBufferBlock)
      own.operands[1] = DecorationBlock;
    if (!entries.contains(target) && target != constants &&
        target != constantsType)
      converted.push_back(own);
    if (!entries.contains(target) ||
        (kind != DecorationCoherent && kind != DecorationVolatile))
      continue;
    Id block = pointers.at(target).pointee;
    for (uint32_t member : llvm::seq(binary.global(block).operands.size())) {
      Instruction moved{OpMemberDecorate, 0, 0, {block, member, kind}};
      if (llvm::none_of(binary.annotations, [&](const Instruction &known) {
            return known.op == moved.op && known.operands == moved.operands;
          }))
        converted.push_back(moved);
    }
  }
  binary.annotations = std::move(converted);
}

/// A block that is only read.
Id Rebinder::addBlockType(const Operands &types, const Operands &offsets) {
  Id block = binary.add(OpTypeStruct, 0, types);
  binary.annotations.push_back({OpDecorate, 0, 0, {block, DecorationBlock}});
  for (uint32_t member : llvm::seq(types.size()))
    binary.annotations.insert(
        binary.annotations.end(),
        {{OpMemberDecorate, 0, 0, {block, member, DecorationNonWritable}},
         {OpMemberDecorate,
          0,
          0,
          {block, member, DecorationOffset, offsets[member]}}});
  return block;
}

void Rebinder::declareTable() {
  Id array = binary.add(OpTypeRuntimeArray, 0, {binary.wordType()});
  binary.annotations.push_back(
      {OpDecorate, 0, 0, {array, DecorationArrayStride, kWordBytes}});
  wordsType = binary.pointerType(kAddressed, addBlockType({array}, {0}));
  members.assign(operandCount, wordsType);
  for (const Buffer &buffer :
       llvm::concat<const Buffer>(shader.inputs, shader.outputs)) {
    const Entry &first = entries[buffer.blocks.front().variable];
    members[first.address] = first.type;
  }
  members.append(lengths.size(), binary.wordType());
  Operands offsets = {0};
  for (size_t member : llvm::seq(members.size()))
    offsets.push_back(offsets.back() + bytesOf(member));
  tablePointerType =
      binary.pointerType(kAddressed, addBlockType(members, offsets));
  pushed = binary.add(OpVariable,
                      binary.pointerType(StorageClassPushConstant,
                                         addBlockType({tablePointerType}, {0})),
                      {StorageClassPushConstant});
}

Id Rebinder::loadMember(Instructions &code, uint32_t member, Id type) {
  Id slot = binary.emit(
      code, OpAccessChain,
      binary.pointerType(StorageClassPushConstant, tablePointerType),
      {pushed, binary.word(0)});
  Id table = binary.emit(code, OpLoad, tablePointerType, {slot});
  Id pointer = binary.emit(code, OpAccessChain,
                           binary.pointerType(kAddressed, members[member]),
                           {table, binary.word(member)});
  Id value = binary.emit(code, OpLoad, members[member],
                         {pointer, MemoryAccessAlignedMask, bytesOf(member)});
  // A binding's later blocks have other types than its first.
  return type == members[member] ? value
                                 : binary.emit(code, OpBitcast, type, {value});
}

void Rebinder::fillConstants(Instructions &code,
                             llvm::ArrayRef<int64_t> offsets) {
  if (shader.constants.empty())
    return;
  Id word = binary.wordType();
  Id words = 0;
  uint32_t next = 0;
  auto load = [&](auto &self, Id type) -> Id {
    Instruction own = binary.global(type);
    if (own.op == OpTypeVector || own.op == OpTypeMatrix) {
      Operands parts(own.operands[1]);
      for (Id &part : parts)
        part = self(self, own.operands[0]);
      return binary.emit(code, OpCompositeConstruct, type, parts);
    }
    Id pointer =
        binary.emit(code, OpAccessChain, binary.pointerType(kAddressed, word),
                    {words, binary.word(0), binary.word(next++)});
    Id bits = binary.emit(code, OpLoad, word,
                          {pointer, MemoryAccessAlignedMask, kWordBytes});
    return type == word ? bits : binary.emit(code, OpBitcast, type, {bits});
  };
  Operands values = binary.global(constantsType).operands;
  for (auto [index, value] : llvm::enumerate(values)) {
    words = loadMember(code, shader.inputs.size() + index, wordsType);
    next = offsets[index];
    value = load(load, value);
  }
  Id all = binary.emit(code, OpCompositeConstruct, constantsType, values);
  code.push_back({OpStore, 0, 0, {constants, all}});
}

/// An access through an address must state its alignment. The true one lets a
/// driver move a vec4 in one instruction.
void Rebinder::alignAccess(Instruction &access) {
  if (!llvm::is_contained({OpLoad, OpStore, OpCopyMemory}, access.op))
    return;
  uint32_t alignment = 0;
  size_t mask = access.op == OpLoad ? 1 : 2;
  for (Id operand : llvm::ArrayRef(access.operands).take_front(mask))
    alignment = std::gcd(alignment, pointers.lookup(operand).alignment);
  if (alignment == 0)
    return;
  access.operands.resize(mask + 1);
  access.operands[mask] |= MemoryAccessAlignedMask;
  access.operands.push_back(alignment);
}

void Rebinder::convertFunction(Instructions &function, Instructions prologue) {
  llvm::DenseMap<Id, Id> addresses, loadedLengths;
  for (Instruction &own : function) {
    if (own.op == OpArrayLength) {
      Id variable = pointers.at(own.operands[0]).variable;
      Id &length = loadedLengths[variable];
      if (!length)
        length =
            loadMember(prologue, entries[variable].length, binary.wordType());
      own = {OpCopyObject, own.type, own.result, {length}};
    }
    alignAccess(own);
    for (uint32_t position : own.idPositions) {
      auto entry = entries.find(own.operands[position]);
      if (entry == entries.end())
        continue;
      Id &address = addresses[entry->first];
      if (!address)
        address =
            loadMember(prologue, entry->second.address, entry->second.type);
      own.operands[position] = address;
    }
  }
  auto start = llvm::find_if(function, [](const Instruction &own) {
    return !llvm::is_contained(
        {OpFunction, OpFunctionParameter, OpLabel, OpVariable}, own.op);
  });
  function.insert(start, prologue.begin(), prologue.end());
}

void Rebinder::convertPreamble() {
  // The runtime adds an execution mode that is part of 1.4. From 1.5 on, types
  // with a layout would be restricted in ways that older modules do not heed.
  binary.version = std::max(binary.version, kVersion14);
  Instructions &preamble = binary.preamble;
  llvm::erase_if(preamble, [&](const Instruction &own) {
    return own.op == OpName && entries.contains(own.operands[0]);
  });
  for (Instruction &own : preamble) {
    if (own.op == OpMemoryModel)
      own.operands[0] = AddressingModelPhysicalStorageBuffer64;
    if (own.op != OpEntryPoint)
      continue;
    own.operands.truncate(2);
    own.operands.append(encodeString("main"));
    for (const Instruction &variable : binary.globals)
      if (variable.op == OpVariable)
        own.operands.push_back(variable.result);
  }
  preamble.insert(
      llvm::find_if(
          preamble,
          [](const Instruction &own) { return own.op != OpCapability; }),
      {{OpCapability, 0, 0, {CapabilityPhysicalStorageBufferAddresses}},
       {OpExtension, 0, 0, encodeString("SPV_KHR_physical_storage_buffer")}});
}

/// SPIRV-Tools 2023.1 follows pointers when it limits what a narrow type that
/// is only for storage may be part of, so such types become full ones.
void Rebinder::declareNarrowTypes() {
  for (const Instruction &type : binary.globals) {
    if ((type.op != OpTypeInt && type.op != OpTypeFloat) ||
        type.operands[0] >= 32)
      continue;
    Capability full = type.op == OpTypeFloat  ? CapabilityFloat16
                      : type.operands[0] == 8 ? CapabilityInt8
                                              : CapabilityInt16;
    binary.preamble.insert(binary.preamble.begin(),
                           {OpCapability, 0, 0, {uint32_t(full)}});
  }
}

void Rebinder::run(llvm::ArrayRef<int64_t> offsets) {
  convertGlobals();
  convertAnnotations();
  declareTable();
  Id entry = std::ranges::find(binary.preamble, OpEntryPoint, &Instruction::op)
                 ->operands[1];
  for (Instructions &function : binary.functions) {
    Instructions prologue;
    if (function.front().result == entry)
      fillConstants(prologue, offsets);
    convertFunction(function, std::move(prologue));
  }
  convertPreamble();
  declareNarrowTypes();
}

} // namespace

llvm::Expected<Rebound> rebind(const Shader &shader,
                               llvm::ArrayRef<Dim> operandBytes,
                               llvm::ArrayRef<int64_t> offsets,
                               const Target &target) {
  Rebinder rebinder(shader, operandBytes);
  rebinder.run(offsets);
  if (!target.floatAtomicAdd)
    emulateFloatAtomics(rebinder.binary);
  Rebound rebound{rebinder.binary.serialize(), std::move(rebinder.lengths)};
  rebound.needsScalarLayout =
      llvm::errorToBool(validate(rebound.words, /*scalarLayout=*/false));
  if (rebound.needsScalarLayout)
    if (llvm::Error error = validate(rebound.words, /*scalarLayout=*/true))
      return makeError("once its buffers are reached by address, {}",
                       llvm::toString(std::move(error)));
  return rebound;
}

} // namespace graphc::shader
