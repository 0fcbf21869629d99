// matmul(softmax(matmul(q, transpose(k))), v) -> attention(q, k, v)
//
// Going back from the second product, exporters write: perhaps a guard that
// turns NaN into zero; the softmax; masks, added or selected; a scale; and the
// first product, whose operands may be scaled too. Reshapes of the leading
// axes, and casts to the products' type or a wider one, may come anywhere
// between.
#include "dialects/graph/Matrices.h"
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

/// Larger heads have no kernel, and the products as written are the best way.
constexpr int64_t kLargestHead = 256;
/// Bounds the search for the first product.
constexpr int kLongestChain = 8;

/// A tensor that is added to the scores, or a condition for replacing them.
struct Mask {
  Value tensor;
  /// What replaces a score where the condition is not `keepsWhere`.
  std::optional<double> fill;
  bool keepsWhere = true;
};

struct Scores {
  MatmulOp product;
  double scale = 1;
  /// In the order of their application.
  SmallVector<Mask> masks;
};

struct Restated {
  Value value;
  /// Whether a cast on the way rounded it.
  bool isRounded = false;
};

/// Looks through reshapes of the leading axes, and through casts between floats
/// that hold every number of `dtype`.
Restated skipRestatements(Value value, DType dtype) {
  auto holds = [](DType wide, DType narrow) {
    return wide == narrow ||
           (isFloat(wide) && byteSize(wide) > byteSize(narrow));
  };
  bool isRounded = false;
  while (value.hasOneUse()) {
    auto reshape = value.getDefiningOp<ReshapeOp>();
    auto cast = value.getDefiningOp<CastOp>();
    if (cast && holds(dtypeOf(cast.getInput()), dtype))
      isRounded |= !holds(dtypeOf(value), dtypeOf(cast.getInput()));
    else if (!reshape || !keepsMatrices(reshape))
      break;
    value = value.getDefiningOp()->getOperand(0);
  }
  return {value, isRounded};
}

/// The `p` of select(isnan(p), 0, p), if nothing else reads it.
Value underGuard(Value value) {
  auto select = value.getDefiningOp<SelectOp>();
  if (!select || !value.hasOneUse() || splatValue(select.getLhs()) != 0 ||
      !select.getCondition().hasOneUse())
    return {};
  Value p = select.getRhs();
  Operation *test = select.getCondition().getDefiningOp();
  auto compare = dyn_cast_or_null<CompareOp>(test);
  bool testsNan = compare && compare.getKind() == CompareKind::Ne &&
                  compare.getLhs() == p && compare.getRhs() == p;
  return testsNan && p.getNumUses() == test->getNumOperands() + 1 ? p : Value();
}

/// Whether `mask` does the same to scores that are then rounded to `dtype`. A
/// finite one of a wider type may become infinite.
bool outlastsRounding(const Mask &mask, DType dtype) {
  if (mask.fill)
    return std::isinf(*mask.fill);
  auto cast = beforeBroadcast(mask.tensor).getDefiningOp<CastOp>();
  return cast && dtypeOf(cast.getInput()) == dtype;
}

