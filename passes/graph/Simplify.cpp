// Local rewrites that leave fewer or cheaper ops.
#include "dialects/graph/Positions.h"
#include "dialects/graph/StorageCast.h"
#include "passes/graph/CausalMasks.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Matching.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Permutation.h"
#include "passes/graph/Rules.h"

#include <cmath>

using namespace mlir;

namespace graphc::graph {
namespace {

bool isZero(const Dim &dim) { return dim == 0; }

bool keepsType(Operation *op) {
  return op->getOperand(0).getType() == op->getResult(0).getType();
}

/// The `Op` that defines `value`, whose source nodes the rewrite takes on.
template <typename Op>
Op absorb(Value value, GraphBuilder &builder) {
  Op op = value.getDefiningOp<Op>();
  if (op)
    inheritLocation(builder, op);
  return op;
}

//===- Data movement ------------------------------------------------------===//

/// An op that can only have kept every element in place -> its operand.
Value dropIdentity(Operation *op, GraphBuilder &) {
  bool mayBeIdentity = isa<ReshapeOp, BroadcastOp, CastOp, PadOp, ReduceOp>(op);
  if (auto slice = dyn_cast<SliceOp>(op))
    mayBeIdentity = llvm::all_of(slice.getStarts(), isZero);
  return mayBeIdentity && keepsType(op) ? op->getOperand(0) : Value();
}

/// concat(x, empty, y) -> concat(x, y), and concat(x) -> x.
Value dropEmptyParts(ConcatOp op, GraphBuilder &builder) {
  SmallVector<Value> parts;
  for (Value input : op.getInputs())
    if (shapeOf(input)[op.getAxis()] != 0)
      parts.push_back(input);
  if (parts.size() == 1)
    return parts[0];
  if (parts.empty() || parts.size() == op.getInputs().size())
    return {};
  return builder.create<ConcatOp>(parts, op.getAxis());
}

/// reshape(reshape(x)) -> reshape(x). Guards that made the two valid remain.
Value mergeReshapes(ReshapeOp outer, GraphBuilder &builder) {
  auto inner = absorb<ReshapeOp>(outer.getInput(), builder);
  // Counts that differ belong to a program whose guards refuse every run.
  if (!inner || provablyDifferent(product(shapeOf(inner.getInput())),
                                  product(outer.getShape())))
    return {};
  return builder.create<ReshapeOp>(inner.getInput(), outer.getShape());
}

/// transpose(transpose(x, p), q) -> transpose(x, r), where r[i] = p[q[i]].
Value mergeTransposes(TransposeOp outer, GraphBuilder &builder) {
  auto inner = absorb<TransposeOp>(outer.getInput(), builder);
  if (!inner)
    return {};
  return builder.transpose(inner.getInput(),
                           permute(inner.getOrder(), outer.getOrder()));
}

/// A transpose that moves only axes of extent 1 -> reshape.
Value transposeToReshape(TransposeOp op, GraphBuilder &builder) {
  if (!llvm::is_sorted(withoutUnitAxes(op.getOrder(), shapeOf(op.getInput()))))
    return {};
  return builder.reshape(op.getInput(), shapeOf(op.getType()));
}

/// broadcast(broadcast(x)) -> broadcast(x)
Value mergeBroadcasts(BroadcastOp outer, GraphBuilder &builder) {
  auto inner = absorb<BroadcastOp>(outer.getInput(), builder);
  return inner ? builder.broadcast(inner.getInput(), outer.getShape())
               : Value();
}

/// slice(slice(x)) -> slice(x)
Value mergeSlices(SliceOp outer, GraphBuilder &builder) {
  auto inner = absorb<SliceOp>(outer.getInput(), builder);
  if (!inner)
    return {};
  SmallVector<int64_t> steps;
  for (auto [first, second] : zip_equal(inner.getSteps(), outer.getSteps()))
    if (llvm::MulOverflow(first, second, steps.emplace_back()))
      return {};
  return builder.create<SliceOp>(inner.getInput(),
                                 inner.mapIndex(outer.getStarts()),
                                 outer.getSizes(), steps);
}

/// transpose(broadcast(x)) -> broadcast(transpose(x))
Value transposeBeforeBroadcast(TransposeOp op, GraphBuilder &builder) {
  auto inner = op.getInput().getDefiningOp<BroadcastOp>();
  if (!inner)
    return {};
  return builder.broadcast(builder.transpose(inner.getInput(), op.getOrder()),
                           shapeOf(op.getType()));
}

/// Any view of the broadcast of one element -> a broadcast of that element.
Value viewOfSplat(ViewOpInterface view, GraphBuilder &builder) {
  auto inner = view->getOperand(0).getDefiningOp<BroadcastOp>();
  if (!inner || product(shapeOf(inner.getInput())) != 1)
    return {};
  return builder.broadcast(builder.reshape(inner.getInput(), {}),
                           shapeOf(view->getResult(0)));
}

/// A gather of consecutive positions, perhaps repeated -> a view. Hugging Face
/// reads its padding mask as mask[arange(batch)[:, None], arange(length)].
Value gatherToView(GatherOp op, GraphBuilder &builder) {
  Dims taken = shapeOf(op.getIndices());
  Index index = genericIndex(taken);
  std::optional<Dim> position = Positions().at(op.getIndices(), index);
  if (!position)
    return {};
  for (auto [variable, extent] : llvm::zip(index, taken))
    if (const DimAtom *symbol = variable.asSymbol();
        symbol && position->factorOut(*symbol).first == 0)
      std::tie(variable, extent) = std::pair(0, 1);
  Dim start = *position - linearize(index, taken), count = product(taken);
  auto axis = int64_t(op.getAxis());
  if (start.usesIndices() || !provablyLessEqual(0, start) ||
      !provablyLessEqual(start + count, shapeOf(op.getInput())[axis]))
    return {};
  Dims shape = shapeOf(op);
  llvm::copy(taken, shape.begin() + axis);
  return builder.broadcast(
      builder.reshape(builder.slice(op.getInput(), axis, start, count), shape),
      shapeOf(op));
}

/// conv(pad(x, 0)) -> conv(x) with more padding, if only space was padded.
Value padIntoConv(ConvOp conv, GraphBuilder &builder) {
  auto pad = conv.getInput().getDefiningOp<PadOp>();
  if (!pad || pad.getMode() != PadMode::Constant ||
      splatValue(pad.getValue()) != 0.0)
    return {};
  size_t first = conv.getChannelsLast() ? 1 : 2;
  Dims low(conv.getLow()), high(conv.getHigh());
  for (auto [axis, before, after] : enumerate(pad.getLow(), pad.getHigh())) {
    if (axis >= first && axis - first < low.size()) {
      low[axis - first] = low[axis - first] + before;
      high[axis - first] = high[axis - first] + after;
    } else if (before != 0 || after != 0) {
      return {};
    }
  }
  builder.location = builder.builder.getFusedLoc({conv.getLoc(), pad.getLoc()});
  return builder.create<ConvOp>(pad.getInput(), conv.getFilter(),
                                conv.getStrides(), conv.getDilations(), low,
                                high, conv.getGroups(), conv.getChannelsLast());
}

//===- Arithmetic ---------------------------------------------------------===//

/// f(broadcast(x), broadcast(y)) -> broadcast(f(x, y)), if an axis is repeated
/// in every operand.
Value computeBeforeBroadcast(Operation *op, GraphBuilder &builder) {
  if (!op->hasTrait<Elementwise>())
    return {};
  Dims shape = shapeOf(op->getResult(0)), common(shape.size(), 1);
  SmallVector<Value> sources;
  for (Value operand : op->getOperands()) {
    auto broadcast = operand.getDefiningOp<BroadcastOp>();
    if (!broadcast)
      return {};
    sources.push_back(broadcast.getInput());
    for (auto [axis, extent] : llvm::enumerate(shapeOf(sources.back())))
      if (extent != 1)
        common[axis] = extent;
  }
  if (common == shape)
    return {};
  for (Value &source : sources)
    source = builder.broadcast(source, common);
  Operation *small = op->clone();
  small->setOperands(sources);
  Value result = small->getResult(0);
  result.setType(getTensorType(op->getContext(), common, dtypeOf(result)));
  builder.builder.insert(small);
  return builder.broadcast(result, shape);
}

/// Whether `to` has every value of `from`.
bool holdsAll(DType from, DType to) {
  if (from == DType::Bool)
    return true;
  bool losesKind = isFloat(from)
                       ? !isFloat(to)
                       : isSignedInteger(from) && isUnsignedInteger(to);
  // A float twice as wide as an integer has the digits for it, bf16 included.
  return !losesKind && byteSize(to) > byteSize(from);
}

/// cast(cast(x, wide), t) -> cast(x, t), if the first cast loses nothing.
Value mergeCasts(CastOp outer, GraphBuilder &builder) {
  auto inner = outer.getInput().getDefiningOp<CastOp>();
  if (!inner)
    return {};
  DType from = dtypeOf(inner.getInput()), wide = dtypeOf(inner.getTo()),
        to = dtypeOf(outer.getTo());
  // By way of a float an integer saturates; directly it wraps.
  bool saturates = isInteger(from) && isFloat(wide) && isInteger(to);
  if (!holdsAll(from, wide) || (saturates && to != from))
    return {};
  inheritLocation(builder, inner);
  return builder.cast(inner.getInput(), to);
}

/// A pool whose one window covers whole axes -> a reduction, which threads
/// share.
Value globalPoolToReduction(PoolOp op, GraphBuilder &builder) {
  SmallVector<int64_t> axes;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(op.getInput()))) {
    int64_t window = op.getWindow()[axis];
    bool keeps = window == 1 && op.getStrides()[axis] == 1 &&
                 op.getSizes()[axis] == extent;
    bool covers = extent == window && op.getDilations()[axis] == 1 &&
                  op.getSizes()[axis] == 1;
    if (op.getLow()[axis] != 0 || !(keeps || covers))
      return {};
    if (!keeps)
      axes.push_back(int64_t(axis));
  }
  ReduceKind kind = op.getKind() == PoolKind::Max   ? ReduceKind::Max
                    : op.getKind() == PoolKind::Sum ? ReduceKind::Sum
                                                    : ReduceKind::Mean;
  return axes.empty() ? Value() : builder.reduce(kind, op.getInput(), axes);
}

