// The ops that lib/spirv/Arithmetic.cpp lowers, as SPIR-V defines them.
#include "tools/graphc-fuzz/Workgroup.h"

#include <bit>
#include <cmath>

using namespace mlir;

namespace graphc::fuzz {
namespace {

/// As most GPUs do with f32, and lavapipe does not.
float flushed(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
}

/// How a cell holds a number.
struct Scalar {
  explicit Scalar(Type type) : bits(type.getIntOrFloatBitWidth()) {}

  Cell wrap(Cell x) const { return x & ~Cell(0) >> (64 - bits); }
  int64_t toSigned(Cell x) const {
    return int64_t(x << (64 - bits)) >> (64 - bits);
  }
  double toFloat(Cell x) const {
    return bits == 32 ? flushed(std::bit_cast<float>(uint32_t(x)))
                      : std::bit_cast<double>(x);
  }
  template <typename Number>
  Cell fromNumber(Number x) const {
    return bits == 32 ? std::bit_cast<uint32_t>(flushed(float(x)))
                      : std::bit_cast<Cell>(double(x));
  }

  unsigned bits;
};

/// The predicates are numbered as arith's.
bool compareIntegers(int64_t predicate, Scalar type, Cell a, Cell b) {
  bool less = predicate < 6 ? type.toSigned(a) < type.toSigned(b) : a < b;
  bool relations[] = {less, less || a == b, !less && a != b, !less};
  return predicate < 2 ? (a == b) != predicate : relations[(predicate - 2) % 4];
}

bool compareFloats(int64_t predicate, double a, double b) {
  if (std::isunordered(a, b))
    return predicate >= 8;
  bool relations[] = {a == b, a > b, a >= b, a < b, a <= b, a != b};
  return predicate % 7 == 0 ? predicate == 7 : relations[predicate % 7 - 1];
}

class Decoder {
public:
  Decoder(Operation *op, Cell *result, ArrayRef<Cell *> operands)
      : op(op), name(op->getName().stripDialect()), result(result),
        operands(operands), to(op->getResult(0).getType()),
        from(operands.empty() ? to : Scalar(op->getOperand(0).getType())) {}

  Instruction decode() {
    integers();
    floats();
    conversions();
    return found;
  }

private:
  /// `function` takes one to three cells.
  template <typename Function>
  void on(StringRef mnemonic, Function function) {
    if (name != mnemonic)
      return;
    found = [function, to = to, out = result, a = operands.front(),
             b = operands[operands.size() / 2],
             c = operands.back()](Threads all) {
      for (uint32_t i : all)
        if constexpr (std::is_invocable_v<Function, Cell>)
          out[i] = to.wrap(function(a[i]));
        else if constexpr (std::is_invocable_v<Function, Cell, Cell>)
          out[i] = to.wrap(function(a[i], b[i]));
        else
          out[i] = to.wrap(function(a[i], b[i], c[i]));
    };
  }

  void onFloat(StringRef mnemonic, double (*function)(double)) {
    on(mnemonic, [function, t = to](Cell a) {
      return t.fromNumber(function(t.toFloat(a)));
    });
  }

  template <typename Function>
  void onFloats(StringRef mnemonic, Function function) {
    on(mnemonic, [function, t = to](Cell a, Cell b) {
      return t.fromNumber(function(t.toFloat(a), t.toFloat(b)));
    });
  }

  int64_t predicate() const {
    auto attribute = op->getAttrOfType<IntegerAttr>("predicate");
    return attribute ? attribute.getInt() : 0;
  }

