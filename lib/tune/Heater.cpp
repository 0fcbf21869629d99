#include "lib/tune/Heater.h"

#include "lib/tune/Scratch.h"

#include "mlir/Parser/Parser.h"

#include <fmt/format.h>

using namespace graphc::runtime;
using namespace std::chrono_literals;

namespace graphc::tune {

Result<Heater> Heater::create(const Device &device,
                              mlir::MLIRContext *context) {
  const Target &target = device.info().target;
  // It is fused already, so that no pass splits it into several dispatches.
  std::string text = fmt::format(
      R"(func.func @main(%a: {0}, %b: {1}) -> {0} {{
           %c = graph.fusion "tiled"(%a, %b) : ({0}, {1}) -> {0} {{
           ^bb0(%x: {0}, %y: {1}):
             %z = graph.matmul %x, %y : {0}, {1}
             graph.yield %z : {0}
           }}
           return %c : {0}
         }})",
      fmt::format("tensor<{}x1024xf32>", 32 * emit::computeUnitsOf(target)),
      "tensor<1024x1024xf32>");
  auto product = mlir::parseSourceString<mlir::ModuleOp>(text, context);
  ModuleRef module = product ? compileScratch(*product, target) : nullptr;
  if (!module)
    return fail(Code::Unsupported, "cannot compile the kernel that warms up ",
                device.info().name);
  GRAPHC_TRY_VALUE(rig, Rig::create(device, module));
  GRAPHC_TRY(rig.fill({}, -1, 1));
  return Heater(std::move(rig));
}

Status Heater::warm() {
  Clock::time_point start = Clock::now();
  Clock::duration length =
      std::min<Clock::duration>((start - lastRun) / 8, 250ms);
  const std::vector<size_t> burst(8, 0);
  while ((lastRun = Clock::now()) < start + length)
    GRAPHC_TRY(rig.time(burst).status());
  return {};
}

} // namespace graphc::tune
