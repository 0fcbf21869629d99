// Operators that cut, pad and join tensors.
#include "dialects/graph/Positions.h"
#include "lib/onnx/ComputedSizes.h"
#include "lib/onnx/ComputedSymbols.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/ShapeArithmetic.h"

namespace graphc::onnx {
namespace {

/// The position that `index` names, which may count from the end, clamped.
Dim clampedPosition(const Dim &index, const Dim &extent, const Dim &least,
                    const Dim &most) {
  // Exporters write the largest 32- or 64-bit number for "to the end".
  if (index.isConstant() && !extent.isConstant() && index.value() >= INT32_MAX)
    return most;
  if (index.isConstant() && !extent.isConstant() && index.value() <= -INT32_MAX)
    return min(least, most);
  Dim bounded =
      index.isConstant()
          ? std::clamp<int64_t>(index.value(), -(1LL << 60), 1LL << 60)
          : index;
  return min(max(bounded + extent * isPositive(-bounded), least), most);
}

Tensor sliceAxis(const Tensor &x, int64_t axis, const Dim &from, const Dim &to,
                 int64_t step) {
  if (step == 0)
    refuse("a step must not be 0");
  step = std::clamp<int64_t>(step, -(1LL << 40), 1LL << 40);
  // Clamping would make the shape of `x[i:i + 1]` differ from step to step.
  if (step > 0 && to - from == Dim(1) && provablyLessEqual(0, from) &&
      ComputedSymbols::dependsOnStep(from)) {
    requireLessEqual(x.builder(), to, x.dim(axis),
                     text("a loop slices position {}, outside axis {} of {}",
                          from.pretty(), axis, pretty(x.shape())));
    return slice(x, axis, from, 1);
  }
  Dim extent = x.dim(axis), most = step > 0 ? extent : extent - 1;
  Dim start = clampedPosition(from, extent, 0, most);
  Dim end = clampedPosition(to, extent, step > 0 ? 0 : -1, most);
  Dim size =
      ceilDiv(max(step > 0 ? end - start : start - end, 0), std::abs(step));
  if (provablyLessEqual(size, 1))
    step = 1;
  return slice(x, axis, size == Dim(0) ? 0 : start, size, step);
}

/// No extent of `x` exceeds this.
int64_t longestAxis(const Tensor &x) {
  int64_t longest = 0;
  for (const Dim &extent : x.shape())
    longest = std::max(longest, extent.range().hi);
  return std::min<int64_t>(longest, INT32_MAX / 2 - 1);
}

Tensor sliceOp(Node &node) {
  Tensor x = node.input(0);
  auto positions = [&](const char *name, size_t index) -> std::optional<Dims> {
    if (!node.hasInput(index))
      return node.dimsArgument(name, index);
    int64_t reach = longestAxis(x) + 1;
    return sizesInput(node, index, {{-reach, reach}, /*clamps=*/true});
  };
  auto starts = positions("starts", 1), ends = positions("ends", 2);
  if (!starts || !ends)
    refuse("starts and ends are required");
  size_t count = starts->size();
  Ints axes = node.intsArgument("axes", 3).value_or(axisRange(0, count));
  Ints steps = node.hasInput(4) ? node.intsInput(4) : Ints(count, 1);
  if (ends->size() != count || axes.size() != count || steps.size() != count)
    refuse("starts, ends, axes and steps must have the same length");
  for (auto [i, axis] : llvm::enumerate(normalizeAxes(axes, x.rank())))
    x = sliceAxis(x, axis, (*starts)[i], (*ends)[i], steps[i]);
  return x;
}

Tensor split(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = x.axis(node.intAttr("axis", 0)), count = node.outputCount();
  Dim extent = x.dim(axis);
  Dims sizes = node.hasInput(1)
                   ? sizesInput(node, 1, {{0, extent.range().hi}})
                   : node.dimsArgument("split", 1).value_or(Dims());
  if (sizes.empty()) {
    // Only from opset 18 may the last part be smaller.
    sizes.assign(count, node.opset() < 18 ? floorDiv(extent, count)
                                          : ceilDiv(extent, count));
    if (node.opset() >= 18)
      sizes.back() = extent - sizes.back() * (count - 1);
  }
  if (std::ssize(sizes) != count || node.intAttr("num_outputs", count) != count)
    refuse("the node has {} outputs, which is not the number of its parts",
           count);

  std::string message = text("cannot split the extent {} into {}",
                             extent.pretty(), pretty(sizes));
  Dims starts{0};
  for (const Dim &size : sizes) {
    requireLessEqual(node.builder, 0, size, message);
    starts.push_back(starts.back() + size);
  }
  requireEqual(node.builder, starts.back(), extent, message);
  std::vector<Tensor> parts;
  for (auto [start, size] : llvm::zip(starts, sizes))
    parts.push_back(slice(x, axis, start, size));
  return node.setOutputs(parts);
}

/// Pads each axis; a negative amount cuts instead.
Tensor padOrCut(Tensor x, Dims low, Dims high, graph::PadMode mode,
                const Tensor &value) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dim extent = x.dim(axis), cut = max(-low[axis], 0);
    Dim kept = extent - cut - max(-high[axis], 0);
    requireLessEqual(x.builder(), 0, kept,
                     text("the pads cut more than all of axis {}, of extent {}",
                          axis, extent.pretty()));
    x = slice(x, axis, cut, kept);
    low[axis] = max(low[axis], 0);
    high[axis] = max(high[axis], 0);
    if (mode != graph::PadMode::Constant)
      requireLessEqual(
          x.builder(), min(low[axis] + high[axis], 1), kept,
          text("axis {} is empty, and has nothing to pad with", axis));
  }
  if (low == Dims(x.rank(), 0) && high == low)
    return x;
  return createOfKind<graph::PadOp>(mode, x, value.value(), low, high);
}

