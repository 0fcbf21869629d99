#include "runtime/Module.h"

#include "runtime/MappedFile.h"
#include "runtime/ModuleFormat.h"

#include <algorithm>
#include <tuple>

namespace graphc::runtime {
namespace {

/// The first requirement that `device` does not meet, or nothing.
std::string findShortfall(const Target &required, const Target &device) {
  if (required.hasMatrices() &&
      std::tie(required.matrixM, required.matrixN, required.matrixK) !=
          std::tie(device.matrixM, device.matrixN, device.matrixK))
    return concat(required.matrixM, "x", required.matrixN, "x",
                  required.matrixK, " cooperative matrices");
  if (required.matrixLayout && required.matrixLayout != device.matrixLayout)
    return concat("matrix layout ", required.matrixLayout);
  if (required.subgroupSize && required.subgroupSize != device.subgroupSize)
    return concat("subgroups of ", required.subgroupSize);

  // Every other field is a feature or a limit, of which more will do.
  std::vector<uint32_t> offered;
  forEachTargetField(
      device, [&](const char *, uint32_t value) { offered.push_back(value); });
  std::string shortfall;
  size_t next = 0;
  forEachTargetField(required, [&](std::string_view key, auto value) {
    uint32_t available = offered[next++];
    if (key == "compute_units" || !shortfall.empty() ||
        static_cast<uint32_t>(value) <= available)
      return;
    shortfall = std::is_same_v<decltype(value), bool>
                    ? concat(key)
                    : concat(key, " of ", static_cast<uint32_t>(value));
  });
  return shortfall;
}

/// Matrix units matter most, then tiles chosen for this very device, then
/// whatever else a plan makes use of.
auto rank(const Target &required, const Target &device) {
  return std::tuple(required.hasMatrices(), required.name == device.name,
                    required.subgroupSize != 0,
                    required.float16 + required.int64 + required.storage8 +
                        required.storage16,
                    required.sharedMemoryBytes, required.maxWorkgroupSize);
}

} // namespace

Result<ModuleRef> Module::open(const std::string &path) {
  Result<MappedFile> file = mapFile(path);
  Result<ModuleRef> module =
      file.ok() ? fromBytes(file->bytes, file->owner) : file.status();
  if (!module.ok())
    return fail(module.status().code(), path, ": ", module.status().message());
  return module;
}

Result<ModuleRef> Module::fromBytes(Bytes bytes,
                                    std::shared_ptr<const void> owner) {
  GRAPHC_TRY_VALUE(contents, decodeModule(bytes));
  return create(std::move(contents), std::move(owner));
}

Result<ModuleRef> Module::create(ModuleContents contents,
                                 std::shared_ptr<const void> owner) {
  GRAPHC_TRY(verifyModule(contents));
  std::shared_ptr<Module> module(new Module);
  module->data = std::move(contents);
  module->owner = std::move(owner);
  return ModuleRef(module);
}

bool Module::isMarked(Bytes bytes) {
  Bytes magic = std::as_bytes(std::span(FileHeader::kMagic));
  return bytes.size() >= magic.size() &&
         std::ranges::equal(bytes.first(magic.size()), magic);
}

ModuleRef Module::withoutWeights() const {
  std::shared_ptr<Module> module(new Module);
  module->data = data;
  std::ranges::fill(module->data.weights, Bytes());
  return module;
}

void Module::write(const std::function<void(Bytes)> &sink) const {
  encodeModule(data, sink);
}

Result<const Plan *> Module::choosePlan(const Target &device) const {
  const Plan *best = nullptr;
  std::string reasons;
  for (const Plan &plan : data.plans) {
    std::string shortfall = findShortfall(plan.required, device);
    if (!shortfall.empty())
      reasons += concat(reasons.empty() ? "" : "; ", "its plan for \"",
                        plan.required.name, "\" needs ", shortfall);
    else if (!best ||
             rank(plan.required, device) > rank(best->required, device))
      best = &plan;
  }
  if (!best)
    return fail(Code::Unsupported, "the module cannot run on ", device.name,
                ": ", reasons,
                "\nnote: compile the model for this device, or with --target "
                "portable");
  return best;
}

std::vector<size_t> Module::weightsOf(const Plan &plan) const {
  std::vector<size_t> indices;
  for (const Dispatch &dispatch : plan.dispatches)
    for (const auto *list : {&dispatch.pushed, &dispatch.tabled})
      for (const Parameter &parameter : *list)
        if (parameter.kind == Parameter::Kind::Weight)
          indices.push_back(parameter.index);
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

uint64_t Module::weightBytes(const Plan &plan) const {
  uint64_t bytes = 0;
  for (size_t index : weightsOf(plan))
    bytes += data.weights[index].size();
  return bytes;
}

} // namespace graphc::runtime
