#include "lib/tune/Problem.h"

#include "lib/emit/Contraction.h"
#include "lib/emit/Kernel.h"
#include "lib/support/Match.h"
#include "lib/tune/Key.h"
#include "lib/tune/Scratch.h"
#include "passes/graph/Algorithms.h"
#include "passes/graph/Constants.h"

#include "mlir/IR/Threading.h"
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

OwningOpRef<FusionOp> copyIntoFusion(Operation *op) {
  OpBuilder builder(op->getContext());
  auto name = builder.getStringAttr(
      sourceConstant(op->getOperand(1)) ? kWeightedChoice : kAlgorithmChoice);
  auto fusion = FusionOp::create(builder, op->getLoc(), op->getResultTypes(),
                                 op->getOperands(), name, nullptr, nullptr);
  SmallVector<Location> locations(op->getNumOperands(), op->getLoc());
  Block *body = builder.createBlock(&fusion.getBody(), {},
                                    op->getOperandTypes(), locations);
  Operation *copy = builder.clone(*op);
  copy->setOperands(body->getArguments());
  YieldOp::create(builder, op->getLoc(), copy->getResults());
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
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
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
    problem.key = makeKey(entry.first, problem.candidates, target, device);
  });
  llvm::erase_if(problems, [](const Problem &problem) {
    return problem.candidates.size() < 2;
  });
  std::ranges::sort(problems, std::greater(), workOf);
  return problems;
}

} // namespace graphc::tune
