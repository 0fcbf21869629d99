// graphc devices
#include "tools/graphc/Commands.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/System.h"

namespace graphc::cli {
namespace {

void printFeatures(const Target &target) {
  std::string matrices = target.hasMatrices()
                             ? fmt::format("{}x{}x{}", target.matrixM,
                                           target.matrixN, target.matrixK)
                             : "none";
  print("   f16 matrices {}, subgroups {}, shared memory {}, f64 {}\n",
        matrices,
        target.subgroupSize ? std::to_string(target.subgroupSize) : "unused",
        formatBytes(target.sharedMemoryBytes), target.float64 ? "yes" : "no");
}

void printDevice(const runtime::DeviceInfo &device, bool isDefault) {
  print("{}: {}{}\n", device.index, device.name, isDefault ? " (default)" : "");
  print("   {}, {}, Vulkan {}, {}\n", runtime::toString(device.type),
        formatBytes(device.memoryBytes), device.vulkanVersion, device.driver);
  if (device.unusableReason.empty())
    printFeatures(device.target);
  else
    print("   unusable: {}\n", device.unusableReason);
}

} // namespace

llvm::Error devicesCommand(const Options &options) {
  GRAPHC_EXPECT(devices, toExpected(runtime::listDevices()));
  runtime::Result<runtime::DeviceInfo> best = runtime::findDevice("");
  llvm::json::Array entries;
  for (const runtime::DeviceInfo &device : devices) {
    bool isDefault = best.ok() && best->index == device.index;
    llvm::json::Object entry = toJson(device);
    entry["default"] = isDefault;
    entries.push_back(std::move(entry));
    if (!options.json)
      printDevice(device, isDefault);
  }
  if (options.json)
    printJson(std::move(entries));
  return llvm::Error::success();
}

} // namespace graphc::cli
