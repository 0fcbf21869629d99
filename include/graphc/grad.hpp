// Gradients of functions on tensors, by reverse-mode differentiation.
#pragma once

#include "graphc/function.hpp"

namespace graphc {

using TensorFunction = std::function<std::vector<Tensor>(std::vector<Tensor>)>;

struct Differentiated {
  /// What the function returned.
  std::vector<Tensor> results;
  /// Of the first result, for each argument, with that argument's type.
  std::vector<Tensor> gradients;
};

/// Runs `function` once. Its arguments are floats, and so is its first result,
/// which has no axes. Inside it, what depends on an argument cannot be read.
GRAPHC_EXPORT Differentiated differentiate(const TensorFunction &function,
                                           std::vector<Tensor> arguments);

/// The same value, which every gradient treats as a constant.
GRAPHC_EXPORT Tensor stopGradient(Tensor x);

/// Gives the gradient of each input, or an undefined tensor for zeros. There is
/// a cotangent, the loss's gradient, for each output.
using BackwardFunction = std::function<std::vector<Tensor>(
    std::vector<Tensor> inputs, std::vector<Tensor> outputs,
    std::vector<Tensor> cotangents)>;

/// `forward`, with `backward` in place of the gradient of its operations. Both
/// are traced like any other code, `backward` only while differentiating.
GRAPHC_EXPORT TensorFunction customGradient(TensorFunction forward,
                                            BackwardFunction backward);

namespace detail {

template <typename T>
Flat flatOf(T nest) {
  Flat flat;
  detail::flatten(std::move(nest), flat);
  return flat;
}

/// `nest` with `tensors` in place of its own.
template <typename T>
T refill(Flat nest, std::vector<Tensor> tensors) {
  nest.tensors = std::move(tensors);
  T value;
  Unflatten{std::move(nest)}.into(value);
  return value;
}

/// A function's result with `gradients` in place of its scalar.
template <typename Gradients>
Gradients withGradients(Tensor, Gradients gradients) {
  return gradients;
}
template <typename Gradients, typename Rest>
auto withGradients(std::pair<Tensor, Rest> result, Gradients gradients) {
  return std::pair(std::move(gradients), std::move(result.second));
}
template <typename Gradients, typename... Rest>
auto withGradients(std::tuple<Tensor, Rest...> result, Gradients gradients) {
  return std::apply(
      [&](Tensor &, Rest &...rest) {
        return std::tuple(std::move(gradients), std::move(rest)...);
      },
      result);
}

} // namespace detail

/// A function that gives the pair of `function`'s result and its gradient with
/// respect to the first argument. That is a tensor or any nest of them that
/// `jit` takes, and the gradient has the same form. Other arguments are passed
/// on. `function` returns a scalar, or a pair or tuple that starts with one.
template <typename Function>
auto valueAndGrad(Function function) {
  return [function = std::move(function)](auto first, auto &&...rest) {
    using First = detail::Traced<decltype(first)>;
    using Result = std::decay_t<
        std::invoke_result_t<const Function &, First &, decltype(rest)...>>;
    auto given = detail::flatOf<First>(std::move(first));
    decltype(given) returned;
    std::vector<Tensor> arguments = std::exchange(given.tensors, {});
    Differentiated all = differentiate(
        [&](std::vector<Tensor> variables) {
          First nest = detail::refill<First>(given, std::move(variables));
          detail::flatten(function(nest, std::forward<decltype(rest)>(rest)...),
                          returned);
          return std::exchange(returned.tensors, {});
        },
        std::move(arguments));
    return std::pair(
        detail::refill<Result>(std::move(returned), std::move(all.results)),
        detail::refill<First>(std::move(given), std::move(all.gradients)));
  };
}

/// As `valueAndGrad`, but the gradient takes the place of the scalar: it is
/// returned alone, or first in the pair or tuple.
template <typename Function>
auto grad(Function function) {
  return [both = valueAndGrad(std::move(function))](auto first,
                                                    auto &&...rest) {
    auto all = both(std::move(first), std::forward<decltype(rest)>(rest)...);
    return detail::withGradients(std::move(all.first), std::move(all.second));
  };
}

} // namespace graphc
