// Kernels that several tests use.
#pragma once

#include "graphc/kernel.hpp"

inline constexpr const char *kScale = R"(
  layout(local_size_x = 64) in;
  layout(binding = 0) readonly buffer X { float x[]; };
  layout(binding = 1) writeonly buffer Y { float y[]; };
  layout(push_constant) uniform Constants { float factor; };
  void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < y.length()) y[i] = x[i] * factor;
  })";

inline constexpr const char *kHistogram = R"(
  #extension GL_EXT_shader_atomic_float : require
  layout(local_size_x = 64) in;
  layout(binding = 0) readonly buffer X { float x[]; };
  layout(binding = 1) buffer Counts { uint counts[]; };
  layout(binding = 2) buffer Sums { float sums[]; };
  void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= x.length()) return;
    uint bin = uint(x[i]) % counts.length();
    atomicAdd(counts[bin], 1);
    atomicAdd(sums[bin], x[i]);
  })";

inline graphc::Tensor scale(graphc::Tensor x, graphc::Tensor factor,
                            graphc::BackwardFunction backward = {}) {
  static const auto kernel = graphc::Kernel::fromGlsl(kScale, "scale");
  graphc::Launch launch{{{x.shape()}},
                        {x.size()},
                        {{"factor", std::move(factor)}},
                        std::move(backward)};
  std::vector<graphc::Tensor> inputs;
  inputs.push_back(std::move(x));
  return kernel(std::move(inputs), std::move(launch))[0];
}
