// Transactions: any number of results for one submit and one wait on each
// device that they are on.
#pragma once

#include "graphc/tensor.hpp"

#include <array>
#include <functional>

namespace graphc {

/// See quantize.hpp.
template <typename Part>
struct Quantized;

template <typename Result>
class Future;

namespace detail {

/// A submitted transaction.
class GRAPHC_EXPORT Receipt {
public:
  explicit Receipt(const std::vector<Tensor> &tensors);
  bool ready() const;
  const std::vector<Array> &get() const;

private:
  struct State;
  std::shared_ptr<State> state;
};

/// Reading one tensor gives an Array, and any other number a std::array.
template <typename... Tensors>
using ArraysFor =
    std::enable_if_t<(std::is_convertible_v<Tensors, Tensor> && ...),
                     std::conditional_t<sizeof...(Tensors) == 1, Array,
                                        std::array<Array, sizeof...(Tensors)>>>;

/// Reads `tensors`. The result is what `assemble` makes of their values.
template <typename Result, typename Assemble>
Future<Result> futureOf(const std::vector<Tensor> &tensors, Assemble assemble) {
  return {Receipt(tensors), std::move(assemble)};
}

} // namespace detail

/// Results on their way to the host. Copies share them, and dropping a future
/// never waits.
template <typename Result>
class Future {
public:
  /// Whether `get` would return without waiting.
  bool ready() const { return receipt.ready(); }
  /// Waits if it must. It may be called again.
  Result get() const { return assemble(receipt.get()); }

private:
  template <typename Other, typename Function>
  friend Future<Other> detail::futureOf(const std::vector<Tensor> &, Function);
  using Assemble = std::function<Result(const std::vector<Array> &)>;

  Future(detail::Receipt receipt, Assemble assemble)
      : receipt(std::move(receipt)), assemble(std::move(assemble)) {}

  detail::Receipt receipt;
  Assemble assemble;
};

/// Compiles what is new, submits, and returns without waiting for the device.
inline Future<std::vector<Array>>
readAsync(const std::vector<Tensor> &tensors) {
  return detail::futureOf<std::vector<Array>>(
      tensors, [](const std::vector<Array> &arrays) { return arrays; });
}

template <typename... Tensors>
Future<detail::ArraysFor<Tensors...>> readAsync(const Tensors &...tensors) {
  auto assemble = [](const std::vector<Array> &arrays) {
    detail::ArraysFor<Tensors...> result;
    if constexpr (sizeof...(Tensors) == 1)
      result = arrays[0];
    else
      for (std::size_t i = 0; i != result.size(); ++i)
        result[i] = arrays[i];
    return result;
  };
  return detail::futureOf<detail::ArraysFor<Tensors...>>(
      std::vector<Tensor>{Tensor(tensors)...}, assemble);
}

/// The values, in order. The tensors stay on their devices too.
inline std::vector<Array> read(const std::vector<Tensor> &tensors) {
  return readAsync(tensors).get();
}

template <typename... Tensors>
detail::ArraysFor<Tensors...> read(const Tensors &...tensors) {
  return readAsync(tensors...).get();
}

/// Submits the work for these tensors, and neither waits nor reads them.
GRAPHC_EXPORT void eval(const std::vector<Tensor> &tensors);

template <typename... Tensors, typename = detail::ArraysFor<Tensors...>>
void eval(const Tensors &...tensors) {
  eval(std::vector<Tensor>{Tensor(tensors)...});
}

/// Collects the tensors of one read from several places.
class Transaction {
public:
  /// Returns the position of the tensor's value among the results.
  std::size_t add(Tensor tensor) {
    tensors.push_back(std::move(tensor));
    return tensors.size() - 1;
  }
  /// The positions of its parts, as a `Quantized<std::size_t>` for `resultAt`.
  template <typename Part>
  auto add(const Quantized<Part> &tensor) {
    return tensor.map([this](const Part &part) { return add(part); });
  }
  std::size_t size() const { return tensors.size(); }

  std::vector<Array> read() const { return graphc::read(tensors); }
  Future<std::vector<Array>> readAsync() const {
    return graphc::readAsync(tensors);
  }

private:
  std::vector<Tensor> tensors;
};

} // namespace graphc
