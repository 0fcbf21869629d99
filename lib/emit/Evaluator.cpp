// Sources, elementwise ops and data movement.
#include "lib/emit/Evaluator.h"

#include "dialects/graph/Gate.h"
#include "dialects/graph/StorageCast.h"
#include "lib/scalar/FloatFunctions.h"
#include "lib/scalar/ScalarOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

bool isZeroConstant(Value tensor) {
  auto constant = tensor.getDefiningOp<ConstantOp>();
  return constant && firstElementBits(constant.getTensor()) == 0;
}

/// Whether masked lanes come out as zero by themselves, as loads do.
bool isZeroWhenMasked(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!op)
    return true;
  if (auto pad = dyn_cast<PadOp>(op))
    return isZeroWhenMasked(pad.getInput()) &&
           (pad.getMode() != PadMode::Constant ||
            isZeroConstant(pad.getValue()));
  return isa<ViewOpInterface, ConcatOp, CastOp>(op) &&
         llvm::all_of(op->getOperands(), isZeroWhenMasked);
}

/// Whether the registers of a 16-bit float hold no more precision than it has.
bool isRounded(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  while (isa_and_present<ViewOpInterface, GatherOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return !op || (isa<ConstantOp, CastOp, BitcastOp>(op) && !isStorageCast(op));
}

/// Whether a last bit of an operand can make a large difference, here or, after
/// a cast, in ops that no longer know of the narrow type.
bool showsRounding(Operation *op) {
  using enum UnaryKind;
  if (auto unary = dyn_cast<UnaryOp>(op))
    return llvm::is_contained({Sign, Floor, Ceil, Round, Trunc},
                              unary.getKind());
  if (auto binary = dyn_cast<BinaryOp>(op))
    return llvm::is_contained({BinaryKind::Rem, BinaryKind::Mod},
                              binary.getKind());
  return isa<CompareOp, CastOp>(op);
}

Dim foldIntoAxis(KernelBuilder &k, PadMode mode, const Dim &position,
                 const Dim &extent) {
  if (mode == PadMode::Edge)
    return max(min(position, extent - 1), 0);
  if (mode == PadMode::Wrap)
    return mod(position, extent);
  Dim last = extent - 1, period = max(last * 2, 1);
  if (period.range().hi <= INT32_MAX) {
    Dim phase = mod(position, period);
    return min(phase, period - phase);
  }
  // No register holds the period, so its halves are counted. Odd ones run back.
  Dim half = max(last, 1), rest = mod(position, half);
  Dim runsBack = mod(floorDiv(position, half), 2);
  return k.bind(rest + runsBack * (last - rest * 2), extent);
}

} // namespace

uint64_t firstElementBits(const HostTensor &tensor) {
  uint64_t bits = 0;
  if (tensor.elementCount() > 0)
    std::memcpy(&bits, tensor.data(), byteSize(tensor.dtype()));
  return bits;
}

Value Evaluator::constant(DType dtype, double value) {
  HostTensor tensor(dtype, {});
  tensor.setFloat(0, value);
  return scalar::emitConstant(k.b, dtype, firstElementBits(tensor));
}

Lane Evaluator::toLane(Access access, Value mask) {
  for (const Dim &condition : access.conditions)
    mask = k.andNonNegative(mask, condition);
  return {std::move(access.index), mask};
}

Registers Evaluator::evaluate(Value tensor, ArrayRef<Lane> lanes) {
  bool empty = llvm::is_contained(shapeOf(tensor), 0);
  // References into an unordered_map survive insertions.
  SmallVector<Value *> slots, missingSlots;
  llvm::SmallPtrSet<Value *, 32> requested;
  Lanes missing;
  for (const Lane &lane : lanes) {
    Value *slot = &elements[{tensor, lane.mask, lane.index}];
    slots.push_back(slot);
    if (k.isVisible(*slot) || !requested.insert(slot).second)
      continue;
    if (empty || k.isNever(lane.mask)) {
      *slot = constant(dtypeOf(tensor), 0);
      continue;
    }
    missing.push_back(lane);
    missingSlots.push_back(slot);
  }
  if (!missing.empty())
    for (auto [slot, value] :
         llvm::zip_equal(missingSlots, compute(tensor, missing)))
      *slot = value;
  return llvm::map_to_vector(slots, [](Value *slot) { return *slot; });
}

Registers Evaluator::evaluateOrZero(Value tensor, ArrayRef<Lane> lanes) {
  Registers values = evaluate(tensor, lanes);
  if (isZeroWhenMasked(tensor))
    return values;
  Value zero = constant(dtypeOf(tensor), 0);
  for (auto [value, lane] : llvm::zip(values, lanes))
    value = k.select(lane.mask, value, zero);
  return values;
}

