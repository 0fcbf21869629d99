#include "lib/module/BuildModule.h"

#include "dialects/graph/GraphOps.h"
#include "dialects/graph/SourceNodes.h"
#include "dialects/kernel/Shaders.h"
#include "lib/module/ExpressionWriter.h"
#include "lib/module/KernelSet.h"
#include "lib/module/Requirements.h"
#include "lib/module/StepWriter.h"
#include "lib/module/WeightPool.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace graphc {
namespace {

using namespace schedule;
using runtime::Parameter;

/// Describes one scheduled program to the runtime.
class PlanBuilder {
public:
  PlanBuilder(ProgramOp program, const KernelSet &kernels,
              ExpressionWriter &expressions, WeightPool &weights)
      : program(program), kernels(kernels), expressions(expressions),
        weights(weights) {}

  LogicalResult build() {
    for (InputOp input : program.getOps<InputOp>())
      for (const Dim &extent : graph::shapeOf(input.getTensor()))
        expressions.declare(extent);
    for (Operation &op : program.getBody().front())
      llvm::TypeSwitch<Operation *>(&op).Case<AssignOp, ReadOp>([&](auto step) {
        for (const Dim &symbol : step.getSymbols())
          expressions.declare(symbol);
      });
    plan.required = noRequirements(graph::getTarget(program));
    plan.arenaBytes = program.getArena().value_or(0);
    plan.peakLiveBytes = program.getPeakLive().value_or(0);
    for (Operation &op : program.getBody().front())
      if (failed(add(&op)))
        return failure();
    if (!expressions.problem().empty())
      return emitError(program.getLoc(), expressions.problem());
    return steps.finish(program.getLoc());
  }

  runtime::Plan plan;
  std::vector<runtime::Port> inputs, outputs;

private:
  LogicalResult add(Operation *op) {
    if (auto dispatch = dyn_cast<DispatchOp>(op))
      return addDispatch(dispatch);
    if (isHostStep(op))
      return steps.addHostStep(op);
    if (auto temporary = dyn_cast<TemporaryOp>(op)) {
      if (!temporary.getOffset())
        return emitError(op->getLoc(), "the arena has not been planned");
      places[temporary] = {Parameter::Kind::Arena, *temporary.getOffset()};
    } else if (auto part = dyn_cast<PartOp>(op)) {
      Parameter place = places.at(part.getWhole());
      place.extent = expressions.write(part.getOffset().front());
      places[part] = place;
    } else if (auto input = dyn_cast<InputOp>(op)) {
      addPort(input, input.getName(), Parameter::Kind::Input, inputs);
    } else if (auto output = dyn_cast<OutputOp>(op)) {
      addPort(output, output.getName(), Parameter::Kind::Output, outputs);
    } else if (auto weight = dyn_cast<WeightOp>(op)) {
      auto constant = weight.getConstant().getDefiningOp<graph::ConstantOp>();
      places[weight] = {Parameter::Kind::Weight,
                        weights.add(constant.getTensor())};
    } else if (auto guard = dyn_cast<graph::GuardOp>(op)) {
      steps.addGuard({guard.getKind() == graph::GuardKind::Eq,
                      expressions.write(guard.getSides()[0]),
                      expressions.write(guard.getSides()[1]),
                      guard.getMessage().str()});
    } else if (isa<BarrierOp>(op)) {
      afterBarrier = true;
    } else if (isa<ReadbackOp>(op) && op->getNextNode()) {
      return emitError(op->getLoc(),
                       "a module has one transaction, at the program's end");
    }
    return success();
  }

  void addPort(Value buffer, StringRef name, Parameter::Kind kind,
               std::vector<runtime::Port> &ports) {
    places[buffer] = {kind, ports.size()};
    RankedTensorType tensor = tensorOf(buffer);
    ports.push_back({name.str(), graph::dtypeOf(tensor)});
    for (const Dim &extent : graph::shapeOf(tensor))
      ports.back().extents.push_back(expressions.write(extent));
  }

