// Between elements in registers and the words that store them.
#include "dialects/kernel/KernelOps.h"
#include "lib/scalar/Formats.h"
#include "lib/scalar/ScalarOps.h"
#include "lib/support/Half.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace graphc::scalar {
namespace {

/// How far `pack` looks through nested selects.
constexpr unsigned kMaxSelectDepth = 8;

uint32_t getLowBits(unsigned count) { return (uint64_t(1) << count) - 1; }

/// The bits of a word that one element may set, when it comes first.
uint32_t getFieldMask(DType dtype) {
  return dtype == DType::Bool ? 1 : getLowBits(bitWidth(dtype));
}

/// The element that starts at bit `offset` of `word`. `findField` knows these
/// forms.
Reg extractField(Reg word, unsigned offset, DType dtype) {
  unsigned spare = 32 - bitWidth(dtype);
  if (dtype == DType::Bool)
    return (word & (1 << offset)) != 0;
  if (dtype == DType::BF16)
    return fromBits(offset ? word & 0xffff0000 : word << 16);
  if (spare == 0)
    return dtype == DType::F32 ? fromBits(word) : word;
  if (isSignedInteger(dtype))
    return signedShiftRight(offset == spare ? word : word << (spare - offset),
                            spare);
  return (offset ? word >> offset : word) & getFieldMask(dtype);
}

/// A word whose high half is `x` rounded to bf16.
Reg roundToBfloatBits(Reg x) {
  Reg bits = toBits(x);
  return select((bits & 0x7fffffff) > 0x7f800000, bits | 0x400000,
                bits + 0x7fff + (bits >> 16 & 1));
}

/// An element's stored bits lie in `word`, from bit `offset` on.
struct Field {
  Value word;
  unsigned offset;
};

/// Matches `Op(operand, constant)`.
template <typename Op>
std::optional<std::pair<Value, uint64_t>> matchWithConstant(Value value) {
  if (auto op = value.getDefiningOp<Op>())
    if (std::optional<uint64_t> constant = getConstantBits(op.getRhs()))
      return std::pair(Value(op.getLhs()), *constant);
  return std::nullopt;
}

std::optional<Field> findBoolField(Value element) {
  auto test = element.getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::ne ||
      !test.getLhs().getType().isInteger(32) ||
      getConstantBits(test.getRhs()) != 0)
    return std::nullopt;
  auto masked = matchWithConstant<arith::AndIOp>(test.getLhs());
  if (!masked || !llvm::isPowerOf2_64(masked->second))
    return std::nullopt;
  return Field{masked->first, llvm::Log2_64(masked->second)};
}

std::optional<Field> findFloatField(Value element, DType dtype) {
  if (dtype == DType::F16) {
    auto halves = element.getDefiningOp<kernel::UnpackHalvesOp>();
    if (!halves)
      return std::nullopt;
    return Field{halves.getWord(), element == halves.getLow() ? 0u : 16u};
  }
  auto cast = element.getDefiningOp<arith::BitcastOp>();
  if (!cast || !cast.getIn().getType().isInteger(32))
    return std::nullopt;
  if (dtype == DType::F32)
    return Field{cast.getIn(), 0};
  if (auto high = matchWithConstant<arith::AndIOp>(cast.getIn());
      high && high->second == 0xffff0000)
    return Field{high->first, 16};
  if (auto low = matchWithConstant<arith::ShLIOp>(cast.getIn());
      low && low->second == 16)
    return Field{low->first, 0};
  return std::nullopt;
}

