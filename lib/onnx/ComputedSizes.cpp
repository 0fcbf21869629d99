#include "lib/onnx/ComputedSizes.h"

#include "dialects/graph/ControlOps.h"
#include "lib/onnx/Importer.h"
#include "lib/onnx/ValueBounds.h"

namespace graphc::onnx {
namespace {

/// An element of a tensor, by its row-major offset.
struct Element {
  mlir::Value tensor;
  int64_t offset;
};

std::optional<int64_t> countOf(mlir::Value value) {
  Dim count = product(graph::shapeOf(value));
  return count.isConstant() ? std::optional(count.value()) : std::nullopt;
}

/// Looks through the ops that assemble a list, so that its known elements stay
/// known, and each of the others gets a range of its own.
Element traceBack(Element at) {
  while (mlir::Operation *op = at.tensor.getDefiningOp()) {
    if (!llvm::all_of(op->getOperands(), countOf))
      break;
    if (mlir::isa<graph::ReshapeOp>(op)) {
      at.tensor = op->getOperand(0);
    } else if (mlir::isa<graph::ConcatOp>(op) &&
               graph::rankOf(at.tensor) == 1) {
      auto part = op->operand_begin();
      for (; at.offset >= countOf(*part); ++part)
        at.offset -= countOf(*part).value_or(0);
      at.tensor = *part;
    } else if (mlir::isa<graph::CastOp>(op) &&
               graph::dtypeOf(at.tensor) == DType::I64 &&
               graph::dtypeOf(op->getOperand(0)) == DType::I32) {
      at.tensor = op->getOperand(0);
    } else {
      break;
    }
  }
  return at;
}

/// Collects values, and binds them all with one wait.
class Binder {
public:
  explicit Binder(const Node &node)
      : node(node), symbols(node.importer.symbols) {}

  /// `value` is i64[1].
  Dim add(Tensor value, const std::string &name, Range range) {
    // A symbol is never negative.
    int64_t shift = std::min<int64_t>(range.lo, 0);
    values.push_back(shift ? value - numberLike(value, shift) : value);
    bound.push_back(symbols.symbol(
        name, {0, std::min<int64_t>(range.hi, INT32_MAX) - shift}));
    return bound.back() + shift;
  }

  Dim add(Tensor value, llvm::StringRef role, SizeLimits limits,
          const std::string &what) {
    std::string name = symbols.newName(node.builder, role);
    Range derived = boundsOf(value), allowed = limits.range;
    Range range{std::clamp(derived.lo, allowed.lo, allowed.hi),
                std::clamp(derived.hi, allowed.lo, allowed.hi)};
    if (range.hi == kUnbounded && !symbols.given(name))
      ComputedSymbols::refuseUnbounded(name, what);
    if (limits.clamps)
      value = clamp(value, numberLike(value, allowed.lo),
                    numberLike(value, allowed.hi));
    return add(value, name, range);
  }

  void finish() {
    if (!values.empty())
      graph::BindOp::create(node.builder.builder, node.builder.location,
                            concat(values, 0).value(), bound);
  }

private:
  const Node &node;
  ComputedSymbols &symbols;
  std::vector<Tensor> values;
  Dims bound;
};

Tensor asList(const Tensor &number) {
  return reshape(cast(asScalar(number), DType::I64), {1});
}

} // namespace

Dims sizesInput(const Node &node, size_t index, SizeLimits limits) {
  Tensor list = node.input(index);
  std::string obstacle;
  std::optional<int64_t> count = countOf(list.value());
  if (isFloat(list.dtype()) || !count || count == 0 ||
      count > SymbolicTensor::kMaxElements ||
      node.importer.evaluator.demand(list, obstacle))
    return node.knownDimsInput(index);
  return computedSizes(node, list, index == 0 ? "size" : text("size{}", index),
                       limits,
                       text("input {} (\"{}\") decides a shape, but {}", index,
                            node.proto.inputs[index], obstacle));
}

Dims computedSizes(const Node &node, const Tensor &list, llvm::StringRef role,
                   SizeLimits limits, const std::string &what) {
  Dims sizes(fixedExtent(product(list.shape()), "the number of sizes"));
  llvm::SmallVector<std::pair<size_t, Element>> computed;
  for (auto [index, size] : llvm::enumerate(sizes)) {
    Element source = traceBack({list.value(), int64_t(index)});
    if (auto known = node.peekDims({node.builder, source.tensor}))
      size = (*known)[source.offset];
    else
      computed.emplace_back(index, source);
  }
  if (limits.onlyAlone && computed.size() > 1)
    limits = {};

  Binder binder(node);
  Evaluator &evaluator = node.importer.evaluator;
  for (auto [index, source] : computed) {
    Tensor all(node.builder, source.tensor);
    Dim count = product(all.shape());
    Tensor one = slice(reshape(all, {count}), 0, source.offset, 1);
    std::optional<Dims> earlier = node.peekDims(one);
    sizes[index] = earlier ? earlier->front()
                           : binder.add(asList(one),
                                        sizes.size() == 1
                                            ? role.str()
                                            : text("{}_{}", role.str(), index),
                                        limits, what);
    // Later arithmetic on the same number then needs no wait of its own.
    if (!limits.clamps && count == Dim(1))
      evaluator.assume(all, sizes[index]);
  }
  binder.finish();
  if (!limits.clamps)
    evaluator.assume(list, sizes);
  return sizes;
}

Dim computedCount(const Node &node, const Tensor &count, const Dim &most) {
  if (std::optional<Dims> known = node.peekDims(count))
    return known->front();
  if (most == Dim(0))
    return 0;
  Binder binder(node);
  Dim result = binder.add(asList(count),
                          node.importer.symbols.newName(node.builder, "count"),
                          {0, most.range().hi});
  binder.finish();
  return result;
}

Dim computedCondition(const Node &node, const Tensor &condition) {
  Tensor flag = asScalar(condition);
  if (flag.dtype() != DType::Bool)
    refuse("the condition is {}, but must be bool", toString(flag.dtype()));
  return computedSizes(node, flag, "condition", {{0, 1}}, "").front();
}

} // namespace graphc::onnx
