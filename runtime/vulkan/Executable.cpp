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
  Result<Pipelines> pipelines = createPipelines(
      *context, plan->kernels, options,
      context->pace.findKernelsToCut(result->source->contents(), *plan));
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
    uint64_t bytes = 0;
    for (const Parameter &parameter : dispatch.tabled)
      bytes += parameter.byteCount();
    tableStride += roundUp(bytes, kChunkBytes) * dispatch.tableCount;
    if (tableStride > kMaxTensorBytes)
      return fail(Code::OutOfMemory, "the kernel parameters are too large");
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

Result<int64_t> Executable::valueOf(const Expression &extent,
                                    const SymbolBindings &symbols) const {
  if (std::optional<int64_t> value = extent.evaluate(symbols))
    return *value;
  return fail(Code::InvalidArgument, "with these extents, ",
              extent.str(source->contents().symbols),
              " overflows or divides by zero");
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
    case Parameter::Kind::Arena: {
      GRAPHC_TRY_VALUE(offset, valueOf(parameter.extent, symbols));
      if (offset % kChunkBytes != 0 ||
          static_cast<uint64_t>(offset) > chosen->arenaBytes - parameter.index)
        return fail(Code::InvalidModule, "the module is not valid: a tensor "
                                         "has no place in the arena");
      value = placement.arena + parameter.index + offset;
      break;
    }
    case Parameter::Kind::Extent: {
      GRAPHC_TRY_VALUE(extent, valueOf(parameter.extent, symbols));
      value = extent;
      break;
    }
    }
    Bytes low = bytesOf(value).first(parameter.byteCount());
    bytes.insert(bytes.end(), low.begin(), low.end());
  }
  return {};
}

Result<Launches> Executable::evaluate(const SymbolBindings &symbols,
                                      uint32_t frame, size_t step) const {
  Result<Launches> launches = evaluate(
      symbols,
      Placement{scratch->address(), tables->address() + frame * tableStride},
      step);
  if (launches.ok())
    launches->frame = frame;
  return launches;
}

Status Executable::addLaunch(size_t index, const SymbolBindings &symbols,
                             Placement placement, Launches &launches,
                             TableRanges &latest) const {
  const Dispatch &dispatch = chosen->dispatches[index];
  Launches::Launch &launch = launches.inOrder.emplace_back(
      Launches::Launch{index, dispatch.barrierBefore});
  GRAPHC_TRY(evaluateGrid(dispatch, symbols, launch.grid));
  // The extents of an empty dispatch may well divide by zero.
  if (launch.isEmpty())
    return {};
  ++launches.count;
  launch.cost = context->pace.estimate(chosen->kernels[dispatch.kernel],
                                       dispatch, launch.grid, symbols);

  std::vector<std::byte> &table = launches.table;
  size_t start = table.size(), slots = launches.slots.size();
  GRAPHC_TRY(pack(dispatch.tabled, symbols, placement, table, launches.slots));
  table.resize(roundUp(table.size(), kChunkBytes));
  // In a loop, a dispatch keeps its table for as long as that stays the same.
  auto &[from, to] = latest[index];
  if (std::equal(table.data() + from, table.data() + to, table.data() + start,
                 table.data() + table.size())) {
    table.resize(start);
    launches.slots.resize(slots);
  } else {
    latest[index] = {start, table.size()};
  }
  if (table.size() > tableStride)
    return fail(Code::Unsupported, "a loop repeats kernel \"",
                chosen->kernels[dispatch.kernel].name,
                "\" too often for one submit");
  placement.table += from;
  return pack(dispatch.pushed, symbols, placement, launch.pushed,
              launches.slots);
}

Result<Launches> Executable::evaluate(const SymbolBindings &symbols,
                                      Placement placement, size_t step) const {
  Launches launches;
  size_t count = chosen->dispatches.size();
  launches.inOrder.reserve(count);
  TableRanges latest(count);
  auto visit = [&](const Step &run, const SymbolBindings &values) {
    size_t first = launches.inOrder.size();
    for (size_t index = run.index; index < run.index + run.count; ++index)
      GRAPHC_TRY(addLaunch(index, values, placement, launches, latest));
    if (run.count > 0)
      launches.inOrder[first].barrierBefore = true;
    return Status();
  };
  if (chosen->steps.empty()) {
    GRAPHC_TRY(visit({.count = static_cast<uint32_t>(count)}, symbols));
    return launches;
  }
  Cursor cursor{step, symbols};
  GRAPHC_TRY(advance(source->contents(), *chosen, cursor, visit).status());
  return launches;
}

Status Executable::bind(const Launches &launches,
                        std::span<const VkDeviceAddress> ports) const {
  launches.fillTable(tables->data() + launches.frame * tableStride, ports);
  return tables->flush(launches.frame * tableStride, tableStride);
}

void Executable::record(Recorder recorder, const Launches &launches,
                        VkQueryPool timestamps,
                        std::span<const size_t> order) const {
  const VolkDeviceTable &api = recorder.api;
  const VkCommandBuffer &commands = recorder.commands;
  auto stamp = [&](size_t query) {
    if (timestamps)
      api.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                              timestamps, query);
  };
  context->count(&Counters::recordings);

  // An earlier run may still be using the arena.
  bool needsBarrier = true;
  VkPipeline bound = VK_NULL_HANDLE;
  size_t steps = order.empty() ? launches.inOrder.size() : order.size();
  for (size_t step = 0; step < steps; ++step) {
    const Launches::Launch &launch =
        launches.inOrder[order.empty() ? step : order[step]];
    const Dispatch &dispatch = chosen->dispatches[launch.dispatch];
    stamp(step);
    // Later dispatches rely on the barrier of one that is skipped.
    needsBarrier |= launch.barrierBefore || timestamps;
    if (launch.isEmpty())
      continue;
    if (std::exchange(needsBarrier, false))
      recorder.barrier(kKernels, kKernels);
    VkPipeline pipeline = pipelines.byKernel[dispatch.kernel].get();
    auto runBox = [&](Grid start, Grid size) {
      if (recorder.makeRoom(launch.cost.of(size)))
        bound = VK_NULL_HANDLE;
      if (std::exchange(bound, pipeline) != pipeline)
        api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                              pipeline);
      if (!launch.pushed.empty())
        api.vkCmdPushConstants(commands, pipelines.layout.get(),
                               VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               launch.pushed.size(), launch.pushed.data());
      if (start == Grid())
        api.vkCmdDispatch(commands, size[0], size[1], size[2]);
      else
        api.vkCmdDispatchBase(commands, start[0], start[1], start[2], size[0],
                              size[1], size[2]);
    };
    if (recorder.owner && pipelines.canCut[dispatch.kernel])
      context->pace.cut(launch.grid, launch.cost, runBox);
    else
      runBox({}, launch.grid);
  }
  stamp(steps);
}

} // namespace graphc::runtime::vulkan
