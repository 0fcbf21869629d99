// Gives each tensor a buffer and turns each launch into a dispatch. A reshape
// shares its operand's buffer, and a launch whose result is returned writes
// straight into the caller's output.
//
// Control flow becomes jumps, and copies nothing either. Both branches write a
// result to the same place. A value that a loop carries has two places, which
// take turns, and each step writes its row of a collected result.
#include "dialects/graph/ControlOps.h"
#include "dialects/graph/GraphOps.h"
#include "dialects/kernel/KernelOps.h"
#include "dialects/kernel/Shaders.h"
#include "dialects/schedule/ScheduleOps.h"
#include "passes/schedule/Passes.h"
#include "runtime/ModuleContents.h"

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
    if (failed(addPorts()) || failed(addProgram())) {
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
      if (!claim(result,
                 OutputOp::create(builder, result.getLoc(), bufferType, name,
                                  cast<RankedTensorType>(result.getType()))))
        return end->emitError()
               << "output \"" << name << "\" has no kernel result of its own";
    }
    return success();
  }

  /// Makes the launch behind `tensor` write to `buffer`, if it still can.
  bool claim(Value tensor, Value buffer) {
    Value source = lookThroughReshapes(tensor);
    return source.getDefiningOp<kernel::LaunchOp>() &&
           buffers.try_emplace(source, buffer).second;
  }

  LogicalResult addProgram() {
    llvm::StringSet<> computed = graph::symbolsSetBy(function);
    for (auto guard : function.getOps<graph::GuardOp>()) {
      if (!computed.empty() &&
          !graph::mentionsAny(guard.getSides(), computed)) {
        builder.clone(*guard);
        hoisted.insert(guard);
      }
    }
    return addBlock(function.front());
  }

  LogicalResult addBlock(Block &block) {
    auto start = block.begin();
    for (Operation &op : block) {
      if (!graph::isControlOp(&op) && &op != &block.back())
        continue;
      if (failed(placeOperands(&op)) ||
          failed(addStage({start, op.getIterator()})) ||
          failed(addControl(&op)))
        return failure();
      start = std::next(op.getIterator());
    }
    return success();
  }

  /// Guards come first, since they keep the kernels within their tensors.
  LogicalResult addStage(llvm::iterator_range<Block::iterator> ops) {
    for (Operation &op : ops)
      if (isa<graph::GuardOp>(op) && !hoisted.contains(&op))
        builder.clone(op);
    for (Operation &op : ops) {
      if (auto launch = dyn_cast<kernel::LaunchOp>(op))
        addDispatch(launch);
      else if (!isa<graph::ConstantOp, graph::ReshapeOp, graph::GuardOp>(op))
        return op.emitError()
               << op.getName() << " was not turned into a kernel";
    }
    return success();
  }

  //===- Control flow -----------------------------------------------------===//

  static bool isCarried(OpResult result) {
    return result.getResultNumber() < result.getOwner()->getNumOperands();
  }

  /// A row of bytes for each place, with room for whatever is put there.
  FailureOr<RankedTensorType> roomFor(OpResult result) {
    Operation *op = result.getOwner();
    SmallVector<Value> tensors{result};
    for (Region &region : op->getRegions())
      tensors.push_back(
          region.front().back().getOperand(result.getResultNumber()));
    if (isCarried(result))
      tensors.push_back(op->getOperand(result.getResultNumber()));
    int64_t most = 0;
    for (Value tensor : tensors) {
      auto bytes = capacityOf(cast<RankedTensorType>(tensor.getType()));
      if (!bytes)
        return op->emitError()
               << "a tensor of shape " << pretty(graph::shapeOf(tensor))
               << " can be too large for any device";
      most = std::max(most, *bytes);
    }
    return graph::getTensorType(op->getContext(),
                                {isCarried(result) ? 2 : 1, most}, DType::U8);
  }

  /// Where `tensor` lies as the value of `result` after so many `steps`.
  Value partFor(OpResult result, Value tensor, const Dim &steps) {
    Value whole = places.at(result);
    auto type = cast<RankedTensorType>(tensor.getType());
    Dim offset = 0;
    if (isCarried(result))
      offset = mod(steps, 2) * graph::shapeOf(tensorOf(whole))[1];
    else if (isa<graph::LoopOp>(result.getOwner()) && tensor != result)
      offset = (steps - 1) * bytesOf(type);
    return PartOp::create(builder, tensor.getLoc(), bufferType, whole,
                          ArrayRef(offset), type);
  }

  static Dim stepsOf(Operation *op) {
    auto loop = dyn_cast<graph::LoopOp>(op);
    return loop ? loop.getSymbols().front() : Dim(0);
  }

  /// Reserves the results of an `if` or a loop, and directs to them the
  /// launches that feed a loop or an `end`.
  LogicalResult placeOperands(Operation *op) {
    if (!isa<graph::IfOp, graph::LoopOp, graph::EndOp>(op))
      return success();
    for (OpResult result : op->getResults()) {
      FailureOr<RankedTensorType> room = roomFor(result);
      if (failed(room))
        return failure();
      places[result] = TemporaryOp::create(builder, op->getLoc(), bufferType,
                                           *room, IntegerAttr());
    }
    Operation *owner = isa<graph::EndOp>(op) ? op->getParentOp() : op;
    Dim steps = owner == op ? Dim(0) : stepsOf(owner) + 1;
    for (auto [tensor, result] :
         llvm::zip(op->getOperands(), owner->getResults())) {
      // Later steps overwrite it, so only its own stage may read it.
      auto isLater = [&](Operation *user) {
        return user->getBlock() != op->getBlock() || op->isBeforeInBlock(user);
      };
      if (llvm::any_of(lookThroughReshapes(tensor).getUsers(), isLater) ||
          !claim(tensor, partFor(result, tensor, steps)))
        return op->emitError("an operand has no kernel result of its own");
      if (owner != op && isa<graph::LoopOp>(owner) && !isCarried(result) &&
          bytesOf(bufferOf(tensor)).knownDivisor() % runtime::kChunkBytes != 0)
        return op->emitError("a collected value is not padded");
    }
    return success();
  }

  void addAssign(Operation *op, ArrayRef<Dim> symbols, ArrayRef<Dim> values) {
    if (!symbols.empty())
      AssignOp::create(builder, op->getLoc(), symbols, values);
  }

  LogicalResult addRegion(Region &region, ArrayRef<Dim> symbols) {
    if (failed(addBlock(region.front())))
      return failure();
    addAssign(region.getParentOp(), symbols,
              cast<graph::EndOp>(region.front().back()).getExtents());
    return success();
  }

  LogicalResult addIf(graph::IfOp op) {
    int64_t otherwise = labels++, after = labels++;
    JumpOp::create(builder, op.getLoc(), otherwise, op.getCondition());
    if (failed(addRegion(op.getYes(), op.getSymbols())))
      return failure();
    JumpOp::create(builder, op.getLoc(), after, Dims{0});
    LabelOp::create(builder, op.getLoc(), otherwise, IntegerAttr());
    if (failed(addRegion(op.getNo(), op.getSymbols())))
      return failure();
    LabelOp::create(builder, op.getLoc(), after, IntegerAttr());
    return success();
  }

  LogicalResult addLoop(graph::LoopOp op) {
    int64_t top = labels++, after = labels++;
    bool waits = !op.getBody().getOps<graph::BindOp>().empty();
    addAssign(op, op.getSymbols(), op.getInitial());
    LabelOp::create(
        builder, op.getLoc(), top,
        builder.getI64IntegerAttr(waits ? 1 : stepsOf(op).range().hi));
    JumpOp::create(builder, op.getLoc(), after, op.getCondition());
    for (auto [argument, result] :
         llvm::zip(op.getBody().getArguments(), op.getResults()))
      buffers[argument] = partFor(result, argument, stepsOf(op));
    if (failed(addRegion(op.getBody(), op.getSymbols())))
      return failure();
    JumpOp::create(builder, op.getLoc(), top, Dims{0});
    LabelOp::create(builder, op.getLoc(), after, IntegerAttr());
    return success();
  }

  LogicalResult addControl(Operation *op) {
    if (auto bind = dyn_cast<graph::BindOp>(op))
      ReadOp::create(builder, op->getLoc(), bufferOf(bind.getValues()),
                     bind.getSymbols());
    if (auto branch = dyn_cast<graph::IfOp>(op);
        branch && failed(addIf(branch)))
      return failure();
    if (auto loop = dyn_cast<graph::LoopOp>(op); loop && failed(addLoop(loop)))
      return failure();
    for (OpResult result : op->getResults())
      buffers[result] = partFor(result, result, stepsOf(op));
    return success();
  }

  //===- Dispatches -------------------------------------------------------===//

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
  /// For each result of an `if` or a loop, the temporary around it.
  DenseMap<Value, Value> places;
  /// The guards that are checked before the program starts.
  DenseSet<Operation *> hoisted;
  int64_t labels = 0;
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
