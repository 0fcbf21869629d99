#include "dialects/graph/Packing.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// More ops than the form has, which keeps long chains from being searched.
constexpr int kMostSteps = 24;

bool holdsBytes(Value value) {
  return dtypeOf(value) == DType::I8 || dtypeOf(value) == DType::U8;
}

bool takesField(Operation *op) {
  using enum BinaryKind;
  auto binary = dyn_cast_if_present<BinaryOp>(op);
  return binary && holdsBytes(binary) &&
         llvm::is_contained({And, ShiftLeft, ShiftRight}, binary.getKind()) &&
         binary.getRhs().getDefiningOp<BroadcastOp>();
}

bool joinsFields(Operation *op) {
  return isa<ConcatOp>(op) && llvm::all_of(op->getOperands(), [](Value part) {
           return takesField(part.getDefiningOp());
         });
}

bool isRepeated(Value value) {
  while (
      isa_and_present<ReshapeOp, TransposeOp, SliceOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value.getDefiningOp<BroadcastOp>();
}

bool appliesParameter(Operation *op) {
  using enum BinaryKind;
  auto binary = dyn_cast<BinaryOp>(op);
  return binary && llvm::is_contained({Sub, Mul}, binary.getKind()) &&
         isRepeated(binary.getRhs());
}

} // namespace

bool startsUnpacking(Operation *op) {
  return takesField(op) || (isa<CastOp>(op) && holdsBytes(op->getOperand(0)) &&
                            byteSize(dtypeOf(op->getResult(0))) > 1);
}

std::optional<Packing> findPacking(Value value) {
  Packing packing;
  bool unpacks = false;
  int factors = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    Operation *op = value.getDefiningOp();
    if (!op)
      break;
    if (startsUnpacking(op)) {
      unpacks = true;
    } else if (joinsFields(op)) {
      packing.bits = std::max<int64_t>(8 / op->getNumOperands(), 1);
    } else if (!isa<ViewOpInterface, PadOp>(op)) {
      // Whatever computes the bytes is no part of the form.
      if (holdsBytes(value) || !(isa<CastOp>(op) || appliesParameter(op)))
        break;
      if (auto binary = dyn_cast<BinaryOp>(op);
          binary && binary.getKind() == BinaryKind::Mul)
        packing.scale = ++factors == 1 ? binary.getRhs() : Value();
    }
    value = op->getOperand(0);
  }
  packing.bytes = value;
  return unpacks && holdsBytes(value) ? std::optional(packing) : std::nullopt;
}

} // namespace graphc::graph
