// Element types of tensors.
#pragma once

#include <cstddef>
#include <cstdint>

namespace graphc {

/// The values are stored in modules and never change.
enum class DType : std::uint8_t {
  Bool, ///< One byte, 0 or 1.
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
};

constexpr bool isFloat(DType type) { return type >= DType::F16; }

constexpr bool isSignedInteger(DType type) {
  return type >= DType::I8 && type <= DType::I64;
}

constexpr bool isUnsignedInteger(DType type) {
  return type >= DType::U8 && type <= DType::U64;
}

constexpr bool isInteger(DType type) {
  return isSignedInteger(type) || isUnsignedInteger(type);
}

/// Bytes that one element takes.
constexpr std::size_t byteSize(DType type) {
  constexpr std::uint8_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<std::size_t>(type)];
}

/// The name in messages and JSON, such as "f32".
constexpr const char *toString(DType type) {
  constexpr const char *names[] = {"bool", "i8",  "i16", "i32", "i64",
                                   "u8",   "u16", "u32", "u64", "f16",
                                   "bf16", "f32", "f64"};
  return names[static_cast<std::size_t>(type)];
}

} // namespace graphc
