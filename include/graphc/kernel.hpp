// Compute shaders of your own, as operations on tensors.
#pragma once

#include "graphc/grad.hpp"

#include <map>

namespace graphc {

struct KernelOutput {
  Shape shape;
  DType dtype = DType::F32;
  /// Whether it starts as zeros, as it must for atomics. Otherwise the kernel
  /// has to write every element.
  bool zeroed = false;
};

/// What a call of a kernel needs beside its inputs.
struct Launch {
  std::vector<KernelOutput> outputs;
  /// Invocations along up to three axes, x first. Each is rounded up to whole
  /// workgroups, so the kernel must check its bounds.
  Shape grid;
  /// Each push constant by name: a number, or a tensor with as many elements.
  std::map<std::string, Tensor> constants = {};
  /// Gives the gradients of the inputs, as for `customGradient`. Without it,
  /// differentiating the call is an error.
  BackwardFunction backward = {};
};

/// A compute shader. In order of binding, its readonly buffers are the inputs
/// and the others the outputs. It belongs to no device, and copies share it.
class GRAPHC_EXPORT Kernel {
public:
  /// Macros for GLSL's preprocessor.
  using Defines = std::map<std::string, std::string>;

  /// `name` is for messages and profiles.
  static Kernel fromGlsl(const std::string &source,
                         const std::string &name = "kernel",
                         const Defines &defines = {});
  static Kernel fromSpirv(const std::vector<std::uint32_t> &words,
                          const std::string &name = "kernel");
  /// Reads a file of either kind. GLSL may `#include` the files beside it.
  static Kernel load(const std::string &path, const Defines &defines = {});

  const std::string &name() const;

  /// The outputs. Like any operation, it only adds to the trace.
  std::vector<Tensor> operator()(std::vector<Tensor> inputs,
                                 Launch launch) const;

private:
  struct Code;
  explicit Kernel(std::shared_ptr<const Code> code) : code(std::move(code)) {}
  std::shared_ptr<const Code> code;
};

struct GradCheckOptions {
  /// How far an element moves to each side, times its size if that is above 1.
  double step = 1e-2;
  /// The difference allowed, as a fraction of an input's largest gradient.
  double tolerance = 1e-2;
  /// Of an input with more elements, about this many are tried.
  std::int64_t samples = 64;
};

/// Compares the gradient of a random weighting of `function`'s float results
/// with central differences, for each float input. Returns the worst
/// difference, in the unit of `tolerance`; beyond that, it throws an `Error`
/// that names the input and the element.
GRAPHC_EXPORT double gradCheck(const TensorFunction &function,
                               const std::vector<Tensor> &inputs,
                               const GradCheckOptions &options = {});

} // namespace graphc
