#include "lib/tune/Problem.h"

#include "lib/emit/Contraction.h"
#include "lib/emit/Kernel.h"
#include "lib/emit/Limits.h"
#include "lib/support/Match.h"
#include "lib/tune/Key.h"
#include "lib/tune/Rig.h"
#include "lib/tune/Scratch.h"
#include "passes/graph/Algorithms.h"
#include "passes/graph/Constants.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Threading.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::tune {
namespace {

/// Roughly in proportion to the time of all uses, in elements moved.
double workOf(const Problem &problem) {
  constexpr double kFlopsPerElement = 100;
  FusionOp fusion = problem.fusion();
  double work = 0;
  for (Type type : fusion.getOperandTypes())
    work += double(product(shapeOf(type)).range().hi);
  for (Type type : fusion.getResultTypes())
    work += double(product(shapeOf(type)).range().hi);
  for (Operation &op : fusion.getBody().front())
    if (auto contraction = emit::Contraction::match(&op))
      work += double(contraction->flops().range().hi) / kFlopsPerElement;
  return work * double(problem.useCount());
}

std::vector<emit::Config> candidatesOf(FusionOp fusion, const Target &target) {
  const emit::Emitter *emitter = emit::findEmitter(fusion.getEmitter());
  if (!emitter || !emitter->supports(emit::anchorOf(fusion)) ||
      failed(emit::checkLimits(fusion, target)))
    return {};
  return emitter->candidates(fusion, target);
}

int64_t weightBytes(Operation *op) {
  auto constant = dyn_cast_if_present<ConstantOp>(op);
  return constant ? constant.getType().getNumElements() *
                        int64_t(byteSize(dtypeOf(constant.getType())))
                  : 0;
}

/// Its largest weight, unless that is so small that one fetch brings it all.
std::optional<size_t> findLargeWeight(FusionOp fusion) {
  std::optional<size_t> largest;
  int64_t most = 1 << 19;
  for (auto [number, input] : llvm::enumerate(fusion.getInputs()))
    if (int64_t bytes = weightBytes(input.getDefiningOp()); bytes > most) {
      largest = number;
      most = bytes;
    }
  return largest;
}

Value viewedValue(Value value) {
  while (isa_and_present<BroadcastOp, ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// `contraction`, and the elementwise ops after it that need nothing which is
/// computed later: those that fusion will make its epilogue.
llvm::SetVector<Operation *> withEpilogue(Operation *contraction) {
  constexpr size_t kLongest = 64;
  llvm::SetVector<Operation *> ops;
  ops.insert(contraction);
  auto isAtHand = [&](Value operand) {
    Operation *source = viewedValue(operand).getDefiningOp();
    return ops.contains(operand.getDefiningOp()) || !source ||
           isa<ConstantOp>(source) ||
           source->getBlock() != contraction->getBlock() ||
           source->isBeforeInBlock(contraction);
  };
  for (size_t i = 0; i < ops.size() && i < kLongest; ++i)
    for (Operation *user : ops[i]->getUsers())
      if (user->hasTrait<Elementwise>() &&
          user->getBlock() == contraction->getBlock() &&
          llvm::all_of(user->getOperands(), isAtHand))
        ops.insert(user);
  // The order of uses is an accident, and must not reach a key.
  auto sorted = ops.takeVector();
  llvm::sort(sorted,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return {sorted.begin(), sorted.end()};
}

/// The first two inputs are the contraction's. The epilogue's follow, each as
/// it is stored, so that a bias stays a vector.
OwningOpRef<FusionOp> copyIntoFusion(Operation *contraction) {
  Location location = contraction->getLoc();
  OpBuilder builder(contraction->getContext());
  Region region;
  Block *body = builder.createBlock(&region);
  SmallVector<Value> inputs, results;
  auto addInput = [&](Value value) -> Value {
    inputs.push_back(value);
    return body->addArgument(value.getType(), location);
  };
  IRMapping mapping;
  std::function<void(Value)> provide = [&](Value value) {
    if (mapping.contains(value))
      return;
    Operation *source = value.getDefiningOp();
    bool isNumber =
        isa_and_present<ConstantOp>(source) && product(shapeOf(value)) == 1;
    if (!isNumber && viewedValue(value) == value)
      return mapping.map(value, addInput(value));
    llvm::for_each(source->getOperands(), provide);
    builder.clone(*source, mapping);
  };

  llvm::SetVector<Operation *> ops = withEpilogue(contraction);
  for (Operation *op : ops) {
    if (op != contraction)
      llvm::for_each(op->getOperands(), provide);
    Operation *copy = builder.clone(*op, mapping);
    if (op == contraction)
      copy->setOperands(llvm::map_to_vector(op->getOperands(), addInput));
    if (llvm::any_of(op->getUsers(),
                     [&](Operation *user) { return !ops.contains(user); }))
      results.push_back(copy->getResult(0));
  }
  YieldOp::create(builder, location, results);

  builder.clearInsertionPoint();
  auto name = builder.getStringAttr(sourceConstant(contraction->getOperand(1))
                                        ? kWeightedChoice
                                        : kAlgorithmChoice);
  auto fusion =
      FusionOp::create(builder, location, ValueRange(results).getTypes(),
                       inputs, name, nullptr, nullptr);
  fusion.getBody().takeBody(region);
  return fusion;
}

} // namespace

void Problem::apply(const emit::Config &winner) const {
  if (!choosesAlgorithm())
    for (FusionOp fusion : uses)
      setConfig(fusion, winner);
  // The default needs no attribute, and its kernels keep their keys.
  else if (winner != candidates.front())
    for (Operation *op : contractions)
      setAlgorithm(op, Algorithm(winner.begin()->second));
}

std::string Problem::describe() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  if (Operation *anchor = emit::anchorOf(fusion())) {
    anchor->print(out, OpPrintingFlags().useLocalScope().assumeVerified());
    return StringRef(text).split(" = ").second.str();
  }
  for (Operation &op : fusion().getBody().front().without_terminator())
    out << op.getName().stripDialect() << ' ';
  out << "-> " << fusion().getType(0);
  return text;
}

double Problem::tolerance() const {
  for (Operation &op : fusion().getBody().front())
    for (Value result : op.getResults())
      if (llvm::is_contained({DType::F16, DType::BF16}, dtypeOf(result)))
        return kF16Tolerance;
  return kF32Tolerance;
}

std::vector<Problem> findProblems(ModuleOp module,
                                  const runtime::DeviceInfo &device) {
  std::vector<Problem> problems;
  std::map<std::string, size_t> bySpelling;
  auto problemFor = [&](FusionOp fusion) -> Problem & {
    auto [entry, isNew] =
        bySpelling.try_emplace(spell(fusion), problems.size());
    return isNew ? problems.emplace_back() : problems[entry->second];
  };
  int64_t allWeights = 0;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    allWeights += weightBytes(op);
    if (auto fusion = dyn_cast<FusionOp>(op)) {
      if (!fusion.getConfig())
        problemFor(fusion).uses.push_back(fusion);
      return WalkResult::skip();
    }
    SmallVector<Algorithm> algorithms = rankAlgorithms(op);
    if (algorithms.size() < 2 || op->hasAttr(kAlgorithmAttr))
      return WalkResult::advance();
    OwningOpRef<FusionOp> copy = copyIntoFusion(op);
    Problem &problem = problemFor(*copy);
    problem.contractions.push_back(op);
    if (problem.uses.empty()) {
      problem.uses = {*copy};
      problem.copy = std::make_shared<OwningOpRef<FusionOp>>(std::move(copy));
      for (Algorithm algorithm : algorithms)
        problem.candidates.push_back(
            {{kAlgorithmChoice.str(), int64_t(algorithm)}});
    }
    return WalkResult::advance();
  });
  Target target = getTarget(module);
  parallelForEach(module.getContext(), bySpelling, [&](const auto &entry) {
    Problem &problem = problems[entry.second];
    if (!problem.choosesAlgorithm())
      problem.candidates = candidatesOf(problem.fusion(), target);
    if (!problem.choosesAlgorithm() && allWeights > Rig::kCacheBytes)
      problem.coldInput = findLargeWeight(problem.fusion());
    problem.key = makeKey(entry.first + (problem.coldInput ? " cold" : ""),
                          problem.candidates, target, device);
  });
  llvm::erase_if(problems, [](const Problem &problem) {
    return problem.candidates.size() < 2;
  });
  std::ranges::sort(problems, std::greater(), workOf);
  return problems;
}

} // namespace graphc::tune
