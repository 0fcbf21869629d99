#include "lib/spirv/Arithmetic.h"

#include "dialects/kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace graphc {
namespace {

/// Ops that are one instruction with the same operands. `arith.remsi` is absent
/// because Vulkan leaves it undefined for negative operands, and the float
/// minima and maxima because it leaves them undefined for NaN.
StringRef getInstruction(StringRef op) {
  static const llvm::StringMap<StringRef> instructions = {
      {"arith.addi", "IAdd"},
      {"arith.subi", "ISub"},
      {"arith.muli", "IMul"},
      {"arith.divui", "UDiv"},
      {"arith.divsi", "SDiv"},
      {"arith.remui", "UMod"},
      {"arith.minsi", "GL.SMin"},
      {"arith.maxsi", "GL.SMax"},
      {"arith.minui", "GL.UMin"},
      {"arith.maxui", "GL.UMax"},
      {"arith.andi", "BitwiseAnd"},
      {"arith.ori", "BitwiseOr"},
      {"arith.xori", "BitwiseXor"},
      {"arith.shli", "ShiftLeftLogical"},
      {"arith.shrui", "ShiftRightLogical"},
      {"arith.shrsi", "ShiftRightArithmetic"},
      {"arith.addf", "FAdd"},
      {"arith.subf", "FSub"},
      {"arith.mulf", "FMul"},
      {"arith.divf", "FDiv"},
      {"arith.negf", "FNegate"},
      {"arith.select", "Select"},
      {"arith.bitcast", "Bitcast"},
      {"arith.extui", "UConvert"},
      {"arith.extsi", "SConvert"},
      {"arith.trunci", "UConvert"},
      {"arith.extf", "FConvert"},
      {"arith.truncf", "FConvert"},
      {"arith.sitofp", "ConvertSToF"},
      {"arith.uitofp", "ConvertUToF"},
      {"arith.fptosi", "ConvertFToS"},
      {"arith.fptoui", "ConvertFToU"},
      {"math.fma", "GL.Fma"},
      {"math.absf", "GL.FAbs"},
      {"math.floor", "GL.Floor"},
      {"math.ceil", "GL.Ceil"},
      {"math.roundeven", "GL.RoundEven"},
      {"math.sqrt", "GL.Sqrt"},
      {"math.rsqrt", "GL.InverseSqrt"},
      {"math.exp", "GL.Exp"},
      {"math.exp2", "GL.Exp2"},
      {"math.isnan", "IsNan"},
  };
  return instructions.lookup(op);
}

Value lowerCompare(ShaderBuilder &shader, arith::CmpIOp op,
                   ValueRange operands) {
  // In the order of arith::CmpIPredicate.
  static constexpr StringLiteral instructions[] = {
      "IEqual",       "INotEqual",         "SLessThan", "SLessThanEqual",
      "SGreaterThan", "SGreaterThanEqual", "ULessThan", "ULessThanEqual",
      "UGreaterThan", "UGreaterThanEqual"};
  return shader.create(instructions[unsigned(op.getPredicate())], op.getType(),
                       operands);
}

Value lowerCompare(ShaderBuilder &shader, arith::CmpFOp op,
                   ValueRange operands) {
  using Predicate = arith::CmpFPredicate;
  static constexpr StringLiteral relations[] = {
      "Equal",    "GreaterThan",   "GreaterThanEqual",
      "LessThan", "LessThanEqual", "NotEqual"};
  Predicate predicate = op.getPredicate();
  Type type = op.getType();
  for (auto [prefix, first] :
       {std::pair("FOrd", Predicate::OEQ), std::pair("FUnord", Predicate::UEQ)})
    if (unsigned offset = unsigned(predicate) - unsigned(first);
        offset < std::size(relations))
      return shader.create((prefix + relations[offset]).str(), type, operands);
  if (predicate != Predicate::UNO && predicate != Predicate::ORD)
    return {};

  // OpUnordered belongs to OpenCL.
  Value anyNan = shader.create("IsNan", type, operands[0]);
  if (operands[0] != operands[1])
    anyNan = shader.create("LogicalOr",
                           {anyNan, shader.create("IsNan", type, operands[1])});
  return predicate == Predicate::UNO ? anyNan
                                     : shader.create("LogicalNot", anyNan);
}

/// Lowers an op whose operands are i1, which in SPIR-V is no integer.
Value lowerOnBools(ShaderBuilder &shader, Operation *op, ValueRange operands) {
  if (isa<arith::AndIOp>(op))
    return shader.create("LogicalAnd", operands);
  if (isa<arith::OrIOp>(op))
    return shader.create("LogicalOr", operands);
  if (isa<arith::XOrIOp>(op))
    return shader.create("LogicalNotEqual", operands);
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    if (compare.getPredicate() == arith::CmpIPredicate::eq)
      return shader.create("LogicalEqual", operands);
    if (compare.getPredicate() == arith::CmpIPredicate::ne)
      return shader.create("LogicalNotEqual", operands);
  }
  Type type = op->getResult(0).getType();
  TypedAttr one;
  if (isa<arith::ExtUIOp, arith::UIToFPOp>(op))
    one = shader.types().getOneAttr(type);
  else if (isa<arith::ExtSIOp>(op))
    one = shader.types().getIntegerAttr(type, -1);
  else
    return {};
  Value onTrue = shader.constant(one);
  return shader.select(operands[0], onTrue, shader.zero(type));
}

