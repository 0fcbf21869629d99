#include "runtime/Shapes.h"

#include "runtime/Steps.h"

#include <algorithm>

namespace graphc::runtime {
namespace {

template <typename Range, typename Print>
std::string joined(const Range &items, Print print) {
  std::string text;
  const char *separator = "";
  for (const auto &item : items)
    text += concat(std::exchange(separator, ", "), print(item));
  return text;
}

bool mentions(const Expression &expression, size_t symbol) {
  Expression::Step wanted{Expression::Op::Symbol, static_cast<int64_t>(symbol)};
  return std::ranges::count(expression.steps, wanted) > 0;
}

/// Such as ` (with batch = 3, side = 17)`. Of the symbols that steps set, it
/// has those in `guard`.
std::string context(const ModuleContents &module, const SymbolBindings &values,
                    const Guard &guard = {}) {
  std::vector<size_t> shown;
  for (size_t i = 0; i < values.size(); ++i)
    if (isInputExtent(module, i) || mentions(guard.lhs, i) ||
        mentions(guard.rhs, i))
      shown.push_back(i);
  std::string text = joined(shown, [&](size_t i) {
    return concat(module.symbols[i].name, " = ", values[i]);
  });
  return text.empty() ? text : concat(" (with ", text, ")");
}

/// The type of an output before any step has run.
TensorType typeSoFar(const Port &port, const ModuleContents &module,
                     const SymbolBindings &values) {
  TensorType type{port.dtype, {}};
  for (const Expression &extent : port.extents) {
    bool known = true;
    for (auto [op, operand] : extent.steps)
      known &= op != Expression::Op::Symbol || isInputExtent(module, operand);
    type.shape.push_back(known ? extent.evaluate(values).value_or(-1) : -1);
  }
  return type;
}

class Binder {
public:
  Binder(const ModuleContents &module, std::span<const TensorType> inputs)
      : values(module.symbols.size()), module(module), inputs(inputs),
        boundBy(module.symbols.size()) {}

  /// Checks all of an input but the extents that are computed from symbols.
  Status bind(size_t input) {
    const Port &port = module.inputs[input];
    const TensorType &type = inputs[input];
    if (type.dtype != port.dtype || type.shape.size() != port.extents.size())
      return mismatch(input);
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      int64_t extent = type.shape[axis];
      if (port.extents[axis].asConstant().value_or(extent) != extent)
        return mismatch(input);
    }
    for (size_t axis = 0; axis < type.shape.size(); ++axis)
      if (auto symbol = port.extents[axis].asSymbol())
        GRAPHC_TRY(bindSymbol(*symbol, type.shape[axis], input));
    return {};
  }

  Status checkComputedExtents(size_t input) const {
    const Port &port = module.inputs[input];
    for (size_t axis = 0; axis < port.extents.size(); ++axis)
      if (port.extents[axis].evaluate(values) != inputs[input].shape[axis])
        return fail(Code::InvalidArgument, mismatch(input).message(),
                    context(module, values));
    if (!inputs[input].byteCount())
      return fail(Code::InvalidArgument, quote(input), ", which is too large");
    return {};
  }

  SymbolBindings values;

private:
  Status bindSymbol(size_t index, int64_t value, size_t input) {
    const Symbol &symbol = module.symbols[index];
    if (boundBy[index] && values[index] != value)
      return fail(Code::InvalidArgument, quote(input), ", so ", symbol.name,
                  " is ", value, ", but input \"",
                  module.inputs[*boundBy[index]].name, "\" makes it ",
                  values[index]);
    if (value < symbol.lo || value > symbol.hi)
      return fail(Code::InvalidArgument, quote(input), ", so ", symbol.name,
                  " is ", value, ", but the module was compiled for ",
                  symbol.name, " in ", symbol.lo, "..", symbol.hi,
                  "\nnote: compile it with --dim ", symbol.name, "=",
                  std::min(symbol.lo, std::max<int64_t>(value, 0)), "..",
                  std::max(symbol.hi, value));
    values[index] = value;
    boundBy[index] = input;
    return {};
  }

  std::string quote(size_t input) const {
    return concat("input \"", module.inputs[input].name, "\" is ",
                  inputs[input].str());
  }

  Status mismatch(size_t input) const {
    return fail(Code::InvalidArgument, quote(input), ", but the module takes ",
                describe(module.inputs[input], module));
  }

  const ModuleContents &module;
  std::span<const TensorType> inputs;
  std::vector<std::optional<size_t>> boundBy;
};

} // namespace

