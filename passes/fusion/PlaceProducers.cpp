// The backward sweep: recompute a producer where it is read, or store it?
//
// Recomputing is legal, except for an op that loops by itself. It is free while
// each element is computed once. Broadcasts, windows and several readers repeat
// the work, which is accepted up to what a memory-bound kernel has to spare.
#include "passes/fusion/FusionPlan.h"

#include "dialects/graph/Convolutions.h"
#include "dialects/graph/Packing.h"
#include "dialects/graph/ShaderOp.h"
#include "lib/emit/AttentionBackward.h"
#include "lib/emit/Contiguity.h"
#include "lib/emit/Contraction.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Iterations.h"
#include "lib/emit/Reducer.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/Constants.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fusion {
namespace {

/// Repeated instructions for each element that a kernel can hide.
constexpr double kSpareWork = 24;
/// Bounds on the size of a kernel.
constexpr size_t kMaxReads = 16;
constexpr int kMaxDepth = 96;
/// Iterations for each element. Every lane has loops of its own, and lavapipe
/// 22.3 takes minutes to compile many hundreds of them.
constexpr int64_t kMaxLooping = 200;

/// One way in which a kernel reads a value.
struct Read {
  size_t group;
  /// Equal for reads at the same index, and 0 at the kernel's own.
  size_t path = 0;
  /// What one instruction of the producer costs the kernel, for each element.
  double weight = 1;
  /// Whether an element is read more than once.
  bool repeats = false;
  /// Repeated work between here and the kernel's results.
  double wasted = 0;
  int depth = 0;
  /// Whether it ends in the second operand of a contraction.
  bool asWeight = false;
};

/// Quantised weights are there to save memory, which a copy would undo.
bool unpacksWeights(Operation *op, ArrayRef<Read> reads) {
  std::optional<Packing> packing = findPacking(op->getResult(0));
  return packing && (packing->isConstant() ||
                     llvm::any_of(reads, std::mem_fn(&Read::asWeight)));
}

bool isViewOfWeights(Value value) {
  while (!isMarkedStored(value) && value.getDefiningOp<ViewOpInterface>())
    value = value.getDefiningOp()->getOperand(0);
  return isMarkedStored(value) || value.getDefiningOp<ConstantOp>();
}

double instructionsFor(Operation *op) {
  if (emit::onlyMovesData(op) || op->getNumOperands() == 0)
    return 0;
  if (auto unary = dyn_cast<UnaryOp>(op))
    return unary.getKind() <= UnaryKind::Trunc ? 1 : 10;
  if (auto binary = dyn_cast<BinaryOp>(op))
    return llvm::is_contained({BinaryKind::Div, BinaryKind::Rem,
                               BinaryKind::Mod, BinaryKind::Pow},
                              binary.getKind())
               ? 6
               : 1;
  return isa<GatherOp>(op) ? 2 : 1;
}

/// How an anchor reads its operand.
Read readByAnchor(OpOperand &use, size_t group) {
  Operation *anchor = use.getOwner();
  Read read{group, size_t(1) + use.getOperandNumber()};
  if (auto c = emit::Contraction::match(anchor)) {
    // An operand is loaded again for every tile across it, by threads whose
    // instructions compete with the multiplication.
    bool isLhs = use.getOperandNumber() == 0;
    double tiles =
        std::ceil(double((isLhs ? c->columns : c->rows).range().hi) / 128);
    read.weight = 8 * tiles * double(isLhs ? c->taps() : 1);
    read.asWeight = !isLhs;
    read.repeats = true;
  } else if (isa<AttentionOp>(anchor)) {
    // Keys and values are loaded again for every tile of queries.
    Dim queries = shapeOf(anchor->getResult(0)).end()[-2];
    read.repeats = llvm::is_contained({1u, 2u}, use.getOperandNumber());
    read.weight =
        read.repeats ? 8 * std::ceil(double(queries.range().hi) / 128) : 4;
  } else if (emit::isAttentionBackward(anchor)) {
    // Several kernels load each operand again for every tile of their own.
    read.weight = 32;
    read.repeats = true;
  } else if (auto pool = dyn_cast<PoolOp>(anchor)) {
    for (auto [window, stride] :
         llvm::zip(pool.getWindow(), pool.getStrides())) {
      read.weight *= double(window);
      read.repeats |= window > stride;
    }
  } else if (isa<MergeRunsOp, SearchOp>(anchor) &&
             use.getOperandNumber() == 0) {
    // Each step of a binary search reads it.
    read.weight = 2 * std::log2(emit::maxElements(use.get()) + 1);
    read.repeats = true;
  } else {
    read.path = 0;
  }
  return read;
}

class Placer {
public:
  Placer(Plan &plan, Target target) : plan(plan), target(std::move(target)) {}