void Evaluator::store(unsigned number, ArrayRef<Lane> lanes,
                      ArrayRef<Value> values) {
  memory.store(buffers[fusion.getNumOperands() + number],
               fusion.getResult(number).getType(), lanes, values);
}

Registers Evaluator::asStored(Value tensor, Registers values) {
  DType dtype = dtypeOf(tensor);
  if (isShortFloat(dtype) && !isRounded(tensor))
    for (Value &value : values)
      value = scalar::emitCast(k.b, DType::F32, dtype, value);
  return values;
}

Registers Evaluator::apply(Operation *op, MutableArrayRef<Registers> operands) {
  if (isStorageCast(op))
    return operands[0];
  if (showsRounding(op))
    for (auto [values, operand] : llvm::zip(operands, op->getOperands()))
      values = asStored(operand, std::move(values));
  DType dtype = dtypeOf(op->getOperand(0));
  auto applyTo = [&](size_t i) -> Value {
    Value first = operands[0][i];
    if (auto unary = dyn_cast<UnaryOp>(op)) {
      // The test for NaN cost 5% of a batched ConvNeXt on an H200.
      if (!isGate(unary) || dtype == DType::F64)
        return scalar::emitUnary(k.b, unary.getKind(), dtype, first);
      scalar::Reg x(k.b, first);
      return (unary.getKind() == UnaryKind::Exp ? deviceExp(x)
                                                : sigmoidOfNumber(x))
          .value();
    }
    if (auto binary = dyn_cast<BinaryOp>(op))
      return scalar::emitBinary(k.b, binary.getKind(), dtype, first,
                                operands[1][i]);
    if (auto compare = dyn_cast<CompareOp>(op))
      return scalar::emitCompare(k.b, compare.getKind(), dtype, first,
                                 operands[1][i]);
    if (isa<SelectOp>(op))
      return k.select(first, operands[1][i], operands[2][i]);
    if (auto bitcast = dyn_cast<BitcastOp>(op))
      return scalar::unpack(k.b, dtypeOf(bitcast.getTo()),
                            scalar::pack(k.b, dtype, first))
          .front();
    return scalar::emitCast(k.b, dtype, dtypeOf(cast<CastOp>(op).getResult()),
                            first);
  };
  return llvm::map_to_vector(llvm::seq(operands[0].size()), applyTo);
}

Registers Evaluator::compute(Value tensor, ArrayRef<Lane> lanes) {
  if (auto input = dyn_cast<BlockArgument>(tensor))
    return memory.load(buffers[input.getArgNumber()], input.getType(), lanes);

  Operation *op = tensor.getDefiningOp();
  if (op->getNumOperands() == 0)
    return llvm::map_to_vector(
        lanes, [&](const Lane &lane) { return computeSource(op, lane); });
  if (op->hasTrait<Elementwise>()) {
    SmallVector<Registers, 3> operands;
    for (Value operand : op->getOperands())
      operands.push_back(evaluate(operand, lanes));
    return apply(op, operands);
  }
  if (auto view = dyn_cast<ViewOpInterface>(op)) {
    Lanes mapped;
    for (const Lane &lane : lanes)
      mapped.push_back({view.mapIndex(lane.index), lane.mask});
    return evaluate(op->getOperand(0), mapped);
  }
  if (auto pad = dyn_cast<PadOp>(op))
    return computePad(pad, lanes);
  if (auto concat = dyn_cast<ConcatOp>(op))
    return computeConcat(concat, lanes);
  if (auto gather = dyn_cast<GatherOp>(op))
    return computeGather(gather, lanes);
  if (auto search = dyn_cast<SearchOp>(op))
    return computeSearch(search, lanes);
  if (auto merge = dyn_cast<MergeRunsOp>(op))
    return computeMerge(merge, lanes);
  if (auto pool = dyn_cast<PoolOp>(op))
    return computePool(pool, lanes);
  return computeContraction(Contraction::match(op).value(), lanes);
}

Value Evaluator::computeSource(Operation *op, const Lane &lane) {
  if (isa<IotaOp>(op))
    return k.materialize(lane.index[0]);
  if (auto extent = dyn_cast<ExtentOp>(op)) {
    Dim value = extent.getValue().front();
    Registers words{k.materialize(value),
                    k.materialize(floorDiv(value, int64_t(1) << 32))};
    return scalar::unpack(k.b, DType::I64, words).front();
  }
  // A constant inside a fusion is a splat.
  auto splat = cast<DenseElementsAttr>(cast<ConstantOp>(op).getValue());
  DType dtype = dtypeOf(op->getResult(0));
  APInt bits = isFloat(dtype) ? splat.getSplatValue<APFloat>().bitcastToAPInt()
                              : splat.getSplatValue<APInt>();
  return scalar::emitConstant(k.b, dtype, bits.getZExtValue());
}

