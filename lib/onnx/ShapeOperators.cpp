// Operators that read a shape, or rearrange a whole tensor.
#include "lib/onnx/Budget.h"
#include "lib/onnx/ComputedSizes.h"
#include "lib/onnx/Operators.h"

namespace graphc::onnx {
namespace {

Tensor shape(Node &node) {
  Dims extents = node.input(0).shape();
  int64_t rank = extents.size();
  auto bound = [&](const char *name, int64_t fallback) {
    int64_t axis = node.intAttr(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  int64_t start = bound("start", 0), end = std::max(start, bound("end", rank));
  return vectorOf(node.builder, ArrayRef(extents).slice(start, end - start),
                  DType::I64);
}

Tensor size(Node &node) {
  return scalarOf(node.builder, product(node.input(0).shape()), DType::I64);
}

Tensor reshapeOp(Node &node) {
  Tensor x = node.input(0);
  const Dims from = x.shape();
  const Dims target = sizesInput(
      node, 1, {.range = {0, product(from).range().hi}, .onlyAlone = true});
  checkResultSize(target);
  auto problem = [&](const char *reason) {
    return text("cannot reshape {} to {}: {}", pretty(from), pretty(target),
                reason);
  };
  bool zeroCopies = !node.intAttr("allowzero", 0);
  Dims to = target;
  std::optional<size_t> inferred;
  for (auto [axis, extent] : llvm::enumerate(to)) {
    bool canCopy = axis < from.size();
    if (extent == Dim(-1)) {
      if (std::exchange(inferred, axis))
        refuse("{}", problem("only one extent may be -1"));
      extent = 1;
    } else if (extent == Dim(0) && zeroCopies) {
      if (!canCopy)
        refuse("{}", problem("a 0 copies an axis that the input lacks"));
      extent = from[axis];
    } else if (!canCopy || extent != from[axis]) {
      // A computed extent that turned out as 0 or -1 would mean something else.
      // A 0 that copies a 0 does not.
      Dim least = zeroCopies && canCopy ? min(from[axis], 1) : Dim(zeroCopies);
      requireLessEqual(node.builder, least, extent,
                       problem("its extents must be positive"));
    }
  }
  checkResultSize(to);
  if (inferred) {
    Dim total = product(from), others = product(to);
    if (others == Dim(0))
      refuse("{}", problem("-1 is ambiguous beside an extent of 0"));
    std::optional<Dim> exact = exactDiv(total, others);
    to[*inferred] = exact ? *exact : floorDiv(total, max(others, 1));
  }
  requireEqual(node.builder, product(from), product(to),
               problem("the numbers of elements must be equal"));
  return reshape(x, to);
}

Tensor flatten(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.intAttr("axis", 1);
  axis = axis == x.rank() ? axis : x.axis(axis);
  Dims extents = x.shape();
  return reshape(x, {product(ArrayRef(extents).take_front(axis)),
                     product(ArrayRef(extents).drop_front(axis))});
}

Tensor squeezeOp(Node &node) {
  Tensor x = node.input(0);
  Ints axes = node.intsArgument("axes", 1).value_or(Ints());
  if (!axes.empty())
    return squeeze(x, axes);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dim extent = x.dim(axis);
    if (extent == Dim(1))
      axes.push_back(axis);
    else
      requireLessEqual(
          node.builder, 1, max(extent - 1, 1 - extent),
          text("without axes, the rank depends on whether {} is 1, "
               "so that case needs a fixed extent",
               extent.pretty()));
  }
  return squeeze(x, axes);
}

Tensor unsqueezeOp(Node &node) {
  return unsqueeze(node.input(0), node.hasAttr("axes") ? node.intsAttr("axes")
                                                       : node.intsInput(1));
}

Tensor transposeOp(Node &node) {
  Tensor x = node.input(0);
  if (node.hasAttr("perm"))
    return transpose(x, node.intsAttr("perm"));
  Ints order = axisRange(0, x.rank());
  std::reverse(order.begin(), order.end());
  return transpose(x, order);
}

Tensor expand(Node &node) {
  Tensor x = node.input(0);
  Dims target = node.dimsInput(1), result = broadcastShapes(x.shape(), target);
  checkResultSize(result);
  std::string message =
      text("cannot expand {} to {}", pretty(x.shape()), pretty(target));
  for (auto [wanted, extent] :
       llvm::zip(llvm::reverse(target), llvm::reverse(result))) {
    requireLessEqual(node.builder, 0, wanted, message);
    if (wanted != Dim(1))
      requireEqual(node.builder, wanted, extent, message);
  }
  return broadcastTo(x, result);
}

Tensor tile(Node &node) {
  Tensor x = node.input(0);
  Dims repeats = node.dimsInput(1), single, repeated, result;
  if (std::ssize(repeats) != x.rank())
    refuse("repeats is {}, but must have an element for each axis of {}",
           pretty(repeats), pretty(x.shape()));
  for (auto [count, extent] : llvm::zip(repeats, x.shape())) {
    requireLessEqual(node.builder, 0, count, "repeats must not be negative");
    if (count != Dim(1)) {
      single.push_back(1);
      repeated.push_back(count);
    }
    single.push_back(extent);
    repeated.push_back(extent);
    checkResultSize(repeated);
    result.push_back(count * extent);
  }
  return reshape(broadcastTo(reshape(x, single), repeated), result);
}

Tensor depthToSpace(Node &node) {
  Tensor x = node.inputOfRank(0, 4);
  int64_t block = node.countAttr("blocksize");
  Dim channels = floorDiv(x.dim(1), block * block);
  if (node.choiceAttr("mode", {"DCR", "CRD"}) == 0)
    x = transpose(splitAxis(x, 1, {block, block, channels}),
                  {0, 3, 4, 1, 5, 2});
  else
    x = transpose(splitAxis(x, 1, {channels, block, block}),
                  {0, 1, 4, 2, 5, 3});
  return reshape(x, {x.dim(0), channels, x.dim(2) * block, x.dim(4) * block});
}

Tensor spaceToDepth(Node &node) {
  Tensor x = node.inputOfRank(0, 4);
  int64_t block = node.countAttr("blocksize");
  for (int64_t axis : {3, 2})
    x = splitAxis(x, axis, {floorDiv(x.dim(axis), block), block});
  return mergeAxes(transpose(x, {0, 3, 5, 1, 2, 4}), 1, 4);
}

} // namespace

Operators shapeOperators() {
  return {
      {"DepthToSpace", depthToSpace},
      {"Expand", expand},
      {"Flatten", flatten},
      {"Reshape", reshapeOp},
      {"Shape", shape},
      {"Size", size},
      {"SpaceToDepth", spaceToDepth},
      {"Squeeze", squeezeOp},
      {"Tile", tile},
      {"Transpose", transposeOp},
      {"Unsqueeze", unsqueezeOp},
  };
}

} // namespace graphc::onnx
