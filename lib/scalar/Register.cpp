#include "lib/scalar/Register.h"

#include "dialects/kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace graphc::scalar {
namespace {

void unify(Reg &a, Reg &b) {
  if (a.isLiteral())
    a = b.like(a);
  else
    b = a.like(b);
}

Reg create(StringRef name, Type type, ArrayRef<Reg> operands) {
  ImplicitLocOpBuilder &builder = operands.front().builder();
  OperationState state(builder.getLoc(), name);
  state.addTypes(type);
  for (const Reg &operand : operands)
    state.addOperands(operand.value());
  return {builder, builder.OpBuilder::create(state)->getResult(0)};
}

template <typename Op>
Reg unary(Reg a, Type type = {}) {
  return create(Op::getOperationName(), type ? type : a.type(), a);
}

template <typename IntegerOp, typename FloatOp = IntegerOp>
Reg binary(Reg a, Reg b) {
  unify(a, b);
  return create(a.isFloat() ? FloatOp::getOperationName()
                            : IntegerOp::getOperationName(),
                a.type(), {a, b});
}

Reg compare(Reg a, Reg b, CmpIPredicate ofIntegers, CmpFPredicate ofFloats) {
  unify(a, b);
  ImplicitLocOpBuilder &builder = a.builder();
  if (a.isFloat())
    return {builder,
            arith::CmpFOp::create(builder, ofFloats, a.value(), b.value())};
  return {builder,
          arith::CmpIOp::create(builder, ofIntegers, a.value(), b.value())};
}

Type getFloatType(const Reg &beside, unsigned width) {
  return width == 64 ? beside.builder().getF64Type()
                     : beside.builder().getF32Type();
}

Attribute getConstant(Value value) {
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  return constant ? constant.getValue() : Attribute();
}

} // namespace

Reg Reg::materialize(ImplicitLocOpBuilder &builder, Type type) const {
  if (!isLiteral())
    return *this;
  TypedAttr value;
  if (isa<FloatType>(type))
    value = builder.getFloatAttr(type, real);
  else
    value = builder.getIntegerAttr(
        type, APInt(64, integer).trunc(type.getIntOrFloatBitWidth()));
  return {builder, arith::ConstantOp::create(builder, value)};
}

std::optional<double> getFloatConstant(Value value) {
  if (auto real = dyn_cast_or_null<FloatAttr>(getConstant(value)))
    return real.getValueAsDouble();
  return std::nullopt;
}

std::optional<uint64_t> getConstantBits(Value value) {
  Attribute constant = getConstant(value);
  if (auto real = dyn_cast_or_null<FloatAttr>(constant))
    return real.getValue().bitcastToAPInt().getZExtValue();
  if (auto integer = dyn_cast_or_null<IntegerAttr>(constant))
    return integer.getValue().getZExtValue();
  return std::nullopt;
}

Reg operator+(Reg a, Reg b) {
  return binary<arith::AddIOp, arith::AddFOp>(a, b);
}
Reg operator-(Reg a, Reg b) {
  return binary<arith::SubIOp, arith::SubFOp>(a, b);
}
Reg operator*(Reg a, Reg b) {
  return binary<arith::MulIOp, arith::MulFOp>(a, b);
}
Reg operator/(Reg a, Reg b) {
  return binary<arith::DivUIOp, arith::DivFOp>(a, b);
}
Reg operator%(Reg a, Reg b) { return binary<arith::RemUIOp>(a, b); }
Reg operator&(Reg a, Reg b) { return binary<arith::AndIOp>(a, b); }
Reg operator|(Reg a, Reg b) { return binary<arith::OrIOp>(a, b); }
Reg operator^(Reg a, Reg b) { return binary<arith::XOrIOp>(a, b); }
Reg operator<<(Reg a, Reg count) { return binary<arith::ShLIOp>(a, count); }
Reg operator>>(Reg a, Reg count) { return binary<arith::ShRUIOp>(a, count); }
Reg operator-(Reg a) { return a.isFloat() ? unary<arith::NegFOp>(a) : 0 - a; }
Reg operator~(Reg a) { return a ^ -1; }

Reg operator==(Reg a, Reg b) {
  return compare(a, b, CmpIPredicate::eq, CmpFPredicate::OEQ);
}
Reg operator!=(Reg a, Reg b) {
  return compare(a, b, CmpIPredicate::ne, CmpFPredicate::UNE);
}
Reg operator<(Reg a, Reg b) {
  return compare(a, b, CmpIPredicate::ult, CmpFPredicate::OLT);
}
Reg operator<=(Reg a, Reg b) {
  return compare(a, b, CmpIPredicate::ule, CmpFPredicate::OLE);
}

Reg select(Reg condition, Reg onTrue, Reg onFalse) {
  unify(onTrue, onFalse);
  return create(arith::SelectOp::getOperationName(), onTrue.type(),
                {condition, onTrue, onFalse});
}

//===- Integers -----------------------------------------------------------===//

Reg signedLess(Reg a, Reg b) {
  return compare(a, b, CmpIPredicate::slt, CmpFPredicate::OLT);
}
Reg signedDivide(Reg a, Reg b) { return binary<arith::DivSIOp>(a, b); }
Reg signedShiftRight(Reg a, Reg count) {
  return binary<arith::ShRSIOp>(a, count);
}
Reg signedAbs(Reg a) { return select(signedLess(a, 0), -a, a); }

Reg resize(Reg a, unsigned width, bool isSigned) {
  Type type = a.builder().getIntegerType(width);
  if (width == a.width())
    return a;
  if (width < a.width())
    return unary<arith::TruncIOp>(a, type);
  // lavapipe 22.3 finds no sign-extended word less than a 64-bit constant.
  if (isSigned && a.width() == 32)
    return joinWords({a, signedShiftRight(a, 31)}, type);
  return isSigned ? unary<arith::ExtSIOp>(a, type)
                  : unary<arith::ExtUIOp>(a, type);
}

