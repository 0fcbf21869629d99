#include "lib/jit/InlinedModel.h"

#include "lib/compiler/Extents.h"
#include "lib/jit/ModelParameters.h"
#include "passes/graph/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::trace {
namespace {

/// The model in `context`, for the ranges of the operands' extents.
llvm::Expected<compiler::Ir> importFor(const ModelSignature &model,
                                       ArrayRef<Value> operands,
                                       MLIRContext *context) {
  compiler::ImportOptions extents;
  for (auto [name, operand] : llvm::zip(model.names, operands)) {
    std::vector<Range> &axes = extents.shapes[name];
    for (const Dim &extent : shapeOf(operand))
      axes.push_back(extent.range());
  }
  try {
    model.file->checkUnchanged();
  } catch (const graphc::Error &changed) {
    return llvm::createStringError(changed.what());
  }
  // The trace's own program keeps the context.
  return model.file->source->import(extents, nullptr,
                                    {std::shared_ptr<void>(), context});
}

/// The f16 policy is the model's, and so is applied before it joins the rest.
LogicalResult applyPolicy(ModuleOp module) {
  PassManager manager(module.getContext());
  buildRecognitionPipeline(manager);
  manager.addNestedPass<func::FuncOp>(createApplyPrecisionPass());
  return manager.run(module);
}

/// The outputs, or none after a diagnostic.
SmallVector<Value> inlineModel(GraphBuilder &g, const ModelSignature &model,
                               ArrayRef<Value> operands) {
  llvm::Expected<compiler::Ir> program =
      importFor(model, operands, g.builder.getContext());
  if (!program) {
    emitError(g.location, llvm::toString(program.takeError()));
    return {};
  }
  if (model.file->pipeline.f16 && failed(applyPolicy(program->module())))
    return {};

  // The model's symbols become the trace's expressions.
  SmallVector<Value> given;
  std::map<std::string, Dim, std::less<>> extents;
  for (const compiler::InputInfo &input : program->inputs()) {
    given.push_back(
        operands[llvm::find(model.names, input.name) - model.names.begin()]);
    for (auto [own, extent] : llvm::zip(*input.shape, shapeOf(given.back())))
      if (const DimAtom *symbol = own.asSymbol())
        extents.try_emplace(symbol->name, extent);
  }
  compiler::replaceSymbols(program->module(), extents);
  if (!extents.empty() && failed(verify(program->module())))
    return {};

  Block &body = program->main().front();
  IRMapping mapping;
  for (auto [argument, operand] : llvm::zip(body.getArguments(), given)) {
    Value spelled = g.respell(operand, shapeOf(argument),
                              "a model's inputs must agree in their extents");
    if (!spelled)
      return {};
    mapping.map(argument, spelled);
  }
  for (mlir::Operation &op : body.without_terminator())
    g.builder.clone(op, mapping);
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value result) { return mapping.lookup(result); });
}

} // namespace

Value ModelInliner::lower(GraphBuilder &g, ArrayRef<int64_t> attributes,
                          ArrayRef<Value> operands) {
  const ModelSignature *model = nullptr;
  for (const RoutineRef &routine : tape.models)
    if (auto *each = static_cast<const ModelSignature *>(routine.get());
        each->identity == Digest(attributes[0], attributes[1]))
      model = each;
  auto call = llvm::find_if(calls, [&](const Call &known) {
    return known.model == model && ArrayRef(known.operands) == operands;
  });
  if (call == calls.end())
    call = calls.insert(call, {model, SmallVector<Value>(operands),
                               inlineModel(g, *model, operands)});
  return call->outputs.empty() ? Value() : call->outputs[attributes[2]];
}

} // namespace graphc::trace