std::optional<Field> findIntegerField(Value element, DType dtype) {
  unsigned spare = 32 - bitWidth(dtype);
  if (auto extended = matchWithConstant<arith::ShRSIOp>(element);
      extended && extended->second == spare) {
    auto moved = matchWithConstant<arith::ShLIOp>(extended->first);
    if (moved && moved->second <= spare)
      return Field{moved->first, unsigned(spare - moved->second)};
    return Field{extended->first, spare};
  }
  if (auto masked = matchWithConstant<arith::AndIOp>(element);
      masked && masked->second == getFieldMask(dtype)) {
    auto moved = matchWithConstant<arith::ShRUIOp>(masked->first);
    if (moved && moved->second <= spare)
      return Field{moved->first, unsigned(moved->second)};
    return Field{masked->first, 0};
  }
  return std::nullopt;
}

/// Where an element's stored bits already exist, if they do.
std::optional<Field> findField(Value element, DType dtype) {
  if (dtype == DType::Bool)
    return findBoolField(element);
  return isFloat(dtype) ? findFloatField(element, dtype)
                        : findIntegerField(element, dtype);
}

std::optional<uint32_t> getStoredConstant(Value element, DType dtype) {
  std::optional<uint64_t> bits = getConstantBits(element);
  if (!bits)
    return std::nullopt;
  if (dtype == DType::F16)
    return floatToHalf(std::bit_cast<float>(uint32_t(*bits)));
  if (dtype == DType::BF16)
    return floatToBfloat(std::bit_cast<float>(uint32_t(*bits)));
  return *bits & getFieldMask(dtype);
}

/// Elements that are all selected by one condition.
struct Choice {
  Value condition;
  SmallVector<Value, 4> onTrue, onFalse;
};

std::optional<Choice> findChoice(ValueRange elements) {
  Choice choice;
  for (Value element : elements) {
    auto op = element.getDefiningOp<arith::SelectOp>();
    if (!op || (choice.condition && op.getCondition() != choice.condition))
      return std::nullopt;
    choice.condition = op.getCondition();
    choice.onTrue.push_back(op.getTrueValue());
    choice.onFalse.push_back(op.getFalseValue());
  }
  return choice;
}

/// Packs the elements of one word.
class WordPacker {
public:
  WordPacker(Builder &b, DType dtype) : b(b), dtype(dtype) {}

  Reg pack(ValueRange elements, unsigned depth = 0) {
    if (std::optional<Choice> choice = findChoice(elements);
        choice && depth < kMaxSelectDepth &&
        (isStored(choice->onTrue, depth + 1) ||
         isStored(choice->onFalse, depth + 1))) {
      Reg onTrue = pack(choice->onTrue, depth + 1);
      return select({b, choice->condition}, onTrue,
                    pack(choice->onFalse, depth + 1));
    }
    if (Value word = findWord(elements))
      return keepBits({b, word}, getUsedBits(elements.size()));
    if (dtype == DType::F16 && !isStored(elements, kMaxSelectDepth))
      return convertToHalves(elements);
    return joinFields(elements);
  }

private:
  /// Whether the elements can be packed without a conversion.
  bool isStored(ValueRange elements, unsigned depth) {
    if (std::optional<Choice> choice = findChoice(elements);
        choice && depth < kMaxSelectDepth)
      return isStored(choice->onTrue, depth + 1) &&
             isStored(choice->onFalse, depth + 1);
    return llvm::all_of(elements, [&](Value element) {
      return getConstantBits(element) ||
             (findField(element, dtype) && !findUnrounded(element));
    });
  }

  /// The word that holds each of the elements in its place, or null.
  Value findWord(ValueRange elements) {
    Value word;
    for (auto [i, element] : llvm::enumerate(elements)) {
      std::optional<Field> field = findField(element, dtype);
      if (!field || field->offset != i * bitWidth(dtype) ||
          (word && field->word != word))
        return {};
      word = field->word;
    }
    return word;
  }

  uint32_t getUsedBits(unsigned count) {
    uint32_t bits = getLowBits(count * bitWidth(dtype));
    return dtype == DType::Bool ? bits & 0x01010101 : bits;
  }

  static Reg keepBits(Reg word, uint32_t bits) {
    return bits == UINT32_MAX ? word : word & bits;
  }

