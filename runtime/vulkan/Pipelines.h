// The compute pipelines of a plan's kernels.
#pragma once

#include "runtime/Program.h"
#include "runtime/vulkan/Context.h"

namespace graphc::runtime::vulkan {

struct Pipelines {
  /// Push constants and no descriptors, for every kernel.
  Owned<VkPipelineLayout> layout;
  std::vector<Owned<VkPipeline>> byKernel;
};

/// Has the driver compile `kernels` on all processors, through a pipeline cache
/// on disk.
Result<Pipelines> createPipelines(Context &context,
                                  std::span<const Kernel> kernels,
                                  const ProgramOptions &options);

} // namespace graphc::runtime::vulkan
