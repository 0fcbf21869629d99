#include "lib/onnx/ShapeArithmetic.h"

#include "lib/support/DimSize.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace graphc::onnx {
namespace {

using Number = std::optional<SymbolicNumber>;

/// f32 holds every whole number up to this, which is assumed of extents.
constexpr double kMaxExactFloat = 0x1p24;
/// How far `scaleExtent` checks a scale that f32 cannot multiply by exactly.
constexpr int64_t kMaxScaledExtent = 1 << 16;

Number whole(std::optional<Dim> value) {
  return value ? Number({*value}) : std::nullopt;
}

Number times(const Dim &a, const Dim &b) {
  return canMultiply({a, b}) ? whole(a * b) : std::nullopt;
}

Ints delinearize(int64_t offset, ArrayRef<int64_t> shape) {
  Ints index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; offset /= shape[axis])
    index[axis] = offset % shape[axis];
  return index;
}

Number elementAt(const SymbolicTensor &tensor, ArrayRef<int64_t> index) {
  int64_t offset = 0;
  for (auto [position, extent] : llvm::zip_equal(index, tensor.shape)) {
    if (position < 0 || position >= extent)
      return std::nullopt;
    offset = offset * extent + position;
  }
  return tensor.elements[offset];
}

Dim isNonZero(const Dim &value) {
  return isPositive(value) + isPositive(-value);
}

Dim compareDims(CompareKind kind, const Dim &a, const Dim &b) {
  switch (kind) {
  case CompareKind::Eq:
    return 1 - isNonZero(a - b);
  case CompareKind::Ne:
    return isNonZero(a - b);
  case CompareKind::Lt:
    return isPositive(b - a);
  case CompareKind::Le:
    return 1 - isPositive(a - b);
  case CompareKind::Gt:
    return isPositive(a - b);
  case CompareKind::Ge:
    return 1 - isPositive(b - a);
  }
  llvm_unreachable("every kind is handled");
}

bool fitsType(const Dim &value, DType dtype) {
  Range range = value.range();
  // Kernels index with 32 bits, so no extent overflows them.
  if (byteSize(dtype) >= 4 && !value.isConstant())
    return !isUnsignedInteger(dtype) || range.lo >= 0;
  if (dtype == DType::I64 || dtype == DType::Bool)
    return true;
  // 7 bits fit every narrower type, signed or not.
  double limit = dtype == DType::F32    ? kMaxExactFloat
                 : byteSize(dtype) >= 4 ? INT32_MAX
                                        : 127;
  return range.hi <= limit &&
         range.lo >= (isUnsignedInteger(dtype) ? 0 : -limit);
}

/// Computes the elements of one op's result.
class ElementEvaluator {
public:
  ElementEvaluator(mlir::Operation *op, ArrayRef<SymbolicTensor> operands,
                   GraphBuilder *guards)
      : op(op), operands(operands), guards(guards),
        dtype(graph::dtypeOf(op->getResult(0))) {}

  Number evaluate(int64_t offset, const Ints &index) {
    auto at = [&](int operand) { return operands[operand].elements[offset]; };
    Number result =
        llvm::TypeSwitch<mlir::Operation *, Number>(op)
            .Case([&](graph::ExtentOp op) {
              return whole(op.getValue().front());
            })
            .Case([&](graph::UnaryOp op) { return unary(op.getKind(), at(0)); })
            .Case([&](graph::BinaryOp op) {
              return binary(op.getKind(), at(0), at(1));
            })
            .Case([&](graph::CompareOp op) {
              return compare(op.getKind(), at(0), at(1));
            })
            .Case([&](graph::SelectOp) {
              return select(at(0).numerator, at(1), at(2));
            })
            .Case([&](graph::CastOp) { return convert(at(0)); })
            .Case([&](graph::ViewOpInterface op) { return view(op, index); })
            .Case(
                [&](graph::ConcatOp op) { return concat(op.getAxis(), index); })
            .Case(
                [&](graph::GatherOp op) { return gather(op.getAxis(), index); })
            .Case([&](graph::PadOp op) { return pad(op, index); })
            .Case([&](graph::ReduceOp op) { return reduce(op, index); })
            .Default([](mlir::Operation *) { return std::nullopt; });
    bool fits = result && isTractable(result->numerator) &&
                (result->isWhole() ? fitsType(result->numerator, dtype)
                                   : dtype == DType::F32);
    return fits ? result : std::nullopt;
  }

private:
  bool ensureDivisor(const Dim &divisor) {
    if (provablyLessEqual(1, divisor))
      return true;
    if (!guards || divisor.isConstant())
      return false;
    requireLessEqual(*guards, 1, divisor,
                     text("an extent is divided by {}, which must be positive",
                          divisor.pretty()));
    return true;
  }