  void integers() {
    Scalar t = from;
    on("addi", std::plus<Cell>());
    on("subi", std::minus<Cell>());
    on("muli", std::multiplies<Cell>());
    on("andi", std::bit_and<Cell>());
    on("ori", std::bit_or<Cell>());
    on("xori", std::bit_xor<Cell>());
    on("divui", [](Cell a, Cell b) { return b ? a / b : kUndefined; });
    on("remui", [](Cell a, Cell b) { return b ? a % b : kUndefined; });
    on("divsi", [t](Cell a, Cell b) {
      bool overflows = t.toSigned(b) == -1 && a == Cell(1) << (t.bits - 1);
      return b && !overflows ? Cell(t.toSigned(a) / t.toSigned(b)) : kUndefined;
    });
    on("minui", [](Cell a, Cell b) { return a < b ? a : b; });
    on("maxui", [](Cell a, Cell b) { return a < b ? b : a; });
    on("minsi",
       [t](Cell a, Cell b) { return t.toSigned(a) < t.toSigned(b) ? a : b; });
    on("maxsi",
       [t](Cell a, Cell b) { return t.toSigned(a) < t.toSigned(b) ? b : a; });
    on("shli",
       [t](Cell a, Cell b) { return b < t.bits ? a << b : kUndefined; });
    on("shrui",
       [t](Cell a, Cell b) { return b < t.bits ? a >> b : kUndefined; });
    on("shrsi", [t](Cell a, Cell b) {
      return b < t.bits ? Cell(t.toSigned(a) >> b) : kUndefined;
    });
    on("ctlz", [](Cell a) { return std::countl_zero(uint32_t(a)); });
    on("select",
       [](Cell condition, Cell a, Cell b) { return condition ? a : b; });
    on("cmpi", std::bind_front(compareIntegers, predicate(), t));
  }

  void floats() {
    constexpr auto kUndefinedFloat = std::bit_cast<float>(uint32_t(kUndefined));
    Scalar t = from;
    onFloats("addf", std::plus());
    onFloats("subf", std::minus());
    onFloats("mulf", std::multiplies());
    onFloats("divf", std::divides());
    // Either operand may come out beside a NaN.
    onFloats("maxnumf", [](double a, double b) { return a < b ? b : a; });
    onFloat("negf", [](double a) { return -a; });
    onFloat("absf", ::fabs);
    onFloat("floor", ::floor);
    onFloat("ceil", ::ceil);
    onFloat("roundeven", ::nearbyint);
    onFloat("exp", ::exp);
    onFloat("exp2", ::exp2);
    onFloat("sqrt",
            [](double a) { return a < 0 ? kUndefinedFloat : ::sqrt(a); });
    onFloat("rsqrt",
            [](double a) { return a <= 0 ? kUndefinedFloat : 1 / ::sqrt(a); });
    on("fma", [t](Cell a, Cell b, Cell c) {
      double x = t.toFloat(a), y = t.toFloat(b), z = t.toFloat(c);
      return t.fromNumber(t.bits == 32 ? x * y + z : std::fma(x, y, z));
    });
    on("isnan", [t](Cell a) { return std::isnan(t.toFloat(a)); });
    on("cmpf", [t, kind = predicate()](Cell a, Cell b) {
      return compareFloats(kind, t.toFloat(a), t.toFloat(b));
    });
  }

  void conversions() {
    Scalar f = from, t = to;
    for (StringRef mnemonic : {"bitcast", "extui", "trunci"})
      on(mnemonic, [](Cell a) { return a; });
    for (StringRef mnemonic : {"extf", "truncf"})
      on(mnemonic, [f, t](Cell a) { return t.fromNumber(f.toFloat(a)); });
    on("extsi", [f](Cell a) { return f.toSigned(a); });
    on("sitofp", [f, t](Cell a) { return t.fromNumber(f.toSigned(a)); });
    on("uitofp", [t](Cell a) { return t.fromNumber(a); });
    double end = std::ldexp(1, int(t.bits));
    on("fptoui", [f, end](Cell a) {
      double x = std::trunc(f.toFloat(a));
      return x >= 0 && x < end ? Cell(x) : kUndefined;
    });
    on("fptosi", [f, end](Cell a) {
      double x = std::trunc(f.toFloat(a));
      return x >= -end / 2 && x < end / 2 ? Cell(int64_t(x)) : kUndefined;
    });
  }

  Operation *op;
  StringRef name;
  Cell *result;
  ArrayRef<Cell *> operands;
  Scalar to, from;
  Instruction found;
};

} // namespace

Instruction decodeArithmetic(Operation *op, Cell *result,
                             ArrayRef<Cell *> operands) {
  return Decoder(op, result, operands).decode();
}

} // namespace graphc::fuzz
