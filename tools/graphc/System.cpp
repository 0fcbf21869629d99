#include "tools/graphc/System.h"

#include "lib/io/TargetJson.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/Version.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <sys/utsname.h>

#include <map>

using llvm::json::Array;
using llvm::json::Object;

namespace graphc::cli {
namespace {

/// Each model of processor, with the number of its logical cores.
Array describeCpus(const utsname &system) {
  std::map<std::string, unsigned> threads;
  if (auto file = llvm::MemoryBuffer::getFileAsStream("/proc/cpuinfo"))
    for (llvm::StringRef line : llvm::split((*file)->getBuffer(), '\n'))
      if (line.starts_with("model name"))
        ++threads[line.split(':').second.trim().str()];
  // Arm kernels name no model.
  if (threads.empty())
    threads[system.machine] = std::thread::hardware_concurrency();
  Array cpus;
  for (const auto &[name, count] : threads)
    cpus.push_back(Object{{"name", jsonText(name)}, {"threads", count}});
  return cpus;
}

} // namespace

Object toJson(const runtime::DeviceInfo &device) {
  Object entry = io::toJson(device.target);
  entry["format_version"] = io::kTargetVersion;
  entry["name"] = jsonText(device.name);
  entry["index"] = device.index;
  entry["type"] = runtime::toString(device.type);
  entry["driver"] = jsonText(device.driver);
  entry["vulkan_version"] = device.vulkanVersion;
  entry["memory_bytes"] = device.memoryBytes;
  if (!device.unusableReason.empty())
    entry["unusable"] = device.unusableReason;
  return entry;
}

Object describeSystem() {
  utsname system{};
  uname(&system);
  Array gpus;
  if (auto devices = runtime::listDevices(); devices.ok())
    for (const runtime::DeviceInfo &device : *devices)
      gpus.push_back(toJson(device));
  std::string os =
      fmt::format("{} {} {}", system.sysname, system.release, system.machine);
  return Object{{"cpus", describeCpus(system)},
                {"gpus", std::move(gpus)},
                {"os", jsonText(os)},
                {"graphc", GRAPHC_VERSION}};
}

} // namespace graphc::cli
