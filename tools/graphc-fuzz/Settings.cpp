#include "tools/graphc-fuzz/Settings.h"

#include "tools/graphc-fuzz/Random.h"

#include <fmt/format.h>

#include <array>

namespace graphc::fuzz {
namespace {

/// Hides some features of a device, and lowers some of its limits.
Target weaken(Target target, Random &random) {
  target.name = "weakened";
  for (bool *feature :
       {&target.float16, &target.int64, &target.storage8, &target.storage16})
    *feature &= random.percent(60);
  if (random.percent(30))
    target.subgroupSize = 0;
  if (!target.float16 || !target.storage16 || !target.subgroupSize ||
      random.percent(20))
    target.matrixM = target.matrixN = target.matrixK = 0;
  if (!target.hasMatrices() || random.percent(50))
    target.matrixLayout = 0;
  if (random.percent(50))
    target.sharedMemoryBytes = Target().sharedMemoryBytes;
  if (random.percent(50))
    target.maxWorkgroupSize = Target().maxWorkgroupSize;
  if (random.percent(25))
    target.maxGridWidth = random.oneOf({2, 3, 16});
  target.computeUnits = random.oneOf({0, 1, 4, 132});
  return target;
}

/// Stands for `native` where there is no device.
Target imagineDevice(Random &random) {
  // Subgroups, the matrices' M, N and K, and their layout.
  using Kind = std::array<uint32_t, 5>;
  auto [lanes, m, n, k, layout] = random.oneOf<Kind>({{32, 16, 16, 16, 1},
                                                      {32, 16, 16, 16, 1},
                                                      {32, 16, 16, 16, 1},
                                                      {32, 16, 16, 16},
                                                      {64, 16, 16, 16},
                                                      {32, 16, 8, 16},
                                                      {16, 8, 16, 16},
                                                      {8, 8, 8, 8, 2},
                                                      {4},
                                                      {16},
                                                      {64},
                                                      {128}});
  return {.name = fmt::format("subgroups{}", lanes),
          .subgroupSize = lanes,
          .maxWorkgroupSize = random.oneOf({256U, 1024U, 1024U}),
          .sharedMemoryBytes = random.oneOf({32U, 48U, 48U, 64U}) << 10,
          .float16 = true,
          .float64 = true,
          .int64 = true,
          .storage8 = true,
          .storage16 = true,
          .matrixM = m,
          .matrixN = n,
          .matrixK = k,
          .matrixLayout = layout,
          .computeUnits = random.oneOf({1U, 8U, 132U})};
}

} // namespace

Settings chooseSettings(uint64_t seed, const Options &options,
                        const std::optional<Target> &device,
                        const std::optional<Target> &fixed) {
  Random random(~seed);
  Target native = device ? *device : imagineDevice(random);
  Settings settings{seed, fixed.value_or(native)};
  settings.f16 = random.percent(30);
  settings.fuse = random.percent(88);
  settings.channelsLast = random.percent(95);
  settings.randomChoices = random.percent(55);
  settings.spreadsArena = random.percent(50);
  settings.engine = options.engine();
  settings.elements = options.elements;
  if (options.target == "native")
    return settings;
  if (int64_t kind = random.between(device ? 0 : 2, 9); !fixed && kind < 3) {
    settings.target = Target();
    if (kind == 0 && options.fault == Fault::None)
      settings.firstTarget = native;
  } else if (!fixed && kind < 5) {
    settings.target = weaken(native, random);
  }
  return settings;
}

std::string describe(const Settings &settings) {
  return fmt::format("target {}{}{}{}{}{}", settings.target.name,
                     settings.firstTarget ? " as the second plan" : "",
                     settings.f16 ? ", precision f16" : "",
                     settings.fuse ? "" : ", no fusion",
                     settings.channelsLast ? "" : ", no change of layout",
                     settings.randomChoices ? ", random configs" : "");
}

} // namespace graphc::fuzz
