#include "dialects/schedule/ScheduleOps.h"

#include "runtime/ModuleContents.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/schedule/ScheduleDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/schedule/ScheduleTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/schedule/ScheduleOps.cpp.inc"

using namespace mlir;

namespace graphc::schedule {
namespace {

/// Asks by name, which spares this file the graph ops' large header.
bool isGraphOp(Operation *op, StringRef mnemonic) {
  return op && isa_and_present<graph::GraphDialect>(op->getDialect()) &&
         op->getName().stripDialect() == mnemonic;
}

} // namespace

void ScheduleDialect::initialize() {
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/schedule/ScheduleOps.cpp.inc"
      >();
}

LogicalResult ProgramOp::verify() {
  for (Operation &op : getBody().front())
    if (!isa_and_present<ScheduleDialect>(op.getDialect()) &&
        !isGraphOp(&op, "constant") && !isGraphOp(&op, "guard"))
      return op.emitError() << op.getName() << " cannot be part of a schedule";
  return success();
}

LogicalResult WeightOp::verify() {
  if (!isGraphOp(getConstant().getDefiningOp(), "constant"))
    return emitError("a weight must be a constant");
  return success();
}

LogicalResult DispatchOp::verify() {
  if (getFlops().size() != 1)
    return emitError("`flops` must be one expression");
  for (Value buffer : getWrites()) {
    if (!isa_and_present<TemporaryOp, PartOp, OutputOp>(buffer.getDefiningOp()))
      return emitError("a dispatch may write only temporaries and outputs");
    if (llvm::count(getOperands(), buffer) > 1)
      return emitError("a dispatch may not use a buffer that it writes twice");
  }
  return success();
}

LogicalResult PartOp::verify() {
  if (getOffset().size() != 1 || !getWhole().getDefiningOp<TemporaryOp>())
    return emitError("a part lies at one offset in a temporary");
  return success();
}

LogicalResult ReadOp::verify() {
  if (!getValues().getDefiningOp<TemporaryOp>())
    return emitError("symbols are read from a temporary");
  return success();
}

LogicalResult ReadbackOp::verify() {
  for (Value buffer : getOutputs())
    if (!buffer.getDefiningOp<OutputOp>())
      return emitError("only outputs can be read back");
  return success();
}

RankedTensorType tensorOf(Value buffer) {
  return llvm::TypeSwitch<Operation *, RankedTensorType>(buffer.getDefiningOp())
      .Case<InputOp, OutputOp, TemporaryOp, PartOp>(
          [](auto op) { return op.getTensor(); })
      .Case([](WeightOp op) { return op.getConstant().getType(); });
}

Dim bytesOf(Value buffer) { return bytesOf(tensorOf(buffer)); }

Dim bytesOf(RankedTensorType tensor) {
  return product(graph::shapeOf(tensor)) *
         static_cast<int64_t>(byteSize(graph::dtypeOf(tensor)));
}

std::optional<int64_t> capacityOf(Value buffer) {
  return capacityOf(tensorOf(buffer));
}

std::optional<int64_t> capacityOf(RankedTensorType tensor) {
  // Bounding each extent is tighter for (h - 2) * (w - 2) than bounding the
  // expanded product, and looser for h * (8 - h).
  uint64_t byExtent = byteSize(graph::dtypeOf(tensor));
  for (const Dim &extent : graph::shapeOf(tensor))
    byExtent = llvm::SaturatingMultiply<uint64_t>(
        byExtent, std::max<int64_t>(extent.range().hi, 0));
  uint64_t bytes = std::min<uint64_t>(
      byExtent, std::max<int64_t>(bytesOf(tensor).range().hi, 0));
  if (bytes > runtime::kMaxTensorBytes)
    return std::nullopt;
  return runtime::roundUp(bytes, runtime::kTensorAlignment);
}

Value wholeOf(Value buffer) {
  auto part = buffer.getDefiningOp<PartOp>();
  return part ? part.getWhole() : buffer;
}

SmallVector<std::pair<LabelOp, JumpOp>> loopsOf(ProgramOp program) {
  SmallVector<std::pair<LabelOp, JumpOp>> loops;
  llvm::SmallDenseMap<uint64_t, LabelOp> passed;
  for (Operation &op : program.getBody().front()) {
    if (auto label = dyn_cast<LabelOp>(op))
      passed[label.getLabel()] = label;
    if (auto jump = dyn_cast<JumpOp>(op);
        jump && passed.contains(jump.getLabel()))
      loops.emplace_back(passed[jump.getLabel()], jump);
  }
  return loops;
}

Footprint::Footprint(Value buffer) : buffer(buffer), whole(wholeOf(buffer)) {
  auto temporary = whole.getDefiningOp<TemporaryOp>();
  if (!temporary || !temporary.getOffset())
    return;
  begin = temporary.getOffsetAttr().getInt();
  if (llvm::AddOverflow(begin, capacityOf(whole).value_or(kUnbounded), end))
    end = kUnbounded;
}

} // namespace graphc::schedule