  Number floor(const SymbolicNumber &x) {
    if (x.factor != 1)
      return whole(scaleExtent(x.numerator, x.factor, guards));
    return whole(floorDiv(x.numerator, x.denominator));
  }

  Number truncate(const SymbolicNumber &x) {
    if (x.isWhole() || provablyLessEqual(0, x.numerator))
      return floor(x);
    if (x.factor != 1)
      return std::nullopt;
    return whole(floorDiv(max(x.numerator, 0), x.denominator) -
                 floorDiv(max(-x.numerator, 0), x.denominator));
  }

  Number unary(UnaryKind kind, const SymbolicNumber &x) {
    const Dim &a = x.numerator;
    switch (kind) {
    case UnaryKind::Neg:
      return SymbolicNumber{-a, x.denominator, x.factor};
    case UnaryKind::Abs:
      return SymbolicNumber{max(a, -a), x.denominator, x.factor};
    case UnaryKind::Not:
      return whole(dtype == DType::Bool ? 1 - a : -a - 1);
    case UnaryKind::Floor:
      return floor(x);
    case UnaryKind::Trunc:
      return truncate(x);
    case UnaryKind::Ceil: {
      Number below = floor({-a, x.denominator, x.factor});
      return below ? whole(-below->numerator) : below;
    }
    default:
      return std::nullopt;
    }
  }

  Number divide(const Dim &a, const Dim &b) {
    if (!ensureDivisor(b))
      return std::nullopt;
    if (std::optional<Dim> quotient = exactDiv(a, b))
      return whole(quotient);
    return isFloat(dtype) ? Number({a, b}) : truncate({a, b});
  }

  /// A whole number times or over a fractional constant.
  Number scale(BinaryKind kind, SymbolicNumber x, SymbolicNumber y) {
    if (kind == BinaryKind::Mul && y.isWhole())
      std::swap(x, y);
    if (!x.isWhole() || y.numerator != Dim(1) || y.denominator != Dim(1))
      return std::nullopt;
    if (kind == BinaryKind::Mul)
      return SymbolicNumber{x.numerator, 1, y.factor};
    int exponent;
    if (kind == BinaryKind::Div && std::frexp(y.factor, &exponent) == 0.5 &&
        y.factor > 1 / kMaxExactFloat && y.factor < 1)
      return whole(x.numerator * int64_t(1 / y.factor));
    return std::nullopt;
  }

