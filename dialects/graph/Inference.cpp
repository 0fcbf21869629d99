#include "dialects/graph/Inference.h"

using namespace mlir;

namespace graphc::graph {

LogicalResult Inference::report(const std::string &message,
                                const std::string &note) {
  if (!location)
    return failure();
  InFlightDiagnostic error = emitError(*location, message);
  if (!note.empty())
    error.attachNote() << note;
  return error;
}

LogicalResult Inference::give(ArrayRef<Dim> shape, DType dtype) {
  if (!areNotNegative("the result's shape", shape))
    return failure();
  results.push_back(getTensorType(context, shape, dtype));
  return success();
}

LogicalResult Inference::giveTypeOf(Value value) {
  results.push_back(value.getType());
  return success();
}

bool Inference::areTensors(ValueRange operands) {
  for (auto [position, operand] : llvm::enumerate(operands))
    if (!isGraphTensor(operand.getType()))
      return succeeded(fail("operand {} must be a ranked tensor of a supported "
                            "element type, with an expression for each `?`",
                            position));
  return true;
}

bool Inference::isAxis(int64_t axis, Value input) {
  return (axis >= 0 && axis < rankOf(input)) ||
         succeeded(fail("{} has no axis {}", prettyShape(input), axis));
}

bool Inference::areAscendingAxes(ArrayRef<int64_t> axes, Value input) {
  if (!llvm::all_of(axes, [&](int64_t axis) { return isAxis(axis, input); }))
    return false;
  return std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end() ||
         succeeded(fail("the axes {} must ascend, without repeats",
                        pretty(toDims(axes))));
}

bool Inference::haveEntries(StringRef names, ArrayRef<size_t> sizes,
                            size_t count) {
  for (size_t size : sizes)
    if (size != count)
      return succeeded(fail("{} must have {} {}, not {}", names.str(), count,
                            count == 1 ? "entry" : "entries", size));
  return true;
}

bool Inference::arePositive(StringRef name, ArrayRef<int64_t> values) {
  return llvm::all_of(values, [](int64_t value) { return value > 0; }) ||
         succeeded(fail("{}, {}, must be positive", name.str(),
                        pretty(toDims(values))));
}

bool Inference::areNotNegative(StringRef name, ArrayRef<Dim> values) {
  return llvm::none_of(values,
                       [](const Dim &dim) { return dim.range().hi < 0; }) ||
         succeeded(
             fail("{}, {}, must not be negative", name.str(), pretty(values)));
}

bool Inference::takes(StringRef operation, Value input, bool allowed) {
  return allowed || succeeded(fail("{} does not take {} elements",
                                   operation.str(), toString(dtypeOf(input))));
}

bool Inference::haveOneElementType(StringRef operation, Value lhs, Value rhs) {
  return dtypeOf(lhs) == dtypeOf(rhs) ||
         succeeded(fail("{} needs operands of one element type, not {} and {}",
                        operation.str(), toString(dtypeOf(lhs)),
                        toString(dtypeOf(rhs))));
}

bool Inference::haveOneShape(StringRef operation, Value lhs, Value rhs) {
  return shapeOf(lhs) == shapeOf(rhs) ||
         succeeded(fail("{} needs operands of one shape, not {} and {}",
                        operation.str(), prettyShape(lhs), prettyShape(rhs)));
}

} // namespace graphc::graph
