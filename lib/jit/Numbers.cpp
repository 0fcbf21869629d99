#include "lib/jit/Numbers.h"

#include "graphc/inspect.hpp"
#include "lib/jit/Operands.h"
#include "lib/reference/Elementwise.h"
#include "lib/support/FloatBits.h"

#include <cstring>

namespace graphc {
namespace trace {
namespace {

/// Every element of every type, exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

Exact decode(uint64_t bits, DType dtype) {
  int spare = 64 - 8 * int(byteSize(dtype));
  if (isFloat(dtype))
    return floatFromBits(dtype, bits);
  return isSignedInteger(dtype) ? Exact(int64_t(bits << spare) >> spare)
                                : Exact(bits);
}

bool fits(Exact value, DType integer) {
  bool isSigned = isSignedInteger(integer);
  Exact end = Exact(uint64_t{1} << (8 * byteSize(integer) - 1));
  return isSigned ? value > -end - 1 && value < end
                  : value > -1 && value < 2 * end;
}

/// For an integer type, `value` fits.
uint64_t encode(Exact value, DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return value != 0;
  case DType::F16:
    return floatToHalf(roundToOdd(double(value)));
  case DType::BF16:
    return floatToBfloat(roundToOdd(double(value)));
  case DType::F32:
    return std::bit_cast<uint32_t>(float(value));
  case DType::F64:
    return std::bit_cast<uint64_t>(double(value));
  default:
    return (value < 0 ? uint64_t(int64_t(value)) : uint64_t(value)) &
           UINT64_MAX >> (64 - 8 * byteSize(dtype));
  }
}

Tensor makeScalar(Op op, Exact value, DType dtype, bool isWeak) {
  Tensor scalar =
      make("a number", {.op = op, .dtype = dtype, .isWeak = isWeak});
  Node &node = nodeOf(scalar);
  node.bits = encode(value, dtype);
  node.precise = double(value);
  return scalar;
}

Exact valueOf(const Node &scalar) {
  return scalar.isWeak && isFloat(scalar.dtype)
             ? scalar.precise
             : decode(scalar.bits, scalar.dtype);
}

/// A weak number, in the default type of its kind that holds it.
Tensor makeNumber(Exact value, DType kind) {
  if (isFloat(kind))
    kind = DType::F32;
  else if (isInteger(kind))
    kind = fits(value, DType::I32)   ? DType::I32
           : fits(value, DType::I64) ? DType::I64
                                     : DType::U64;
  return makeScalar(Op::Number, value, kind, /*isWeak=*/true);
}

/// The operation of a stand-in that `convertNumber` derives.
constexpr Op kConversion = Op::Number;

/// Its attribute is the operation that it stands for.
Tensor derive(const char *name, Operation operation,
              llvm::ArrayRef<Tensor> inputs) {
  operation.attributes = {
      int64_t(std::exchange(operation.op, Op::Placeholder))};
  Tensor standIn = make(name, std::move(operation));
  nodeOf(standIn).inputs.assign(inputs.begin(), inputs.end());
  return standIn;
}

/// Weak numbers compute in 64 bits, from the digits that they were given with.
HostTensor operandOf(const Node &number, bool isWeak) {
  DType dtype = number.dtype;
  Exact value = isWeak && isFloat(dtype) ? number.precise : valueOf(number);
  if (isWeak && dtype != DType::Bool && dtype != DType::U64)
    dtype = isFloat(dtype) ? DType::F64 : DType::I64;
  uint64_t bits = dtype == number.dtype ? number.bits : encode(value, dtype);
  HostTensor operand(dtype, {});
  std::memcpy(operand.mutableData(), &bits, byteSize(dtype));
  return operand;
}

HostTensor interpret(const Operation &operation,
                     llvm::ArrayRef<HostTensor> in) {
  switch (operation.op) {
  case Op::Unary:
    return reference::unary(graph::UnaryKind(operation.kind), in[0]);
  case Op::Binary:
    return reference::binary(graph::BinaryKind(operation.kind), in[0], in[1]);
  case Op::Compare:
    return reference::compare(graph::CompareKind(operation.kind), in[0], in[1]);
  case Op::Select:
    return reference::select(in[0], in[1], in[2]);
  case Op::Cast:
    return reference::convert(in[0], operation.dtype);
  case Op::Gelu:
    return reference::gelu(in[0], operation.kind);
  default:
    assert(operation.op == Op::Bitcast);
    return in[0];
  }
}

/// The result, without wrapping around, of an operation that can outgrow its
/// integer operands. It is rounded only far outside 64 bits.
std::optional<Exact> grown(graph::UnaryKind kind, Exact x) {
  switch (kind) {
  case graph::UnaryKind::Neg:
    return -x;
  case graph::UnaryKind::Abs:
    return std::abs(x);
  case graph::UnaryKind::Not:
    return -x - 1;
  default:
    return std::nullopt;
  }
}

std::optional<Exact> grown(const char *name, graph::BinaryKind kind, Exact a,
                           Exact b) {
  using enum graph::BinaryKind;
  if (b == 0 && (kind == Div || kind == Rem || kind == Mod))
    fail("{}: the integer {:.0f} cannot be divided by zero", name, a);
  if (b < 0 && (kind == ShiftLeft || kind == ShiftRight))
    fail("{}: the integer {:.0f} cannot be shifted by {:.0f} bits", name, a, b);
  if (b < 0 && kind == Pow)
    fail(
        "{0}: the integer {1:.0f} cannot be raised to the power {2:.0f}\nnote: "
        "write {1:.0f}.0 for a float",
        name, a, b);
  // So many doublings take any integer but zero out of range.
  int count = int(std::clamp<Exact>(b, 0, 65));
  switch (kind) {
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Div:
    return b == -1 ? std::optional(-a) : std::nullopt;
  case ShiftLeft:
    return std::ldexp(a, count);
  case Pow: {
    if (std::abs(a) <= 1)
      return std::nullopt;
    Exact power = 1;
    while (count-- > 0)
      power *= a;
    return power;
  }
  default:
    return std::nullopt;
  }
}

/// Weak integers have no width to wrap around in, so a result is exact or
/// refused. It gives nothing where 64-bit arithmetic is exact anyway.
std::optional<Exact> exactInteger(const char *name, const Operation &operation,
                                  llvm::ArrayRef<Tensor> inputs) {
  if (!operation.isWeak || !isInteger(operation.dtype))
    return std::nullopt;
  auto operand = [&](size_t index) { return valueOf(nodeOf(inputs[index])); };
  std::optional<Exact> value;
  if (operation.op == Op::Unary)
    value = grown(graph::UnaryKind(operation.kind), operand(0));
  else if (operation.op == Op::Binary)
    value =
        grown(name, graph::BinaryKind(operation.kind), operand(0), operand(1));
  if (value && !fits(*value, DType::I64) && !fits(*value, DType::U64))
    fail("{}: arithmetic on the integer {:.0f} gives a number that does not "
         "fit 64 bits\nnote: a float would hold it",
         name, operand(0));
  return value;
}

/// As for a program, only what is worse than every operand is a fault.
void validate(const char *name, Exact value, llvm::ArrayRef<Tensor> inputs) {
  if (std::isfinite(value) || !validation())
    return;
  std::vector<double> operands;
  for (const Tensor &input : inputs) {
    operands.push_back(double(valueOf(nodeOf(input))));
    if (std::isnan(operands.back()) ||
        (std::isinf(operands.back()) && std::isinf(value)))
      return;
  }
  fail("validation: there is {} in a number, made by {} of {}",
       std::isnan(value) ? "a NaN" : "an infinity", name,
       fmt::join(operands, " and "));
}

} // namespace

bool staysOnHost(const Operation &operation, llvm::ArrayRef<Tensor> inputs) {
  Op op = operation.op;
  return ((op >= Op::Unary && op <= Op::Bitcast) || op == Op::Gelu) &&
         !operation.device && llvm::all_of(inputs, [](const Tensor &x) {
           return isNumber(nodeOf(x));
         });
}

Tensor computeNumber(const char *name, const Operation &operation,
                     llvm::ArrayRef<Tensor> inputs) {
  if (llvm::any_of(inputs,
                   [](const Tensor &x) { return nodeOf(x).isAbstract; }))
    return derive(name, operation, inputs);
  if (std::optional<Exact> value = exactInteger(name, operation, inputs))
    return makeNumber(*value, DType::I64);
  llvm::SmallVector<HostTensor, 3> operands;
  bool isWide =
      operation.op == Op::Cast ? nodeOf(inputs[0]).isWeak : operation.isWeak;
  for (const Tensor &input : inputs)
    operands.push_back(operandOf(nodeOf(input), isWide));
  HostTensor result = interpret(operation, operands);
  uint64_t bits = 0;
  std::memcpy(&bits, result.data(), result.byteCount());
  DType dtype = operation.isWeak ? result.dtype() : operation.dtype;
  Exact value = decode(bits, dtype);
  if (operation.op != Op::Bitcast)
    validate(name, value, inputs);
  if (operation.isWeak)
    return makeNumber(value, dtype);
  Tensor number = makeScalar(Op::Number, value, dtype, /*isWeak=*/false);
  // A NaN keeps its payload.
  nodeOf(number).bits = bits;
  return number;
}

Tensor convertNumber(const char *name, Tensor number, DType dtype) {
  const Node &node = nodeOf(number);
  if (node.isAbstract)
    return node.dtype == dtype
               ? number
               : derive(name, {.op = kConversion, .dtype = dtype}, number);
  Exact value = valueOf(node);
  if (isInteger(dtype) && !fits(value, dtype))
    fail("{}: the number {} does not fit {}", name, value, toString(dtype));
  if (node.op == Op::Number && isFloat(dtype) && validation() &&
      std::isfinite(value) && std::isinf(decode(encode(value, dtype), dtype)))
    fail("validation: there is an infinity in {}, made by {} of the number {}",
         toString(dtype), name, value);
  return node.dtype == dtype
             ? number
             : makeScalar(node.op, value, dtype, /*isWeak=*/false);
}

Tensor literal(double value, DType dtype) {
  return makeScalar(Op::Literal, value, dtype, /*isWeak=*/true);
}

size_t DerivedNumbers::addStep(Node &node, std::optional<size_t> argument) {
  Step step{.argument = argument,
            .operation = static_cast<const Operation &>(node)};
  if (!node.isAbstract)
    step.constant = handleOf(node);
  else if (!argument)
    step.operation.op = Op(step.operation.attributes.pop_back_val());
  std::vector<uint64_t> contents{uint64_t(step.operation.op),
                                 node.kind,
                                 uint64_t(node.dtype),
                                 node.isWeak,
                                 node.isAbstract,
                                 node.bits,
                                 std::bit_cast<uint64_t>(node.precise),
                                 argument.value_or(0)};
  for (const Tensor &input : node.inputs)
    step.inputs.push_back(byNode.at(&nodeOf(input)));
  llvm::append_range(contents, step.inputs);
  auto [entry, isNew] = byContents.try_emplace(contents, steps.size());
  if (isNew)
    steps.push_back(std::move(step));
  return entry->second;
}

// With a stack of its own, since a chain may be very deep.
size_t DerivedNumbers::add(Node &standIn, ArgumentOf argumentOf) {
  std::vector<Node *> path{&standIn};
  while (!byNode.contains(&standIn)) {
    Node &node = *path.back();
    auto *missing = llvm::find_if(node.inputs, [&](const Tensor &input) {
      return !byNode.contains(&nodeOf(input));
    });
    if (missing != node.inputs.end()) {
      path.push_back(&nodeOf(*missing));
      continue;
    }
    std::optional<size_t> argument = argumentOf(node);
    if (node.isAbstract && node.inputs.empty() && !argument)
      fail("jit: a number depends on an argument of another traced function");
    byNode[&node] = addStep(node, argument);
    path.pop_back();
  }
  return byNode[&standIn];
}

void DerivedNumbers::finish() {
  byNode.clear();
  byContents.clear();
}

std::vector<Tensor>
DerivedNumbers::compute(llvm::ArrayRef<Tensor> arguments) const {
  std::vector<Tensor> values;
  values.reserve(steps.size());
  for (const auto &[constant, argument, operation, inputs] : steps) {
    llvm::SmallVector<Tensor, 3> operands;
    for (size_t input : inputs)
      operands.push_back(values[input]);
    // A weak integer may have outgrown the type that it was traced with.
    if (size_t count = operands.size(); count >= 2) {
      Tensor &a = operands[count - 2], &b = operands[count - 1];
      DType common = operation.isWeak ? promoteWeak(a.dtype(), b.dtype())
                     : operation.op == Op::Select ? operation.dtype
                                                  : promote(a, b);
      a = convertNumber("jit", std::move(a), common);
      b = convertNumber("jit", std::move(b), common);
    }
    values.push_back(constant.isDefined() ? constant
                     : argument           ? arguments[*argument]
                     : operation.op == kConversion
                         ? convertNumber("jit", operands[0], operation.dtype)
                         : computeNumber("jit", operation, operands));
  }
  return values;
}

} // namespace trace

Tensor Tensor::fromNumber(const void *number, DType dtype) {
  using namespace trace;
  uint64_t bits = 0;
  std::memcpy(&bits, number, byteSize(dtype));
  return makeNumber(decode(bits, dtype), dtype);
}

} // namespace graphc
