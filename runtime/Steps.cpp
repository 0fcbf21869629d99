#include "runtime/Steps.h"

#include <algorithm>
#include <cstring>

namespace graphc::runtime {
namespace {

std::string describe(const Node &node) {
  return node.name.empty()
             ? "the program"
             : concat("node \"", node.name, "\" (", node.type, ")");
}

Status setSymbols(const ModuleContents &module, const Step &step,
                  std::span<const int64_t> values, SymbolBindings &symbols) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto &[name, lo, hi] = module.symbols[step.symbols[i]];
    int64_t value = values[i];
    if (value < lo || value > hi)
      return fail(Code::InvalidArgument, describe(step.node), " makes ", name,
                  " ", value, ", but the module was compiled for ", name,
                  " in ", lo, "..", hi,
                  value < lo ? ""
                             : concat("\nnote: compile it with --dim ", name,
                                      "=", lo, "..", value, " or more"));
    symbols[step.symbols[i]] = value;
  }
  return {};
}

Status evaluateAll(const ModuleContents &module, const Step &step,
                   const SymbolBindings &symbols,
                   std::vector<int64_t> &values) {
  values.clear();
  for (const Expression &expression : step.values) {
    std::optional<int64_t> value = expression.evaluate(symbols);
    if (!value)
      return fail(Code::InvalidArgument, "in ", describe(step.node), ", ",
                  expression.str(module.symbols),
                  " overflows or divides by zero");
    values.push_back(*value);
  }
  return {};
}

} // namespace

Result<const Step *> advance(const ModuleContents &module, const Plan &plan,
                             Cursor &cursor, const RunVisitor &visit) {
  std::vector<int64_t> values;
  for (uint64_t work = 0; cursor.step < plan.steps.size();) {
    const Step &step = plan.steps[cursor.step++];
    work += uint64_t{1} + step.count;
    GRAPHC_TRY(evaluateAll(module, step, cursor.symbols, values));
    switch (step.kind) {
    case Step::Kind::Run:
      if (visit)
        GRAPHC_TRY(visit(step, cursor.symbols));
      break;
    case Step::Kind::Assign:
      GRAPHC_TRY(setSymbols(module, step, values, cursor.symbols));
      break;
    case Step::Kind::Read:
      return &step;
    case Step::Kind::Check:
      GRAPHC_TRY(checkGuard(module, plan.checks[step.index], cursor.symbols));
      break;
    case Step::Kind::Jump:
      if (work > kMaxLaunches)
        return fail(Code::Unsupported, describe(step.node),
                    " repeats too often: one submit holds at most ",
                    kMaxLaunches, " dispatches and steps");
      if (values[0] <= 0)
        cursor.step = step.index;
      break;
    }
  }
  return static_cast<const Step *>(nullptr);
}

Result<Cursor> passWaits(const ModuleContents &module, const Plan &plan,
                         CallShapes &shapes, const StretchRunner &run) {
  Cursor start{0, std::move(shapes.symbols)};
  if (!firstWait(plan))
    return start;
  while (true) {
    Cursor end = start;
    GRAPHC_TRY_VALUE(read, advance(module, plan, end));
    if (!read) {
      GRAPHC_TRY_VALUE(outputs, outputTypes(module, end.symbols));
      shapes.outputs = std::move(outputs);
      return start;
    }
    GRAPHC_TRY_VALUE(bytes, run(start, *read));
    std::vector<int64_t> values(read->symbols.size());
    std::memcpy(values.data(), bytes, values.size() * sizeof(int64_t));
    GRAPHC_TRY(setSymbols(module, *read, values, end.symbols));
    start = std::move(end);
  }
}

const Step *firstWait(const Plan &plan) {
  auto found = std::ranges::find(plan.steps, Step::Kind::Read, &Step::kind);
  return found == plan.steps.end() ? nullptr : &*found;
}

Status checkNeverWaits(const Plan &plan, const char *use) {
  const Step *wait = firstWait(plan);
  if (!wait)
    return {};
  return fail(Code::Unsupported, describe(wait->node),
              " makes the program wait for a size or a condition that the "
              "device computes, so it cannot ",
              use);
}

} // namespace graphc::runtime
