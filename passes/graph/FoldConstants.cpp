// Evaluates at compile time what depends on no input.
//
// A value is *known* if the interpreter could compute it. Of the known values
// that the rest of the program reads, those worth storing become constants;
// for the others, such as a broadcast, the op stays and its operands are
// considered instead. Only the stored values ever become attributes, so a chain
// of ops on a weight makes one new blob. Quantised weights stay packed: what is
// unpacked from them counts as unknown.
//
// Weights are folded a few at a time and the old ones let go, so that memory
// never holds both forms of a whole model. Time and memory are rationed by the
// size of the weights, and what exceeds its ration is left to the device.
#include "dialects/graph/Blobs.h"
#include "dialects/graph/Packing.h"
#include "dialects/graph/ShaderOp.h"
#include "lib/reference/Interpreter.h"
#include "lib/reference/Work.h"
#include "lib/support/MappedPages.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"

#include "mlir/IR/Threading.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// A constant of at most this many elements is stored however it was made.
constexpr int64_t kSmall = 1 << 16;
/// How much larger than its sources a constant may be: one channel padded to 4.
constexpr int64_t kMostGrowth = 4;
/// Beyond this, only by a quarter, since each run of the pass may grow it
/// again.
constexpr int64_t kLargestGrown = 1 << 26;
/// No step of a computation may be larger than this and than its sources allow.
constexpr int64_t kLargestStep = 1 << 27;

/// The work of all folds: this much, and some for each element of a constant,
/// enough to merge an adapter of rank 128 into every weight.
constexpr double kFreeWork = 1 << 30, kWorkPerElement = 256;
/// The same for the elements that they store.
constexpr double kFreeRoom = 1 << 27, kRoomPerElement = 8;
/// On a function: by how many elements folding has grown its constants. They
/// come out of the next run's room, which they would otherwise multiply.
constexpr StringLiteral kGrownAttr = "graph.grown";
/// Less growth than this in a run is not noted.
constexpr int64_t kLeastGrowth = 1 << 22;
/// Fewer bytes than this, such as the zero points of channels, may be unpacked.
constexpr int64_t kFewestPacked = 4096;
/// The bytes of constants that are read at once, unless one job needs more.
constexpr int64_t kWaveBytes = 1 << 27;

int64_t countOf(Value value) { return product(shapeOf(value)).value(); }

bool hasOnlyStaticExtents(Operation *op) {
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (auto dims = dyn_cast<DimsAttr>(attribute.getValue()))
      if (!toConstants(dims.getValues()))
        return false;
  return cast<ShapedType>(op->getResult(0).getType()).hasStaticShape();
}

bool isViewOfBroadcast(Value value) {
  for (; auto view = value.getDefiningOp<ViewOpInterface>();
       value = view->getOperand(0))
    if (isa<BroadcastOp>(view))
      return true;
  return false;
}

/// Tied weights, and those of a function that is called often, count once.
int64_t countConstantElements(Block &block) {
  DenseSet<std::pair<const char *, int64_t>> seen;
  int64_t elements = 0;
  for (auto constant : block.getOps<ConstantOp>())
    if (!isa<DenseResourceElementsAttr>(constant.getValue()) ||
        seen.insert({constant.getTensor().data(), countOf(constant)}).second)
      elements += countOf(constant);
  return elements;
}

/// Which ops of a block to evaluate, and which of their results to store.
class Plan {
public:
  /// Of the constants' `elements`, earlier runs of the pass added `grown`.
  Plan(Block &block, int64_t elements, int64_t grown) {
    int64_t weights = std::max<int64_t>(elements - grown, 0);
    work += kWorkPerElement * double(elements);
    room += kRoomPerElement * double(weights) - double(grown);
    for (Operation &op : block)
      findKnown(&op);
    for (Operation &op : llvm::reverse(block))
      decide(&op);
  }

  bool stores(Operation *op) const { return stored.contains(op); }

