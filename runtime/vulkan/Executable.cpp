#include "runtime/vulkan/Executable.h"

#include "runtime/Checksum.h"

#include <algorithm>
#include <cstring>
#include <thread>

namespace graphc::runtime::vulkan {

void Launches::fillTable(std::byte *destination,
                         std::span<const VkDeviceAddress> ports) const {
  std::ranges::copy(table, destination);
  for (auto [offset, port] : slots)
    std::memcpy(destination + offset, &ports[port], sizeof(VkDeviceAddress));
}

Result<std::unique_ptr<Executable>>
Executable::create(const ContextRef &context, ModuleRef module,
                   const ProgramOptions &options, const Uploader &uploader,
                   WeightIndex *shared) {
  GRAPHC_TRY_VALUE(plan, module->choosePlan(context->physical.info.target));
  std::unique_ptr<Executable> result(new Executable);
  result->context = context;
  result->source = std::move(module);
  result->chosen = plan;
  result->frameCount = options.framesInFlight;

  // The weights travel while the driver compiles.
  Status allocated;
  std::thread allocator(
      [&] { allocated = result->allocate(uploader, shared); });
  Result<Pipelines> pipelines =
      createPipelines(*context, plan->kernels, options);
  allocator.join();
  GRAPHC_TRY(allocated);
  GRAPHC_TRY(pipelines.status());
  result->pipelines = std::move(*pipelines);
  if (shared) {
    size_t index = plan - result->source->contents().plans.data();
    result->source = result->source->withoutWeights();
    result->chosen = &result->source->contents().plans[index];
  }
  return result;
}

Status Executable::allocate(const Uploader &uploader, WeightIndex *shared) {
  GRAPHC_TRY_VALUE(uploaded,
                   uploadWeights(context, *source, *chosen, uploader, shared));
  weights = std::move(uploaded);

  for (const Dispatch &dispatch : chosen->dispatches) {
    for (const Parameter &parameter : dispatch.tabled)
      tableStride += parameter.byteCount();
    tableStride = roundUp(tableStride, kChunkBytes);
  }
  tableStride = roundUp(tableStride, kTensorAlignment);
  if (frameCount == 0)
    return {};

  GRAPHC_TRY_VALUE(arena, Buffer::create(context, chosen->arenaBytes,
                                         MemoryUse::Device,
                                         "the intermediate tensors"));
  scratch = arena;
  GRAPHC_TRY_VALUE(parameters,
                   Buffer::create(context, tableStride * frameCount,
                                  MemoryUse::Parameters, "kernel parameters"));
  tables = parameters;
  return {};
}

Status Executable::evaluateGrid(const Dispatch &dispatch,
                                const SymbolBindings &symbols,
                                std::array<uint32_t, 3> &grid) const {
  const PhysicalDevice &device = context->physical;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    int64_t count = dispatch.grid[axis].evaluate(symbols).value_or(-1);
    int64_t limit = device.properties.limits.maxComputeWorkGroupCount[axis];
    if (count < 0 || count > limit)
      return fail(Code::Unsupported, "with these extents, kernel \"",
                  chosen->kernels[dispatch.kernel].name, "\" needs ", count,
                  " workgroups along an axis, and ", device.info.name,
                  " allows 0 to ", limit);
    grid[axis] = static_cast<uint32_t>(count);
  }
  return {};
}

