// Functions on tensors that are traced once and compiled as a whole.
#pragma once

#include "graphc/nest.hpp"

#include <functional>

namespace graphc {

/// What is behind `jit`, for callers whose types are known only at run time,
/// such as bindings to other languages. Copies share their traces.
class GRAPHC_EXPORT Traces {
public:
  Traces();

  /// Calls `function` on stand-ins if these `arguments` differ from all earlier
  /// ones in their `structure`, or in their tensors' types, shapes or devices.
  /// Then replays that trace, and gives its results with their `structure`.
  /// Other threads' calls wait while `function` runs.
  Flat call(Flat arguments, const std::function<Flat(Flat)> &function) const;

private:
  struct State;
  std::shared_ptr<State> state;
};

/// What `jit` returns. Copies share their traces.
template <typename Function>
class Jitted {
public:
  explicit Jitted(Function function) : function(std::move(function)) {}

  template <typename... Arguments>
  auto operator()(Arguments... arguments) const {
    using Tuple = std::tuple<detail::Traced<Arguments>...>;
    using Result = detail::Traced<
        std::decay_t<decltype(std::apply(function, std::declval<Tuple &>()))>>;
    auto trace = [this](Flat placeholders) {
      auto unpacked = detail::Unflatten{std::move(placeholders)}.next<Tuple>();
      Flat results;
      detail::flatten<Result>(std::apply(function, unpacked), results);
      return results;
    };
    Flat flat;
    flat.tensors.reserve(sizeof...(Arguments));
    (detail::flatten<detail::Traced<Arguments>>(std::move(arguments), flat),
     ...);
    // Its address stands for the C++ types of the arguments.
    static char signature;
    detail::flatten(reinterpret_cast<std::uintptr_t>(&signature), flat);
    return detail::Unflatten{traces.call(std::move(flat), trace)}
        .next<Result>();
  }

private:
  mutable Function function;
  Traces traces;
};

/// Runs `function` once for each set of argument types, shapes and structures,
/// and replays that trace afterwards. It takes and returns nests of tensors.
/// Only arguments vary: what the function captures keeps the value that it had
/// when it was traced.
template <typename Function>
Jitted<Function> jit(Function function) {
  return Jitted<Function>(std::move(function));
}

} // namespace graphc