std::optional<uint64_t> TensorType::byteCount() const {
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; }))
    return std::nullopt;
  if (std::ranges::count(shape, 0) > 0)
    return 0;
  uint64_t bytes = byteSize(dtype);
  for (int64_t extent : shape)
    if (__builtin_mul_overflow(bytes, extent, &bytes) ||
        bytes > kMaxTensorBytes)
      return std::nullopt;
  return bytes;
}

std::string TensorType::str() const {
  return concat(toString(dtype), "[",
                joined(shape, [](int64_t extent) { return extent; }), "]");
}

std::string describe(const Port &port, const ModuleContents &module) {
  auto print = [&](const Expression &e) { return e.str(module.symbols); };
  return concat(toString(port.dtype), "[", joined(port.extents, print), "]");
}

Result<TensorType> typeOf(const Port &port, const SymbolBindings &symbols) {
  TensorType type{port.dtype, {}};
  type.shape.reserve(port.extents.size());
  for (const Expression &extent : port.extents)
    type.shape.push_back(extent.evaluate(symbols).value_or(-1));
  if (!type.byteCount())
    return fail(Code::InvalidArgument, "these inputs give \"", port.name,
                "\" the impossible type ", type.str());
  return type;
}

Result<std::vector<TensorType>> outputTypes(const ModuleContents &module,
                                            const SymbolBindings &symbols) {
  std::vector<TensorType> types;
  types.reserve(module.outputs.size());
  for (const Port &output : module.outputs) {
    GRAPHC_TRY_VALUE(type, typeOf(output, symbols));
    types.push_back(std::move(type));
  }
  return types;
}

bool isInputExtent(const ModuleContents &module, size_t symbol) {
  return std::ranges::any_of(module.inputs, [&](const Port &input) {
    return std::ranges::count(input.extents, symbol, &Expression::asSymbol) > 0;
  });
}

Status checkGuard(const ModuleContents &module, const Guard &guard,
                  const SymbolBindings &symbols) {
  if (guard.holds(symbols))
    return {};
  return fail(Code::InvalidArgument, guard.message,
              context(module, symbols, guard));
}

SymbolBindings upperBounds(const ModuleContents &module) {
  SymbolBindings values;
  for (const Symbol &symbol : module.symbols)
    values.push_back(symbol.hi);
  return values;
}

Status checkCount(std::span<const Port> ports, size_t given, const char *kind) {
  if (given == ports.size())
    return {};
  return fail(Code::InvalidArgument, "the module's ", kind, " are [",
              joined(ports, [](const Port &port) { return port.name; }),
              "], but the number given is ", given);
}

Result<CallShapes> bindShapes(const ModuleContents &module, const Plan &plan,
                              std::span<const TensorType> inputs) {
  GRAPHC_TRY(checkCount(module.inputs, inputs.size(), "inputs"));
  Binder binder(module, inputs);
  for (size_t i = 0; i < inputs.size(); ++i)
    GRAPHC_TRY(binder.bind(i));
  for (size_t i = 0; i < inputs.size(); ++i)
    GRAPHC_TRY(binder.checkComputedExtents(i));
  for (const Guard &guard : plan.guards)
    GRAPHC_TRY(checkGuard(module, guard, binder.values));

  CallShapes shapes{std::move(binder.values), {inputs.begin(), inputs.end()}};
  if (firstWait(plan)) {
    for (const Port &output : module.outputs)
      shapes.outputs.push_back(typeSoFar(output, module, shapes.symbols));
    return shapes;
  }
  Cursor end;
  if (!plan.steps.empty()) {
    end.symbols = shapes.symbols;
    GRAPHC_TRY(advance(module, plan, end).status());
  }
  GRAPHC_TRY_VALUE(
      outputs,
      outputTypes(module, plan.steps.empty() ? shapes.symbols : end.symbols));
  shapes.outputs = std::move(outputs);
  return shapes;
}

Status checkOutputs(const ModuleContents &module, const CallShapes &shapes,
                    std::span<const TensorType> outputs) {
  GRAPHC_TRY(checkCount(module.outputs, outputs.size(), "outputs"));
  for (size_t i = 0; i < outputs.size(); ++i)
    if (outputs[i] != shapes.outputs[i])
      return fail(Code::InvalidArgument, "output \"", module.outputs[i].name,
                  "\" is ", outputs[i].str(), ", but these inputs make it ",
                  shapes.outputs[i].str());
  return {};
}

} // namespace graphc::runtime
