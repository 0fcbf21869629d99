// Nests: the arguments and results of functions under `jit`.
//
// A nest is a tensor, which may be undefined, or a vector, array, pair, tuple,
// map from strings or struct of nests. A struct can be made without arguments,
// and has a `visit` that names all of its members:
//
//   struct Layer {
//     gc::Tensor weight, bias;
//     int stride = 1;
//     template <typename F> void visit(F &&f) {
//       f("weight", weight), f("bias", bias), f("stride", stride);
//     }
//   };
//
// Numbers, enums and strings inside a nest are part of its structure.
#pragma once

#include "graphc/tensor.hpp"

#include <cstring>
#include <map>
#include <tuple>

namespace graphc {

/// A nest, taken apart.
struct Flat {
  /// In the order of the members, and of a map's keys.
  std::vector<Tensor> tensors;
  /// Bytes that stand for all the rest.
  std::string structure;
};

namespace detail {

template <typename T>
inline constexpr bool kIsVector = false;
template <typename T>
inline constexpr bool kIsVector<std::vector<T>> = true;

template <typename T>
inline constexpr bool kIsMap = false;
template <typename T, typename Less>
inline constexpr bool kIsMap<std::map<std::string, T, Less>> = true;

template <typename T>
inline constexpr bool kIsPlain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

struct IgnoreMember {
  template <typename T>
  void operator()(const char *, T &) const {}
};
template <typename T, typename = void>
inline constexpr bool kHasVisit = false;
template <typename T>
inline constexpr bool
    kHasVisit<T, decltype(std::declval<T &>().visit(IgnoreMember()))> = true;

/// Calls `each` with the members of a struct, array, pair or tuple.
template <typename T, typename Each>
void forEachMember(T &value, Each each) {
  if constexpr (kHasVisit<T>)
    value.visit([&](const auto &, auto &member) { each(member); });
  else
    std::apply([&](auto &...members) { (each(members), ...); }, value);
}

/// Adds a nest to `flat`.
template <typename T>
void flatten(T value, Flat &flat) {
  if constexpr (std::is_same_v<T, Tensor>) {
    detail::flatten(value.isDefined(), flat);
    if (value.isDefined())
      flat.tensors.push_back(std::move(value));
  } else if constexpr (kIsPlain<T>) {
    flat.structure.append(reinterpret_cast<const char *>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    detail::flatten(value.size(), flat);
    flat.structure += value;
  } else if constexpr (kIsVector<T>) {
    detail::flatten(value.size(), flat);
    for (auto &&item : value)
      detail::flatten<typename T::value_type>(std::move(item), flat);
  } else if constexpr (kIsMap<T>) {
    detail::flatten(value.size(), flat);
    for (auto &[key, item] : value) {
      detail::flatten(key, flat);
      detail::flatten(std::move(item), flat);
    }
  } else {
    detail::forEachMember(
        value, [&](auto &member) { detail::flatten(std::move(member), flat); });
  }
}

/// Undoes `flatten`.
struct Unflatten {
  template <typename T>
  void into(T &value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      value = next<bool>() ? std::move(flat.tensors[nextTensor++]) : Tensor();
    } else if constexpr (kIsPlain<T>) {
      std::memcpy(&value, flat.structure.data() + nextByte, sizeof value);
      nextByte += sizeof value;
    } else if constexpr (std::is_same_v<T, std::string>) {
      auto size = next<std::size_t>();
      value = flat.structure.substr(nextByte, size);
      nextByte += size;
    } else if constexpr (kIsVector<T> || kIsMap<T>) {
      value.clear();
      for (auto count = next<std::size_t>(); count > 0; --count) {
        if constexpr (kIsMap<T>)
          into(value[next<std::string>()]);
        else
          value.push_back(next<typename T::value_type>());
      }
    } else {
      detail::forEachMember(value,
                            [this](auto &member) { this->into(member); });
    }
  }

  template <typename T>
  T next() {
    T value{};
    into(value);
    return value;
  }

  Flat flat;
  std::size_t nextTensor = 0, nextByte = 0;
};

/// A number that is an argument by itself arrives as a tensor.
template <typename T>
using Traced = std::conditional_t<std::is_arithmetic_v<T>, Tensor, T>;

} // namespace detail
} // namespace graphc
