// What all of the tensor API shares: shapes, errors and element types.
#pragma once

#include "graphc/dtype.hpp"

#include <stdexcept>
#include <type_traits>
#include <vector>

#define GRAPHC_EXPORT __attribute__((visibility("default")))

namespace graphc {

using Shape = std::vector<std::int64_t>;

/// Every failure of the tensor API. The message names the call and the cause.
class GRAPHC_EXPORT Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The device has too little memory. It stays usable, and so do all tensors.
class GRAPHC_EXPORT OutOfMemory : public Error {
public:
  using Error::Error;
};

/// The element type that holds the C++ number type `T`.
template <typename T>
constexpr DType dtypeFor() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  if (std::is_same_v<T, bool>)
    return DType::Bool;
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? DType::F32 : DType::F64;
  int step = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T) / 2);
  DType first = std::is_signed_v<T> ? DType::I8 : DType::U8;
  return static_cast<DType>(static_cast<int>(first) + step);
}

/// Not part of the API.
namespace detail {
struct Access;
} // namespace detail

} // namespace graphc
