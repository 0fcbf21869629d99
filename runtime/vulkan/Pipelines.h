// The compute pipelines of a plan's kernels.
#pragma once

#include "runtime/Program.h"
#include "runtime/vulkan/Context.h"

namespace graphc::runtime::vulkan {

struct Pipelines {
  /// Push constants and no descriptors, for every kernel.
  Owned<VkPipelineLayout> layout;
  std::vector<Owned<VkPipeline>> byKernel;
  /// Which of them can run a part of a grid.
  std::vector<bool> canCut;
};

/// Has the driver compile `kernels` on all processors, through a pipeline cache
/// on disk. Missing entries of `canCut` are false.
Result<Pipelines> createPipelines(Context &context,
                                  std::span<const Kernel> kernels,
                                  const ProgramOptions &options,
                                  std::vector<bool> canCut = {});

} // namespace graphc::runtime::vulkan
