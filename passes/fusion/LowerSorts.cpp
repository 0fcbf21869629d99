// Leaves only the sorts that a kernel does: ascending, of signed integer keys,
// in runs that fit shared memory. Longer axes then merge pairs of runs.
//
// Integer keys also keep the order exact on devices that flush denormals.
#include "dialects/graph/Indexing.h"
#include "lib/emit/Emitter.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/Rules.h"

using namespace mlir;

namespace graphc::graph {
namespace {

DType keyTypeFor(DType dtype) {
  return byteSize(dtype) == 8 ? DType::I64 : DType::I32;
}

/// The bits of a float's magnitude ascend with it, and NaN follows infinity.
Value floatKeys(GraphBuilder &g, Value input, bool descending) {
  DType dtype = dtypeOf(input), keyType = keyTypeFor(dtype);
  DType bitsType = byteSize(dtype) == 2 ? DType::I16 : keyType;
  auto greatest = [&](DType of) {
    return g.constant(identityOf(ReduceKind::Min, of));
  };
  Value bits = g.bitcast(input, bitsType);
  Value magnitude = g.binary(BinaryKind::And, bits, greatest(bitsType));
  HostTensor infinity = identityOf(ReduceKind::Min, dtype);
  Value isNan =
      g.compare(CompareKind::Gt, magnitude,
                g.constant(HostTensor(bitsType, {}, infinity.data(), nullptr)));
  Value isNegated = g.compare(descending ? CompareKind::Ge : CompareKind::Lt,
                              bits, g.integer(0, bitsType));
  magnitude = g.cast(magnitude, keyType);
  return g.select(
      isNan, greatest(keyType),
      g.select(isNegated, g.unary(UnaryKind::Neg, magnitude), magnitude));
}

Value integerKeys(GraphBuilder &g, Value input, bool descending) {
  DType dtype = dtypeOf(input), keyType = keyTypeFor(dtype);
  Value keys = g.cast(input, keyType);
  if (isUnsignedInteger(dtype) && byteSize(dtype) == byteSize(keyType))
    keys = g.binary(BinaryKind::Xor, keys,
                    g.constant(identityOf(ReduceKind::Max, keyType)));
  return descending ? g.unary(UnaryKind::Not, keys) : keys;
}

/// sort(x) -> sort(keys that ascend in the order wanted of x)
Value sortByKeys(SortOp op, GraphBuilder &g) {
  if (emit::sortEmitter().supports(op))
    return {};
  auto keysOf = isFloat(dtypeOf(op.getInput())) ? floatKeys : integerKeys;
  return g.create<SortOp>(keysOf(g, op.getInput(), op.getDescending()),
                          op.getAxis(), /*descending=*/false, op.getRun());
}

/// sort(keys) -> merge_runs(... merge_runs(sort(keys) in runs))
Value sortInRuns(SortOp op, GraphBuilder &g) {
  Value keys = op.getInput();
  int64_t length = shapeOf(keys)[op.getAxis()].range().hi;
  int64_t run = emit::longestSortRun(dtypeOf(keys), getTarget(op));
  // An axis that is too long for i32 positions is refused with its kernel.
  if (op.getRun() != 0 || length <= run || length > INT32_MAX ||
      isa<FusionOp>(op->getParentOp()))
    return {};
  Value order = g.create<SortOp>(keys, op.getAxis(), /*descending=*/false, run);
  for (; run < length; run *= 2)
    order = g.create<MergeRunsOp>(keys, order, op.getAxis(), run);
  return order;
}

struct LowerSorts : FunctionPass<LowerSorts> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerSorts)
  StringRef getArgument() const override { return "lower-sorts"; }
  StringRef getDescription() const override {
    return "Sort by integer keys, and long axes in runs that are then merged";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(sortByKeys);
    rules.add(sortInRuns);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createLowerSortsPass() {
  return std::make_unique<graph::LowerSorts>();
}