  /// Sets of ops that share only constants, each in the order of the block.
  std::vector<SmallVector<Operation *>> jobs(Block &block) const {
    llvm::EquivalenceClasses<Operation *> classes;
    for (Operation *op : evaluated) {
      classes.insert(op);
      for (Value operand : op->getOperands())
        if (evaluated.contains(operand.getDefiningOp()))
          classes.unionSets(op, operand.getDefiningOp());
    }
    llvm::MapVector<Operation *, SmallVector<Operation *>> byLeader;
    for (Operation &op : block)
      if (evaluated.contains(&op))
        byLeader[classes.getLeaderValue(&op)].push_back(&op);
    auto lists = llvm::make_second_range(byLeader);
    return {lists.begin(), lists.end()};
  }

private:
  void findKnown(Operation *op) {
    if (!isa_and_nonnull<GraphDialect>(op->getDialect()) ||
        op->getNumResults() != 1 || op->getNumRegions() != 0 || !isPure(op))
      return;
    if (isa<ShaderOp>(op))
      return;
    int64_t sources = 0;
    for (Value operand : op->getOperands()) {
      auto found = sourceElements.find(operand);
      if (found == sourceElements.end() || isMarkedStored(operand))
        return;
      sources += found->second;
    }
    if (!hasOnlyStaticExtents(op) || reference::workOf(op) > work)
      return;
    int64_t count = countOf(op->getResult(0));
    if (startsUnpacking(op) &&
        sourceElements.at(op->getOperand(0)) >= kFewestPacked)
      return;
    if (isa<ConstantOp>(op) || (isa<IotaOp>(op) && count <= kLargestStep))
      allSources += sources = count;
    // A source that is reached along many paths counts once for each.
    sources = std::min(sources, allSources);
    if (count <= std::max(kLargestStep, sources * kMostGrowth) &&
        double(count) <= room)
      sourceElements[op->getResult(0)] = std::min(sources, count);
  }

  /// The op's users are decided already.
  void decide(Operation *op) {
    bool isKnown =
        op->getNumResults() == 1 && sourceElements.contains(op->getResult(0));
    if (!isKnown) {
      if (!isOpTriviallyDead(op))
        remaining.insert(op);
      return;
    }
    if (isa<ConstantOp>(op))
      return;
    if (llvm::any_of(op->getUsers(),
                     [&](Operation *user) { return remaining.contains(user); }))
      (isWorthStoring(op->getResult(0)) && payFor(op) ? stored : remaining)
          .insert(op);
    if (stores(op) || llvm::any_of(op->getUsers(), [&](Operation *user) {
          return evaluated.contains(user);
        }))
      evaluated.insert(op);
  }

  bool isWorthStoring(Value value) const {
    auto staysAView = [&](OpOperand &use) {
      return !remaining.contains(use.getOwner()) || isPacked(use);
    };
    if (isViewOfBroadcast(value) || (value.getDefiningOp<TransposeOp>() &&
                                     llvm::all_of(value.getUses(), staysAView)))
      return false;
    int64_t sources =
        value.getDefiningOp<IotaOp>() ? 0 : sourceElements.at(value);
    return countOf(value) <=
           std::max({kSmall, std::min(sources * kMostGrowth, kLargestGrown),
                     sources + sources / 4});
  }

  /// Charges for storing the result of `root`, and for those of the ops behind
  /// it that are not paid for yet. Looking at an op has a price in any case.
  bool payFor(Operation *root) {
    constexpr double kWorkPerOp = 64;
    auto elements = double(countOf(root->getResult(0)));
    llvm::SetVector<Operation *> needed;
    needed.insert(root);
    double price = 0;
    for (size_t next = 0; next < needed.size(); ++next) {
      if (paid.contains(needed[next]))
        continue;
      work -= kWorkPerOp;
      price += reference::workOf(needed[next]);
      if (price > work)
        return false;
      for (Value operand : needed[next]->getOperands())
        needed.insert(operand.getDefiningOp());
    }
    if (elements > room)
      return false;
    work -= price;
    room -= elements;
    paid.insert_range(needed);
    return true;
  }

  /// What is left of the rations.
  double work = kFreeWork, room = kFreeRoom;
  DenseSet<Operation *> paid;
  int64_t allSources = 0;
  /// For each known value, how many stored elements it is made from.
  DenseMap<Value, int64_t> sourceElements;
  DenseSet<Operation *> remaining, stored, evaluated;
};

using Values = DenseMap<Operation *, HostTensor>;

/// Leaves in `values` the results that are to be stored.
LogicalResult evaluateJob(ArrayRef<Operation *> job, const Plan &plan,
                          Values &values) {
  DenseMap<Operation *, Operation *> lastUser;
  for (Operation *op : job)
    for (Value operand : op->getOperands())
      lastUser[operand.getDefiningOp()] = op;

  for (Operation *op : job) {
    SmallVector<HostTensor> operands;
    for (Value operand : op->getOperands()) {
      auto constant = operand.getDefiningOp<ConstantOp>();
      operands.push_back(constant ? constant.getTensor()
                                  : values.at(operand.getDefiningOp()));
    }
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp();
          lastUser[source] == op && !plan.stores(source))
        values.erase(source);
    auto results = reference::evaluate(op, operands);
    if (!results)
      return emitError(op->getLoc(), llvm::toString(results.takeError()));
    values[op] = results->front();
    for (const HostTensor &operand : operands)
      releasePages(operand.data(), operand.byteCount());
  }
  return success();
}