/// pow(x, c) -> products or a root, for c in 1, 2, 3, 4, -1, 0.5 and -0.5.
Value expandPower(BinaryOp op, GraphBuilder &builder) {
  if (op.getKind() != BinaryKind::Pow)
    return {};
  std::optional<double> exponent = splatValue(op.getRhs());
  Value x = op.getLhs();
  auto times = [&](Value a, Value b) {
    return builder.binary(BinaryKind::Mul, a, b);
  };
  if (exponent == 1)
    return x;
  if (exponent == 2)
    return times(x, x);
  // In 16 bits, the square would be rounded if a kernel ended after it.
  if ((exponent == 3 || exponent == 4) && !isShortFloat(dtypeOf(x))) {
    Value square = times(x, x);
    return times(square, exponent == 3 ? x : square);
  }
  if (exponent == -1)
    return builder.binary(BinaryKind::Div, builder.splat(1, x), x);
  if (exponent != 0.5 && exponent != -0.5)
    return {};
  // Unlike a root, a power treats -0 and -infinity as positive.
  Value root =
      builder.unary(exponent > 0 ? UnaryKind::Sqrt : UnaryKind::Rsqrt, x);
  return builder.select(
      builder.compare(CompareKind::Eq, x, builder.splat(-INFINITY, x)),
      builder.splat(exponent > 0 ? INFINITY : 0, x),
      builder.unary(UnaryKind::Abs, root));
}

