#include "lib/tune/Scratch.h"

#include "dialects/graph/Algorithm.h"
#include "dialects/graph/GraphBuilder.h"
#include "lib/module/BuildModule.h"
#include "lib/support/RandomTensor.h"
#include "lib/tune/Key.h"
#include "lib/tune/Problem.h"
#include "passes/Pipeline.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::tune {
namespace {

using Ranges = std::map<std::string, Range>;

bool holds(GuardOp guard, const SymbolValues &values) {
  std::optional<int64_t> lhs = guard.getSides()[0].evaluate(values),
                         rhs = guard.getSides()[1].evaluate(values);
  return lhs && rhs &&
         (guard.getKind() == GuardKind::Eq ? *lhs == *rhs : *lhs <= *rhs);
}

/// Lowers one of the guard's symbols, or else all together, until it holds.
bool satisfy(GuardOp guard, SymbolValues &values) {
  constexpr int64_t kFarthest = 1 << 16;
  Ranges ranges;
  for (const Dim &side : guard.getSides())
    side.forEachSymbol(
        [&](const DimAtom &symbol) { ranges[symbol.name] = symbol.range; });
  std::vector<Ranges> choices;
  for (const auto &one : ranges)
    choices.push_back({one});
  choices.push_back(ranges);

  std::vector<SymbolValues> tries(choices.size(), values);
  for (int64_t step = 0; step < kFarthest; ++step)
    for (auto [choice, lowered] : llvm::zip_equal(choices, tries)) {
      for (const auto &[name, range] : choice)
        lowered[name] = std::max(lowered[name] - 1, range.lo);
      if (holds(guard, lowered)) {
        values = lowered;
        return true;
      }
    }
  return false;
}

void addLastPhases(PassManager &manager) {
  buildPhase(manager, Phase::Kernel, {});
  buildPhase(manager, Phase::Schedule, {});
}

/// Leaves `builder` in a function with the ports that `compileAlone` describes.
func::FuncOp openMain(ModuleOp module, FusionOp fusion, OpBuilder &builder) {
  SmallVector<Type> inputs(fusion.getOperandTypes());
  for (const Dim &symbol : symbolsOf(fusion))
    inputs.push_back(getTensorType(builder.getContext(), symbol, DType::U8));
  builder.setInsertionPointToEnd(module.getBody());
  auto main = func::FuncOp::create(
      builder, module.getLoc(), "main",
      builder.getFunctionType(inputs, fusion.getResultTypes()));
  builder.setInsertionPointToEnd(main.addEntryBlock());
  return main;
}

} // namespace

void setConfig(FusionOp fusion, const emit::Config &config) {
  Builder builder(fusion);
  NamedAttrList settings;
  for (const auto &[name, value] : config)
    settings.append(name, builder.getI64IntegerAttr(value));
  fusion.setConfigAttr(settings.getDictionary(fusion.getContext()));
}

std::optional<SymbolValues> chooseExtents(ModuleOp program) {
  SymbolValues values;
  auto add = [&](ArrayRef<Dim> dims) {
    for (const Dim &dim : dims)
      dim.forEachSymbol([&](const DimAtom &symbol) {
        values[symbol.name] = symbol.range.hi;
      });
  };
  SmallVector<GuardOp> guards;
  program.walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](DimsAttr dims) { add(dims.getValues()); });
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      if (isGraphTensor(value.getType()))
        add(shapeOf(value));
  });
  program.walk([&](GuardOp guard) { guards.push_back(guard); });
  // Mending one guard may break another.
  constexpr int kMostRepairs = 256;
  for (int repair = 0; repair < kMostRepairs; ++repair) {
    auto *broken = llvm::find_if_not(
        guards, [&](GuardOp guard) { return holds(guard, values); });
    if (broken == guards.end())
      return values;
    if (!satisfy(*broken, values))
      break;
  }
  return std::nullopt;
}

void loadCompilerDialects(MLIRContext *context) {
  PassManager manager(context);
  addLastPhases(manager);
  DialectRegistry registry;
  manager.getDependentDialects(registry);
  context->appendDialectRegistry(registry);
  context->loadAllAvailableDialects();
}

runtime::ModuleRef compileScratch(ModuleOp module, const Target &target) {
  setTarget(module, target);
  PassManager manager(module.getContext());
  addLastPhases(manager);
  if (failed(manager.run(module)))
    return nullptr;
  return buildModule(module).value_or(nullptr);
}

runtime::ModuleRef compileAlone(FusionOp fusion, const emit::Config &config,
                                const Target &target) {
  OpBuilder builder(fusion.getContext());
  Location location = builder.getUnknownLoc();
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  func::FuncOp main = openMain(*module, fusion, builder);

  // A clone of the op would join the use lists of the original's operands,
  // which other threads share.
  auto copy =
      FusionOp::create(builder, location, fusion.getResultTypes(),
                       main.getArguments().take_front(fusion.getNumOperands()),
                       fusion.getEmitterAttr(), nullptr, nullptr);
  IRMapping mapping;
  fusion.getBody().cloneInto(&copy.getBody(), mapping);
  setConfig(copy, config);
  func::ReturnOp::create(builder, location, copy.getResults());
  return compileScratch(*module, target);
}

runtime::ModuleRef compileAlgorithm(FusionOp fusion, const emit::Config &choice,
                                    const Target &target) {
  OpBuilder builder(fusion.getContext());
  Location location = builder.getUnknownLoc();
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  func::FuncOp main = openMain(*module, fusion, builder);
  Value rhs = main.getArgument(1);
  if (auto shape = toConstants(shapeOf(rhs));
      shape && fusion.getEmitter() == kWeightedChoice) {
    std::mt19937 random;
    rhs = GraphBuilder(builder, location)
              .constant(randomTensor(dtypeOf(rhs), *shape, random));
  }
  IRMapping mapping;
  Block &body = fusion.getBody().front();
  mapping.map(body.getArguments(), main.getArguments());
  mapping.map(body.getArgument(1), rhs);
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping);
  setAlgorithm(mapping.lookup(&body.front()),
               Algorithm(choice.begin()->second));
  func::ReturnOp::create(
      builder, location,
      llvm::map_to_vector(
          body.getTerminator()->getOperands(),
          [&](Value result) { return mapping.lookup(result); }));

  setTarget(*module, target);
  PassManager manager(fusion.getContext());
  buildPacking(manager);
  buildFusion(manager, {});
  return failed(manager.run(*module)) ? nullptr
                                      : compileScratch(*module, target);
}

} // namespace graphc::tune
