// Convolutions as one plain matrix product, with a copy that has a column for
// each tap: before the product (im2col), or for a transpose after it (col2im).
#include "lib/support/Word.h"
#include "passes/graph/Algorithms.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Formula.h"
#include "passes/graph/Permutation.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// The terms of an overlap are added in one kernel's text.
constexpr int64_t kMostOverlaps = 32;

template <typename Op>
bool isPlain(Op op) {
  return op.getChannelsLast() && op.getGroups() == 1 &&
         product(shapeOf(op.getInput())) != 0 &&
         product(shapeOf(op.getFilter())) != 0;
}

Formula integer(GraphBuilder &builder, const Dim &value) {
  return {builder, builder.integer(value, DType::I32)};
}

/// How many taps along each axis can reach one position of the result.
Dims countOverlaps(ConvTransposeOp op) {
  Dims counts, filter = shapeOf(op.getFilter());
  for (auto [axis, stride] : llvm::enumerate(op.getStrides()))
    counts.push_back(ceilDiv(filter[axis + 1], stride));
  return counts;
}

/// For each position of the result along `axis`, where its `term`-th term lies
/// in [zero, input positions x taps].
Value locateTerm(ConvTransposeOp op, size_t axis, const Dim &term,
                 GraphBuilder &builder) {
  auto number = [&](const Dim &value) { return integer(builder, value); };
  int64_t stride = op.getStrides()[axis];
  Dim taps = shapeOf(op.getFilter())[axis + 1];
  Formula position =
      Formula(builder, builder.iota(shapeOf(op.getType())[axis + 1])) +
      number(op.getLow()[axis]);
  Formula tap =
      position.apply(BinaryKind::Mod, number(stride)) + number(term * stride);
  Formula source = (position - tap) / number(stride);
  Formula exists =
      tap.compare(CompareKind::Lt, number(taps))
          .apply(BinaryKind::And, source.compare(CompareKind::Ge, number(0)))
          .apply(BinaryKind::And,
                 source.compare(CompareKind::Lt,
                                number(shapeOf(op.getInput())[axis + 1])));
  return exists.select(source * number(taps) + tap + number(1), number(0));
}

/// Whether nothing that `locateTerm` divides or compares wraps around.
bool locatesInWords(ConvTransposeOp op) {
  Dims result = shapeOf(op.getType()), filter = shapeOf(op.getFilter());
  for (auto [axis, stride, low] : llvm::enumerate(op.getStrides(), op.getLow()))
    if (!fitsWord(result[axis + 1] + max(low, -low) + filter[axis + 1] +
                  stride))
      return false;
  return true;
}

} // namespace

bool canStoreWindows(ConvOp op) {
  return isPlain(op) &&
         llvm::all_of(llvm::concat<const Dim>(op.getLow(), op.getHigh()),
                      [](const Dim &pad) { return provablyLessEqual(0, pad); });
}

Value storeWindows(ConvOp op, GraphBuilder &builder) {
  Dims filter = shapeOf(op.getFilter()), shape = shapeOf(op.getType());
  size_t axes = op.getStrides().size();
  Dims low{0}, high{0};
  llvm::append_range(low, op.getLow());
  llvm::append_range(high, op.getHigh());
  low.push_back(0);
  high.push_back(0);
  // [N, positions, taps, positions, taps..., C]
  Value windows = builder.pad(op.getInput(), low, high);
  for (size_t axis : llvm::reverse(llvm::seq(axes)))
    windows =
        builder.gather(windows,
                       Formula(builder, builder.iota(shape[axis + 1], 1)) *
                               integer(builder, op.getStrides()[axis]) +
                           Formula(builder, builder.iota(filter[axis + 1])) *
                               integer(builder, op.getDilations()[axis]),
                       int64_t(axis + 1));
  Permutation order{0};
  for (size_t first : {1, 2})
    for (size_t axis : llvm::seq(axes))
      order.push_back(int64_t(first + 2 * axis));
  order.push_back(int64_t(2 * axes + 1));

  // Rows of whole fragments load fastest.
  Dim depth = product(ArrayRef(filter).drop_front());
  auto toRows = [&](Value value, const Dim &count) {
    return builder.pad(builder.reshape(value, {count, depth}), Dims{0, 0},
                       Dims{0, mod(-depth, 16)});
  };
  Value rows = toRows(builder.transpose(windows, order),
                      product(ArrayRef(shape).drop_back()));
  if (rows)
    markStored(rows);
  Value weights = toRows(op.getFilter(), filter.front());
  return builder.reshape(
      builder.create<MatmulOp>(rows, builder.transpose(weights, {1, 0})),
      shape);
}

bool canAddOverlaps(ConvTransposeOp op) {
  return isPlain(op) && locatesInWords(op) &&
         llvm::all_of(op.getDilations(), [](int64_t d) { return d == 1; }) &&
         product(countOverlaps(op)).value() <= kMostOverlaps;
}

Value addOverlaps(ConvTransposeOp op, GraphBuilder &builder) {
  Dims input = shapeOf(op.getInput()), filter = shapeOf(op.getFilter());
  size_t axes = op.getStrides().size();
  Permutation tapsFirst = identityOrder(int64_t(axes + 2));
  std::rotate(tapsFirst.begin(), tapsFirst.begin() + 1, tapsFirst.end() - 1);
  Value weights =
      builder.reshape(builder.transpose(op.getFilter(), tapsFirst),
                      {product(ArrayRef(filter).drop_back()), filter.back()});
  Value rows = builder.reshape(
      op.getInput(), {product(ArrayRef(input).drop_back()), input.back()});
  DType dtype = dtypeOf(op.getType());
  Value columns = widenPartialSums(
      builder,
      builder.create<MatmulOp>(rows, builder.transpose(weights, {1, 0})));

  // [N, positions..., taps..., O] -> [N, 1 + positions x taps..., O]
  Dims split(ArrayRef(input).drop_back()), joined{input.front()};
  Permutation order{0};
  for (size_t axis : llvm::seq(axes)) {
    split.push_back(filter[axis + 1]);
    joined.push_back(input[axis + 1] * filter[axis + 1]);
    order.append({int64_t(axis + 1), int64_t(axes + axis + 1)});
  }
  order.push_back(int64_t(split.size()));
  split.push_back(filter.front());
  joined.push_back(filter.front());
  Dims low(axes + 2, 1), high(axes + 2, 0);
  low.front() = low.back() = 0;
  columns = builder.pad(
      builder.reshape(builder.transpose(builder.reshape(columns, split), order),
                      joined),
      low, high);

  Dims counts = countOverlaps(op);
  Value sum;
  for (int64_t number : llvm::seq(product(counts).value())) {
    Value term = columns;
    for (auto [axis, which] : llvm::enumerate(delinearize(number, counts)))
      term = builder.gather(term, locateTerm(op, axis, which, builder),
                            int64_t(axis + 1));
    sum = number == 0 ? term : builder.binary(BinaryKind::Add, sum, term);
  }
  return castForStorage(builder, sum, dtype);
}

} // namespace graphc::graph
