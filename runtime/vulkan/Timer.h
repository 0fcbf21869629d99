// Times consecutive dispatches by the device's own clock.
#pragma once

#include "runtime/Program.h"
#include "runtime/vulkan/Commands.h"

namespace graphc::runtime::vulkan {

class Timer {
public:
  /// Has one query more than there are dispatches.
  static Result<Timer> create(const ContextRef &context, size_t dispatches);

  VkQueryPool queries() const { return pool.get(); }
  /// Must be recorded before the queries are written.
  void reset(Recorder recorder) const;
  /// The intervals between the queries, once the run has finished.
  Result<std::vector<DispatchTime>> read() const;

private:
  Timer() = default;

  ContextRef context;
  Owned<VkQueryPool> pool;
  uint32_t queryCount = 0;
  /// The bits of a timestamp that count, after which it wraps around.
  uint64_t mask = 0;
};

} // namespace graphc::runtime::vulkan
