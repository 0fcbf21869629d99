#include "lib/shader/FloatAtomics.h"

using namespace spv;

namespace graphc::shader {
namespace {

/// float add(uint *place, float value) {
///   uint old, seen = atomicLoad(*place);
///   do {
///     old = seen;
///     seen = atomicCompSwap(*place, old, bits(float(old) + value));
///   } while (seen != old);
///   return float(old);
/// }
Instructions buildAddition(Binary &b, Id name, Id real, Id pointer) {
  Id word = b.wordType(), scope = b.word(ScopeDevice);
  Id relaxed = b.word(MemorySemanticsMaskNone);
  Id signature = b.unique(OpTypeFunction, 0, {real, pointer, real});
  Instructions code = {
      {OpFunction, real, name, {FunctionControlInlineMask, signature}}};
  Id place = b.emit(code, OpFunctionParameter, pointer, {});
  b.annotations.push_back({OpDecorate, 0, 0, {place, DecorationAliased}});
  Id value = b.emit(code, OpFunctionParameter, real, {});
  Id header = b.newId(), body = b.newId(), exit = b.newId(), seen = b.newId();

  Id entry = b.emit(code, OpLabel, 0, {});
  Id first = b.emit(code, OpAtomicLoad, word, {place, scope, relaxed});
  code.push_back({OpBranch, 0, 0, {header}});

  code.push_back({OpLabel, 0, header});
  Id old = b.emit(code, OpPhi, word, {first, entry, seen, body});
  code.push_back({OpLoopMerge, 0, 0, {exit, body, LoopControlMaskNone}});
  code.push_back({OpBranch, 0, 0, {body}});

  code.push_back({OpLabel, 0, body});
  Id previous = b.emit(code, OpBitcast, real, {old});
  Id sum = b.emit(code, OpFAdd, real, {previous, value});
  Id bits = b.emit(code, OpBitcast, word, {sum});
  code.push_back({OpAtomicCompareExchange,
                  word,
                  seen,
                  {place, scope, relaxed, relaxed, bits, old}});
  Id isDone = b.emit(code, OpIEqual, b.unique(OpTypeBool, 0, {}), {seen, old});
  code.push_back({OpBranchConditional, 0, 0, {isDone, exit, header}});

  code.push_back({OpLabel, 0, exit});
  code.push_back({OpReturnValue, 0, 0, {previous}});
  code.push_back({OpFunctionEnd});
  return code;
}

} // namespace

void emulateFloatAtomics(Binary &binary) {
  Id real = binary.unique(OpTypeFloat, 0, {32});
  Operands addressed = {StorageClassPhysicalStorageBuffer, real};
  Id pointer =
      binary.pointerType(StorageClassPhysicalStorageBuffer, binary.wordType());
  Id addition = 0;
  bool remains = false;
  for (Instructions &function : binary.functions) {
    llvm::DenseMap<Id, Id> types;
    Instructions converted;
    for (Instruction &own : function) {
      types[own.result] = own.type;
      Id type = own.op == OpAtomicFAddEXT ? types.lookup(own.operands[0]) : 0;
      if (type && binary.global(type).operands == addressed) {
        addition = addition ? addition : binary.newId();
        Id place =
            binary.emit(converted, OpBitcast, pointer, {own.operands[0]});
        own.op = OpFunctionCall;
        own.operands = {addition, place, own.operands[3]};
      }
      remains |= own.op == OpAtomicFAddEXT;
      converted.push_back(std::move(own));
    }
    function = std::move(converted);
  }
  if (addition)
    binary.functions.push_back(buildAddition(binary, addition, real, pointer));
  if (remains)
    return;
  Operands extension = encodeString("SPV_EXT_shader_atomic_float_add");
  llvm::erase_if(binary.preamble, [&](const Instruction &own) {
    return (own.op == OpExtension && own.operands == extension) ||
           (own.op == OpCapability &&
            own.operands[0] == CapabilityAtomicFloat32AddEXT);
  });
}

} // namespace graphc::shader
