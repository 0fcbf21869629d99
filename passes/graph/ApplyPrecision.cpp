// The f16 policy: contractions take and give f16, and what follows them stays
// f16 for as long as it cannot leave that type's range. See docs/numerics.md.
//
// The analysis chooses the f32 ops that become f16. The rewrite retypes them
// and casts, right after its producer, each value that a user wants otherwise.
#include "dialects/graph/Packing.h"
#include "dialects/graph/StorageCast.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"
#include "passes/graph/Sensitivity.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace graphc::graph {
namespace {

bool isF32(Value value) {
  return isGraphTensor(value.getType()) && dtypeOf(value) == DType::F32;
}

/// A mask is added to scores, which are f32 whatever the other operands are.
bool isAttentionMask(OpOperand &use) {
  auto attention = dyn_cast<AttentionOp>(use.getOwner());
  return attention && &use == attention.getMaskMutable().begin();
}

/// Whether rounding the operands is the same as rounding the result.
bool onlyMovesData(Operation *op) {
  return isa<ViewOpInterface, PadOp, ConcatOp, GatherOp>(op);
}

/// Every element of a divisor counts, the smallest most.
bool isModerateDivisor(ConstantOp constant) {
  return allElements(constant, [](double x) {
    return std::abs(x) >= kSmallestFactor && std::abs(x) <= kLargestOperand;
  });
}

/// Whether the function is bounded, or grows no faster than its argument.
bool keepsRange(UnaryKind kind) {
  using enum UnaryKind;
  return llvm::is_contained({Neg, Abs, Sign, Sqrt, Sin, Cos, Atan, Tanh, Asinh,
                             Erf, Sigmoid, Softplus},
                            kind);
}

class Analysis {
public:
  explicit Analysis(Block &block) {
    OpSet sensitive = findSensitiveOps(block);
    for (Operation &op : block) {
      findInputFree(&op);
      if (hasF32Result(&op) && !sensitive.contains(&op) &&
          (isContraction(&op) ? mayContractInHalf(&op) : staysHalf(&op)))
        half.insert(&op);
    }
    // Data that is moved only to be narrowed is narrowed first.
    for (Operation &op : llvm::reverse(block))
      if (hasF32Result(&op) && onlyMovesData(&op) &&
          llvm::all_of(op.getUses(),
                       [&](OpOperand &use) { return wantsHalf(use); }))
        half.insert(&op);
  }

  bool isHalf(Operation *op) const { return half.contains(op); }
  bool wantsHalf(OpOperand &use) const {
    return isAttentionMask(use) ? isHalf(use.get()) : isHalf(use.getOwner());
  }

private:
  static bool hasF32Result(Operation *op) {
    return op->getNumResults() == 1 && isF32(op->getResult(0));
  }

  /// Whether `value` is a constant whose largest finite magnitude is 0 or lies
  /// between the bounds. Its smaller elements may vanish beside that one.
  bool isConstantWithin(Value value, double smallest, double largest) const {
    std::optional<double> magnitude = magnitudes.of(value);
    return magnitude && (*magnitude == 0 ||
                         (*magnitude >= smallest && *magnitude <= largest));
  }

  /// Whether `value` is a weight, quantised or not, that f16 can hold.
  bool fitsHalf(Value value) const {
    std::optional<Packing> packing = findPacking(value);
    if (!packing || !packing->scale)
      return isConstantWithin(value, kSmallestNormalHalf, kLargestHalf);
    auto levels = double(1 << packing->bits);
    return isConstantWithin(packing->scale, kSmallestNormalHalf / levels * 2,
                            kLargestHalf / levels);
  }

  /// A lookup of learnt vectors: a product with one-hot rows, in effect. Narrow
  /// tables hold such things as coordinates, which need their precision.
  bool isEmbedding(Operation *op) const {
    constexpr int64_t kNarrowestTable = 64;
    auto gather = dyn_cast<GatherOp>(op);
    return gather && gather.getAxis() == 0 && rankOf(gather.getInput()) == 2 &&
           provablyLessEqual(kNarrowestTable, shapeOf(gather.getInput())[1]) &&
           isConstantWithin(gather.getInput(), kSmallestFactor,
                            kLargestOperand);
  }

  void findInputFree(Operation *op) {
    if (llvm::all_of(op->getOperands(), [&](Value operand) {
          return inputFree.contains(operand.getDefiningOp());
        }))
      inputFree.insert(op);
  }