Status Executable::pack(std::span<const Parameter> parameters,
                        const SymbolBindings &symbols, Placement placement,
                        std::vector<std::byte> &bytes,
                        std::vector<Launches::Slot> &slots) const {
  for (const Parameter &parameter : parameters) {
    uint64_t value = 0;
    switch (parameter.kind) {
    case Parameter::Kind::Table:
      value = placement.table;
      break;
    case Parameter::Kind::Input:
      slots.push_back({bytes.size(), parameter.index});
      break;
    case Parameter::Kind::Output:
      slots.push_back(
          {bytes.size(), source->contents().inputs.size() + parameter.index});
      break;
    case Parameter::Kind::Weight:
      value = weights.addresses[parameter.index];
      break;
    case Parameter::Kind::Arena:
      value = placement.arena + parameter.index;
      break;
    case Parameter::Kind::Extent:
      std::optional<int64_t> extent = parameter.extent.evaluate(symbols);
      if (!extent)
        return fail(Code::InvalidArgument, "with these extents, ",
                    parameter.extent.str(source->contents().symbols),
                    " overflows or divides by zero");
      value = *extent;
      break;
    }
    Bytes low = bytesOf(value).first(parameter.byteCount());
    bytes.insert(bytes.end(), low.begin(), low.end());
  }
  return {};
}

Result<Launches> Executable::evaluate(const SymbolBindings &symbols,
                                      uint32_t frame) const {
  Result<Launches> launches =
      evaluate(symbols, Placement{scratch->address(),
                                  tables->address() + frame * tableStride});
  if (launches.ok())
    launches->frame = frame;
  return launches;
}

Result<Launches> Executable::evaluate(const SymbolBindings &symbols,
                                      Placement placement) const {
  Launches launches;
  launches.byDispatch.reserve(chosen->dispatches.size());
  for (const Dispatch &dispatch : chosen->dispatches) {
    Launches::Launch &launch = launches.byDispatch.emplace_back();
    GRAPHC_TRY(evaluateGrid(dispatch, symbols, launch.grid));
    // The extents of an empty dispatch may well divide by zero.
    if (launch.isEmpty())
      continue;
    ++launches.count;
    Placement own{placement.arena, placement.table + launches.table.size()};
    GRAPHC_TRY(
        pack(dispatch.pushed, symbols, own, launch.pushed, launches.slots));
    GRAPHC_TRY(
        pack(dispatch.tabled, symbols, own, launches.table, launches.slots));
    launches.table.resize(roundUp(launches.table.size(), kChunkBytes));
  }
  return launches;
}

Status Executable::bind(const Launches &launches,
                        std::span<const VkDeviceAddress> ports) const {
  launches.fillTable(tables->data() + launches.frame * tableStride, ports);
  return tables->flush();
}

void Executable::record(Recorder recorder, const Launches &launches,
                        VkQueryPool timestamps,
                        std::span<const size_t> order) const {
  const auto &[api, commands] = recorder;
  auto stamp = [&](size_t query) {
    if (timestamps)
      recorder.api.vkCmdWriteTimestamp(recorder.commands,
                                       VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                       timestamps, query);
  };
  context->count(&Counters::recordings);

  // An earlier run may still be using the arena.
  bool needsBarrier = true;
  VkPipeline bound = VK_NULL_HANDLE;
  size_t steps = order.empty() ? launches.byDispatch.size() : order.size();
  for (size_t step = 0; step < steps; ++step) {
    size_t i = order.empty() ? step : order[step];
    const Dispatch &dispatch = chosen->dispatches[i];
    const Launches::Launch &launch = launches.byDispatch[i];
    stamp(step);
    // Later dispatches rely on the barrier of one that is skipped.
    needsBarrier |= dispatch.barrierBefore || timestamps;
    if (launch.isEmpty())
      continue;
    if (std::exchange(needsBarrier, false))
      recorder.barrier(kKernels, kKernels);
    VkPipeline pipeline = pipelines.byKernel[dispatch.kernel].get();
    if (std::exchange(bound, pipeline) != pipeline)
      api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    if (!launch.pushed.empty())
      api.vkCmdPushConstants(commands, pipelines.layout.get(),
                             VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             launch.pushed.size(), launch.pushed.data());
    api.vkCmdDispatch(commands, launch.grid[0], launch.grid[1], launch.grid[2]);
  }
  stamp(steps);
}

} // namespace graphc::runtime::vulkan
