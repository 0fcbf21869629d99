// Gives each tensor a buffer and turns each launch into a dispatch. A reshape
// shares its operand's buffer, and a launch whose result is returned writes
// straight into the caller's output.
#include "dialects/graph/GraphOps.h"
#include "dialects/kernel/KernelOps.h"
#include "dialects/kernel/Shaders.h"
#include "dialects/schedule/ScheduleOps.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace graphc {
namespace {

using namespace schedule;

Value lookThroughReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<graph::ReshapeOp>())
    value = reshape.getInput();
  return value;
}

/// The result of which `value` is the first value, or null.
Value updateOf(Value value) {
  if (!value.hasOneUse())
    return {};
  OpOperand &use = *value.use_begin();
  ArrayRef<int64_t> updates = kernel::getUpdates(use.getOwner());
  size_t fromEnd = use.getOwner()->getNumOperands() - use.getOperandNumber();
  return fromEnd <= updates.size()
             ? use.getOwner()->getResult(updates[updates.size() - fromEnd])
             : Value();
}

class ScheduleBuilder {
public:
  explicit ScheduleBuilder(func::FuncOp function)
      : function(function), builder(function),
        bufferType(builder.getType<BufferType>()) {}

  LogicalResult build() {
    auto isTensor = [](Type type) { return graph::isGraphTensor(type); };
    if (!function.getBody().hasOneBlock() ||
        !llvm::all_of(function.getArgumentTypes(), isTensor) ||
        !llvm::all_of(function.getResultTypes(), isTensor))
      return function.emitError("a program must be one block on tensors");

    auto program =
        ProgramOp::create(builder, function.getLoc(), function.getSymNameAttr(),
                          IntegerAttr(), IntegerAttr());
    builder.createBlock(&program.getBody());
    if (failed(addPorts()) || failed(addCommands())) {
      program.erase();
      return failure();
    }
    function.erase();
    return success();
  }

private:
  static std::string nameOr(StringAttr name, StringRef kind, size_t index) {
    return name ? name.str() : (kind + Twine(index)).str();
  }

  LogicalResult addPorts() {
    for (auto [i, argument] : llvm::enumerate(function.getArguments())) {
      auto name = function.getArgAttrOfType<StringAttr>(i, graph::kNameAttr);
      buffers[argument] = InputOp::create(
          builder, argument.getLoc(), bufferType, nameOr(name, "input", i),
          cast<RankedTensorType>(argument.getType()));
    }
    Operation *end = function.front().getTerminator();
    for (auto [i, result] : llvm::enumerate(end->getOperands())) {
      std::string name =
          nameOr(function.getResultAttrOfType<StringAttr>(i, graph::kNameAttr),
                 "output", i);
      Value source = lookThroughReshapes(result);
      if (!source.getDefiningOp<kernel::LaunchOp>() || buffers.contains(source))
        return end->emitError()
               << "output \"" << name << "\" has no kernel result of its own";
      buffers[source] =
          OutputOp::create(builder, result.getLoc(), bufferType, name,
                           cast<RankedTensorType>(result.getType()));
    }
    return success();
  }

  LogicalResult addCommands() {
    for (Operation &op : function.front().without_terminator()) {
      if (auto launch = dyn_cast<kernel::LaunchOp>(op))
        addDispatch(launch);
      else if (isa<graph::GuardOp>(op))
        builder.clone(op);
      else if (!isa<graph::ConstantOp, graph::ReshapeOp>(op))
        return op.emitError()
               << op.getName() << " was not turned into a kernel";
    }
    return success();
  }

  /// Constants get their buffer on first use, so unused ones are dropped.
  Value bufferOf(Value tensor) {
    if (Value updated = updateOf(tensor))
      return bufferOf(updated);
    Value source = lookThroughReshapes(tensor);
    Value &buffer = buffers[source];
    if (buffer)
      return buffer;
    if (auto constant = source.getDefiningOp<graph::ConstantOp>())
      buffer = WeightOp::create(builder, source.getLoc(), bufferType,
                                builder.clone(*constant)->getResult(0));
    else
      buffer = TemporaryOp::create(builder, source.getLoc(), bufferType,
                                   cast<RankedTensorType>(source.getType()),
                                   IntegerAttr());
    return buffer;
  }

  void addDispatch(kernel::LaunchOp launch) {
    auto toBuffer = [&](Value tensor) { return bufferOf(tensor); };
    ArrayRef<int64_t> updates = kernel::getUpdates(launch);
    auto reads = llvm::map_to_vector(
        launch.getInputs().drop_back(updates.size()), toBuffer);
    auto writes = llvm::map_to_vector(launch.getResults(), toBuffer);
    auto dispatch = DispatchOp::create(
        builder, launch.getLoc(), launch.getKernelAttr(), reads, writes,
        launch.getFlopsAttr(), launch.getLayoutConversionAttr());
    if (!updates.empty())
      dispatch->setAttr(kernel::kUpdatesAttr,
                        builder.getDenseI64ArrayAttr(updates));
    for (Value buffer : writes)
      if (buffer.getDefiningOp<OutputOp>())
        ReadbackOp::create(builder, buffer.getLoc(), ValueRange(buffer));
  }

  func::FuncOp function;
  OpBuilder builder;
  Type bufferType;
  DenseMap<Value, Value> buffers;
};

struct BuildSchedule : PassWrapper<BuildSchedule, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(BuildSchedule)

  StringRef getArgument() const final { return "build-schedule"; }
  StringRef getDescription() const final {
    return "Turn launches on tensors into dispatches on buffers";
  }
  void getDependentDialects(DialectRegistry &registry) const final {
    registry.insert<ScheduleDialect>();
  }

  void runOnOperation() final {
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (failed(ScheduleBuilder(function).build()))
        return signalPassFailure();
  }
};

} // namespace

std::unique_ptr<Pass> createBuildSchedulePass() {
  return std::make_unique<BuildSchedule>();
}

} // namespace graphc
