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
    if (!isa_and_present<TemporaryOp, OutputOp>(buffer.getDefiningOp()))
      return emitError("a dispatch may write only temporaries and outputs");
    if (llvm::count(getOperands(), buffer) > 1)
      return emitError("a dispatch may not use a buffer that it writes twice");
  }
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
      .Case<InputOp, OutputOp, TemporaryOp>(
          [](auto op) { return op.getTensor(); })
      .Case([](WeightOp op) { return op.getConstant().getType(); });
}

Dim bytesOf(Value buffer) {
  RankedTensorType tensor = tensorOf(buffer);
  return product(graph::shapeOf(tensor)) *
         static_cast<int64_t>(byteSize(graph::dtypeOf(tensor)));
}

std::optional<int64_t> capacityOf(Value buffer) {
  // Bounding each extent is tighter for (h - 2) * (w - 2) than bounding the
  // expanded product, and looser for h * (8 - h).
  RankedTensorType tensor = tensorOf(buffer);
  uint64_t byExtent = byteSize(graph::dtypeOf(tensor));
  for (const Dim &extent : graph::shapeOf(tensor))
    byExtent = llvm::SaturatingMultiply<uint64_t>(
        byExtent, std::max<int64_t>(extent.range().hi, 0));
  uint64_t bytes = std::min<uint64_t>(
      byExtent, std::max<int64_t>(bytesOf(buffer).range().hi, 0));
  if (bytes > runtime::kMaxTensorBytes)
    return std::nullopt;
  return runtime::roundUp(bytes, runtime::kTensorAlignment);
}

Footprint::Footprint(Value buffer) : buffer(buffer) {
  auto temporary = buffer.getDefiningOp<TemporaryOp>();
  if (!temporary || !temporary.getOffset())
    return;
  begin = temporary.getOffsetAttr().getInt();
  if (llvm::AddOverflow(begin, capacityOf(buffer).value_or(kUnbounded), end))
    end = kUnbounded;
}

} // namespace graphc::schedule
