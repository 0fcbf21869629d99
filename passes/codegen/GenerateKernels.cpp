#include "dialects/graph/SourceNodes.h"
#include "dialects/kernel/Attributes.h"
#include "lib/emit/AttentionBackward.h"
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Kernel.h"
#include "lib/emit/Limits.h"
#include "lib/support/Interrupt.h"
#include "passes/codegen/Passes.h"

#include "mlir/IR/Threading.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc {
namespace {

/// What a fusion's kernel depends on. Types and attributes are uniqued, so
/// their addresses stand for them.
using Signature = std::vector<uintptr_t>;

Signature signatureOf(FusionOp fusion) {
  Signature signature;
  auto add = [&](auto uniqued) {
    signature.push_back(
        reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  DenseMap<Value, size_t> numbers;
  auto define = [&](ValueRange values) {
    for (Value value : values) {
      numbers.try_emplace(value, numbers.size());
      add(value.getType());
    }
  };
  add(fusion.getEmitterAttr());
  add(fusion.getConfigAttr());
  add(fusion->getAttr(kernel::kAliasedAttr));
  define(fusion.getBody().getArguments());
  for (Operation &op : fusion.getBody().front()) {
    add(op.getName());
    add(op.getAttrDictionary());
    for (Value operand : op.getOperands())
      signature.push_back(numbers.at(operand));
    define(op.getResults());
  }
  return signature;
}

std::string nameFor(FusionOp fusion, size_t number) {
  constexpr size_t kLongestName = 48;
  std::string name = fmt::format("{}{}", fusion.getEmitter().str(), number);
  std::vector<SourceNode> nodes = getSourceNodes(fusion.getLoc());
  if (nodes.empty())
    return name;
  name += '_';
  for (char c : StringRef(nodes.front().name).take_back(kLongestName))
    if (llvm::isAlnum(c) || name.back() != '_')
      name += llvm::isAlnum(c) ? c : '_';
  return name;
}

/// Scores that causal masking hides count too.
Dim countFlops(AttentionOp op) {
  Dim perKey =
      product(shapeOf(op.getQuery())) + product(shapeOf(op.getResult()));
  return perKey * shapeOf(op.getKey()).end()[-2] * 2;
}

Dim countFlops(FusionOp fusion) {
  Dim flops = 0;
  for (Operation &op : fusion.getBody().front()) {
    if (auto contraction = emit::Contraction::match(&op))
      flops = flops + contraction->flops();
    else if (auto attention = dyn_cast<AttentionOp>(op))
      flops = flops + countFlops(attention);
    else if (emit::isAttentionBackward(&op))
      flops = flops + emit::countAttentionBackwardFlops(&op);
    else if (emit::isAnchor(&op) || op.hasTrait<Elementwise>())
      flops = flops + product(shapeOf(op.getOperand(0)));
  }
  return flops;
}

bool onlyConvertsLayout(FusionOp fusion) {
  auto ops = fusion.getBody().front().without_terminator();
  return llvm::any_of(ops, llvm::IsaPred<TransposeOp>) &&
         llvm::all_of(ops, [](Operation &op) {
           return emit::onlyMovesData(&op) || isa<CastOp, ConstantOp>(op);
         });
}

struct GenerateKernelsPass
    : PassWrapper<GenerateKernelsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GenerateKernelsPass)

  StringRef getArgument() const override { return "generate-kernels"; }
  StringRef getDescription() const override {
    return "Generate a kernel for each fusion";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    emit::registerKernelDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    Target target = getTarget(module);
    SmallVector<std::pair<FusionOp, size_t>> uses;
    SmallVector<FusionOp> distinct;
    std::map<Signature, size_t> numbers;
    module.walk([&](FusionOp fusion) {
      auto [entry, isNew] =
          numbers.try_emplace(signatureOf(fusion), distinct.size());
      if (isNew)
        distinct.push_back(fusion);
      uses.emplace_back(fusion, entry->second);
    });
    // In program order, so that an unbounded input is reported once.
    for (FusionOp fusion : distinct)
      if (failed(emit::checkLimits(fusion, target)))
        return signalPassFailure();

    std::vector<OwningOpRef<kernel::FuncOp>> kernels(distinct.size());
    Interrupt interrupt = Interrupt::ofThisThread();
    if (failed(failableParallelForEachN(
            &getContext(), 0, distinct.size(), [&](size_t i) {
              if (interrupt.isRequested())
                return failure();
              kernels[i] = emit::generateKernel(
                  distinct[i], nameFor(distinct[i], i), target);
              return success(bool(kernels[i]));
            })))
      return signalPassFailure();

    // A user's shader may have any name.
    SymbolTable symbols(module);
    auto start = module.getBody()->begin();
    SmallVector<StringAttr> names;
    for (OwningOpRef<kernel::FuncOp> &kernel : kernels)
      names.push_back(symbols.insert(kernel.release(), start));
    for (auto [fusion, number] : uses) {
      OpBuilder builder(fusion);
      auto launch = kernel::LaunchOp::create(
          builder, fusion.getLoc(), fusion.getResultTypes(),
          names[number].getValue(), fusion.getInputs(),
          ArrayRef(countFlops(fusion)), onlyConvertsLayout(fusion));
      fusion.replaceAllUsesWith(launch);
      fusion.erase();
    }
  }
};

} // namespace

std::unique_ptr<Pass> createGenerateKernelsPass() {
  return std::make_unique<GenerateKernelsPass>();
}

void registerCodegenPasses() {
  registerPass(createGenerateKernelsPass);
  registerPass(createLaunchShadersPass);
}

} // namespace graphc
