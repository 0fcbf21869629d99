// The gradients of reductions and scans. None divides by an element, so zeros
// in a product are exact.
#include "dialects/graph/Indexing.h"
#include "lib/autodiff/Axes.h"
#include "lib/autodiff/Backward.h"
#include "passes/graph/Permutation.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// For each element, the product of the others along `axes`.
Formula productOfOthers(Formula x, ArrayRef<int64_t> axes, Backward &b) {
  Formula result = x.number(1);
  for (int64_t axis : axes) {
    Formula before = b(cumulate(b.g, ReduceKind::Prod, x, axis, true, false));
    Formula after = b(cumulate(b.g, ReduceKind::Prod, x, axis, true, true));
    result = result * before * after;
    x = x.reduce(ReduceKind::Prod, axis);
  }
  return result;
}

void reduce(ReduceOp op, Formula dy, Backward &b) {
  b.add(op.getInput(), [&]() -> Value {
    if (op.getKind() == ReduceKind::Sum)
      return dy;
    Formula wide = widened(dy);
    DType real = dtypeOf(Value(wide));
    if (op.getKind() == ReduceKind::Mean) {
      Dim count = product(permute(shapeOf(op.getInput()), op.getAxes()));
      return (wide / b(b.g.integer(count, DType::I64)).to(real))
          .storedAs(dtypeOf(op));
    }
    Formula x = b.saved(op.getInput());
    if (op.getKind() == ReduceKind::Prod)
      return (wide * productOfOthers(widened(x), op.getAxes(), b))
          .storedAs(dtypeOf(op));
    // Equal extremes share the cotangent. They are found again, since another
    // kernel may have rounded the elements differently.
    Formula isExtreme = attains(x, x.reduce(op.getKind(), op.getAxes()));
    Formula ties = isExtreme.to(real).reduce(ReduceKind::Sum, op.getAxes());
    return onlyWhere(isExtreme, wide / ties).storedAs(dtypeOf(op));
  });
}

/// Sums from each element to the end of its segment.
Formula sumToEnd(Value x, Value segments, int64_t axis, Backward &b) {
  GraphBuilder &g = b.g;
  Value sums =
      g.create<ScanOp>(ReduceKind::Sum, flip(g, x, axis),
                       segments ? flip(g, segments, axis) : Value(), axis);
  return b(flip(g, sums, axis));
}

/// dx[i] = y[i - 1] * r[i], where r[i] = dy[i] + x[i + 1] * r[i + 1]. Each step
/// doubles how far the recurrence has been unrolled.
Formula productScanTerm(ScanOp op, Formula dy, Backward &b) {
  int64_t axis = op.getAxis();
  Dim extent = shapeOf(op.getInput())[axis];
  auto shifted = [&](Value v, int64_t offset, double fill = 0) {
    return b(place(b.g, v, axis, offset, extent, fill));
  };
  Formula link = widened(b.saved(op.getInput()));
  Formula before = shifted(widened(b.saved(op)), 1, 1), sum = widened(dy);
  if (Value segments = op.getSegments()) {
    Formula continues = equals(b(segments), shifted(segments, 1));
    link = onlyWhere(continues, link);
    before = continues.select(before, before.number(1));
  }
  link = shifted(link, -1);
  int64_t longest = std::min<int64_t>(extent.range().hi, INT32_MAX);
  for (int64_t step = 1; step < longest; step *= 2) {
    sum = sum + link * shifted(sum, -step);
    link = link * shifted(link, -step);
  }
  return (before * sum).storedAs(dtypeOf(op));
}

void scan(ScanOp op, Formula dy, Backward &b) {
  int64_t axis = op.getAxis();
  b.add(op.getInput(), [&] {
    if (op.getKind() == ReduceKind::Sum)
      return sumToEnd(dy, op.getSegments(), axis, b);
    if (op.getKind() == ReduceKind::Prod)
      return productScanTerm(op, dy, b);
    // An element is the result until the next takes over, as an equal one does.
    Formula leads = attains(b.saved(op.getInput()), b.saved(op));
    Value reigns = cumulate(b.g, ReduceKind::Sum, leads.to(DType::I32), axis);
    return onlyWhere(leads, sumToEnd(dy, reigns, axis, b));
  });
}

} // namespace

void addReductionRules(RuleTable &table) {
  table.add(reduce);
  table.add(scan);
}

} // namespace graphc::graph
