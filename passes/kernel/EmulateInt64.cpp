// Computes i64 from 32-bit words, on targets that lack it.
//
// Ops are rewritten in order. Each i64 result is replaced by a `join_words` of
// its new halves, where its users then find them, so in the end no such join is
// in use. An op that cannot be rewritten stays, and the lowering refuses it.
#include "dialects/kernel/KernelOps.h"
#include "passes/kernel/Passes.h"
#include "passes/kernel/WideIntegers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace graphc {
namespace {

using scalar::Reg;
using scalar::WordPair;

bool isWide(Type type) { return type.isInteger(64); }

class Emulator {
public:
  explicit Emulator(Operation *op) : b(op->getLoc(), op) {}

  void rewrite(Operation *op) {
    if (isa<scf::YieldOp>(op))
      return op->setOperands(flatten(op->getOperands()));
    if (isa<scf::ForOp, scf::IfOp>(op))
      return rewriteRegionOp(op);
    if (isa<kernel::SplitWordsOp>(op))
      return replace(op, flatten(op->getOperands()));
    if (isWide(op->getResult(0).getType())) {
      if (std::optional<WordPair> result = computeWide(op))
        replace(op, join(*result));
    } else if (std::optional<Reg> result = computeNarrow(op)) {
      replace(op, result->value());
    }
  }

private:
  WordPair split(Value value) { return scalar::splitWords({b, value}); }

  Value join(WordPair words) {
    return scalar::joinWords(words, b.getI64Type()).value();
  }

  static void replace(Operation *op, ValueRange results) {
    op->replaceAllUsesWith(results);
    op->erase();
  }

  /// `values` with two words in place of each i64.
  SmallVector<Value> flatten(ValueRange values) {
    SmallVector<Value> flat;
    for (Value value : values) {
      if (isWide(value.getType())) {
        auto [low, high] = split(value);
        flat.append({low.value(), high.value()});
      } else {
        flat.push_back(value);
      }
    }
    return flat;
  }

  SmallVector<Type> flatten(TypeRange types) {
    SmallVector<Type> flat;
    for (Type type : types)
      flat.append(isWide(type) ? 2 : 1, isWide(type) ? b.getI32Type() : type);
    return flat;
  }

  /// Replaces the uses of `values` by what `flat` holds for them.
  void unflatten(ValueRange values, ValueRange flat) {
    auto next = flat.begin();
    for (Value value : values) {
      Value first = *next++;
      value.replaceAllUsesWith(
          isWide(value.getType()) ? join({{b, first}, {b, *next++}}) : first);
    }
  }

  void rewriteRegionOp(Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op);
        loop && isWide(loop.getStep().getType()))
      return;
    OperationState state(
        op->getLoc(), op->getName(), flatten(op->getOperands()),
        flatten(TypeRange(op->getResultTypes())), op->getAttrs());
    for (Region &region : op->getRegions())
      state.addRegion()->takeBody(region);
    Operation *flat = b.OpBuilder::create(state);
    unflatten(op->getResults(), flat->getResults());
    op->erase();

