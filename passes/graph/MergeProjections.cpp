// Joins matmuls that multiply one input by different weights, as the queries,
// keys and values of attention do:
//
//   x * a + b, x * c + d  ->  slices of x * concat(a, c) + concat(b, d)
//
// One wide product fills the device better than several narrow ones. Joining
// the weights is left to `fold-constants`.
#include "passes/graph/Constants.h"
#include "passes/graph/Matching.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Some devices bind no more than 128 MiB at once.
constexpr int64_t kMostWeightBytes = int64_t(1) << 27;
/// Results that are legal apart must not become too large for one tensor.
constexpr double kMostResultBytes = 2e9;
/// Slices that start at a multiple of this are still read in whole vectors.
constexpr int64_t kAlignment = 8;

struct Projection {
  MatmulOp product;
  /// Before they are broadcast. There may be no bias.
  Value weights, bias;
  Value result;

  int64_t columns() const { return shapeOf(result).back().value(); }
  int64_t weightBytes() const {
    return graphc::product(shapeOf(weights)).value() *
           int64_t(byteSize(dtypeOf(weights)));
  }
  double resultBytes() const {
    return double(graphc::product(shapeOf(result)).range().hi) *
           double(byteSize(dtypeOf(result)));
  }
};

/// Whether `value` is a constant that has the last `count` axes of `whole`, and
/// otherwise only axes of extent 1.
bool isConstantTail(Value value, Value whole, size_t count) {
  Dims shape = shapeOf(whole);
  std::fill(shape.begin(), shape.end() - count, 1);
  return sourceConstant(value) && shapeOf(value) == shape && toConstants(shape);
}

/// Whether an epilogue could have computed or stored something from `value`.
/// Behind a slice, that would take a kernel of its own.
bool needsEpilogue(Value value, bool isViewed = false) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (isa<ReshapeOp, TransposeOp>(user))
      return needsEpilogue(user->getResult(0),
                           isViewed || isa<TransposeOp>(user));
    return isa<func::ReturnOp>(user) ||
           (!isViewed && user->hasTrait<Elementwise>());
  });
}

template <typename Op>
Op onlyUser(Value value) {
  return value.hasOneUse() ? dyn_cast<Op>(*value.user_begin()) : Op();
}

std::optional<Projection> asProjection(MatmulOp op) {
  Projection p{op, beforeBroadcast(op.getRhs()), nullptr, op};
  if (!isFloat(dtypeOf(op)) || !isConstantTail(p.weights, op.getRhs(), 2) ||
      p.columns() % kAlignment != 0)
    return std::nullopt;
  // The rows may be unflattened before the bias is added.
  if (auto reshape = onlyUser<ReshapeOp>(op);
      reshape && !reshape.getShape().empty() &&
      reshape.getShape().back() == p.columns())
    p.result = reshape;
  if (auto user = onlyUser<BinaryOp>(p.result))
    for (auto [x, term] : operandsOf(BinaryKind::Add, user))
      if (x == p.result && isConstantTail(beforeBroadcast(term), x, 1))
        std::tie(p.bias, p.result) = std::pair(beforeBroadcast(term), user);
  return needsEpilogue(p.result) ? std::nullopt : std::optional(p);
}

/// Of a block's ops. After each insertion, `isBeforeInBlock` would count all
/// again.
using Positions = DenseMap<Operation *, size_t>;

/// Makes a view of a constant available to `user`.
Value hoist(Value value, Operation *user, Positions &positions) {
  size_t limit = positions.at(user);
  for (Operation *op = value.getDefiningOp();
       op && positions.lookup(op) > limit;
       op = op->getNumOperands() ? op->getOperand(0).getDefiningOp()
                                 : nullptr) {
    op->moveBefore(user);
    positions[op] = limit;
    user = op;
  }
  return value;
}

void merge(MutableArrayRef<Projection> siblings, Positions &positions) {
  MatmulOp first = siblings.front().product;
  OpBuilder opBuilder(first);
  GraphBuilder builder(opBuilder, opBuilder.getFusedLoc(llvm::map_to_vector(
                                      siblings, [](Projection &p) {
                                        return p.product.getLoc();
                                      })));
  size_t last = rankOf(first) - 1;
  SmallVector<Value> weights, biases;
  for (const Projection &p : siblings) {
    weights.push_back(hoist(p.weights, first, positions));
    Dims row(last + 1, 1);
    row.back() = p.columns();
    // Adding -0 changes nothing.
    biases.push_back(
        p.bias ? builder.reshape(hoist(p.bias, first, positions), row)
               : builder.broadcast(builder.scalar(-0.0, dtypeOf(first)), row));
  }

  Value joined = builder.create<ConcatOp>(weights, last);
  Dims shape = shapeOf(first.getRhs());
  shape.back() = shapeOf(joined).back();
  Value all = builder.create<MatmulOp>(first.getLhs(),
                                       builder.broadcast(joined, shape));
  if (llvm::any_of(siblings, [](const Projection &p) { return bool(p.bias); }))
    all = builder.binary(BinaryKind::Add, all,
                         builder.create<ConcatOp>(biases, last));
  int64_t start = 0;
  for (Projection &p : siblings) {
    Value part = builder.slice(all, int64_t(last), start, p.columns());
    p.result.replaceAllUsesWith(builder.reshape(part, shapeOf(p.result)));
    start += p.columns();
  }
}

struct MergeProjections : FunctionPass<MergeProjections> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MergeProjections)
  StringRef getArgument() const override { return "merge-projections"; }
  StringRef getDescription() const override {
    return "Join matmuls of one input with constant weights";
  }

  void runOnOperation() override {
    for (Block &block : getOperation()) {
      Positions positions;
      for (Operation &op : block)
        positions.try_emplace(&op, positions.size());
      llvm::MapVector<Value, SmallVector<Projection>> byInput;
      for (MatmulOp op : block.getOps<MatmulOp>())
        if (std::optional<Projection> projection = asProjection(op))
          byInput[op.getLhs()].push_back(*projection);
      for (auto &[input, siblings] : byInput) {
        int64_t bytes = 0;
        double resultBytes = 0;
        for (const Projection &p : siblings) {
          bytes += p.weightBytes();
          resultBytes += p.resultBytes();
        }
        if (siblings.size() > 1 && bytes <= kMostWeightBytes &&
            resultBytes <= kMostResultBytes)
          merge(siblings, positions);
      }
      eraseDeadOps(block);
    }
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createMergeProjectionsPass() {
  return std::make_unique<graph::MergeProjections>();
}