/// The f16 nearest to `value`, in the low half of a word.
Value roundToHalfBits(ShaderBuilder &shader, Value value) {
  auto apply = [&](StringRef instruction, Value lhs, uint32_t rhs) {
    return shader.create(instruction, {lhs, shader.word(rhs)});
  };
  auto below = [&](Value lhs, uint32_t rhs) {
    return shader.create("ULessThan", shader.types().getI1Type(),
                         {lhs, shader.word(rhs)});
  };
  Type word = shader.wordsType(1);
  Value bits = shader.create("Bitcast", word, value);
  Value magnitude = apply("BitwiseAnd", bits, 0x7fffffff);

  // Changes the exponent's bias, and adds half a unit, or less to an even one.
  Value odd = apply("BitwiseAnd", apply("ShiftRightLogical", bits, 13), 1);
  Value rounded = shader.create(
      "IAdd", {apply("ISub", magnitude, 0x38000000 - 0xfff), odd});
  Value half =
      apply("GL.UMin", apply("ShiftRightLogical", rounded, 13), 0x7c00);

  // A subnormal counts units of 2^-24.
  Value absolute = shader.create("Bitcast", value.getType(),
                                 apply("GL.UMin", magnitude, 0x38800000));
  Value units = shader.create(
      "FMul",
      {absolute, shader.constant(shader.types().getF32FloatAttr(0x1p24f))});
  Value subnormal =
      shader.create("ConvertFToU", word, shader.create("GL.RoundEven", units));

  half = shader.select(below(magnitude, 0x38800000), subnormal, half);
  Value isNumber = below(magnitude, 0x7f800001);
  half = shader.select(isNumber, half, shader.word(0x7e00));
  Value sign =
      apply("BitwiseAnd", apply("ShiftRightLogical", bits, 16), 0x8000);
  return shader.create("BitwiseOr", {half, sign});
}

} // namespace

Value lowerArithmetic(ShaderBuilder &shader, Operation *op,
                      ValueRange operands) {
  if (op->getNumResults() != 1)
    return {};
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return shader.constant(constant.getValue());
  if (!operands.empty() && operands[0].getType().isInteger(1) &&
      !isa<arith::SelectOp>(op))
    return lowerOnBools(shader, op, operands);
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return lowerCompare(shader, compare, operands);
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return lowerCompare(shader, compare, operands);

  Type type = op->getResult(0).getType();
  if (isa<arith::TruncIOp>(op) && type.isInteger(1)) {
    Value one =
        shader.constant(shader.types().getOneAttr(operands[0].getType()));
    Value bit = shader.create("BitwiseAnd", {operands[0], one});
    return shader.create("IEqual", type, {bit, one});
  }
  StringRef name = op->getName().getStringRef();
  if (name == "math.ctlz" && type.isInteger(32)) {
    Value highest = shader.create("GL.FindUMsb", operands);
    return shader.create("ISub", {shader.word(31), highest});
  }
  if (auto max = dyn_cast<arith::MaxNumFOp>(op);
      max && max.getFastmath() == arith::FastMathFlags::nnan)
    return shader.create("GL.FMax", operands);
  if (isa<arith::BitcastOp>(op) && type == operands[0].getType())
    return operands[0];

  StringRef instruction = getInstruction(name);
  if (instruction.empty())
    return {};
  Value result = shader.create(instruction, type, operands);
  if (op->hasAttr(kernel::kPreciseAttr))
    shader.forbidContraction(result);
  return result;
}

// PackHalf2x16 is of no use here: it may round towards zero, and no execution
// mode governs it.
Value packHalves(ShaderBuilder &shader, Value low, Value high, bool native) {
  if (native) {
    shader.require(spirv::Capability::RoundingModeRTE);
    Type halves = VectorType::get(2, shader.types().getF16Type());
    return shader.create(
        "Bitcast", shader.wordsType(1),
        shader.create("FConvert", halves, shader.join({low, high})));
  }
  Value lowBits = roundToHalfBits(shader, low);
  Value highBits = shader.create(
      "ShiftLeftLogical", {roundToHalfBits(shader, high), shader.word(16)});
  return shader.create("BitwiseOr", {lowBits, highBits});
}

Value unpackHalves(ShaderBuilder &shader, Value word, bool native) {
  Type floats = VectorType::get(2, shader.types().getF32Type());
  if (!native)
    return shader.create("GL.UnpackHalf2x16", floats, word);
  Type halves = VectorType::get(2, shader.types().getF16Type());
  return shader.create("FConvert", floats,
                       shader.create("Bitcast", halves, word));
}

} // namespace graphc
