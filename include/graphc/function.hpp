// Functions on tensors that are compiled as a whole: traced ones, and models.
#pragma once

#include "graphc/tensor.hpp"

#include <functional>
#include <tuple>

namespace graphc {
namespace detail {

/// Nested tensors as a list, with the length of each vector that held some.
struct Flat {
  std::vector<Tensor> tensors;
  std::vector<std::int64_t> lengths;
};

template <typename T>
inline constexpr bool kIsVector = false;
template <typename T>
inline constexpr bool kIsVector<std::vector<T>> = true;

/// Takes a tensor, a number, or a vector, array, pair or tuple of such.
template <typename T>
void flatten(T value, Flat &flat) {
  if constexpr (std::is_convertible_v<T, Tensor>) {
    flat.tensors.emplace_back(std::move(value));
  } else if constexpr (kIsVector<T>) {
    flat.lengths.push_back(static_cast<std::int64_t>(value.size()));
    for (auto &item : value)
      detail::flatten(std::move(item), flat);
  } else {
    std::apply(
        [&](auto &...items) { (detail::flatten(std::move(items), flat), ...); },
        value);
  }
}

/// Undoes `flatten`.
struct Unflatten {
  template <typename T>
  void into(T &value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      value = std::move(flat.tensors[nextTensor++]);
    } else if constexpr (kIsVector<T>) {
      value.resize(static_cast<std::size_t>(flat.lengths[nextLength++]));
      for (auto &item : value)
        into(item);
    } else {
      std::apply([&](auto &...items) { (into(items), ...); }, value);
    }
  }

  Flat flat;
  std::size_t nextTensor = 0, nextLength = 0;
};

/// A number arrives in a traced function as a tensor.
template <typename T>
using Traced = std::conditional_t<std::is_arithmetic_v<T>, Tensor, T>;

/// The traces of one function, by the types of its arguments.
class GRAPHC_EXPORT Traces {
public:
  Traces();
  /// `signature` stands for the C++ types of the arguments.
  Flat call(const void *signature, Flat arguments,
            const std::function<Flat(Flat)> &function) const;

private:
  struct State;
  std::shared_ptr<State> state;
};

} // namespace detail

/// What `jit` returns. Copies share their traces.
template <typename Function>
class Jitted {
public:
  explicit Jitted(Function function) : function(std::move(function)) {}

  template <typename... Arguments>
  auto operator()(Arguments... arguments) const {
    using Tuple = std::tuple<detail::Traced<Arguments>...>;
    auto trace = [this](detail::Flat placeholders) {
      Tuple unpacked;
      detail::Unflatten{std::move(placeholders)}.into(unpacked);
      detail::Flat results;
      detail::flatten(std::apply(function, unpacked), results);
      return results;
    };
    detail::Flat flat;
    flat.tensors.reserve(sizeof...(Arguments));
    (detail::flatten(std::move(arguments), flat), ...);
    std::decay_t<decltype(std::apply(function, std::declval<Tuple &>()))>
        result;
    static char signature;
    detail::Unflatten{traces.call(&signature, std::move(flat), trace)}.into(
        result);
    return result;
  }

private:
  mutable Function function;
  detail::Traces traces;
};

/// Runs `function` once for each set of argument types and shapes, and replays
/// that trace afterwards. It takes and returns tensors, or vectors, arrays,
/// pairs and tuples of them. Only arguments vary: what the function captures
/// keeps the value that it had when it was traced.
template <typename Function>
Jitted<Function> jit(Function function) {
  return Jitted<Function>(std::move(function));
}

/// An ONNX file or a compiled module, as a function. Copies share it.
class GRAPHC_EXPORT Model {
public:
  /// Reads an `.onnx` or `.gcm` file. `precision` is F32 for the declared
  /// types, or F16 for the policy of `graphc compile --precision f16`.
  static Model load(const std::string &path, DType precision = DType::F32);

  const std::vector<std::string> &inputNames() const;

  /// The outputs, in the file's order, on the device of the inputs. A call with
  /// new shapes compiles; running is lazy, as for any other operation.
  std::vector<Tensor> operator()(std::vector<Tensor> inputs) const;

private:
  class State;
  explicit Model(std::shared_ptr<State> state) : state(std::move(state)) {}
  std::shared_ptr<State> state;
};

} // namespace graphc