  FailureOr<uint32_t> addKernel(const KernelSet::Variant &variant) {
    auto [entry, isNew] =
        kernelIndices.try_emplace(&variant, plan.kernels.size());
    if (!isNew)
      return entry->second;
    kernel::FuncOp func = variant.func;
    if (failed(addRequirements(func, variant.spirv.words, plan.required)))
      return failure();
    // Nothing is known of the loops in a user's shader.
    constexpr size_t kWordsPerInstruction = 4;
    Dim instructions =
        int64_t(variant.spirv.words.size() / kWordsPerInstruction);
    if (auto counted =
            func->getAttrOfType<graph::DimsAttr>(kernel::kInstructionsAttr);
        counted && counted.getValues().size() == 1)
      instructions = counted.getValues().front();
    plan.kernels.push_back(
        {variant.name, variant.spirv.words,
         static_cast<uint32_t>(func.getWorkgroupSize()),
         static_cast<uint32_t>(func.getSubgroupSize().value_or(0)),
         expressions.write(instructions)});
    return entry->second;
  }

  std::vector<Parameter> resolve(ArrayRef<KernelParameter> wanted,
                                 DispatchOp op) {
    std::vector<Parameter> parameters;
    for (const auto &[kind, buffer, extent] : wanted) {
      if (kind == KernelParameter::Kind::Buffer)
        parameters.push_back(places.at(op->getOperand(buffer)));
      else if (kind == KernelParameter::Kind::Extent)
        parameters.push_back(
            {Parameter::Kind::Extent, 0, expressions.write(extent)});
      else
        parameters.push_back({Parameter::Kind::Table});
    }
    return parameters;
  }

  static Dim bytesTouched(DispatchOp op) {
    Dim bytes;
    DenseSet<Value> seen;
    for (Value buffer : op->getOperands())
      if (seen.insert(buffer).second)
        bytes = bytes + bytesOf(buffer);
    return bytes;
  }

  LogicalResult addDispatch(DispatchOp op) {
    const KernelSet::Variant &variant = kernels.of(op);
    FailureOr<uint32_t> kernel = addKernel(variant);
    if (failed(kernel))
      return failure();

    runtime::Dispatch &dispatch = plan.dispatches.emplace_back();
    dispatch.kernel = *kernel;
    ArrayRef<Dim> grid = kernel::FuncOp(variant.func).getGrid();
    for (auto [axis, count] : llvm::zip_equal(dispatch.grid, grid))
      axis = expressions.write(count);
    dispatch.pushed = resolve(variant.spirv.pushed, op);
    dispatch.tabled = resolve(variant.spirv.tabled, op);
    dispatch.barrierBefore = std::exchange(afterBarrier, false);
    for (const auto &[name, type] : graph::getSourceNodes(op.getLoc()))
      dispatch.nodes.push_back({name, type});
    dispatch.flops = expressions.write(op.getFlops().front());
    dispatch.bytes = expressions.write(bytesTouched(op));
    dispatch.layoutConversion = op.getLayoutConversion();
    steps.addDispatch();
    return success();
  }

  ProgramOp program;
  const KernelSet &kernels;
  ExpressionWriter &expressions;
  WeightPool &weights;
  StepWriter steps{plan, expressions};
  DenseMap<Value, Parameter> places;
  DenseMap<const KernelSet::Variant *, uint32_t> kernelIndices;
  bool afterBarrier = false;
};

} // namespace

FailureOr<runtime::ModuleRef> buildModule(ArrayRef<ModuleOp> scheduled) {
  assert(!scheduled.empty() && "a module needs a target");
  SmallVector<ProgramOp> programs;
  KernelSet kernels;
  for (ModuleOp module : scheduled) {
    auto found = module.getOps<ProgramOp>();
    if (!llvm::hasSingleElement(found))
      return emitError(module.getLoc(), "expected one scheduled program");
    programs.push_back(*found.begin());
    if (failed(kernels.collect(programs.back())))
      return failure();
  }
  if (failed(kernels.compile(programs[0].getContext())))
    return failure();

  runtime::ModuleContents contents;
  ExpressionWriter expressions;
  auto weights = std::make_shared<WeightPool>();
  for (ProgramOp program : programs) {
    PlanBuilder builder(program, kernels, expressions, *weights);
    if (failed(builder.build()))
      return failure();
    if (!contents.plans.empty() && (builder.inputs != contents.inputs ||
                                    builder.outputs != contents.outputs))
      return emitError(
          program.getLoc(),
          "the targets' programs differ in their inputs or outputs");
    contents.inputs = std::move(builder.inputs);
    contents.outputs = std::move(builder.outputs);
    contents.plans.push_back(std::move(builder.plan));
  }
  contents.symbols = expressions.symbols();
  contents.weights = weights->bytes();

  auto module = runtime::Module::create(std::move(contents), weights);
  if (!module.ok())
    return emitError(programs[0].getLoc(), module.status().message());
  return *module;
}

} // namespace graphc