Reg countLeadingZeros(Reg a) { return unary<math::CountLeadingZerosOp>(a); }

// From 16-bit halves, because HLSL has no counterpart of OpUMulExtended.
Reg multiplyHigh(Reg a, Reg b) {
  Reg aLow = a & 0xffff, aHigh = a >> 16, bLow = b & 0xffff, bHigh = b >> 16;
  Reg first = aHigh * bLow + (aLow * bLow >> 16);
  Reg second = aLow * bHigh + (first & 0xffff);
  return aHigh * bHigh + (first >> 16) + (second >> 16);
}

//===- Floats -------------------------------------------------------------===//

Reg fma(Reg a, Reg b, Reg c) {
  unify(a, b);
  return create(math::FmaOp::getOperationName(), a.type(), {a, b, a.like(c)});
}
Reg abs(Reg a) { return unary<math::AbsFOp>(a); }
Reg floor(Reg a) { return unary<math::FloorOp>(a); }
Reg ceil(Reg a) { return unary<math::CeilOp>(a); }
Reg roundEven(Reg a) { return unary<math::RoundEvenOp>(a); }
Reg isNan(Reg a) { return unary<math::IsNaNOp>(a, a.builder().getI1Type()); }

Reg hasSignBit(Reg a) {
  return signedLess(a.width() == 64 ? splitWords(a).high : toBits(a), 0);
}

Reg copySign(Reg magnitude, Reg sign) {
  magnitude = sign.like(magnitude);
  auto merge = [](Reg rest, Reg top) {
    return (rest & 0x7fffffff) | (top & 0x80000000);
  };
  if (sign.width() == 32)
    return fromBits(merge(toBits(magnitude), toBits(sign)));
  auto [low, high] = splitWords(magnitude);
  return joinWords({low, merge(high, splitWords(sign).high)}, sign.type());
}

Reg deviceSqrt(Reg a) { return unary<math::SqrtOp>(a); }
Reg deviceRsqrt(Reg a) { return unary<math::RsqrtOp>(a); }
Reg deviceExp(Reg a) { return unary<math::ExpOp>(a); }
Reg deviceExp2(Reg a) { return unary<math::Exp2Op>(a); }

Reg precisely(ImplicitLocOpBuilder &builder, function_ref<Reg()> body) {
  Block *block = builder.getInsertionBlock();
  Block::iterator end = builder.getInsertionPoint();
  Operation *before = end == block->begin() ? nullptr : &*std::prev(end);
  Reg result = body();
  Block::iterator begin = before ? ++before->getIterator() : block->begin();
  for (Operation &op : llvm::make_range(begin, end))
    if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp,
            arith::ExtFOp, arith::TruncFOp, math::FmaOp>(op))
      op.setAttr(kernel::kPreciseAttr, builder.getUnitAttr());
  return result;
}

//===- Conversions --------------------------------------------------------===//

Reg toBits(Reg a) {
  return unary<arith::BitcastOp>(a, a.builder().getIntegerType(a.width()));
}

Reg fromBits(Reg bits) {
  return unary<arith::BitcastOp>(bits, getFloatType(bits, bits.width()));
}

Reg toFloat(Reg a, unsigned width, bool isSigned) {
  Type type = getFloatType(a, width);
  if (!a.isFloat())
    return isSigned ? unary<arith::SIToFPOp>(a, type)
                    : unary<arith::UIToFPOp>(a, type);
  if (width == a.width())
    return a;
  return width < a.width() ? unary<arith::TruncFOp>(a, type)
                           : unary<arith::ExtFOp>(a, type);
}

Reg toInteger(Reg a, unsigned width, bool isSigned) {
  Type type = a.builder().getIntegerType(width);
  return isSigned ? unary<arith::FPToSIOp>(a, type)
                  : unary<arith::FPToUIOp>(a, type);
}

WordPair splitWords(Reg a) {
  ImplicitLocOpBuilder &builder = a.builder();
  if (auto join = a.value().getDefiningOp<kernel::JoinWordsOp>())
    return {{builder, join.getLow()}, {builder, join.getHigh()}};
  if (std::optional<uint64_t> bits = getConstantBits(a.value()))
    return {Reg(*bits).materialize(builder, builder.getI32Type()),
            Reg(*bits >> 32).materialize(builder, builder.getI32Type())};
  auto split = kernel::SplitWordsOp::create(builder, a.value());
  return {{builder, split.getLow()}, {builder, split.getHigh()}};
}

Reg joinWords(WordPair words, Type type) {
  unify(words.low, words.high);
  return create(kernel::JoinWordsOp::getOperationName(), type,
                {words.low, words.high});
}

//===- Control flow -------------------------------------------------------===//

Regs repeat(Reg count, const Regs &state,
            function_ref<Regs(Reg, const Regs &)> step) {
  ImplicitLocOpBuilder &builder = count.builder();
  auto toValues = [](const Regs &regs) {
    return llvm::map_to_vector(regs, [](const Reg &a) { return a.value(); });
  };
  auto toRegs = [&](ValueRange values) -> Regs {
    return llvm::map_to_vector<4>(values,
                                  [&](Value a) { return Reg(builder, a); });
  };
  Value zero = count.like(0).value(), one = count.like(1).value();
  auto loop =
      scf::ForOp::create(builder, zero, count.value(), one, toValues(state));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  Regs next =
      step({builder, loop.getInductionVar()}, toRegs(loop.getRegionIterArgs()));
  scf::YieldOp::create(builder, toValues(next));
  return toRegs(loop.getResults());
}

} // namespace graphc::scalar