  void visit(Operation *op, bool merge);

private:
  SmallVector<Read> readsOf(Value value);
  bool reserveIterations(Operation *op, ArrayRef<Read> reads);
  StringRef reasonToStore(Operation *op, MutableArrayRef<Read> reads);
  bool hidesVectors(OpOperand &use);
  bool joinsItsReader(Operation *op, ArrayRef<Read> reads);
  bool gathersMany(Value value) const;
  bool joinsItsReduction(Operation *op, ArrayRef<Read> reads);

  Plan &plan;
  /// For an op that is recomputed, how its result is read.
  DenseMap<Operation *, SmallVector<Read>> recomputed;
  /// Reductions that store a producer. One each bounds the size of a kernel.
  DenseSet<size_t> joined;
  const Target target;
  /// For a group, the iterations of the ops in it that loop by themselves.
  DenseMap<size_t, int64_t> looping;
};

SmallVector<Read> Placer::readsOf(Value value) {
  SmallVector<Read> reads;
  auto add = [&](const Read &read) {
    auto *same = llvm::find_if(reads, [&](const Read &other) {
      return other.group == read.group && other.path == read.path;
    });
    if (same == reads.end())
      return reads.push_back(read);
    same->wasted = std::max(same->wasted, read.wasted);
    same->depth = std::max(same->depth, read.depth);
  };
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    SmallVector<Read> outer = recomputed.lookup(user);
    if (auto owner = plan.owner.find(user); owner != plan.owner.end())
      outer = {emit::isAnchor(user) ? readByAnchor(use, owner->second)
                                    : Read{owner->second}};
    for (Read read : outer) {
      // These use an index twice, so that its expression doubles at each.
      read.depth += isa<ReshapeOp, PadOp>(user) ? kMaxDepth / 12 : 1;
      bool copies = isa<ReshapeOp>(user) &&
                    user->getResult(0).getType() == value.getType();
      if (!user->hasTrait<Elementwise>() && !emit::isAnchor(user) && !copies) {
        read.path = llvm::hash_combine(read.path, &use);
        read.repeats |=
            emit::maxElements(user->getResult(0)) > emit::maxElements(value);
      }
      add(read);
    }
  }
  return reads;
}

/// Whether the readers of `op` can afford its loop, if it has one. An anchor's
/// walk may need all the iterations that a thread has.
bool Placer::reserveIterations(Operation *op, ArrayRef<Read> reads) {
  int64_t iterations = emit::iterationsPerElement(op, target);
  return iterations == 0 || llvm::all_of(reads, [&](const Read &read) {
           return !plan.groups[read.group].anchor &&
                  (looping[read.group] += iterations) <= kMaxLooping;
         });
}

/// Whether a windowed kernel would find its channels scattered in memory.
bool Placer::hidesVectors(OpOperand &use) {
  if (!isa<ConvOp, ConvTransposeOp, PoolOp>(use.getOwner()))
    return false;
  // `pack-weights` has chosen the order of a depthwise filter.
  if (use.getOperandNumber() != 0 && hasThinGroups(use.getOwner()))
    return false;
  // A filter that is no constant is worth a copy if many tiles read it.
  constexpr int64_t kManyPixels = 1024;
  if (auto c = emit::Contraction::match(use.getOwner());
      use.getOperandNumber() != 0 && (!c || c->rows.range().hi < kManyPixels))
    return false;
  std::optional<size_t> inner = emit::innermostAxis(shapeOf(use.get()));
  return inner && emit::trafficAlong(use.get(), *inner, [&](Value value) {
                    return plan.isStored(value);
                  }).strided > 0;
}