/// x / 2^n -> x * 2^-n, where both are normal numbers in every float type.
Value divisionToProduct(BinaryOp op, GraphBuilder &builder) {
  if (op.getKind() != BinaryKind::Div)
    return {};
  double divisor = splatValue(op.getRhs()).value_or(0);
  int exponent = 0;
  if (std::fabs(std::frexp(divisor, &exponent)) != 0.5 ||
      std::abs(exponent - 1) > 14)
    return {};
  return builder.binary(BinaryKind::Mul, op.getLhs(),
                        builder.splat(1 / divisor, op.getLhs()));
}

bool isNormalized(Value value) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  return bool(
      (reshape ? reshape.getInput() : value).getDefiningOp<NormalizeOp>());
}

/// x * 1 -> x. Adding 0 changes the sign of a zero, so it goes only after a
/// normalization, whose rounding leaves that sign without meaning.
Value dropNeutral(BinaryOp op, GraphBuilder &) {
  for (auto [x, other] : {std::pair(op.getLhs(), op.getRhs()),
                          std::pair(op.getRhs(), op.getLhs())}) {
    if (op.getKind() == BinaryKind::Mul && splatValue(other) == 1)
      return x;
    if (op.getKind() == BinaryKind::Add && isNormalized(x) &&
        splatValue(other) == 0)
      return x;
  }
  return {};
}

