#include "dialects/graph/Positions.h"

#include "lib/support/DimSize.h"

#include <cmath>

using namespace mlir;

namespace graphc::graph {
namespace {

/// Bounds the work and the recursion of one question.
constexpr size_t kMostValues = 256;

/// `formula` with `index` in place of the variables `generic`.
Dim instantiate(const Dim &formula, ArrayRef<Dim> generic,
                ArrayRef<Dim> index) {
  return formula.substitute([&](const DimAtom &symbol) -> std::optional<Dim> {
    for (auto [variable, position] : llvm::zip_equal(generic, index))
      if (const DimAtom *own = variable.asSymbol();
          own && symbol.isIndex && own->name == symbol.name)
        return position;
    return std::nullopt;
  });
}

/// Elements that rise evenly, as those of a folded iota do.
std::optional<Dim> ofConstant(const HostTensor &tensor, ArrayRef<Dim> index) {
  int64_t count = tensor.elementCount();
  if (count == 0)
    return std::nullopt;
  double first = tensor.getFloat(0),
         rise = tensor.getFloat(std::min<int64_t>(1, count - 1)) - first;
  if (std::fabs(first) > INT32_MAX || std::fabs(rise) > 1 ||
      llvm::any_of(llvm::seq(count), [&](int64_t i) {
        return tensor.getFloat(i) != first + rise * double(i);
      }))
    return std::nullopt;
  return linearize(index, toDims(tensor.shape())) * int64_t(rise) +
         int64_t(first);
}

std::optional<Dim> ofComparison(CompareKind kind, const Dim &a, const Dim &b) {
  using enum CompareKind;
  auto decide = [](bool holds, bool fails) {
    return holds || fails ? std::optional<Dim>(holds) : std::nullopt;
  };
  switch (kind) {
  case Eq:
    return decide(a == b, provablyDifferent(a, b));
  case Ne:
    return decide(provablyDifferent(a, b), a == b);
  case Lt:
    return decide(provablyLess(a, b), provablyLessEqual(b, a));
  case Le:
    return decide(provablyLessEqual(a, b), provablyLess(b, a));
  default:
    return ofComparison(kind == Gt ? Lt : Le, b, a);
  }
}

std::optional<Dim> ofBinary(BinaryKind kind, const Dim &a, const Dim &b) {
  switch (kind) {
  case BinaryKind::Add:
    return a + b;
  case BinaryKind::Sub:
    return a - b;
  case BinaryKind::Mul:
    return canMultiply({a, b}) ? std::optional(a * b) : std::nullopt;
  case BinaryKind::Min:
    return min(a, b);
  case BinaryKind::Max:
    return max(a, b);
  default:
    return std::nullopt;
  }
}

/// Within these bounds nothing has wrapped. Kernels refuse unbounded extents.
bool fits(const Dim &formula, DType dtype) {
  auto [lo, hi] = formula.range();
  if (dtype == DType::Bool)
    return formula == 0 || formula == 1;
  return (hi <= INT32_MAX || hi == kUnbounded) &&
         (lo >= INT32_MIN || lo <= -kUnbounded);
}

} // namespace

std::optional<Dim> Positions::at(Value value, ArrayRef<Dim> index) {
  Operation *op = value.getDefiningOp();
  DType dtype = dtypeOf(value);
  if (!op || !llvm::is_contained({DType::Bool, DType::I32, DType::I64}, dtype))
    return std::nullopt;
  Index generic = genericIndex(shapeOf(value));
  if (formulas.size() < kMostValues && formulas.try_emplace(value).second)
    if (std::optional<Dim> found = compute(op, generic);
        found && fits(*found, dtype) && isTractable(*found))
      formulas[value] = found;
  std::optional<Dim> formula = formulas.lookup(value);
  return formula ? instantiate(*formula, generic, index) : formula;
}

std::optional<Dim> Positions::compute(Operation *op, ArrayRef<Dim> index) {
  if (isa<IotaOp>(op))
    return index.front();
  if (auto extent = dyn_cast<ExtentOp>(op))
    return extent.getValue().front();
  if (auto constant = dyn_cast<ConstantOp>(op))
    return ofConstant(constant.getTensor(), index);
  if (auto view = dyn_cast<ViewOpInterface>(op))
    return at(op->getOperand(0), view.mapIndex(index));
  if (auto concat = dyn_cast<ConcatOp>(op))
    return ofConcat(concat, index);
  if (auto gather = dyn_cast<GatherOp>(op))
    return ofGather(gather, index);
  if (auto scan = dyn_cast<ScanOp>(op);
      scan && scan.getKind() == ReduceKind::Sum && !scan.getSegments())
    if (std::optional<Dim> each = at(scan.getInput(), index);
        each && !each->usesIndices())
      return *each * (index[scan.getAxis()] + 1);
  return op->hasTrait<Elementwise>() ? ofElementwise(op, index) : std::nullopt;
}

std::optional<Dim> Positions::ofElementwise(Operation *op,
                                            ArrayRef<Dim> index) {
  std::optional<Dim> a = at(op->getOperand(0), index);
  if (!a || isa<CastOp>(op))
    return a;
  if (isa<SelectOp>(op))
    return at(op->getOperand(*a == 1 ? 1 : 2), index);
  if (auto unary = dyn_cast<UnaryOp>(op)) {
    if (unary.getKind() == UnaryKind::Not && dtypeOf(unary) == DType::Bool)
      return 1 - *a;
    return unary.getKind() == UnaryKind::Neg ? std::optional(-*a)
                                             : std::nullopt;
  }
  std::optional<Dim> b = isa<BinaryOp, CompareOp>(op)
                             ? at(op->getOperand(1), index)
                             : std::nullopt;
  if (!b)
    return std::nullopt;
  if (auto compare = dyn_cast<CompareOp>(op))
    return ofComparison(compare.getKind(), *a, *b);
  return ofBinary(cast<BinaryOp>(op).getKind(), *a, *b);
}

/// One formula must give every part. The candidate is the last part's, or for
/// a pair of coordinates the line through both.
std::optional<Dim> Positions::ofConcat(ConcatOp op, ArrayRef<Dim> index) {
  size_t axis = op.getAxis();
  SmallVector<std::pair<Index, Dim>> parts;
  Dim end = 0;
  for (Value input : op.getInputs()) {
    Index own = genericIndex(shapeOf(input));
    std::optional<Dim> formula = at(input, own);
    if (!formula)
      return std::nullopt;
    own[axis] = own[axis] + end;
    end = end + shapeOf(input)[axis];
    parts.emplace_back(own, *formula);
  }
  Dim joined;
  if (end == 2 && parts.size() == 2) {
    joined =
        parts[0].second + (parts[1].second - parts[0].second) * index[axis];
  } else {
    Value last = op.getInputs().back();
    Index shifted(index);
    shifted[axis] = index[axis] - (end - shapeOf(last)[axis]);
    joined =
        instantiate(parts.back().second, genericIndex(shapeOf(last)), shifted);
  }
  for (const auto &[place, formula] : parts)
    if (instantiate(joined, index, place) != formula)
      return std::nullopt;
  return joined;
}

std::optional<Dim> Positions::ofGather(GatherOp op, ArrayRef<Dim> index) {
  size_t axis = op.getAxis(), rank = rankOf(op.getIndices());
  std::optional<Dim> position = at(op.getIndices(), index.slice(axis, rank));
  if (!position || !provablyLessEqual(0, *position) ||
      !provablyLess(*position, shapeOf(op.getInput())[axis]))
    return std::nullopt;
  Index source(index.take_front(axis));
  source.push_back(*position);
  llvm::append_range(source, index.drop_front(axis + rank));
  return at(op.getInput(), source);
}

} // namespace graphc::graph
