// An element of the mask is followed back to its sources with a symbolic index.
// On the way, an integer is an expression of that index, and anything else must
// be a Step: one of two values, chosen by the sign of such an expression.
#include "passes/graph/CausalMasks.h"

#include "dialects/graph/Positions.h"
#include "lib/reference/Interpreter.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Bounds the search, which does not remember where it has been.
constexpr int kMostVisits = 256;

struct Step {
  /// Absent if the two values are the same.
  std::optional<Dim> edge;
  /// The value where `edge` is not negative, and then the other.
  HostTensor values;
};

HostTensor pairOf(const HostTensor &tensor, int64_t first, int64_t second) {
  HostTensor pair(tensor.dtype(), {2});
  size_t size = byteSize(tensor.dtype());
  for (auto [to, from] : {std::pair(size_t(0), first), {size, second}})
    std::memcpy(pair.mutableData<char>() + to,
                tensor.data<char>() + from * size, size);
  return pair;
}

/// A constant with one value, or one matrix with two that a diagonal parts.
std::optional<Step> stepOfConstant(const HostTensor &tensor,
                                   ArrayRef<Dim> index) {
  int64_t count = tensor.elementCount();
  if (count == 0)
    return std::nullopt;
  int64_t columns = tensor.rank() ? tensor.shape().back() : 1,
          corner = count - columns;
  auto isSeen = [&](int64_t i) {
    return tensor.getFloat(i) == tensor.getFloat(corner);
  };
  auto all = llvm::seq(count);
  auto first = llvm::find_if_not(all, isSeen);
  if (first == all.end())
    return Step{std::nullopt, pairOf(tensor, 0, 0)};
  if (tensor.rank() < 2 || tensor.shape().end()[-2] * columns != count)
    return std::nullopt;

  int64_t offset = columns;
  for (int64_t i : all)
    if (!isSeen(i))
      offset = std::min(offset, i % columns - i / columns - 1);
  for (int64_t i : all)
    if (i % columns - i / columns > offset &&
        tensor.getFloat(i) != tensor.getFloat(*first))
      return std::nullopt;
  return Step{index.end()[-2] + offset - index.back(),
              pairOf(tensor, corner, *first)};
}

/// Runs an elementwise op on pairs of values.
std::optional<HostTensor> applyToPairs(Operation *op,
                                       ArrayRef<HostTensor> pairs) {
  OwningOpRef<Operation *> small = op->clone();
  Value result = small.get()->getResult(0);
  result.setType(getTensorType(op->getContext(), Dim(2), dtypeOf(result)));
  auto results = llvm::expectedToOptional(reference::evaluate(*small, pairs));
  return results ? std::optional(results->front()) : std::nullopt;
}

class Tracer {
public:
  std::optional<Step> stepOf(Value value, ArrayRef<Dim> index);

private:
  std::optional<Step> comparePositions(CompareOp op, ArrayRef<Dim> index);

  Positions positions;
  int visits = 0;
};

std::optional<Step> Tracer::comparePositions(CompareOp op,
                                             ArrayRef<Dim> index) {
  using enum CompareKind;
  std::optional<Dim> a = positions.at(op.getLhs(), index),
                     b = positions.at(op.getRhs(), index);
  CompareKind kind = op.getKind();
  if (!a || !b)
    return std::nullopt;
  HostTensor truth(DType::Bool, {2});
  truth.setFloat(0, 1);
  truth.setFloat(1, 0);
  if (std::optional<Dim> always = positions.at(op, index)) {
    int64_t which = 1 - always->value();
    return Step{std::nullopt, pairOf(truth, which, which)};
  }
  if (kind == Eq || kind == Ne)
    return std::nullopt;
  return Step{(kind == Gt || kind == Ge ? *a - *b : *b - *a) -
                  int64_t(kind == Gt || kind == Lt),
              truth};
}

std::optional<Step> Tracer::stepOf(Value value, ArrayRef<Dim> index) {
  Operation *op = value.getDefiningOp();
  if (!op || ++visits > kMostVisits)
    return std::nullopt;
  if (auto constant = dyn_cast<ConstantOp>(op))
    return stepOfConstant(constant.getTensor(), index);
  if (auto view = dyn_cast<ViewOpInterface>(op))
    return stepOf(op->getOperand(0), view.mapIndex(index));
  if (auto compare = dyn_cast<CompareOp>(op))
    if (std::optional<Step> step = comparePositions(compare, index))
      return step;
  if (!op->hasTrait<Elementwise>())
    return std::nullopt;

  std::optional<Dim> edge;
  SmallVector<HostTensor> pairs;
  for (Value operand : op->getOperands()) {
    std::optional<Step> step = stepOf(operand, index);
    if (!step)
      return std::nullopt;
    edge = edge ? edge : step->edge;
    if (!step->edge || step->edge == edge)
      pairs.push_back(step->values);
    else if (*step->edge == -1 - *edge)
      pairs.push_back(pairOf(step->values, 1, 0));
    else
      return std::nullopt;
  }
  std::optional<HostTensor> values = applyToPairs(op, pairs);
  return values ? std::optional(Step{edge, *values}) : std::nullopt;
}

} // namespace

bool alwaysHolds(Value condition) {
  std::optional<Step> step =
      Tracer().stepOf(condition, genericIndex(shapeOf(condition)));
  return step && step->values.getFloat(0) != 0 &&
         provablyLessEqual(0, step->edge.value_or(0));
}

std::optional<Triangle> asTriangle(Value mask) {
  Index index = genericIndex(shapeOf(mask));
  std::optional<Step> step = Tracer().stepOf(mask, index);
  if (!step || !step->edge)
    return std::nullopt;
  Dim below = index.end()[-2] - index.back();
  double first = step->values.getFloat(0), second = step->values.getFloat(1);
  if (Dim offset = *step->edge - below; !offset.usesIndices())
    return Triangle{offset, first, second};
  if (Dim offset = -1 - *step->edge - below; !offset.usesIndices())
    return Triangle{offset, second, first};
  return std::nullopt;
}

} // namespace graphc::graph
