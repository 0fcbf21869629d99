// graphc inspect
#include "lib/compiler/Extents.h"
#include "lib/io/TargetJson.h"
#include "runtime/Shapes.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/Dispatches.h"
#include "tools/graphc/Model.h"
#include "tools/graphc/Targets.h"

#include "llvm/ADT/StringExtras.h"

using llvm::json::Array;
using llvm::json::Object;

namespace graphc::cli {
namespace {

int64_t layoutConversions(const runtime::Plan &plan) {
  return llvm::count_if(plan.dispatches, [](const runtime::Dispatch &dispatch) {
    return dispatch.layoutConversion;
  });
}

/// An extent is a number, or the text of an expression.
Array portsJson(const std::vector<runtime::Port> &ports,
                const runtime::ModuleContents &contents) {
  Array result;
  for (const runtime::Port &port : ports) {
    Array shape;
    for (const runtime::Expression &extent : port.extents)
      shape.push_back(extent.asConstant()
                          ? llvm::json::Value(*extent.asConstant())
                          : jsonText(extent.str(contents.symbols)));
    result.push_back(Object{{"name", jsonText(port.name)},
                            {"dtype", toString(port.dtype)},
                            {"shape", std::move(shape)}});
  }
  return result;
}

auto waitsOf(const runtime::Plan &plan) {
  return llvm::make_filter_range(plan.steps, [](const runtime::Step &step) {
    return step.kind == runtime::Step::Kind::Read;
  });
}

std::vector<std::string> symbolsOf(const runtime::Step &step,
                                   const runtime::ModuleContents &contents) {
  std::vector<std::string> names;
  names.reserve(step.symbols.size());
  for (uint32_t symbol : step.symbols)
    names.push_back(contents.symbols[symbol].name);
  return names;
}

Array waitsJson(const runtime::Plan &plan,
                const runtime::ModuleContents &contents) {
  Array waits;
  for (const runtime::Step &wait : waitsOf(plan))
    waits.push_back(
        Object{{"node", jsonText(wait.node.name)},
               {"type", jsonText(wait.node.type)},
               {"symbols",
                Array(llvm::map_range(symbolsOf(wait, contents), jsonText))}});
  return waits;
}

Object moduleJson(const runtime::Module &module, const runtime::Plan &plan) {
  const runtime::ModuleContents &contents = module.contents();
  Array symbols, targets, schedule;
  for (const runtime::Symbol &symbol : contents.symbols)
    symbols.push_back(Object{{"name", jsonText(symbol.name)},
                             {"min", symbol.lo},
                             {"max", symbol.hi}});
  for (const runtime::Plan &other : contents.plans)
    targets.push_back(jsonText(other.required.name));
  for (const runtime::Dispatch &dispatch : plan.dispatches)
    schedule.push_back(toJson(dispatch, plan, runtime::upperBounds(contents)));
  return Object{{"inputs", portsJson(contents.inputs, contents)},
                {"outputs", portsJson(contents.outputs, contents)},
                {"symbols", std::move(symbols)},
                {"targets", std::move(targets)},
                {"requires", io::toJson(plan.required)},
                {"dispatches", plan.dispatches.size()},
                {"kernels", plan.kernels.size()},
                {"layout_conversions", layoutConversions(plan)},
                {"arena_bytes", plan.arenaBytes},
                {"peak_live_bytes", plan.peakLiveBytes},
                {"weight_bytes", module.weightBytes(plan)},
                {"waits", waitsJson(plan, contents)},
                {"schedule", std::move(schedule)}};
}

void printInterface(const runtime::ModuleContents &contents) {
  for (const runtime::Port &port : contents.inputs)
    print("input       {}: {}\n", port.name, runtime::describe(port, contents));
  for (const runtime::Port &port : contents.outputs)
    print("output      {}: {}\n", port.name, runtime::describe(port, contents));
  for (const runtime::Symbol &symbol : contents.symbols)
    print("extent      {}: {}\n", symbol.name,
          compiler::describe(Range{symbol.lo, symbol.hi}));
}

void printPlan(const runtime::Module &module, const runtime::Plan &plan) {
  print("\ntarget      {}\n", plan.required.name);
  print("dispatches  {} ({} kernels, {} layout conversions)\n",
        plan.dispatches.size(), plan.kernels.size(), layoutConversions(plan));
  print("arena       {} (at most {} is live at once)\n",
        formatBytes(plan.arenaBytes), formatBytes(plan.peakLiveBytes));
  print("weights     {}\n", formatBytes(module.weightBytes(plan)));
  for (const runtime::Step &wait : waitsOf(plan))
    print("wait        node \"{}\" ({}) needs {} from the device\n",
          wait.node.name, wait.node.type,
          llvm::join(symbolsOf(wait, module.contents()), ", "));
  if (!waitsOf(plan).empty())
    print(
        "            so it cannot be recorded into a host's command buffer\n");
  for (auto [index, dispatch] : llvm::enumerate(plan.dispatches))
    print("{:>5}  {:<{}}  {}\n", index, plan.kernels[dispatch.kernel].name,
          longestKernelName(plan), describeNodes(dispatch));
}

llvm::Expected<runtime::ModuleRef> moduleOf(const Model &model,
                                            const Options &options) {
  GRAPHC_EXPECT(program, model.import(options, options.extents));
  if (!program)
    return model.module;
  GRAPHC_EXPECT(target, chooseTarget(*program, options));
  return compile(*program, target, options);
}

} // namespace

llvm::Error inspectCommand(const Options &options) {
  GRAPHC_EXPECT(model, Model::open(options));
  GRAPHC_EXPECT(module, moduleOf(model, options));
  const runtime::ModuleContents &contents = module->contents();
  if (options.json) {
    printJson(moduleJson(*module, contents.plans.front()));
    return llvm::Error::success();
  }
  printInterface(contents);
  for (const runtime::Plan &plan : contents.plans)
    printPlan(*module, plan);
  return llvm::Error::success();
}

} // namespace graphc::cli