/// x and true -> x. Hugging Face joins `query >= 0` to a padding mask, which
/// would then seem to differ from query to query.
Value dropTruth(BinaryOp op, GraphBuilder &) {
  if (dtypeOf(op) == DType::Bool)
    for (auto [x, other] : operandsOf(BinaryKind::And, op))
      if (alwaysHolds(other))
        return x;
  return {};
}

/// Exporters write group norm on x[N, C, space...] reshaped to [N, G, rest].
/// Normalizing [N, G, C / G, space...] is the same, and keeps channels apart
/// from space, which a channels-last layout needs.
Value unflattenGroupNorm(NormalizeOp op, GraphBuilder &builder) {
  auto reshape = op.getInput().getDefiningOp<ReshapeOp>();
  if (!reshape || reshape.getShape().size() != 3 ||
      op.getAxes() != ArrayRef<int64_t>(2))
    return {};
  ArrayRef<Dim> flat = reshape.getShape();
  Dims shape = shapeOf(reshape.getInput());
  if (shape.size() < 3 || shape[0] != flat[0] || !provablyLess(0, flat[1]))
    return {};
  std::optional<Dim> perGroup = exactDiv(shape[1], flat[1]);
  if (!perGroup)
    return {};
  shape[1] = *perGroup;
  shape.insert(shape.begin() + 1, flat[1]);
  Value normalized = builder.create<NormalizeOp>(
      builder.reshape(reshape.getInput(), shape),
      llvm::to_vector(llvm::seq<int64_t>(2, shape.size())), op.getEpsilon(),
      op.getRms());
  return builder.reshape(normalized, flat);
}

/// Of guards on the same relation, the first stays with its message.
void eraseRepeatedGuards(func::FuncOp function) {
  DenseSet<std::pair<Attribute, Attribute>> seen;
  function.walk([&](GuardOp guard) {
    if (!seen.insert({guard.getKindAttr(), guard.getSidesAttr()}).second)
      guard.erase();
  });
}

struct Simplify : FunctionPass<Simplify> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Simplify)
  StringRef getArgument() const override { return "simplify"; }
  StringRef getDescription() const override {
    return "Merge views and casts, and make arithmetic cheaper";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(dropIdentity);
    rules.add(dropEmptyParts);
    rules.add(mergeReshapes);
    rules.add(mergeTransposes);
    rules.add(mergeBroadcasts);
    rules.add(mergeSlices);
    rules.add(viewOfSplat);
    rules.add(transposeBeforeBroadcast);
    rules.add(transposeToReshape);
    rules.add(gatherToView);
    rules.add(padIntoConv);
    rules.add(computeBeforeBroadcast);
    rules.add(mergeCasts);
    rules.add(expandPower);
    rules.add(globalPoolToReduction);
    rules.add(divisionToProduct);
    rules.add(dropNeutral);
    rules.add(dropTruth);
    rules.add(unflattenGroupNorm);
    rules.apply(getOperation());
    eraseRepeatedGuards(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createSimplifyPass() {
  return std::make_unique<graph::Simplify>();
}
