#include "runtime/vulkan/HiddenOperands.h"

#include "runtime/SpirvWords.h"

#include <map>
#include <set>

namespace graphc::runtime::vulkan {
namespace {

// From the specifications of SPIR-V and of GLSL.std.450.
constexpr uint32_t kExtInst = 12, kEntryPoint = 15, kTypeVoid = 19,
                   kTypeBool = 20, kTypeInt = 21, kTypeFloat = 22,
                   kTypeVector = 23, kTypePointer = 32, kLastType = 39,
                   kConstant = 43, kConstantNull = 46, kFunction = 54,
                   kVariable = 59, kLoad = 61, kExtract = 81, kConvert = 115,
                   kBitcast = 124, kNegate = 127, kAdd = 129, kSubtract = 131,
                   kMultiply = 133, kDivide = 136, kSelect = 169,
                   kNotEqual = 171, kLabel = 248;
constexpr uint32_t kFma = 50, kUnpackHalves = 62;
constexpr uint32_t kInput = 1;

class Rewriter {
public:
  explicit Rewriter(std::span<const uint32_t> spirv)
      : words(spirv.begin(), spirv.begin() + kHeaderWords),
        grid(words[kNextId]++) {}

  void visit(Instruction given) {
    std::vector<uint32_t> own(given.begin(), given.end());
    uint32_t opcode = own[0] & 0xffff;
    if (opcode == kEntryPoint) {
      own.push_back(grid);
      own[0] = headOf(opcode, uint32_t(own.size()));
    } else if (opcode >= kTypeVoid && opcode <= kLastType) {
      noteType(own);
    } else if (opcode == kFunction && zero == 0) {
      declareGrid();
    } else if (opcode == kLabel) {
      hidden.clear();
      always = 0;
    } else if (own.size() >= 4) {
      visitValue(opcode, own);
    }
    words.insert(words.end(), own.begin(), own.end());
  }

  std::vector<uint32_t> words;

private:
  void append(uint32_t opcode, std::initializer_list<uint32_t> operands) {
    words.push_back(headOf(opcode, uint32_t(operands.size()) + 1));
    words.insert(words.end(), operands);
  }

  template <typename... Ids>
  uint32_t value(uint32_t opcode, uint32_t type, Ids... operands) {
    uint32_t id = words[kNextId]++;
    append(opcode, {type, id, operands...});
    return id;
  }

  /// Declares it if the kernel has not.
  template <typename... Ids>
  uint32_t type(uint32_t opcode, Ids... operands) {
    uint32_t &id = types[{opcode, operands...}];
    if (id == 0)
      append(opcode, {id = words[kNextId]++, operands...});
    return id;
  }
  uint32_t word() { return type(kTypeInt, 32U, 0U); }
  uint32_t triple() { return type(kTypeVector, word(), 3U); }

  void noteType(std::vector<uint32_t> own) {
    if (own.size() < 2)
      return;
    // Decorations end where the types begin.
    if (types.empty())
      append(kDecorate, {grid, kBuiltIn, kNumWorkgroups});
    uint32_t id = own[1];
    own.erase(own.begin() + 1);
    if ((own[0] &= 0xffff) == kTypeFloat)
      floats.insert(id);
    types[own] = id;
  }

  void declareGrid() {
    type(kTypeBool);
    append(kVariable, {type(kTypePointer, kInput, triple()), grid, kInput});
    zero = value(kConstantNull, word());
  }

  void visitValue(uint32_t opcode, std::vector<uint32_t> &own) {
    uint32_t extended = opcode == kExtInst && own.size() > 5 ? own[4] : 0;
    size_t first = extended ? 5 : 3;
    bool multiplies =
        opcode == kMultiply || opcode == kDivide || extended == kFma;
    bool adds = opcode == kAdd || opcode == kSubtract;
    if ((multiplies || adds) && own.size() > first + 1 &&
        floats.contains(own[1])) {
      // The terms of a sum may be equal, or opposite, unless one is a constant.
      if (adds && !nonzero.contains(own[3]) && !nonzero.contains(own[4]))
        own[3] = hide(own[1], own[3]);
      for (size_t i = first; multiplies && i < first + 2; ++i)
        if (!nonzero.contains(own[i]) && !unknown.contains(own[i]))
          own[i] = hide(own[1], own[i]);
    }
    if (opcode == kVariable)
      variables.insert(own[2]);
    if (opcode == kConstant && (own[3] != 0 || own.back() != 0))
      nonzero.insert(own[2]);
    // A sum does not: a constant term makes the two signs of a zero equal.
    bool keepsUnknown = multiplies || opcode == kExtract ||
                        opcode == kBitcast || opcode == kConvert ||
                        opcode == kNegate || extended == kUnpackHalves;
    if (opcode == kLoad ? !variables.contains(own[3])
                        : keepsUnknown && unknown.contains(own[first]))
      unknown.insert(own[2]);
  }

  uint32_t hide(uint32_t floatType, uint32_t x) {
    if (always == 0)
      always = value(kNotEqual, type(kTypeBool),
                     value(kExtract, word(), value(kLoad, triple(), grid), 0U),
                     zero);
    uint32_t &id = hidden[x];
    if (id == 0)
      id = value(kSelect, floatType, always, x, value(kNegate, floatType, x));
    unknown.insert(id);
    return id;
  }

  uint32_t grid, zero = 0;
  /// By opcode and operands.
  std::map<std::vector<uint32_t>, uint32_t> types;
  std::set<uint32_t> floats, variables, nonzero;
  /// Values that come from memory or are hidden, and so are no constants.
  std::set<uint32_t> unknown;
  /// Those of the current block.
  uint32_t always = 0;
  std::map<uint32_t, uint32_t> hidden;
};

} // namespace

std::vector<uint32_t> hideFloatOperands(std::span<const uint32_t> spirv) {
  if (readsGridSize(spirv))
    return {spirv.begin(), spirv.end()};
  Rewriter rewriter(spirv);
  for (Instruction own : instructionsOf(spirv))
    rewriter.visit(own);
  return rewriter.words;
}

} // namespace graphc::runtime::vulkan