  Number binary(BinaryKind kind, const SymbolicNumber &x,
                const SymbolicNumber &y) {
    if (!x.isWhole() || !y.isWhole())
      return scale(kind, x, y);
    const Dim &a = x.numerator, &b = y.numerator;
    bool isBool = dtype == DType::Bool;
    switch (kind) {
    case BinaryKind::Add:
      return whole(a + b);
    case BinaryKind::Sub:
      return whole(a - b);
    case BinaryKind::Mul:
      return times(a, b);
    case BinaryKind::Div:
      return divide(a, b);
    case BinaryKind::Min:
      return whole(min(a, b));
    case BinaryKind::Max:
      return whole(max(a, b));
    case BinaryKind::Pow:
      return b == Dim(2) ? times(a, a) : std::nullopt;
    case BinaryKind::And:
      return isBool ? whole(min(a, b)) : std::nullopt;
    case BinaryKind::Or:
      return isBool ? whole(max(a, b)) : std::nullopt;
    case BinaryKind::Xor:
      return isBool ? whole(isNonZero(a - b)) : std::nullopt;
    case BinaryKind::Mod:
      return ensureDivisor(b) ? whole(mod(a, b)) : std::nullopt;
    case BinaryKind::Rem:
      return ensureDivisor(b) ? whole(mod(max(a, 0), b) - mod(max(-a, 0), b))
                              : std::nullopt;
    default:
      return std::nullopt;
    }
  }

  Number compare(CompareKind kind, const SymbolicNumber &x,
                 const SymbolicNumber &y) {
    if (!x.isWhole() || !y.isWhole())
      return std::nullopt;
    return whole(compareDims(kind, x.numerator, y.numerator));
  }

  Number select(const Dim &condition, const SymbolicNumber &x,
                const SymbolicNumber &y) {
    if (condition.isConstant())
      return condition.value() ? x : y;
    if (!x.isWhole() || !y.isWhole())
      return std::nullopt;
    Number change = times(condition, x.numerator - y.numerator);
    return change ? whole(y.numerator + change->numerator) : change;
  }

  Number convert(const SymbolicNumber &x) {
    if (dtype == DType::Bool)
      return whole(isNonZero(x.numerator));
    return isFloat(dtype) ? x : truncate(x);
  }

  Number view(graph::ViewOpInterface op, const Ints &index) {
    auto source = toConstants(op.mapIndex(graphc::toDims(index)));
    return source ? elementAt(operands[0], *source) : std::nullopt;
  }

  Number concat(int64_t axis, Ints index) {
    for (const SymbolicTensor &part : operands) {
      if (index[axis] < part.shape[axis])
        return elementAt(part, index);
      index[axis] -= part.shape[axis];
    }
    return std::nullopt;
  }

  Number gather(int64_t axis, Ints index) {
    size_t rank = operands[1].shape.size();
    Dim chosen =
        elementAt(operands[1], ArrayRef(index).slice(axis, rank))->numerator;
    if (!chosen.isConstant())
      return std::nullopt;
    int64_t position = chosen.value();
    index.erase(index.begin() + axis, index.begin() + axis + rank);
    index.insert(index.begin() + axis,
                 position < 0 ? position + operands[0].shape[axis] : position);
    return elementAt(operands[0], index);
  }

  Number pad(graph::PadOp op, Ints index) {
    auto low = toConstants(op.getLow());
    if (!low || op.getMode() != graph::PadMode::Constant)
      return std::nullopt;
    for (auto [position, amount] : llvm::zip(index, *low))
      position -= amount;
    return elementAt(operands[0], index).value_or(operands[1].elements[0]);
  }

  Number reduce(graph::ReduceOp op, const Ints &index) {
    static const std::map<ReduceKind, BinaryKind> steps = {
        {ReduceKind::Sum, BinaryKind::Add},
        {ReduceKind::Prod, BinaryKind::Mul},
        {ReduceKind::Min, BinaryKind::Min},
        {ReduceKind::Max, BinaryKind::Max}};
    auto step = steps.find(op.getKind());
    if (step == steps.end())
      return std::nullopt;
    Number total;
    for (auto [offset, element] : llvm::enumerate(operands[0].elements)) {
      Ints target = delinearize(offset, operands[0].shape);
      for (int64_t axis : op.getAxes())
        target[axis] = 0;
      if (target == index &&
          !(total = total ? binary(step->second, *total, element) : element))
        break;
    }
    return total;
  }

  mlir::Operation *op;
  ArrayRef<SymbolicTensor> operands;
  GraphBuilder *guards;
  DType dtype;
};

} // namespace