  /// What a cast to f16 rounded to give `element`, or null.
  static Value findUnrounded(Value element) {
    std::optional<Field> field = findField(element, DType::F16);
    auto rounding =
        field ? field->word.getDefiningOp<kernel::PackHalvesOp>() : nullptr;
    return rounding ? rounding.getOperand(field->offset / 16) : Value();
  }

  Reg convertToHalves(ValueRange elements) {
    SmallVector<Value, 2> halves;
    for (Value element : elements) {
      Value unrounded = findUnrounded(element);
      halves.push_back(unrounded ? unrounded : element);
    }
    if (halves.size() == 1)
      halves.push_back(emitConstant(b, DType::F32, 0));
    return {b, kernel::PackHalvesOp::create(b, halves[0], halves[1])};
  }

  Field convertToField(Reg element) {
    if (dtype == DType::BF16)
      return {roundToBfloatBits(element).value(), 16};
    return {(isFloat(dtype) ? toBits(element) : resize(element, 32)).value(),
            0};
  }

  Reg joinFields(ValueRange elements) {
    uint32_t constantBits = 0;
    std::optional<Reg> word;
    for (auto [i, element] : llvm::enumerate(elements)) {
      unsigned offset = i * bitWidth(dtype);
      if (std::optional<uint32_t> bits = getStoredConstant(element, dtype)) {
        constantBits |= *bits << offset;
        continue;
      }
      std::optional<Field> field = findField(element, dtype);
      if (!field)
        field = convertToField({b, element});
      Reg part(b, field->word);
      if (field->offset < offset)
        part = part << (offset - field->offset);
      else if (field->offset > offset)
        part = part >> (field->offset - offset);
      part = keepBits(part, getFieldMask(dtype) << offset);
      word = word ? *word | part : part;
    }
    if (!word)
      return Reg(constantBits).materialize(b, b.getI32Type());
    return constantBits ? *word | constantBits : *word;
  }

  Builder &b;
  DType dtype;
};

} // namespace

Reg wrap(Reg x, DType dtype) {
  return byteSize(dtype) < 4 ? extractField(x, 0, dtype) : x;
}

Reg roundToStorage(Reg x, DType dtype) {
  if (dtype == DType::BF16)
    return extractField(roundToBfloatBits(x), 16, dtype);
  Builder &b = x.builder();
  Value word = kernel::PackHalvesOp::create(b, x.value(), x.like(0).value());
  return {b, kernel::UnpackHalvesOp::create(b, word).getLow()};
}

SmallVector<Value> unpack(Builder &b, DType dtype, ValueRange words) {
  SmallVector<Value> elements;
  if (byteSize(dtype) == 8) {
    for (size_t i = 0; i + 1 < words.size(); i += 2)
      elements.push_back(kernel::JoinWordsOp::create(
          b, getRegisterType(b, dtype), words[i], words[i + 1]));
    return elements;
  }
  for (Value word : words) {
    if (dtype == DType::F16) {
      llvm::append_range(elements,
                         kernel::UnpackHalvesOp::create(b, word).getResults());
      continue;
    }
    for (unsigned offset = 0; offset < 32; offset += bitWidth(dtype))
      elements.push_back(extractField({b, word}, offset, dtype).value());
  }
  return elements;
}

SmallVector<Value> pack(Builder &b, DType dtype, ValueRange elements) {
  SmallVector<Value> words;
  if (byteSize(dtype) == 8) {
    for (Value element : elements) {
      auto [low, high] = splitWords({b, element});
      words.append({low.value(), high.value()});
    }
    return words;
  }
  WordPacker packer(b, dtype);
  size_t perWord = 4 / byteSize(dtype);
  for (size_t i = 0; i < elements.size(); i += perWord)
    words.push_back(
        packer.pack(elements.drop_front(i).take_front(perWord)).value());
  return words;
}

} // namespace graphc::scalar
