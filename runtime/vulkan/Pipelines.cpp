#include "runtime/vulkan/Pipelines.h"

#include "runtime/Cache.h"
#include "runtime/Checksum.h"
#include "runtime/vulkan/FloatControls.h"
#include "runtime/vulkan/HiddenOperands.h"
#include "runtime/vulkan/PointerCasts.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>

namespace graphc::runtime::vulkan {
namespace {

/// What the data of a pipeline cache starts with on this device and driver.
VkPipelineCacheHeaderVersionOne
expectedHeader(const VkPhysicalDeviceProperties &device) {
  VkPipelineCacheHeaderVersionOne header{sizeof header,
                                         VK_PIPELINE_CACHE_HEADER_VERSION_ONE,
                                         device.vendorID, device.deviceID};
  std::memcpy(header.pipelineCacheUUID, device.pipelineCacheUUID, VK_UUID_SIZE);
  return header;
}

/// Each set of kernels has a file of its own, so that processes which compile
/// different models never overwrite each other's work.
class DiskCache {
public:
  DiskCache(Context &context, std::span<const Kernel> kernels)
      : context(context) {
    const VkPhysicalDeviceProperties &device = context.physical.properties;
    VkPipelineCacheHeaderVersionOne header = expectedHeader(device);
    uint64_t key = checksum(bytesOf(header), device.driverVersion);
    for (const Kernel &kernel : kernels)
      key = checksum(std::as_bytes(std::span(kernel.spirv)),
                     key + kernel.subgroupSize);
    name = concat(kPipelineCacheFolder, "/", key, ".bin");

    // Drivers are known to crash on data that is not their own.
    auto stored = readCacheFile(name);
    found = stored && stored->size() >= sizeof header &&
            std::memcmp(stored->data(), &header, sizeof header) == 0 &&
            create(*stored);
    if (found)
      context.count(&Counters::pipelineCacheHits);
    else
      create({});
  }

  /// Null if the driver would not make a cache, which only costs time.
  VkPipelineCache handle() const { return cache.get(); }

  void save() const {
    if (found || !handle())
      return;
    auto getData = context.api.vkGetPipelineCacheData;
    size_t size = 0;
    if (getData(context.device, handle(), &size, nullptr) != VK_SUCCESS)
      return;
    std::vector<std::byte> data(size);
    if (getData(context.device, handle(), &size, data.data()) == VK_SUCCESS)
      writeCacheFile(name, Bytes(data).first(size));
  }

private:
  bool create(Bytes data) {
    VkPipelineCacheCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = data.size(),
        .pInitialData = data.data()};
    return cache.create(context, context.api.vkCreatePipelineCache,
                        context.api.vkDestroyPipelineCache, info) == VK_SUCCESS;
  }

  Context &context;
  std::string name;
  Owned<VkPipelineCache> cache;
  bool found = false;
};

VkResult createLayout(const Context &context, Owned<VkPipelineLayout> &layout) {
  VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, kMaxPushedBytes};
  VkPipelineLayoutCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .pushConstantRangeCount = 1,
      .pPushConstantRanges = &range};
  return layout.create(context, context.api.vkCreatePipelineLayout,
                       context.api.vkDestroyPipelineLayout, info);
}

/// NVIDIA's driver rounds to nearest unasked. Version 580, when asked, also
/// makes every division exact, which slows GPT-2 by a fifth.
VkPhysicalDeviceFloatControlsProperties
controlsToUse(const PhysicalDevice &physical) {
  VkPhysicalDeviceFloatControlsProperties controls = physical.floatControls;
  if (physical.info.driver.starts_with("NVIDIA") &&
      controls.roundingModeIndependence !=
          VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE)
    controls.shaderRoundingModeRTEFloat32 = VK_FALSE;
  return controls;
}

VkResult createPipeline(const Context &context, const Kernel &kernel,
                        bool canCut, VkPipelineLayout layout,
                        VkPipelineCache cache, Owned<VkPipeline> &pipeline) {
  const VolkDeviceTable &api = context.api;
  std::vector<uint32_t> spirv =
      addFloatControls(kernel.spirv, controlsToUse(context.physical));
  constexpr uint32_t kSwiftShaderVendor = 0x1ae0;
  if (context.physical.properties.vendorID == kSwiftShaderVendor)
    spirv = castPointersThroughWords(spirv);
  if (context.physical.info.driver.starts_with("llvmpipe"))
    spirv = hideFloatOperands(spirv);
  VkShaderModuleCreateInfo code{.sType =
                                    VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                .codeSize = spirv.size() * sizeof(uint32_t),
                                .pCode = spirv.data()};
  Owned<VkShaderModule> shader;
  if (VkResult result = shader.create(context, api.vkCreateShaderModule,
                                      api.vkDestroyShaderModule, code))
    return result;

  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader.get(),
                .pName = "main"},
      .layout = layout};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
      .sType =
          VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = kernel.subgroupSize};
  if (kernel.subgroupSize != 0) {
    if (context.physical.hasSeveralSubgroupSizes())
      chain(info.stage, subgroup);
    info.stage.flags =
        VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  if (canCut)
    info.flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
  auto create = [&](VkDevice device, auto... rest) {
    return api.vkCreateComputePipelines(device, cache, 1, rest...);
  };
  return pipeline.create(context, create, api.vkDestroyPipeline, info);
}

/// Calls `work` for each item, in order, on as many threads as help.
void inParallel(std::span<const size_t> items,
                const std::function<void(size_t)> &work) {
  std::atomic<size_t> next = 0;
  auto drain = [&] {
    for (size_t i = next++; i < items.size(); i = next++)
      work(items[i]);
  };
  size_t count =
      std::min<size_t>(std::thread::hardware_concurrency(), items.size());
  std::vector<std::jthread> threads;
  for (size_t i = 1; i < count; ++i)
    threads.emplace_back(drain);
  drain();
}

} // namespace

Result<Pipelines> createPipelines(Context &context,
                                  std::span<const Kernel> kernels,
                                  const ProgramOptions &options,
                                  std::vector<bool> canCut) {
  Pipelines pipelines;
  GRAPHC_TRY(check(createLayout(context, pipelines.layout),
                   "create a pipeline layout"));
  pipelines.byKernel.resize(kernels.size());
  pipelines.canCut = std::move(canCut);
  pipelines.canCut.resize(kernels.size());
  std::optional<DiskCache> cache;
  if (options.cachesPipelines)
    cache.emplace(context, kernels);

  // The longest start first, so that no thread is left with one at the end.
  std::vector<size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(),
                    [&](size_t i) { return kernels[i].spirv.size(); });
  std::vector<VkResult> results(kernels.size());
  std::mutex progressMutex;
  size_t done = 0;
  inParallel(order, [&](size_t i) {
    results[i] = createPipeline(
        context, kernels[i], pipelines.canCut[i], pipelines.layout.get(),
        cache ? cache->handle() : VK_NULL_HANDLE, pipelines.byKernel[i]);
    std::lock_guard lock(progressMutex);
    if (options.progress)
      options.progress(++done, kernels.size());
  });

  for (size_t i = 0; i < kernels.size(); ++i)
    GRAPHC_TRY(check(results[i], concat("have the driver compile kernel \"",
                                        kernels[i].name, "\"")));
  GRAPHC_TRY(context.physical.instance.checkValidation());
  if (cache)
    cache->save();
  return pipelines;
}

} // namespace graphc::runtime::vulkan