    Block &body = flat->getRegion(0).front();
    SmallVector<Value> old(body.getArguments());
    for (Type type : flatten(TypeRange(ValueRange(old))))
      body.addArgument(type, b.getLoc());
    b.setInsertionPointToStart(&body);
    unflatten(old, body.getArguments().drop_front(old.size()));
    body.eraseArguments(0, old.size());
  }

  std::optional<WordPair> computeWide(Operation *op) {
    if (auto choice = dyn_cast<arith::SelectOp>(op))
      return wide::select({b, choice.getCondition()},
                          split(choice.getTrueValue()),
                          split(choice.getFalseValue()));
    if (isa<arith::BitcastOp>(op))
      return split(op->getOperand(0));
    if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
      return wide::fromFloat({b, op->getOperand(0)});
    if (isa<arith::ExtSIOp, arith::ExtUIOp>(op)) {
      bool isSigned = isa<arith::ExtSIOp>(op);
      Reg low = scalar::resize({b, op->getOperand(0)}, 32, isSigned);
      return WordPair{low, isSigned ? signedShiftRight(low, 31) : 0};
    }
    if (op->getNumOperands() == 2 && isWide(op->getOperand(0).getType()))
      return computeBinary(op, split(op->getOperand(0)),
                           split(op->getOperand(1)));
    return std::nullopt;
  }

  static std::optional<WordPair> computeBinary(Operation *op, WordPair x,
                                               WordPair y) {
    using namespace arith;
    bool isSigned = isa<DivSIOp, RemSIOp, ShRSIOp, MinSIOp, MaxSIOp>(op);
    if (isa<AddIOp>(op))
      return wide::add(x, y);
    if (isa<SubIOp>(op))
      return wide::subtract(x, y);
    if (isa<MulIOp>(op))
      return wide::multiply(x, y);
    if (isa<DivSIOp, DivUIOp>(op))
      return wide::divide(x, y, isSigned).quotient;
    if (isa<RemSIOp, RemUIOp>(op))
      return wide::divide(x, y, isSigned).remainder;
    if (isa<AndIOp>(op))
      return WordPair{x.low & y.low, x.high & y.high};
    if (isa<OrIOp>(op))
      return WordPair{x.low | y.low, x.high | y.high};
    if (isa<XOrIOp>(op))
      return WordPair{x.low ^ y.low, x.high ^ y.high};
    if (isa<ShLIOp>(op))
      return wide::shiftLeft(x, y.low);
    if (isa<ShRSIOp, ShRUIOp>(op))
      return wide::shiftRight(x, y.low, isSigned);
    if (isa<MinSIOp, MinUIOp>(op))
      return wide::select(wide::isLess(x, y, isSigned), x, y);
    if (isa<MaxSIOp, MaxUIOp>(op))
      return wide::select(wide::isLess(x, y, isSigned), y, x);
    return std::nullopt;
  }

  std::optional<Reg> computeNarrow(Operation *op) {
    Type type = op->getResult(0).getType();
    WordPair x = split(op->getOperand(0));
    if (auto test = dyn_cast<arith::CmpIOp>(op))
      return compare(test.getPredicate(), x, split(test.getRhs()));
    if (isa<arith::TruncIOp>(op))
      return resize(x.low, type.getIntOrFloatBitWidth());
    if (isa<arith::BitcastOp>(op))
      return joinWords(x, type);
    if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
      return wide::toFloat(x, type.getIntOrFloatBitWidth(),
                           isa<arith::SIToFPOp>(op));
    return std::nullopt;
  }

  static Reg compare(arith::CmpIPredicate predicate, WordPair x, WordPair y) {
    using enum arith::CmpIPredicate;
    switch (predicate) {
    case eq:
      return wide::isEqual(x, y);
    case slt:
    case ult:
      return wide::isLess(x, y, predicate == slt);
    case sgt:
    case ugt:
      return wide::isLess(y, x, predicate == sgt);
    default:
      return ~compare(arith::invertPredicate(predicate), x, y);
    }
  }

  ImplicitLocOpBuilder b;
};

struct EmulateInt64 : PassWrapper<EmulateInt64, OperationPass<kernel::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmulateInt64)

  StringRef getArgument() const override { return "emulate-int64"; }
  StringRef getDescription() const override {
    return "Compute i64 from 32-bit words on targets without it";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, math::MathDialect, scf::SCFDialect>();
  }

  void runOnOperation() override {
    kernel::FuncOp func = getOperation();
    if (graph::getTarget(func).int64)
      return;
    SmallVector<Operation *> wideOps;
    func.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (llvm::any_of(op->getOperandTypes(), isWide) ||
          llvm::any_of(op->getResultTypes(), isWide))
        wideOps.push_back(op);
    });
    for (Operation *op : wideOps)
      Emulator(op).rewrite(op);
    func.walk([](Operation *op) {
      if (isa<kernel::JoinWordsOp, arith::ConstantOp>(op) && op->use_empty())
        op->erase();
    });
  }
};

} // namespace

std::unique_ptr<Pass> createEmulateInt64Pass() {
  return std::make_unique<EmulateInt64>();
}

} // namespace graphc
