#include "lib/emit/Reducer.h"

#include "dialects/graph/Indexing.h"
#include "lib/emit/Evaluator.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

std::optional<SmallVector<int64_t>> reducedAxes(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return llvm::to_vector(reduce.getAxes());
  if (auto search = dyn_cast<ArgReduceOp>(op))
    return SmallVector<int64_t>{int64_t(search.getAxis())};
  return std::nullopt;
}

Reducer::Reducer(KernelBuilder &k, ReduceKind kind, DType dtype)
    : k(k), kind(kind),
      dtype(isFloat(dtype) && dtype != DType::F64 ? DType::F32 : dtype) {}

Reducer Reducer::of(KernelBuilder &k, Operation *op) {
  DType dtype = dtypeOf(op->getOperand(0));
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return {k, reduce.getKind(), dtype};
  auto search = cast<ArgReduceOp>(op);
  Reducer reducer(k, search.getKind(), dtype);
  reducer.findsPosition = true;
  reducer.lastWins = search.getLast();
  return reducer;
}

Registers Reducer::start() const {
  Registers state{scalar::emitConstant(
      k.b, dtype, firstElementBits(identityOf(kind, dtype)))};
  // This position loses every tie.
  if (findsPosition)
    state.push_back(k.materialize(lastWins ? -1 : INT32_MAX));
  return state;
}

Registers Reducer::add(ValueRange state, Value element, const Dim &position,
                       Value mask) const {
  Registers single{element};
  if (findsPosition)
    single.push_back(k.materialize(position));
  Registers next = merge(state, single);
  for (auto [value, old] : llvm::zip(next, state))
    value = k.select(mask, value, old);
  return next;
}

Value Reducer::beats(ValueRange a, ValueRange b) const {
  auto compare = [&](CompareKind how, Value lhs, Value rhs) {
    return scalar::emitCompare(k.b, how, dtype, lhs, rhs);
  };
  Value winsTie =
      scalar::emitCompare(k.b, lastWins ? CompareKind::Gt : CompareKind::Lt,
                          DType::I32, a[1], b[1]);
  Value better = compare(
      kind == ReduceKind::Max ? CompareKind::Gt : CompareKind::Lt, a[0], b[0]);
  Value wins = k.select(compare(CompareKind::Eq, a[0], b[0]), winsTie, better);
  if (!isFloat(dtype))
    return wins;
  Value aIsNan = compare(CompareKind::Ne, a[0], a[0]);
  Value bIsNan = compare(CompareKind::Ne, b[0], b[0]);
  return k.select(bIsNan, k.both(aIsNan, winsTie),
                  k.select(aIsNan, aIsNan, wins));
}

Registers Reducer::merge(ValueRange a, ValueRange b) const {
  if (findsPosition) {
    Value wins = beats(a, b);
    return {k.select(wins, a[0], b[0]), k.select(wins, a[1], b[1])};
  }
  return {scalar::emitBinary(k.b, combinerOf(kind), dtype, a[0], b[0])};
}

Value Reducer::finish(ValueRange state, const Dim &count) const {
  if (findsPosition)
    return scalar::emitCast(k.b, DType::I32, DType::I64, state[1]);
  return kind == ReduceKind::Mean ? divide(state[0], count) : state[0];
}

Value Reducer::divide(Value sum, const Dim &count) const {
  Value divisor =
      scalar::emitCast(k.b, DType::I32, dtype, k.materialize(count));
  return scalar::emitBinary(k.b, BinaryKind::Div, dtype, sum, divisor);
}

Registers Reducer::toWords(ValueRange state) const {
  Registers words = scalar::pack(k.b, dtype, state.front());
  llvm::append_range(words, state.drop_front());
  return words;
}

Registers Reducer::fromWords(ValueRange words) const {
  Registers state{
      scalar::unpack(k.b, dtype, words.drop_back(findsPosition)).front()};
  if (findsPosition)
    state.push_back(words.back());
  return state;
}

} // namespace graphc::emit
