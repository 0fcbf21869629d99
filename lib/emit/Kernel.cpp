#include "lib/emit/Kernel.h"

#include "dialects/kernel/Attributes.h"
#include "dialects/kernel/Shaders.h"
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Iterations.h"
#include "lib/emit/Limits.h"
#include "lib/emit/Reducer.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

FailureOr<Config> chooseConfig(const Emitter &emitter, FusionOp fusion,
                               const Target &target) {
  Config config = emitter.defaultConfig(fusion, target);
  for (NamedAttribute entry :
       fusion.getConfig().value_or(DictionaryAttr::get(fusion.getContext()))) {
    auto known = config.find(entry.getName().str());
    auto value = dyn_cast<IntegerAttr>(entry.getValue());
    if (known == config.end() || !value)
      return emitError(fusion.getLoc())
             << "the " << emitter.name() << " emitter has no integer setting "
             << entry.getName();
    known->second = value.getValue().getLimitedValue(INT64_MAX);
  }
  return config;
}

OwningOpRef<kernel::FuncOp> generateKernel(FusionOp fusion, StringRef name,
                                           const Target &target) {
  const Emitter *emitter = findEmitter(fusion.getEmitter());
  // A scan or a sort takes the whole workgroup, so nothing can pull from it.
  bool pullsRows = llvm::any_of(fusion.getBody().front(), [&](Operation &op) {
    return isa<ScanOp, SortOp>(op) && &op != anchorOf(fusion);
  });
  if (!emitter || !emitter->supports(anchorOf(fusion)) || pullsRows) {
    emitError(fusion.getLoc()) << "no emitter named \"" << fusion.getEmitter()
                               << "\" can generate this fusion";
    return nullptr;
  }
  FailureOr<Config> config = chooseConfig(*emitter, fusion, target);
  if (failed(config))
    return nullptr;

  OpBuilder builder(fusion.getContext());
  OwningOpRef<kernel::FuncOp> func = kernel::FuncOp::create(
      builder, fusion.getLoc(), name, fusion.getNumOperands(), 1, Dims{1, 1, 1},
      nullptr);
  Block &body = func->getBody().emplaceBlock();
  for (size_t i = fusion.getNumOperands() + fusion.getNumResults(); i > 0; --i)
    body.addArgument(builder.getType<kernel::BufferType>(),
                     builder.getUnknownLoc());
  NamedAttrList settings;
  for (const auto &[key, value] : *config)
    settings.append(key, builder.getI64IntegerAttr(value));
  func.get()->setDiscardableAttr("kernel.config",
                                 settings.getDictionary(builder.getContext()));
  if (Attribute aliased = fusion->getAttr(kernel::kAliasedAttr))
    func.get()->setDiscardableAttr(kernel::kAliasedAttr, aliased);

  KernelBuilder k(*func, target);
  Evaluator evaluator(k, fusion, body.getArguments());
  if (failed(emitter->emit(evaluator, *config)))
    return nullptr;
  for (OpResult result : fusion.getResults()) {
    unsigned buffer = fusion.getNumOperands() + result.getResultNumber();
    if (body.getArgument(buffer).use_empty() && maxElements(result) > 0) {
      emitError(fusion.getLoc())
          << "the " << emitter->name() << " emitter cannot compute result "
          << result.getResultNumber() << " of this fusion";
      return nullptr;
    }
  }
  if (func.get()->hasAttr(kernel::kOverflowsAttr)) {
    refusePositions(fusion.getLoc());
    return nullptr;
  }
  if (k.iterationBound() > kMaxIterations) {
    emitError(fusion.getLoc())
        << "it sums too many elements for one kernel: a thread would loop "
        << k.iterationBound() << " times, and the limit is " << kMaxIterations;
    return nullptr;
  }
  func.get()->setDiscardableAttr(
      kernel::kInstructionsAttr,
      DimsAttr::get(builder.getContext(), k.countInstructions()));
  return func;
}

} // namespace graphc::emit