/// Scores that anything else reads must be stored anyway, and do not match.
std::optional<Scores> matchScores(Value restated, DType dtype,
                                  int depth = kLongestChain) {
  auto [value, isRounded] = skipRestatements(restated, dtype);
  if (!value.hasOneUse() || depth == 0)
    return std::nullopt;
  if (auto product = value.getDefiningOp<MatmulOp>())
    return Scores{product, 1, {}};
  if (Scaled scaled = withoutFactor(value); scaled.value != value) {
    std::optional<Scores> scores = matchScores(scaled.value, dtype, depth - 1);
    if (!scores || !scores->masks.empty())
      return std::nullopt;
    scores->scale *= scaled.factor;
    return scores;
  }

  SmallVector<std::pair<Value, Mask>> readings;
  for (auto [inner, term] : operandsOf(BinaryKind::Add, value))
    readings.push_back({inner, {term, std::nullopt}});
  if (auto select = value.getDefiningOp<SelectOp>())
    for (unsigned kept : {1, 2})
      if (double fill = splatValue(select.getOperand(3 - kept)).value_or(0);
          fill <= AttentionOp::kHidden)
        readings.push_back({select.getOperand(kept),
                            {select.getCondition(), fill, kept == 1}});
  for (auto [inner, mask] : readings)
    if (std::optional<Scores> scores = matchScores(inner, dtype, depth - 1)) {
      scores->masks.push_back(mask);
      if (isRounded && !llvm::all_of(scores->masks, [&](const Mask &each) {
            return outlastsRounding(each, dtype);
          }))
        return std::nullopt;
      return scores;
    }
  return std::nullopt;
}

/// Moves numbers by which `value` was multiplied, also before views, to
/// `scale`, while that stays moderate: another factor may be what brings the
/// operand into its type's range.
Value takeFactors(Value value, double &scale, GraphBuilder &builder) {
  if (!value.hasOneUse())
    return value;
  if (Scaled scaled = withoutFactor(value); scaled.value != value) {
    double magnitude = std::fabs(scale * scaled.factor);
    if (magnitude < kSmallestFactor || magnitude > kLargestOperand)
      return value;
    scale *= scaled.factor;
    return takeFactors(scaled.value, scale, builder);
  }
  auto view = value.getDefiningOp<ViewOpInterface>();
  Value inner =
      view ? takeFactors(view->getOperand(0), scale, builder) : Value();
  if (!view || inner == view->getOperand(0))
    return value;
  Operation *copy = builder.builder.clone(*view);
  copy->setOperand(0, inner);
  return copy->getResult(0);
}

/// `value` with the leading axes of `like`.
Value withBatchOf(Value value, Value like, GraphBuilder &builder) {
  Dims shape = shapeOf(like);
  llvm::copy(ArrayRef<Dim>(shapeOf(value)).take_back(2), shape.end() - 2);
  return builder.reshape(value, shape);
}

/// Below a reshape, the transpose can cancel the one that made the operand.
Value transposeMatrices(Value value, GraphBuilder &builder) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  Value inner = reshape && keepsMatrices(reshape) ? reshape.getInput() : value;
  return withBatchOf(builder.transpose(inner, swapLastTwo(rankOf(inner))),
                     value, builder);
}

/// The offset of the causal masking that `mask` amounts to.
std::optional<Dim> causalOffsetOf(const Mask &mask, bool isAlone) {
  std::optional<Triangle> triangle = asTriangle(mask.tensor);
  if (!triangle || (mask.fill ? triangle->seen != mask.keepsWhere ||
                                    triangle->unseen == mask.keepsWhere
                              : triangle->seen != 0))
    return std::nullopt;
  // A finite mask leaves some weight to unseen keys in a row that sees none.
  double unseen = mask.fill.value_or(triangle->unseen);
  bool hides = unseen == -double(INFINITY) ||
               (unseen <= AttentionOp::kHidden && isAlone &&
                provablyLessEqual(0, triangle->offset));
  return hides ? std::optional(triangle->offset) : std::nullopt;
}

/// The two masks of which `mask` hides all that either does, if one of them is
/// causal. A decoder joins its padding so, and apart they let tiles be skipped.
SmallVector<Mask, 2> splitMask(const Mask &mask, GraphBuilder &builder) {
  constexpr double kNever = -double(INFINITY);
  Value keeps = beforeBroadcast(mask.tensor);
  if (auto select = keeps.getDefiningOp<SelectOp>();
      !mask.fill && select && splatValue(select.getLhs()) == 0 &&
      splatValue(select.getRhs()) == kNever)
    keeps = beforeBroadcast(select.getCondition());
  else if (mask.fill != kNever || !mask.keepsWhere)
    return {mask};
  auto part = [&](Value condition) {
    return Mask{builder.broadcast(condition, shapeOf(mask.tensor)), kNever};
  };
  for (auto [first, second] : operandsOf(BinaryKind::And, keeps))
    if (causalOffsetOf({first, kNever}, /*isAlone=*/false))
      return {part(first), part(second)};
  return {mask};
}

