#include "runtime/ModuleFormat.h"
#include "runtime/Shapes.h"
#include "runtime/SpirvWords.h"

#include <algorithm>
#include <bit>

namespace graphc::runtime {
namespace {

/// Remembers the first rule that is broken.
class Verifier {
public:
  explicit Verifier(const ModuleContents &module) : module(module) {}

  Status run() {
    for (const auto *ports : {&module.inputs, &module.outputs})
      for (const Port &port : *ports)
        check(port);
    for (size_t i = 0; i < module.symbols.size(); ++i)
      checkSymbol(i);
    require(!module.plans.empty(), "it has no plan");
    for (const Plan &plan : module.plans)
      check(plan);
    if (problem)
      return fail(Code::InvalidModule, "the module is not valid: ", problem);
    return {};
  }

private:
  void require(bool holds, const char *otherwise) {
    if (!holds && !problem)
      problem = otherwise;
  }

  void check(const Expression &expression) {
    require(expression.isWellFormed(module.symbols.size()),
            "an expression is malformed, or its divisors nest too deeply");
  }

  void check(const Port &port) {
    require(port.dtype <= DType::F64, "an element type is unknown");
    for (const Expression &extent : port.extents) {
      check(extent);
      require(extent.asConstant().value_or(0) >= 0, "an extent is negative");
    }
  }

  void checkSymbol(size_t index) {
    const Symbol &symbol = module.symbols[index];
    require(symbol.lo >= 0 && symbol.lo <= symbol.hi,
            "a symbol's range is empty or negative");
    auto sets = [&](const Plan &plan) {
      return std::ranges::any_of(plan.steps, [&](const Step &step) {
        return std::ranges::count(step.symbols, index) > 0;
      });
    };
    require(isInputExtent(module, index) ||
                std::ranges::all_of(module.plans, sets),
            "a symbol is not the extent of any input, and no step sets it");
  }

  bool isInRange(const Step &step, const Plan &plan) const {
    bool hasLists = !step.symbols.empty() || !step.values.empty();
    switch (step.kind) {
    case Step::Kind::Run:
      return !hasLists && step.index <= plan.dispatches.size() &&
             step.count <= plan.dispatches.size() - step.index;
    case Step::Kind::Assign:
      return step.values.size() == step.symbols.size();
    case Step::Kind::Read:
      return !step.symbols.empty() && step.symbols.size() <= kMaxReadSymbols &&
             step.index <= plan.arenaBytes &&
             step.symbols.size() * sizeof(int64_t) <=
                 plan.arenaBytes - step.index;
    case Step::Kind::Check:
      return !hasLists && step.index < plan.checks.size();
    case Step::Kind::Jump:
      return step.symbols.empty() && step.values.size() == 1 &&
             step.index <= plan.steps.size();
    }
    return false;
  }

  void check(const Step &step, const Plan &plan) {
    bool inRange = isInRange(step, plan);
    require(inRange, "a step is out of range");
    for (const Expression &value : step.values)
      check(value);
    for (uint32_t symbol : step.symbols)
      require(symbol < module.symbols.size() && !isInputExtent(module, symbol),
              "a step sets a symbol that it may not");
    if (!inRange || step.kind != Step::Kind::Run || &step == &plan.steps.back())
      return;
    for (const Dispatch &dispatch :
         std::span(plan.dispatches).subspan(step.index, step.count))
      require(std::ranges::count(dispatch.tabled, Parameter::Kind::Output,
                                 &Parameter::kind) == 0,
              "an output is written before the last step");
  }

  void check(const Kernel &kernel, const Target &required) {
    constexpr uint32_t kSpirvMagic = 0x07230203;
    require(kernel.spirv.size() > kHeaderWords &&
                kernel.spirv[0] == kSpirvMagic,
            "a kernel is not SPIR-V");
    check(kernel.instructions);
    require(kernel.workgroupSize > 0 &&
                kernel.workgroupSize <= required.maxWorkgroupSize,
            "a workgroup size is outside its plan's requirements");
    require(kernel.subgroupSize == 0 ||
                (kernel.subgroupSize == required.subgroupSize &&
                 std::has_single_bit(kernel.subgroupSize) &&
                 kernel.workgroupSize % kernel.subgroupSize == 0),
            "a subgroup size does not fit its plan or its workgroup");
  }

  bool isInRange(const Parameter &parameter, const Plan &plan, bool pushed) {
    switch (parameter.kind) {
    case Parameter::Kind::Table:
      return pushed;
    case Parameter::Kind::Input:
      return !pushed && parameter.index < module.inputs.size();
    case Parameter::Kind::Output:
      return !pushed && parameter.index < module.outputs.size();
    case Parameter::Kind::Weight:
      return parameter.index < module.weights.size();
    case Parameter::Kind::Arena:
      return parameter.index <= plan.arenaBytes &&
             parameter.index % kChunkBytes == 0 &&
             parameter.extent.isWellFormed(module.symbols.size());
    case Parameter::Kind::Extent:
      return parameter.extent.isWellFormed(module.symbols.size());
    }
    return false;
  }

  void check(std::span<const Parameter> list, const Plan &plan, bool pushed) {
    size_t bytes = 0;
    for (const Parameter &parameter : list) {
      require(isInRange(parameter, plan, pushed),
              "a kernel's parameter is out of range");
      require(bytes % parameter.byteCount() == 0,
              "a kernel's parameter is not aligned");
      bytes += parameter.byteCount();
    }
    require(!pushed || bytes <= kMaxPushedBytes,
            "a kernel has too many push constants");
  }

  void check(const Plan &plan) {
    require(plan.arenaBytes <= kMaxTensorBytes, "an arena is too large");
    for (const auto *guards : {&plan.guards, &plan.checks}) {
      for (const Guard &guard : *guards) {
        check(guard.lhs);
        check(guard.rhs);
      }
    }
    for (const Step &step : plan.steps)
      check(step, plan);
    for (const Kernel &kernel : plan.kernels)
      check(kernel, plan.required);
    for (const Dispatch &dispatch : plan.dispatches) {
      require(dispatch.kernel < plan.kernels.size(),
              "a dispatch names a kernel that does not exist");
      for (const Expression &axis : dispatch.grid)
        check(axis);
      check(dispatch.pushed, plan, true);
      check(dispatch.tabled, plan, false);
      check(dispatch.flops);
      check(dispatch.bytes);
      require(dispatch.tableCount > 0 && dispatch.tableCount <= kMaxLaunches,
              "a dispatch has no table, or too many");
    }
  }

  const ModuleContents &module;
  const char *problem = nullptr;
};

} // namespace

Status verifyModule(const ModuleContents &contents) {
  return Verifier(contents).run();
}

} // namespace graphc::runtime
