#include "lib/emit/Contraction.h"

using namespace mlir;

namespace graphc::emit {

template <typename Op>
void Contraction::describeConvolution(Op op) {
  strides = op.getStrides();
  dilations = op.getDilations();
  low = op.getLow();
  high = op.getHigh();
  channelsLast = op.getChannelsLast();
  inputShape = toChannelsLast(graph::shapeOf(lhs));
  resultShape = toChannelsLast(graph::shapeOf(result));
  Dims filter = toChannelsLast(graph::shapeOf(rhs));
  reductionShape.assign(filter.begin() + 1, filter.end());
  batches = int64_t(op.getGroups());
  rows = product(ArrayRef(resultShape).drop_back());
  columns = floorDiv(resultShape.back(), batches);
}

std::optional<Contraction> Contraction::match(Operation *op) {
  if (!isa<graph::MatmulOp, graph::ConvOp, graph::ConvTransposeOp>(op))
    return std::nullopt;
  Contraction c;
  c.lhs = op->getOperand(0);
  c.rhs = op->getOperand(1);
  c.result = op->getResult(0);
  if (auto conv = dyn_cast<graph::ConvOp>(op)) {
    c.describeConvolution(conv);
  } else if (auto adjoint = dyn_cast<graph::ConvTransposeOp>(op)) {
    c.describeConvolution(adjoint);
    c.transposed = true;
  } else {
    c.resultShape = graph::shapeOf(c.result);
    ArrayRef<Dim> shape = c.resultShape;
    c.batches = product(shape.drop_back(2));
    c.rows = shape.drop_back().back();
    c.columns = shape.back();
    c.reductionShape = {graph::shapeOf(c.lhs).back()};
  }
  return c;
}

Dims Contraction::toChannelsLast(ArrayRef<Dim> axes) const {
  Dims moved(axes);
  if (!channelsLast)
    std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  return moved;
}

Dims Contraction::fromChannelsLast(ArrayRef<Dim> axes) const {
  Dims moved(axes);
  if (!channelsLast)
    std::rotate(moved.begin() + 1, moved.end() - 1, moved.end());
  return moved;
}

int64_t Contraction::taps() const {
  return product(ArrayRef(reductionShape).drop_back()).range().hi;
}

int64_t Contraction::slidingTaps() const {
  bool slides = isConvolution() && !transposed && strides.back() == 1 &&
                provablyLessEqual(0, low.back()) &&
                provablyLessEqual(0, high.back());
  return slides ? reductionShape.end()[-2].value() : 1;
}

Contraction Contraction::withGapsBetweenLines() const {
  Contraction wide = *this;
  Dim &width = wide.resultShape.end()[-2];
  // The padding before a line also serves as that after the line before.
  width = max(width, inputShape.end()[-2] + max(low.back(), high.back()));
  wide.rows = product(ArrayRef(wide.resultShape).drop_back());
  return wide;
}

Dim Contraction::gapCondition(ArrayRef<Dim> index) const {
  return toChannelsLast(graph::shapeOf(result)).end()[-2] - 1 -
         toChannelsLast(index).end()[-2];
}

Access Contraction::lhsAt(ArrayRef<Dim> result, ArrayRef<Dim> reduction) const {
  Access access{toChannelsLast(result), {}};
  Index &index = access.index;
  if (!isConvolution()) {
    index.back() = reduction.back();
    return access;
  }
  Dim group = batches == 1 ? 0 : floorDiv(index.back(), columns);
  index.back() = group * reductionShape.back() + reduction.back();
  for (auto [axis, stride] : llvm::enumerate(strides)) {
    Dim &position = index[axis + 1];
    Dim shift = reduction[axis] * dilations[axis] - low[axis];
    if (transposed) {
      access.conditions.push_back(-mod(position - shift, stride));
      position = floorDiv(position - shift, stride);
    } else {
      position = position * stride + shift;
    }
    access.conditions.append({position, inputShape[axis + 1] - 1 - position});
  }
  index = fromChannelsLast(index);
  return access;
}

Access Contraction::rhsAt(ArrayRef<Dim> result, ArrayRef<Dim> reduction) const {
  Index index = toChannelsLast(result);
  if (!isConvolution()) {
    index[index.size() - 2] = reduction.back();
    return {index, {}};
  }
  Index filter{index.back()};
  llvm::append_range(filter, reduction);
  return {fromChannelsLast(filter), {}};
}

Index Contraction::resultAt(const Dim &batch, const Dim &row,
                            const Dim &column) const {
  ArrayRef<Dim> shape = resultShape;
  if (!isConvolution()) {
    Index index = delinearize(batch, shape.drop_back(2));
    index.append({row, column});
    return index;
  }
  Index index = delinearize(row, shape.drop_back());
  index.push_back(batch * columns + column);
  return fromChannelsLast(index);
}

} // namespace graphc::emit
