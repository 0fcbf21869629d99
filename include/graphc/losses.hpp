// Losses, as PyTorch defines them. They compute in f32 at least.
#pragma once

#include "graphc/tensor.hpp"

namespace graphc {

/// What becomes of the losses of single elements. `Keep` returns them all.
enum class Reduction : std::uint8_t { Mean, Sum, Keep };

struct CrossEntropyOptions {
  /// The share of each target that is spread evenly over all classes.
  double labelSmoothing = 0;
  /// A label that adds no loss, and that the mean does not count.
  std::int64_t ignoreIndex = -100;
  Reduction reduction = Reduction::Mean;
  /// The axis of the classes.
  std::int64_t axis = 1;
};

/// `labels` are integers, in the shape of `logits` without the classes. One
/// that is neither a class nor ignored gives NaN.
GRAPHC_EXPORT Tensor crossEntropy(Tensor logits, Tensor labels,
                                  const CrossEntropyOptions &options = {});

/// In these, `target` has the shape of the first operand, or no axes.
GRAPHC_EXPORT Tensor bceWithLogits(Tensor logits, Tensor target,
                                   Reduction reduction = Reduction::Mean);
GRAPHC_EXPORT Tensor mseLoss(Tensor prediction, Tensor target,
                             Reduction reduction = Reduction::Mean);
GRAPHC_EXPORT Tensor l1Loss(Tensor prediction, Tensor target,
                            Reduction reduction = Reduction::Mean);
/// Half the squared error up to `delta`, and linear beyond it.
GRAPHC_EXPORT Tensor huberLoss(Tensor prediction, Tensor target,
                               double delta = 1,
                               Reduction reduction = Reduction::Mean);

} // namespace graphc