SymbolicTensor SymbolicTensor::from(const HostTensor &tensor) {
  SymbolicTensor result{Ints(tensor.shape())};
  for (int64_t i = 0; i < tensor.elementCount(); ++i) {
    double value = tensor.getFloat(i);
    if (!isFloat(tensor.dtype()) ||
        (std::abs(value) <= kMaxExactFloat && value == std::floor(value)))
      result.elements.push_back({tensor.getInteger(i)});
    else
      result.elements.push_back({value < 0 ? -1 : 1, 1, std::abs(value)});
  }
  return result;
}

std::optional<HostTensor> SymbolicTensor::toHost(DType dtype) const {
  HostTensor tensor(dtype, shape);
  for (auto [i, x] : llvm::enumerate(elements)) {
    if (!x.numerator.isConstant() || !x.denominator.isConstant())
      return std::nullopt;
    if (x.isWhole())
      tensor.setInteger(i, x.numerator.value());
    else
      tensor.setFloat(i,
                      x.numerator.value() * x.factor / x.denominator.value());
  }
  return tensor;
}

std::optional<Dims> SymbolicTensor::toDims() const {
  Dims dims;
  for (const SymbolicNumber &x : elements) {
    if (!x.isWhole())
      return std::nullopt;
    dims.push_back(x.numerator);
  }
  return dims;
}

std::optional<SymbolicTensor>
evaluateSymbolically(mlir::Operation *op, ArrayRef<SymbolicTensor> operands,
                     GraphBuilder *guards) {
  auto type = mlir::cast<mlir::RankedTensorType>(op->getResult(0).getType());
  SymbolicTensor result{Ints(type.getShape())};
  ElementEvaluator evaluator(op, operands, guards);
  for (int64_t offset = 0; offset < type.getNumElements(); ++offset) {
    Number element =
        evaluator.evaluate(offset, delinearize(offset, result.shape));
    if (!element)
      return std::nullopt;
    result.elements.push_back(*element);
  }
  return result;
}

// A scale such as 0.7 is not 7/10 in f32, yet rounding the product often makes
// up for that. So the nearest small fraction is tried on each possible extent.
std::optional<Dim> scaleExtent(const Dim &extent, double scale,
                               GraphBuilder *guards) {
  if (!(scale > 0 && scale <= kMaxExactFloat))
    return std::nullopt;
  auto scaled = [&](int64_t n) { return std::floor(float(n) * float(scale)); };
  if (extent.isConstant())
    return int64_t(std::clamp<double>(scaled(extent.value()), -0x1p62, 0x1p62));

  for (int64_t denominator = 1; denominator <= 1024; ++denominator) {
    int64_t numerator = std::llround(scale * denominator);
    if (float(double(numerator) / denominator) != float(scale))
      continue;
    Dim result = floorDiv(extent * numerator, denominator);
    if (llvm::isPowerOf2_64(denominator) && numerator < 256)
      return result;
    // Rounding is symmetric, so negative extents are checked in step.
    auto agrees = [&](int64_t n) {
      return n < extent.range().lo || n > extent.range().hi ||
             scaled(n) == llvm::divideFloorSigned(n * numerator, denominator);
    };
    int64_t limit = 0;
    while (limit < kMaxScaledExtent && agrees(limit + 1) && agrees(-limit - 1))
      ++limit;
    Dim size = max(extent, -extent);
    if (provablyLessEqual(size, limit))
      return result;
    if (!guards)
      return std::nullopt;
    requireLessEqual(*guards, size, limit,
                     text("scaling {} by {} rounds irregularly above {}, so it "
                          "needs a fixed extent there",
                          extent.pretty(), float(scale), limit));
    return result;
  }
  return std::nullopt;
}

Dim isPositive(const Dim &value) {
  if (provablyLessEqual(1, value))
    return 1;
  return provablyLessEqual(value, 0) ? Dim(0) : min(max(value, 0), 1);
}

} // namespace graphc::onnx
