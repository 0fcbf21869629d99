#include "graphc/losses.hpp"

#include "graphc/grad.hpp"
#include "graphc/nn.hpp"
#include "lib/train/Operands.h"

using namespace graphc::train;

namespace graphc {
namespace {

Tensor reduce(Tensor losses, Reduction reduction) {
  if (reduction == Reduction::Keep)
    return losses;
  return reduction == Reduction::Sum ? sum(std::move(losses))
                                     : mean(std::move(losses));
}

/// Broadcasting [N, 1] with [N] would compare every pair without a word.
std::pair<Tensor, Tensor> operands(const char *call, Tensor x, Tensor target) {
  if (target.ndim() > 0 && target.shape() != x.shape())
    fail("{}: the target must have the shape {}, not {}", call,
         quote(x.shape()), quote(target.shape()));
  return {widen(std::move(x)), widen(std::move(target))};
}

Tensor difference(const char *call, Tensor prediction, Tensor target) {
  auto [x, y] = operands(call, std::move(prediction), std::move(target));
  return std::move(x) - std::move(y);
}

/// Gives the largest element, which counts as a constant, and what must be
/// added to it. The gradient starts from `x` again, so that no powers are
/// stored.
TensorFunction logSumExp(int64_t axis) {
  using Tensors = std::vector<Tensor>;
  return customGradient(
      [axis](Tensors x) {
        Tensor largest = max(x[0], axis, true);
        return Tensors{largest, log(sum(exp(x[0] - largest), axis, true))};
      },
      [](Tensors x, Tensors sums, Tensors cotangents) {
        return Tensors{exp(x[0] - sums[0] - sums[1]) * cotangents[1]};
      });
}

} // namespace

// The label's logit is picked by a sum over a mask that is never stored. Unlike
// a gather it joins the row's other reductions, and its gradient is
// elementwise.
Tensor crossEntropy(Tensor logits, Tensor labels,
                    const CrossEntropyOptions &options) {
  Tensor x = std::move(logits), given = std::move(labels);
  requireWithin("crossEntropy", "labelSmoothing", options.labelSmoothing, 0, 1);
  if (options.axis < -x.ndim() || options.axis >= x.ndim())
    fail("crossEntropy: the logits {} have no axis {} for the classes",
         quote(x.shape()), options.axis);
  int64_t axis = (options.axis + x.ndim()) % x.ndim(), classes = x.shape(axis);
  Shape rows = x.shape();
  rows.erase(rows.begin() + axis);
  if (!isInteger(given.dtype()) || given.shape() != rows)
    fail("crossEntropy: with the classes along axis {} of {}, the labels must "
         "be integers of the shape {}, not {}",
         axis, quote(x.shape()), quote(rows), describe(given));

  Tensor wide = astype(expandDims(std::move(given), axis), DType::I64);
  Tensor counts = wide != options.ignoreIndex;
  // An ignored row may hold anything, and must give no NaN to the gradient.
  // It is cleared before widening, so that the logits are stored narrow.
  x = widen(where(counts, std::move(x), 0.0));
  Tensor isClass = (wide >= 0) & (wide < classes);
  Tensor label = astype(wide, DType::I32);
  Shape along(x.ndim() - axis, 1);
  along[0] = classes;
  Tensor isLabel = reshape(arange(classes, DType::I32, x.device()), along) ==
                   std::move(label);

  std::vector<Tensor> sums = logSumExp(axis)({x});
  Tensor picked = sum(where(std::move(isLabel), x, 0.0), axis, true) - sums[0];
  if (double share = options.labelSmoothing; share != 0)
    picked = picked * (1 - share) + (mean(x, axis, true) - sums[0]) * share;
  Tensor losses = sums[1] - std::move(picked);
  losses = where(counts, where(isClass, std::move(losses), NAN), 0.0);
  if (options.reduction != Reduction::Mean)
    return reduce(reshape(std::move(losses), rows), options.reduction);
  // With the count first, the gradient can be part of the rows' kernel.
  return 1.0 / sum(astype(counts, x.dtype())) * sum(std::move(losses));
}

Tensor bceWithLogits(Tensor logits, Tensor target, Reduction reduction) {
  auto [x, y] = operands("bceWithLogits", std::move(logits), std::move(target));
  // As two terms, neither of which cancels for a confident logit.
  return reduce(y * softplus(-x) + (1.0 - y) * softplus(x), reduction);
}

Tensor mseLoss(Tensor prediction, Tensor target, Reduction reduction) {
  return reduce(
      square(difference("mseLoss", std::move(prediction), std::move(target))),
      reduction);
}

Tensor l1Loss(Tensor prediction, Tensor target, Reduction reduction) {
  return reduce(
      abs(difference("l1Loss", std::move(prediction), std::move(target))),
      reduction);
}

Tensor huberLoss(Tensor prediction, Tensor target, double delta,
                 Reduction reduction) {
  if (!(delta > 0))
    fail("huberLoss: delta must be positive, not {}", delta);
  Tensor error =
      abs(difference("huberLoss", std::move(prediction), std::move(target)));
  return reduce(
      where(error < delta, square(error) * 0.5, (error - delta / 2) * delta),
      reduction);
}

} // namespace graphc
