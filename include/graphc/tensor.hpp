// Tensors on a device, and the ways to make them.
#pragma once

#include "graphc/array.hpp"
#include "graphc/device.hpp"

#include <initializer_list>
#include <utility>

namespace graphc {

/// A cheap handle to an immutable value, which is computed when it is needed.
/// Functions take tensors by value, so that a temporary is known to be dead and
/// is never stored.
class GRAPHC_EXPORT Tensor {
public:
  /// No tensor, as for a bias that is left out.
  Tensor() = default;
  /// A number has no axes and no device. It takes the type of the tensor that
  /// it meets, unless it is a float and that is not.
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Tensor(T number) : Tensor(fromNumber(&number, dtypeFor<T>())) {}

  Tensor(const Tensor &other) noexcept;
  Tensor(Tensor &&other) noexcept : node(std::exchange(other.node, nullptr)) {}
  Tensor &operator=(Tensor other) noexcept {
    // The old value goes now, rather than with the caller's whole expression.
    Tensor old(std::move(other));
    std::swap(node, old.node);
    return *this;
  }
  ~Tensor() {
    if (node)
      release();
  }

  bool isDefined() const { return node != nullptr; }
  DType dtype() const;
  const Shape &shape() const;
  /// One extent. Here as everywhere, a negative axis counts from the end.
  std::int64_t shape(std::int64_t axis) const;
  std::int64_t ndim() const;
  /// The number of elements.
  std::int64_t size() const;
  Device device() const;

  /// A copy on another device. It reads the tensor, and so waits for it.
  Tensor to(const Device &device) const;
  /// One position of the first axis.
  Tensor operator[](std::int64_t position) const &;
  Tensor operator[](std::int64_t position) &&;

private:
  friend struct detail::Access;
  static Tensor fromNumber(const void *number, DType dtype);
  void release() noexcept;

  void *node = nullptr;
};

/// Each of these copies the elements before it returns.
GRAPHC_EXPORT Tensor tensor(const void *data, DType dtype, Shape shape,
                            const Device &device = {});

inline Tensor tensor(const Array &array, const Device &device = {}) {
  return tensor(array.bytes(), array.dtype(), array.shape(), device);
}

template <typename T>
Tensor tensor(const T *data, Shape shape, const Device &device = {}) {
  return tensor(data, dtypeFor<T>(), std::move(shape), device);
}

namespace detail {
GRAPHC_EXPORT void checkElementCount(std::size_t count, const Shape &shape);
} // namespace detail

template <typename T>
Tensor tensor(const std::vector<T> &data, Shape shape,
              const Device &device = {}) {
  detail::checkElementCount(data.size(), shape);
  if constexpr (std::is_same_v<T, bool>)
    return tensor(std::vector<std::uint8_t>(data.begin(), data.end()).data(),
                  DType::Bool, std::move(shape), device);
  else
    return tensor(data.data(), std::move(shape), device);
}

template <typename T>
Tensor tensor(std::initializer_list<T> data, Shape shape,
              const Device &device = {}) {
  return tensor(std::vector<T>(data), std::move(shape), device);
}

/// Without a shape, the tensor has one axis.
template <typename T>
Tensor tensor(const std::vector<T> &data) {
  return tensor(data, {static_cast<std::int64_t>(data.size())});
}

template <typename T>
Tensor tensor(std::initializer_list<T> data) {
  return tensor(std::vector<T>(data));
}

/// `value` is a number, or a tensor that broadcasts to `shape` and keeps its
/// device.
GRAPHC_EXPORT Tensor full(Shape shape, Tensor value, DType dtype = DType::F32,
                          const Device &device = {});
GRAPHC_EXPORT Tensor zeros(Shape shape, DType dtype = DType::F32,
                           const Device &device = {});
GRAPHC_EXPORT Tensor ones(Shape shape, DType dtype = DType::F32,
                          const Device &device = {});
GRAPHC_EXPORT Tensor zerosLike(const Tensor &like);
GRAPHC_EXPORT Tensor onesLike(const Tensor &like);
/// 0, 1, ..., `stop` - 1.
GRAPHC_EXPORT Tensor arange(std::int64_t stop, DType dtype = DType::I32,
                            const Device &device = {});
GRAPHC_EXPORT Tensor arange(std::int64_t start, std::int64_t stop,
                            std::int64_t step = 1, DType dtype = DType::I32,
                            const Device &device = {});
/// Fractions would be truncated without a word: use `linspace`.
template <typename Stop,
          std::enable_if_t<std::is_floating_point_v<Stop>, int> = 0>
Tensor arange(Stop, DType = DType::I32, const Device & = {}) = delete;
template <typename Start, typename Stop, typename Step = int,
          std::enable_if_t<
              std::is_floating_point_v<std::common_type_t<Start, Stop, Step>>,
              int> = 0>
Tensor arange(Start, Stop, Step = 1, DType = DType::I32,
              const Device & = {}) = delete;
/// `count` evenly spaced values, with both ends.
GRAPHC_EXPORT Tensor linspace(double start, double stop, std::int64_t count,
                              DType dtype = DType::F32,
                              const Device &device = {});
GRAPHC_EXPORT Tensor eye(std::int64_t size, DType dtype = DType::F32,
                         const Device &device = {});

/// Reads the tensor, and prints it as an Array.
GRAPHC_EXPORT std::ostream &operator<<(std::ostream &out, const Tensor &tensor);

} // namespace graphc