Tensor pad(Node &node) {
  Tensor x = node.input(0);
  Dims pads =
      node.hasAttr("pads") ? toDims(node.intsAttr("pads")) : node.dimsInput(1);
  Ints axes = node.hasInput(3) ? normalizeAxes(node.intsInput(3), x.rank())
                               : axisRange(0, x.rank());
  if (pads.size() != 2 * axes.size())
    refuse("pads is {}, but must have {} elements", pretty(pads),
           2 * axes.size());
  Dims low(x.rank(), 0), high = low;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    low[axis] = pads[i];
    high[axis] = pads[i + axes.size()];
  }
  bool hasValue = node.hasInput(2) && product(node.input(2).shape()) != Dim(0);
  Tensor value =
      hasValue ? asScalar(node.input(2))
               : scalar(node.builder, node.floatAttr("value", 0), x.dtype());
  auto mode = graph::PadMode(
      node.choiceAttr("mode", {"constant", "edge", "reflect", "wrap"}));
  return padOrCut(x, low, high, mode, value);
}

Tensor centerCropPad(Node &node) {
  Tensor x = node.input(0);
  Dims sizes = node.dimsInput(1), low(x.rank(), 0), high = low;
  Ints axes = node.hasAttr("axes")
                  ? normalizeAxes(node.intsAttr("axes"), x.rank())
                  : axisRange(0, x.rank());
  if (sizes.size() != axes.size())
    refuse("the shape is {}, but must have {} elements", pretty(sizes),
           axes.size());
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    Dim growth = size - x.dim(axis);
    low[axis] = floorDiv(max(growth, 0), 2) - floorDiv(max(-growth, 0), 2);
    high[axis] = growth - low[axis];
  }
  return padOrCut(x, low, high, graph::PadMode::Constant,
                  scalar(node.builder, 0, x.dtype()));
}

Tensor concatOp(Node &node) {
  std::vector<Tensor> parts = node.allInputs();
  // PyTorch lets an empty vector join anything, and exports it so.
  Tensor first = parts.front();
  llvm::erase_if(parts,
                 [](const Tensor &part) { return part.shape() == Dims{0}; });
  return parts.empty() ? first : concat(parts, node.intAttr("axis"));
}

/// Indices that count positions run past a table of position embeddings when a
/// sequence is too long. Clamping them would give a plausible, wrong answer.
void requireLastPositionInside(const Tensor &indices, const Dim &extent) {
  Dims last = indices.shape();
  for (Dim &position : last)
    position = position - 1;
  if (std::optional<Dim> index = graph::Positions().at(indices.value(), last))
    requireLessEqual(indices.builder(),
                     (*index + 1) * min(product(indices.shape()), 1), extent,
                     text("{} positions are read from a table that has {}",
                          (*index + 1).pretty(), extent.pretty()));
}

Tensor gatherOp(Node &node) {
  Tensor x = node.input(0), indices = node.input(1);
  int64_t axis = x.axis(node.intAttr("axis", 0));
  Dim extent = x.dim(axis);
  Dims known = node.peekDims(indices).value_or(Dims());
  for (const Dim &index : known) {
    std::string message = text("the index {} is outside axis {} of {}",
                               index.pretty(), axis, pretty(x.shape()));
    requireLessEqual(node.builder, -extent, index, message);
    requireLessEqual(node.builder, index, extent - 1, message);
  }
  if (known.size() == 1 && isInteger(indices.dtype())) {
    Dim position = known[0] + extent * isPositive(-known[0]);
    return splitAxis(slice(x, axis, position, 1), axis, indices.shape());
  }
  requireLessEqual(node.builder, min(product(indices.shape()), 1), extent,
                   text("axis {} is empty, and has nothing to gather", axis));
  requireLastPositionInside(indices, extent);
  return gather(x, indices, axis);
}

} // namespace

Operators sliceOperators() {
  return {
      {"CenterCropPad", centerCropPad},
      {"Concat", concatOp},
      {"Gather", gatherOp,
       "An index that is out of range only at run time is clamped"},
      {"Pad", pad},
      {"Slice", sliceOp},
      {"Split", split},
  };
}

} // namespace graphc::onnx
