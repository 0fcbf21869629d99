#include "lib/compiler/Ir.h"

#include "dialects/graph/Blobs.h"
#include "dialects/graph/GraphOps.h"
#include "lib/compiler/Errors.h"
#include "lib/compiler/Extents.h"
#include "lib/compiler/IrVersion.h"
#include "lib/module/BuildModule.h"
#include "lib/support/Interrupt.h"

#include "mlir/Pass/PassInstrumentation.h"

using namespace mlir;

namespace graphc::compiler {
namespace {

/// Fails the next pass once the thread that made this is interrupted.
struct StopWhenInterrupted : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *op) override {
    if (!interrupt.isRequested())
      return;
    emitError(op->getLoc(), "interrupted");
    signalPassFailure(pass);
  }

  Interrupt interrupt = Interrupt::ofThisThread();
};

llvm::Error runPasses(const Ir &program,
                      function_ref<void(OpPassManager &)> build) {
  PassManager manager(program.module().getContext());
  manager.addInstrumentation(std::make_unique<StopWhenInterrupted>());
  build(manager);
  return captureDiagnostics(*manager.getContext(), program.file(),
                            [&] { return manager.run(program.module()); });
}

llvm::Error tune(const Ir &program, const PipelineOptions &options) {
  return options.tune ? inFile(program.file(), options.tune(program.module()))
                      : llvm::Error::success();
}

} // namespace

std::shared_ptr<MLIRContext> makeContext() {
  DialectRegistry registry;
  registerDialects(registry);
  auto context = std::make_shared<MLIRContext>(registry);
  context->loadAllAvailableDialects();
  return context;
}

func::FuncOp Ir::main() const {
  return module().lookupSymbol<func::FuncOp>("main");
}

std::vector<InputInfo> Ir::inputs() const {
  std::vector<InputInfo> inputs;
  func::FuncOp function = main();
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    inputs.push_back(
        {function.getArgAttrOfType<StringAttr>(index, graph::kNameAttr).str(),
         graph::dtypeOf(type), graph::shapeOf(type)});
  return inputs;
}

std::vector<std::string> Ir::outputNames() const {
  std::vector<std::string> names;
  func::FuncOp function = main();
  for (unsigned index = 0; index < function.getNumResults(); ++index)
    names.push_back(
        function.getResultAttrOfType<StringAttr>(index, graph::kNameAttr)
            .str());
  return names;
}

std::optional<Target> Ir::target() const {
  if (!module()->hasAttr("graph.target"))
    return std::nullopt;
  return graph::getTarget(main());
}

Ir Ir::clone() const {
  module().walk([&](graph::ConstantOp constant) {
    if (auto blob = dyn_cast<DenseResourceElementsAttr>(constant.getValue()))
      graph::BlobStore::get(context.get()).markShared(blob);
  });
  return {context, module().clone(), name, reached};
}

llvm::Expected<Ir> Ir::packFor(const Target &target,
                               const PipelineOptions &options) const {
  GRAPHC_CHECK(inFile(name, requireBounds(inputs())));
  Ir result = clone();
  if (reached != Phase::Graph)
    return result;
  graph::setTarget(result.module(), target);
  GRAPHC_CHECK(
      runPasses(result, [&](auto &pm) { buildPreparation(pm, options); }));
  GRAPHC_CHECK(tune(result, options));
  GRAPHC_CHECK(runPasses(result, buildPacking));
  return result;
}

llvm::Expected<Ir> Ir::finish(Phase phase, const Target &target,
                              const PipelineOptions &options) const {
  Ir result = clone();
  if (reached > Phase::Optimized && reached >= phase)
    return result;
  graph::setTarget(result.module(), target);
  if (reached == Phase::Graph)
    GRAPHC_CHECK(
        runPasses(result, [&](auto &pm) { buildFusion(pm, options); }));
  if (reached <= Phase::Optimized)
    GRAPHC_CHECK(tune(result, options));
  for (Phase next : {Phase::Kernel, Phase::Schedule})
    if (next > reached && next <= phase)
      GRAPHC_CHECK(
          runPasses(result, [&](auto &pm) { buildPhase(pm, next, options); }));
  result.reached = phase;
  return result;
}

llvm::Expected<Ir> Ir::lower(Phase phase, const Target &target,
                             const PipelineOptions &options) const {
  if (phase < reached || phase == Phase::Graph ||
      (phase == reached && !options.tune))
    return clone();
  GRAPHC_EXPECT(packed, packFor(target, options));
  return packed.finish(phase, target, options);
}

llvm::Expected<runtime::ModuleRef>
Ir::compile(ArrayRef<Target> targets, const PipelineOptions &options) const {
  std::vector<Ir> scheduled;
  std::vector<ModuleOp> modules;
  PipelineOptions remaining = options;
  GRAPHC_EXPECT(packed, packFor(targets.front(), options));
  for (const Target &target : targets) {
    GRAPHC_EXPECT(lowered, packed.finish(Phase::Schedule, target, remaining));
    remaining.tune = nullptr;
    modules.push_back(lowered.module());
    scheduled.push_back(std::move(lowered));
  }
  FailureOr<runtime::ModuleRef> built;
  GRAPHC_CHECK(captureDiagnostics(*context, name, [&]() -> LogicalResult {
    return built = buildModule(modules);
  }));
  // The module's weights live in the context.
  auto owner =
      std::make_shared<std::pair<decltype(context), runtime::ModuleRef>>(
          context, *built);
  return runtime::ModuleRef(owner, owner->second.get());
}

std::string Ir::print() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << kIrVersionPrefix << kIrVersion << '\n';
  // Within kernels, a location on every instruction would only be noise.
  OpPrintingFlags flags;
  flags.enableDebugInfo(reached <= Phase::Optimized).assumeVerified();
  module().print(stream, flags);
  return text;
}

std::string serialize(const runtime::Module &module) {
  std::string bytes;
  module.write([&](runtime::Bytes piece) {
    bytes.append(reinterpret_cast<const char *>(piece.data()), piece.size());
  });
  return bytes;
}

} // namespace graphc::compiler