/// Applies `mask` to `sum`, the masks before it, which may be null.
Value combineMasks(Value sum, const Mask &mask, Value like,
                   GraphBuilder &builder) {
  Value tensor = withBatchOf(mask.tensor, like, builder);
  if (!sum && !mask.fill)
    return tensor;
  DType dtype = std::max(dtypeOf(like), DType::F32);
  sum = sum ? builder.cast(sum, dtype) : builder.scalar(0, dtype);
  if (!mask.fill)
    return builder.binary(BinaryKind::Add, sum, builder.cast(tensor, dtype));
  Value fill = builder.scalar(*mask.fill, dtype);
  return mask.keepsWhere ? builder.select(tensor, sum, fill)
                         : builder.select(tensor, fill, sum);
}

bool isSmallHead(Value operand) {
  Dim size = shapeOf(operand).back();
  return size.isConstant() && size.value() <= kLargestHead;
}

Value recognizeAttention(MatmulOp op, GraphBuilder &builder) {
  Value weights = skipRestatements(op.getLhs(), dtypeOf(op)).value,
        unguarded = underGuard(weights);
  auto softmax = (unguarded ? unguarded : weights).getDefiningOp<SoftmaxOp>();
  if (!softmax || !weights.hasOneUse() || softmax.getLog() ||
      softmax.getAxes() != ArrayRef(rankOf(softmax) - 1))
    return {};
  std::optional<Scores> scores = matchScores(softmax.getInput(), dtypeOf(op));
  if (!scores || dtypeOf(scores->product) != dtypeOf(op) ||
      !isFloat(dtypeOf(op)) || !isSmallHead(scores->product.getLhs()) ||
      !isSmallHead(op))
    return {};

  inheritLocation(builder, softmax);
  inheritLocation(builder, scores->product);
  double ofQuery = 1, ofKey = 1;
  Value query = takeFactors(scores->product.getLhs(), ofQuery, builder);
  Value key = takeFactors(scores->product.getRhs(), ofKey, builder);
  scores->scale *= ofQuery * ofKey;
  for (const Mask &whole : std::exchange(scores->masks, {}))
    scores->masks.append(splitMask(whole, builder));
  Value mask;
  DimsAttr causal;
  for (const Mask &next : scores->masks) {
    std::optional<Dim> offset =
        causal ? std::nullopt : causalOffsetOf(next, scores->masks.size() == 1);
    // A later replacement would bring hidden keys back.
    bool staysHidden = llvm::all_of(
        ArrayRef<Mask>(&next + 1, scores->masks.end()), [](const Mask &later) {
          return !later.fill || std::isinf(*later.fill);
        });
    if (offset && staysHidden)
      causal = DimsAttr::get(op.getContext(), *offset);
    else if (next.fill || splatValue(next.tensor) != 0)
      mask = combineMasks(mask, next, op, builder);
  }
  return builder.create<AttentionOp>(
      withBatchOf(query, op, builder),
      withBatchOf(transposeMatrices(key, builder), op, builder), op.getRhs(),
      mask, APFloat(scores->scale), causal, bool(unguarded));
}

struct RecognizeAttention : FunctionPass<RecognizeAttention> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RecognizeAttention)
  StringRef getArgument() const override { return "recognize-attention"; }
  StringRef getDescription() const override {
    return "Find attention among matmuls, masks and softmax";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(recognizeAttention);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createRecognizeAttentionPass() {
  return std::make_unique<graph::RecognizeAttention>();
}
