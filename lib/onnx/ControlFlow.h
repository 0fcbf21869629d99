// Builds branches and loops from functions that import their contents.
#pragma once

#include "lib/onnx/Node.h"

namespace graphc::onnx {

using Tensors = std::vector<Tensor>;

/// Calls `build`. If that refuses, it leaves nothing behind and gives the
/// reason.
std::optional<std::string> attempt(const Node &node,
                                   llvm::function_ref<void()> build);

/// The results of `yes` where `condition` is positive, and else those of `no`.
Tensors buildIf(const Node &node, const Dim &condition,
                llvm::function_ref<Tensors()> yes,
                llvm::function_ref<Tensors()> no);

struct StepResult {
  /// The next carried values, and then those that are collected.
  Tensors values;
  /// 0 ends the loop, and 1 lets it go on.
  Dim goesOn = 1;
};

/// May be called any number of times while one loop is built.
using LoopBody =
    llvm::function_ref<StepResult(const Dim &step, ArrayRef<Tensor> carried)>;

/// At most `count` steps, which may be `kUnbounded`, and none if `starts` is 0.
/// Gives the last carried values, and then the collected ones along a new first
/// axis.
Tensors buildLoop(const Node &node, const Dim &count, const Dim &starts,
                  ArrayRef<Tensor> carried, LoopBody body);

/// The same with each step written out, which needs conditions that are
/// constants.
Tensors unrollLoop(int64_t count, ArrayRef<Tensor> carried, LoopBody body);

/// Up to this many steps are written out, so that they fuse with one another.
/// Each costs its own kernels.
inline constexpr int64_t kShortLoop = 4;

/// Exactly `count` steps, written out if they are few.
Tensors repeat(const Node &node, const Dim &count, ArrayRef<Tensor> carried,
               LoopBody body);

/// The position of `x` along `axis` that a loop over all of it reads at `step`.
Tensor pickStep(const Tensor &x, int64_t axis, const Dim &step,
                bool backwards = false);
/// Reverses an axis.
Tensor flip(const Tensor &x, int64_t axis);

} // namespace graphc::onnx
