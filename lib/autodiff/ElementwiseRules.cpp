// The derivatives of elementwise ops. At a kink they are PyTorch's.
#include "lib/autodiff/Backward.h"
#include "passes/graph/Constants.h"

#include <numbers>

using namespace mlir;

namespace graphc::graph {
namespace {

/// The cotangent of `x`, where `y` is the function's value. Nothing for a
/// function that is constant between its jumps.
std::optional<Formula> unaryTerm(UnaryKind kind, Formula x, Formula y,
                                 Formula dy) {
  using enum UnaryKind;
  switch (kind) {
  case Sign:
  case Not:
  case Floor:
  case Ceil:
  case Round:
  case Trunc:
    return std::nullopt;
  case Neg:
    return -dy;
  case Abs:
    return dy * x.apply(Sign);
  case Sqrt:
    return dy / (y * 2);
  case Rsqrt:
    return dy * -0.5 * y * y * y;
  case Exp:
    return dy * y;
  case Expm1:
    return dy * x.apply(Exp);
  case Log:
    return dy / x;
  case Log1p:
    return dy / (x + 1);
  case Sin:
    return dy * x.apply(Cos);
  case Cos:
    return -dy * x.apply(Sin);
  case Tan:
    return dy * (y * y + 1);
  case Asin:
    return dy * ((1 - x) * (x + 1)).apply(Rsqrt);
  case Acos:
    return -dy * ((1 - x) * (x + 1)).apply(Rsqrt);
  case Atan:
    return dy / (x * x + 1);
  case Sinh:
    return dy * x.apply(Cosh);
  case Cosh:
    return dy * x.apply(Sinh);
  case Tanh:
    return dy * (1 - y * y);
  case Asinh:
    return dy * (x * x + 1).apply(Rsqrt);
  case Acosh:
    return dy * ((x - 1) * (x + 1)).apply(Rsqrt);
  case Atanh:
    return dy / ((1 - x) * (x + 1));
  case Erf:
    return dy * (-x * x).apply(Exp) * (2 * std::numbers::inv_sqrtpi);
  case Sigmoid:
    return dy * y * (1 - y);
  case Softplus:
    return dy * x.apply(Sigmoid);
  }
  llvm_unreachable("unknown unary op");
}

void unary(UnaryOp op, Formula dy, Backward &b) {
  if (std::optional<Formula> term =
          unaryTerm(op.getKind(), b.saved(op.getInput()), b.saved(op), dy))
    b.add(op.getInput(), [&] { return *term; });
}

/// What `min` or `max` gives to its operand `own`. Equal operands share it, but
/// a ReLU's slope at zero is zero, and takes only the result to know.
Formula extremeTerm(BinaryOp op, Value own, Value other, Formula dy,
                    Backward &b) {
  bool isMax = op.getKind() == BinaryKind::Max;
  Formula zero = dy.number(0);
  if (isMax && splatValue(other) == 0.0)
    return b.saved(op).compare(CompareKind::Le, zero).select(zero, dy);
  Formula x = b.saved(own), rival = b.saved(other);
  Formula share = equals(x, rival).select(dy * 0.5, dy);
  return x.compare(isMax ? CompareKind::Lt : CompareKind::Gt, rival)
      .select(zero, share);
}

void binary(BinaryOp op, Formula dy, Backward &b) {
  Value lhs = op.getLhs(), rhs = op.getRhs();
  auto give = [&](auto left, auto right) {
    b.add(lhs, left);
    b.add(rhs, right);
  };
  auto same = [&] { return dy; };
  if (op.getKind() == BinaryKind::Add)
    return give(same, same);
  if (op.getKind() == BinaryKind::Sub)
    return give(same, [&] { return -dy; });

  Formula x = b.saved(lhs), z = b.saved(rhs), y = b.saved(op);
  switch (op.getKind()) {
  case BinaryKind::Mul:
    return give([&] { return dy * z; }, [&] { return dy * x; });
  case BinaryKind::Div:
    return give([&] { return dy / z; }, [&] { return -dy * (x / z) / z; });
  case BinaryKind::Rem:
  case BinaryKind::Mod:
    return give(same,
                [&] { return dy * ((y - x) / z).apply(UnaryKind::Round); });
  case BinaryKind::Pow:
    // Where the factor is zero, the operand is changed to keep the rest finite.
    return give(
        [&] {
          Formula one = x.number(1);
          Formula base = (equals(x, 0) & equals(z, 0)).select(one, x);
          return dy * z * base.apply(BinaryKind::Pow, z - 1);
        },
        [&] {
          Formula vanishes =
              equals(x, 0) & z.compare(CompareKind::Ge, z.number(0));
          return dy * y * vanishes.select(x.number(1), x).apply(UnaryKind::Log);
        });
  case BinaryKind::Min:
  case BinaryKind::Max:
    return give([&] { return extremeTerm(op, lhs, rhs, dy, b); },
                [&] { return extremeTerm(op, rhs, lhs, dy, b); });
  default:
    llvm_unreachable("the other binary ops take no floats");
  }
}

void select(SelectOp op, Formula dy, Backward &b) {
  Formula condition = b.saved(op.getCondition()), zero = dy.number(0);
  b.add(op.getLhs(), [&] { return condition.select(dy, zero); });
  b.add(op.getRhs(), [&] { return condition.select(zero, dy); });
}

void convert(CastOp op, Formula dy, Backward &b) {
  DType from = dtypeOf(op.getInput());
  // The kernel that makes a narrow cotangent should store it, and not the wide
  // terms that follow from it.
  if (byteSize(from) > byteSize(dtypeOf(op)) &&
      isa_and_present<BinaryOp, NormalizeOp>(op.getInput().getDefiningOp()))
    dy = b.saved(dy);
  b.add(op.getInput(), [&] { return dy.storedAs(from); });
}

} // namespace

void addElementwiseRules(RuleTable &table) {
  table.add(unary);
  table.add(binary);
  table.add(select);
  table.add(convert);
}

} // namespace graphc::graph