/// Whether `use` is a filter that is converted in each run, and so might as
/// well be stored in the order that its kernel reads.
bool hidesFilterVectors(OpOperand &use) {
  if (!isa<ConvOp, ConvTransposeOp>(use.getOwner()) ||
      use.getOperandNumber() != 1 || hasThinGroups(use.getOwner()))
    return false;

  Operation *source = use.get().getDefiningOp();
  while (isa_and_present<ViewOpInterface>(source) &&
         !isMarkedStored(source->getResult(0)))
    source = source->getOperand(0).getDefiningOp();
  std::optional<size_t> inner = emit::innermostAxis(shapeOf(use.get()));
  return isa_and_present<CastOp>(source) &&
         isFloat(dtypeOf(source->getOperand(0))) && inner &&
         emit::trafficAlong(use.get(), *inner).strided > 0;
}

/// Whether `op` narrows the end of a computation that its readers cannot
/// afford, and which would otherwise be stored wide.
bool narrowsForTiles(Operation *op, ArrayRef<Read> reads) {
  if (!isa<CastOp>(op) || byteSize(dtypeOf(op->getResult(0))) >=
                              byteSize(dtypeOf(op->getOperand(0))))
    return false;
  auto isComputed = [](Value value) {
    return value.getDefiningOp() &&
           value.getDefiningOp()->hasTrait<Elementwise>();
  };
  return isComputed(op->getOperand(0)) &&
         llvm::any_of(op->getOperand(0).getDefiningOp()->getOperands(),
                      isComputed) &&
         llvm::any_of(reads, [](const Read &read) {
           return read.repeats && read.weight > 1;
         });
}

StringRef Placer::reasonToStore(Operation *op, MutableArrayRef<Read> reads) {
  if (op->getNumOperands() == 0)
    return "";
  if (llvm::any_of(op->getUses(), [&](OpOperand &use) {
        return hidesVectors(use) || hidesFilterVectors(use);
      }))
    return "a window would read it across its layout";
  if (isa<ConcatOp>(op) && llvm::any_of(op->getUsers(), [&](Operation *user) {
        return isa<ConcatOp>(user) &&
               size_t(user->getNumOperands()) * op->getNumOperands() >
                   kMaxConcatParts;
      }))
    return "the kernel would join too many parts";
  if (narrowsForTiles(op, reads) && !unpacksWeights(op, reads))
    return "its readers would compute it too often";
  bool isCheapView = isa<BroadcastOp, ReshapeOp>(op);
  if (reads.size() > kMaxReads && !isCheapView)
    return "it is read in too many ways";
  bool isFree = unpacksWeights(op, reads);
  for (Read &read : reads) {
    if (read.depth > kMaxDepth)
      return "the kernel would grow too large";
    if (isFree)
      continue;
    if (read.repeats || reads.size() > 1)
      read.wasted += instructionsFor(op) * read.weight * double(reads.size());
    if (read.wasted > kSpareWork)
      return "its readers would compute it too often";
  }
  return "";
}

/// A returned value on the way to another, of the same shape, shares its loop.
bool Placer::joinsItsReader(Operation *op, ArrayRef<Read> reads) {
  if (reads.size() != 1 || reads[0].path != 0 || reads[0].depth > kMaxDepth)
    return false;
  const Group &reader = plan.groups[reads[0].group];
  if (reader.anchor || reader.owned.size() >= kMaxReads)
    return false;
  plan.assign(op, reads[0].group);
  return true;
}