void replaceByConstant(Operation *op, const HostTensor &tensor) {
  OpBuilder builder(op);
  Value constant = GraphBuilder(builder, op->getLoc()).constant(tensor);
  if (auto blob = dyn_cast<DenseResourceElementsAttr>(
          constant.getDefiningOp<ConstantOp>().getValue()))
    BlobStore::get(op->getContext()).markDerived(blob);
  op->getResult(0).replaceAllUsesWith(constant);
}

/// Erases dead ops, and lets a blob go with the last constant that holds it.
class Sweeper {
public:
  explicit Sweeper(ModuleOp module) {
    module.walk([&](ConstantOp constant) { ++holders[constant.getValue()]; });
  }

  void eraseIfDead(Operation *op) {
    if (!isOpTriviallyDead(op))
      return;
    op->walk([&](ConstantOp constant) {
      auto blob = dyn_cast<DenseResourceElementsAttr>(constant.getValue());
      if (blob && --holders[blob] <= 0)
        BlobStore::get(blob.getContext()).release(blob);
    });
    op->erase();
  }

private:
  DenseMap<Attribute, int> holders;
};

using Job = SmallVector<Operation *>;

llvm::SetVector<Operation *> constantsOf(ArrayRef<Job> jobs) {
  llvm::SetVector<Operation *> constants;
  for (const Job &job : jobs)
    for (Operation *op : job)
      for (Value operand : op->getOperands())
        if (auto constant = operand.getDefiningOp<ConstantOp>())
          constants.insert(constant);
  return constants;
}

/// The first of `jobs`, which are to run together.
ArrayRef<Job> nextWave(ArrayRef<Job> jobs) {
  size_t count = 0;
  for (int64_t bytes = 0; count < jobs.size() && bytes < kWaveBytes; ++count)
    for (Operation *constant : constantsOf(jobs[count])) {
      Value value = constant->getResult(0);
      bytes += countOf(value) * int64_t(byteSize(dtypeOf(value)));
    }
  return jobs.take_front(count);
}

LogicalResult foldWave(ArrayRef<Job> jobs, const Plan &plan, Sweeper &sweeper) {
  std::vector<Values> values(jobs.size());
  if (failed(failableParallelForEachN(
          jobs[0][0]->getContext(), 0, jobs.size(),
          [&](size_t i) { return evaluateJob(jobs[i], plan, values[i]); })))
    return failure();
  llvm::SetVector<Operation *> sources = constantsOf(jobs);
  for (auto [job, results] : llvm::zip_equal(jobs, values)) {
    for (Operation *op : job)
      if (plan.stores(op))
        replaceByConstant(op, results.at(op));
    for (Operation *op : llvm::reverse(job))
      sweeper.eraseIfDead(op);
  }
  for (Operation *constant : sources)
    sweeper.eraseIfDead(constant);
  return success();
}

LogicalResult foldBlock(Block &block, Sweeper &sweeper) {
  Operation *function = block.getParentOp();
  auto noted = function->getAttrOfType<IntegerAttr>(kGrownAttr);
  int64_t grown =
      noted ? int64_t(noted.getValue().getLimitedValue(INT64_MAX / 2)) : 0;
  int64_t elements = countConstantElements(block);
  Plan plan(block, elements, grown);
  std::vector<Job> jobs = plan.jobs(block);
  for (ArrayRef<Job> rest = jobs; !rest.empty();) {
    ArrayRef<Job> wave = nextWave(rest);
    if (failed(foldWave(wave, plan, sweeper)))
      return failure();
    rest = rest.drop_front(wave.size());
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    sweeper.eraseIfDead(&op);
  if (int64_t growth = countConstantElements(block) - elements;
      growth >= kLeastGrowth)
    function->setAttr(kGrownAttr,
                      Builder(function).getI64IntegerAttr(grown + growth));
  return success();
}

struct FoldConstants : PassWrapper<FoldConstants, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FoldConstants)
  StringRef getArgument() const override { return "fold-constants"; }
  StringRef getDescription() const override {
    return "Evaluate what depends on no input";
  }

  void runOnOperation() override {
    Sweeper sweeper(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (Block &block : function)
        if (failed(foldBlock(block, sweeper)))
          return signalPassFailure();
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createFoldConstantsPass() {
  return std::make_unique<graph::FoldConstants>();
}
