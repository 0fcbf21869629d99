#include "runtime/vulkan/Timer.h"

namespace graphc::runtime::vulkan {

Result<Timer> Timer::create(const ContextRef &context, size_t dispatches) {
  const PhysicalDevice &physical = context->physical;
  uint32_t bits =
      physical.queueFamilies[context->queueFamily].timestampValidBits;
  if (bits == 0)
    return fail(Code::Unsupported, "cannot profile on ", physical.info.name,
                ": its compute queue has no timestamps");
  Timer timer;
  timer.context = context;
  timer.queryCount = dispatches + 1;
  timer.mask = UINT64_MAX >> (64 - bits);
  VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                             .queryType = VK_QUERY_TYPE_TIMESTAMP,
                             .queryCount = timer.queryCount};
  GRAPHC_TRY(check(timer.pool.create(*context, context->api.vkCreateQueryPool,
                                     context->api.vkDestroyQueryPool, info),
                   "create timestamps"));
  return timer;
}

void Timer::reset(Recorder recorder) const {
  recorder.api.vkCmdResetQueryPool(recorder.commands, queries(), 0, queryCount);
}

Result<std::vector<DispatchTime>> Timer::read() const {
  std::vector<uint64_t> ticks(queryCount);
  GRAPHC_TRY(context->checkWork(
      context->api.vkGetQueryPoolResults(
          context->device, queries(), 0, queryCount,
          std::span(ticks).size_bytes(), ticks.data(), sizeof(uint64_t),
          VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
      "read timestamps"));
  double period = context->physical.properties.limits.timestampPeriod * 1e-6;
  auto between = [&](size_t from, size_t to) {
    return static_cast<double>((ticks[to] - ticks[from]) & mask) * period;
  };
  std::vector<DispatchTime> times;
  for (size_t i = 0; i + 1 < ticks.size(); ++i)
    times.push_back({between(0, i), between(i, i + 1)});
  return times;
}

} // namespace graphc::runtime::vulkan