/// Whether computing `value` reads more memory than storing and loading it.
bool Placer::gathersMany(Value value) const {
  // Enough to find the parts of a split product beside a long residual stream.
  constexpr size_t kMostVisits = 128;
  SetVector<Value> seen;
  seen.insert(value);
  SmallVector<Value> loaded;
  for (size_t i = 0; i < std::min(seen.size(), kMostVisits); ++i)
    if (plan.isStored(seen[i]))
      loaded.push_back(seen[i]);
    else
      seen.insert_range(seen[i].getDefiningOp()->getOperands());
  double bytes = 0;
  for (Value source : loaded) {
    // A slice loads only as much as it gives.
    double read = 0;
    for (Operation *user : source.getUsers())
      if (user->getNumResults() == 1 && seen.contains(user->getResult(0)))
        read += maxBytes(isa<SliceOp>(user) ? user->getResult(0) : source);
    bytes += std::min(read, maxBytes(source));
  }
  return bytes >= 3 * maxBytes(value);
}

/// A reduction's kernel walks all of its input, so it can store what it
/// computes on the way, if every other reader comes later.
bool Placer::joinsItsReduction(Operation *op, ArrayRef<Read> reads) {
  if (reads.empty() || reads.size() > kMaxReads)
    return false;
  size_t first = llvm::min_element(reads, [](const Read &a, const Read &b) {
                   return a.group < b.group;
                 })->group;
  Operation *anchor = plan.groups[first].anchor;
  if (!anchor || !emit::reducedAxes(anchor) || joined.contains(first) ||
      shapeOf(anchor->getOperand(0)) != shapeOf(op->getResult(0)))
    return false;
  // Only kernels with anchors are numbered in the order that they may run.
  if (!llvm::all_of(reads, [&](const Read &read) {
        return read.group == first
                   ? read.path == 0 && read.depth <= kMaxDepth / 2
                   : plan.groups[read.group].anchor != nullptr;
      }))
    return false;
  plan.assign(op, first);
  joined.insert(first);
  return true;
}

void Placer::visit(Operation *op, bool merge) {
  if (!isFusible(op) || plan.owner.contains(op))
    return;
  Value result = op->getResult(0);
  SmallVector<Read> reads = readsOf(result);
  bool readByFusion = llvm::any_of(result.getUsers(), llvm::IsaPred<FusionOp>);

  StringRef reason;
  if (readByFusion && !isa<ConstantOp>(op)) {
    reason = "a given fusion reads it";
  } else if (llvm::any_of(result.getUsers(), llvm::IsaPred<ShaderOp>) &&
             !isa<ConstantOp>(op)) {
    reason = "a shader reads it";
  } else if (merge && !reserveIterations(op, reads)) {
    reason = "its readers would loop for too long";
  } else if (isReturned(result)) {
    if (merge && joinsItsReader(op, reads))
      return;
    reason = "it is an output";
  } else if (isMarkedStored(result)) {
    reason = "its reader wants it stored in this order";
  } else if (merge) {
    reason = reasonToStore(op, reads);
    if ((!reason.empty() || (reads.size() > 1 && gathersMany(result))) &&
        joinsItsReduction(op, reads))
      return;
  } else if (op->getNumOperands() > 0 && !isa<BroadcastOp, ReshapeOp>(op) &&
             !isViewOfWeights(result)) {
    reason = "fusion is off";
  }

  if (reason.empty()) {
    // One read beyond the limit tells the producers all they need to know.
    reads.truncate(std::min(reads.size(), kMaxReads + 1));
    recomputed[op] = std::move(reads);
    return;
  }
  // If all that is wanted of it is narrower, that is stored instead.
  if (auto cast = result.hasOneUse() ? dyn_cast<CastOp>(*result.user_begin())
                                     : CastOp();
      cast && maxBytes(cast) < maxBytes(result) && recomputed.erase(cast)) {
    plan.assign(cast, plan.open(nullptr));
    plan.groups.back().cuts.insert(reason);
    return visit(op, merge);
  }
  plan.assign(op, plan.open(nullptr));
  plan.groups.back().cuts.insert(reason);
}

} // namespace

void placeProducers(Block &program, Plan &plan, bool merge) {
  Placer placer(plan, getTarget(program.getParentOp()));
  for (Operation &op : llvm::reverse(program))
    placer.visit(&op, merge);
}

} // namespace graphc::fusion