Registers Evaluator::computePad(PadOp op, ArrayRef<Lane> lanes) {
  Dims shape = shapeOf(op.getInput());
  bool fills = op.getMode() == PadMode::Constant;
  Lanes inner;
  Registers inside;
  for (const Lane &lane : lanes) {
    Access access{lane.index, {}};
    for (auto [position, extent, low, high] :
         llvm::zip(access.index, shape, op.getLow(), op.getHigh())) {
      if (low == 0 && high == 0)
        continue;
      position = position - low;
      if (fills)
        access.conditions.append({position, extent - 1 - position});
      else
        position = foldIntoAxis(k, op.getMode(), position, extent);
    }
    inner.push_back(toLane(std::move(access), nullptr));
    inside.push_back(inner.back().mask);
    inner.back().mask = k.both(lane.mask, inside.back());
  }
  if (fills && isZeroConstant(op.getValue()))
    return evaluateOrZero(op.getInput(), inner);

  Registers values = evaluate(op.getInput(), inner);
  Value fill = evaluate(op.getValue(), Lane()).front();
  for (auto [value, mask] : llvm::zip(values, inside))
    value = k.select(mask, value, fill);
  return values;
}

Registers Evaluator::computeConcat(ConcatOp op, ArrayRef<Lane> lanes) {
  size_t axis = op.getAxis();
  Registers values(lanes.size());
  Dim start = 0;
  for (auto [number, piece] : llvm::enumerate(op.getInputs())) {
    Dim extent = shapeOf(piece)[axis];
    bool last = number + 1 == op.getInputs().size();
    Lanes inner(lanes);
    Registers reached;
    for (Lane &lane : inner) {
      Dim &position = lane.index[axis];
      position = position - start;
      reached.push_back(number ? k.andNonNegative(nullptr, position) : nullptr);
      lane.mask = k.both(lane.mask, reached.back());
      if (!last)
        lane.mask = k.andLess(lane.mask, position, extent);
    }
    for (auto [value, mask, next] :
         llvm::zip(values, reached, evaluate(piece, inner)))
      value = k.select(mask, next, value);
    start = start + extent;
  }
  return values;
}

/// Counts a negative position from the end, and clamps it into the axis.
Dim Evaluator::bindPosition(Value position, DType dtype, const Dim &extent) {
  auto widen = [&](const Dim &value) {
    return scalar::emitCast(k.b, DType::I32, dtype, k.materialize(value));
  };
  auto binary = [&](BinaryKind kind, Value lhs, Value rhs) {
    return scalar::emitBinary(k.b, kind, dtype, lhs, rhs);
  };
  Value zero = constant(dtype, 0);
  Value negative =
      scalar::emitCompare(k.b, CompareKind::Lt, dtype, position, zero);
  position = k.select(
      negative, binary(BinaryKind::Add, position, widen(extent)), position);
  position = binary(BinaryKind::Min, position, widen(extent - 1));
  position = binary(BinaryKind::Max, position, zero);
  return k.bind(scalar::emitCast(k.b, dtype, DType::I32, position), extent);
}

Registers Evaluator::computeGather(GatherOp op, ArrayRef<Lane> lanes) {
  size_t axis = op.getAxis(), rank = rankOf(op.getIndices());
  Dim extent = shapeOf(op.getInput())[axis];
  Lanes inner;
  for (const Lane &lane : lanes)
    inner.push_back({Index(ArrayRef(lane.index).slice(axis, rank)), lane.mask});
  Registers positions = evaluate(op.getIndices(), inner);

  // Lanes with one position share a symbol, so their loads can still merge.
  DenseMap<Value, Dim> bound;
  for (auto [lane, outer, position] : llvm::zip(inner, lanes, positions)) {
    auto [entry, isNew] = bound.try_emplace(position);
    if (isNew)
      entry->second = bindPosition(position, dtypeOf(op.getIndices()), extent);
    lane.index.assign(outer.index.begin(), outer.index.begin() + axis);
    lane.index.push_back(entry->second);
    lane.index.append(outer.index.begin() + axis + rank, outer.index.end());
    lane.mask = k.andNonNegative(lane.mask, extent - 1);
  }
  return evaluate(op.getInput(), inner);
}

} // namespace graphc::emit