  /// An operand that is neither data nor a weight is made of positions or
  /// extents, which f16 cannot count.
  bool mayContractInHalf(Operation *op) const {
    return llvm::all_of(op->getOpOperands(), [&](OpOperand &use) {
      return isAttentionMask(use) ||
             !inputFree.contains(use.get().getDefiningOp()) ||
             fitsHalf(use.get());
    });
  }

  bool isHalf(Value value) const { return isHalf(value.getDefiningOp()); }

  /// Whether an operand is f16, and the other floats are f16 or fitting
  /// constants.
  bool hasHalfOperands(Operation *op, double smallest, double largest) const {
    auto isHalfValue = [&](Value operand) { return isHalf(operand); };
    return llvm::any_of(op->getOperands(), isHalfValue) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return !isF32(operand) || isHalf(operand) ||
                    isConstantWithin(operand, smallest, largest);
           });
  }

  /// concat(token, activations) + positions: a token too small for f16 would
  /// vanish beside the other constant anyway.
  bool coversSmallPieces(BinaryOp op) const {
    auto joined = op.getLhs().getDefiningOp<ConcatOp>();
    return joined && joined->hasOneUse() &&
           hasHalfOperands(joined, 0, kLargestHalf) &&
           isConstantWithin(op.getRhs(), kSmallestFactor, kLargestOperand) &&
           magnitudes.of(op.getRhs()) > 0.0;
  }

  bool staysHalf(BinaryOp op) const {
    switch (op.getKind()) {
    case BinaryKind::Add:
    case BinaryKind::Sub:
      return hasHalfOperands(op, kSmallestNormalHalf, kLargestOperand) ||
             coversSmallPieces(op);
    case BinaryKind::Mul:
      return op.getLhs() != op.getRhs() &&
             hasHalfOperands(op, kSmallestFactor, kLargestOperand);
    case BinaryKind::Div:
      return isHalf(op.getLhs()) &&
             moderateDivisors.of(op.getRhs()).value_or(false);
    case BinaryKind::Min:
    case BinaryKind::Max:
      return hasHalfOperands(op, kSmallestNormalHalf, kLargestHalf);
    default:
      return false;
    }
  }

  bool staysHalf(Operation *any) const {
    if (auto binary = dyn_cast<BinaryOp>(any))
      return staysHalf(binary);
    if (isEmbedding(any))
      return true;
    bool keeps =
        llvm::TypeSwitch<Operation *, bool>(any)
            .Case([](UnaryOp op) { return keepsRange(op.getKind()); })
            .Case([](ReduceOp op) {
              return op.getKind() != ReduceKind::Sum &&
                     op.getKind() != ReduceKind::Prod;
            })
            .Case([](PoolOp op) { return op.getKind() != PoolKind::Sum; })
            .Default([](Operation *op) {
              return onlyMovesData(op) || isa<SelectOp>(op) ||
                     op->hasTrait<Composite>();
            });
    return keeps && hasHalfOperands(any, kSmallestNormalHalf, kLargestHalf);
  }

  OpSet half, inputFree;
  ConstantCache<double> magnitudes{largestMagnitude};
  ConstantCache<bool> moderateDivisors{isModerateDivisor};
};

/// Gives an f32 value the type of its producer, and each user the type it
/// wants.
void retype(Value value, const Analysis &analysis) {
  bool isHalf = analysis.isHalf(value.getDefiningOp());
  if (isHalf)
    value.setType(
        getTensorType(value.getContext(), shapeOf(value), DType::F16));
  SmallVector<OpOperand *> others;
  for (OpOperand &use : value.getUses())
    if (analysis.wantsHalf(use) != isHalf)
      others.push_back(&use);
  if (others.empty())
    return;
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  GraphBuilder g(builder, value.getLoc());
  // A widened value may be compared with a stored copy, so it is rounded.
  Value cast =
      isHalf ? g.cast(value, DType::F32) : castForStorage(g, value, DType::F16);
  for (OpOperand *use : others)
    use->set(cast);
}

struct ApplyPrecision : FunctionPass<ApplyPrecision> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ApplyPrecision)
  StringRef getArgument() const override { return "apply-precision"; }
  StringRef getDescription() const override {
    return "Make contractions f16, and what safely follows from them";
  }

  void runOnOperation() override {
    for (Block &block : getOperation()) {
      Analysis analysis(block);
      SmallVector<Value> values(block.getArguments());
      for (Operation &op : block)
        llvm::append_range(values, op.getResults());
      for (Value value : values)
        if (isF32(value))
          retype(value, analysis);
    }
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createApplyPrecisionPass() {
  return std::make_unique<graph::ApplyPrecision>();
}
