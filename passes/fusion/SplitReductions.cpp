// reduce(x, [a]) -> reduce(reduce(reshape(pad(x), [parts, length]), length),
// parts)
//
// One workgroup reduces a row, so a few long rows leave most of a GPU idle, and
// lavapipe 22.3 silently ends very long loops.
#include "dialects/graph/Indexing.h"
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "passes/fusion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc {
namespace {

/// Elements that a workgroup reads in about the time that a dispatch costs.
constexpr double kElementsPerWorkgroup = 16384;
/// Rows of a column reduction that one workgroup takes together.
constexpr double kRowsPerWorkgroup = 32;
/// Longer rows are split whatever their number.
constexpr double kLongestRow = 1 << 22;

/// Into how many parts each row should be cut.
int64_t countParts(ReduceOp op, const Target &target) {
  double rows = emit::maxElements(op.getResult());
  double elements = emit::maxElements(op.getInput());
  if (elements == 0 || elements >= double(kUnbounded))
    return 1;
  std::optional<size_t> inner = emit::innermostAxis(shapeOf(op.getInput()));
  bool acrossRows = inner && !llvm::is_contained(op.getAxes(), int64_t(*inner));
  double workgroups = acrossRows ? std::ceil(rows / kRowsPerWorkgroup) : rows;
  double wanted = std::min(4 * double(emit::computeUnitsOf(target)),
                           elements / kElementsPerWorkgroup);
  double parts = wanted / workgroups >= 8 ? wanted / workgroups : 1;
  return int64_t(std::max(parts, std::ceil(elements / rows / kLongestRow)));
}

Value split(GraphBuilder &g, ReduceOp op, int64_t parts) {
  Dims shape = shapeOf(op.getInput());
  int64_t axis = *llvm::max_element(op.getAxes(), [&](int64_t a, int64_t b) {
    return shape[a].range().hi < shape[b].range().hi;
  });
  int64_t length = llvm::divideCeil(shape[axis].range().hi, parts);
  if (axis + 1 == int64_t(shape.size()))
    length = llvm::alignTo(length, 8);
  Dim count = ceilDiv(shape[axis], length);

  DType dtype = dtypeOf(op.getInput());
  DType wide = isFloat(dtype) && byteSize(dtype) < 4 ? DType::F32 : dtype;
  ReduceKind kind =
      op.getKind() == ReduceKind::Mean ? ReduceKind::Sum : op.getKind();
  Value value = g.cast(op.getInput(), wide);
  Dims low(shape.size()), high = low, cut = shape;
  high[axis] = count * length - shape[axis];
  if (high[axis] != 0)
    value = g.create<PadOp>(PadMode::Constant, value,
                            g.constant(identityOf(kind, wide)), low, high);
  cut[axis] = length;
  cut.insert(cut.begin() + axis, count);
  SmallVector<int64_t> axes;
  for (int64_t each : op.getAxes())
    axes.push_back(each + (each >= axis));
  value = g.reduce(kind, g.reduce(kind, g.reshape(value, cut), axes), {axis});
  value = g.reshape(value, shapeOf(op.getResult()));

  if (op.getKind() == ReduceKind::Mean) {
    Dim total = 1;
    for (int64_t each : op.getAxes())
      total = total * shape[each];
    value = g.binary(BinaryKind::Div, value,
                     g.cast(g.create<ExtentOp>(ArrayRef(total)), wide));
  }
  return g.cast(value, dtype);
}

struct SplitReductionsPass
    : PassWrapper<SplitReductionsPass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SplitReductionsPass)

  StringRef getArgument() const override { return "split-reductions"; }
  StringRef getDescription() const override {
    return "Reduce long rows in two stages";
  }

  void runOnOperation() override {
    Target target = getTarget(getOperation());
    for (ReduceOp op : llvm::to_vector(getOperation().getOps<ReduceOp>())) {
      int64_t parts = countParts(op, target);
      if (parts <= 1)
        continue;
      OpBuilder builder(op);
      GraphBuilder g(builder, op.getLoc());
      Value result = split(g, op, parts);
      if (!result)
        return signalPassFailure();
      op.replaceAllUsesWith(result);
      op.erase();
    }
  }
};

} // namespace

std::unique_ptr<Pass> createSplitReductionsPass() {
  return std::make_unique<SplitReductionsPass>();
}

} // namespace graphc
