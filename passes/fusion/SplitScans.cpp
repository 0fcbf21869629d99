// scan(x) -> combine(scan(parts of x), exclusive scan(the parts' totals))
//
// One workgroup scans a row, so a few long rows leave most of a GPU idle, and
// lavapipe 22.3 silently ends very long loops.
#include "dialects/graph/Indexing.h"
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/Rules.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// What a workgroup of 256 threads scans in one step.
constexpr int64_t kPartLength = 2048;
/// Rows up to this length are not worth two more dispatches.
constexpr int64_t kShortRow = 8192;
/// Longer rows are split whatever their number.
constexpr int64_t kLongestRow = 1 << 16;

bool shouldSplit(ScanOp op) {
  int64_t length = shapeOf(op.getInput())[op.getAxis()].range().hi;
  double elements = emit::maxElements(op.getInput());
  if (length <= kShortRow || elements == 0 || elements >= double(kUnbounded))
    return false;
  double rows = elements / double(length);
  return length > kLongestRow ||
         rows < 32 * double(emit::computeUnitsOf(getTarget(op)));
}

Value splitScan(ScanOp op, GraphBuilder &g) {
  if (isa<FusionOp>(op->getParentOp()) || !shouldSplit(op))
    return {};
  int64_t axis = op.getAxis();
  ReduceKind kind = op.getKind();
  Dims shape = shapeOf(op.getInput()), padded = shape, cut = shape;
  Dim count = ceilDiv(shape[axis], kPartLength);
  padded[axis] = count * kPartLength;
  cut[axis] = kPartLength;
  cut.insert(cut.begin() + axis, count);

  auto identityLike = [&](Value x) {
    return g.constant(identityOf(kind, dtypeOf(x)));
  };
  auto toParts = [&](Value x) {
    return g.reshape(
        g.padAxis(x, axis, 0, padded[axis] - shape[axis], identityLike(x)),
        cut);
  };
  auto lastOfPartBefore = [&](Value x) {
    x = g.slice(x, axis + 1, kPartLength - 1, 1);
    return g.slice(g.padAxis(x, axis, 1, 0, identityLike(x)), axis, 0, count);
  };

  DType dtype = dtypeOf(op.getInput());
  DType wide = isFloat(dtype) && byteSize(dtype) < 4 ? DType::F32 : dtype;
  Value segments = op.getSegments() ? toParts(op.getSegments()) : Value();
  Value local = g.create<ScanOp>(kind, toParts(g.cast(op.getInput(), wide)),
                                 segments, axis + 1);
  Value earlier = segments ? lastOfPartBefore(segments) : Value();
  Value carried =
      g.create<ScanOp>(kind, lastOfPartBefore(local), earlier, axis);
  Value result = g.binary(combinerOf(kind), carried, local);
  if (segments)
    result =
        g.select(g.compare(CompareKind::Eq, earlier, segments), result, local);
  return g.cast(g.slice(g.reshape(result, padded), axis, 0, shape[axis]),
                dtype);
}

struct SplitScans : FunctionPass<SplitScans> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SplitScans)
  StringRef getArgument() const override { return "split-scans"; }
  StringRef getDescription() const override {
    return "Scan long rows in parts";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(splitScan);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createSplitScansPass() {
  return std::make_unique<graph::SplitScans>();
}
