// Turns integers that the device computes into extents. Each call that finds
// one makes the program wait there.
#pragma once

#include "lib/onnx/Node.h"

namespace graphc::onnx {

/// What an operator knows of the integers that it needs.
struct SizeLimits {
  Range range;
  /// Whether all values beyond an end of `range` mean the same as that end.
  /// Otherwise a run that computes one is refused.
  bool clamps = false;
  /// The range is of no use if several of the integers are computed.
  bool onlyAlone = false;
};

/// The elements of input `index`: known if they can be, and else computed.
Dims sizesInput(const Node &node, size_t index, SizeLimits limits);

/// The elements of a short list of integers or bools. The ones that are not
/// known become symbols called `role`. `what` starts the refusal of one without
/// an upper bound.
Dims computedSizes(const Node &node, const Tensor &list, llvm::StringRef role,
                   SizeLimits limits, const std::string &what);

/// A single integer from 0 to `most`.
Dim computedCount(const Node &node, const Tensor &count, const Dim &most);

/// 1 or 0, for a single bool. It specialises on no input.
Dim computedCondition(const Node &node, const Tensor &condition);

} // namespace graphc::onnx
