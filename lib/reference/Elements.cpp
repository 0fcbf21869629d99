#include "lib/reference/Elements.h"

#include "lib/support/Half.h"

#include <algorithm>

namespace graphc::reference {
namespace {

/// Calls `visit` with a zero of the C++ type that stores an integer or a bool.
template <typename Visitor>
void withIntegerType(DType dtype, Visitor visit) {
  bool isSigned = isSignedInteger(dtype);
  switch (byteSize(dtype)) {
  case 1:
    return isSigned ? visit(int8_t()) : visit(uint8_t());
  case 2:
    return isSigned ? visit(int16_t()) : visit(uint16_t());
  case 4:
    return isSigned ? visit(int32_t()) : visit(uint32_t());
  default:
    return isSigned ? visit(int64_t()) : visit(uint64_t());
  }
}

template <typename Integer>
Integer saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value))
    return 0;
  if (value >= double(Limits::max()))
    return Limits::max();
  return value <= double(Limits::min()) ? Limits::min() : Integer(value);
}

template <typename Stored, typename Number, typename Convert = std::identity>
void read(const HostTensor &tensor, int64_t start,
          llvm::MutableArrayRef<Number> values, Convert convert = {}) {
  const Stored *source = tensor.data<Stored>() + start;
  for (Number &value : values)
    value = Number(convert(*source++));
}

template <typename Stored, typename Number, typename Convert = std::identity>
void write(HostTensor &tensor, int64_t start, llvm::ArrayRef<Number> values,
           Convert convert = {}) {
  Stored *target = tensor.mutableData<Stored>() + start;
  for (Number value : values)
    *target++ = Stored(convert(value));
}

} // namespace

void load(const HostTensor &tensor, int64_t start,
          llvm::MutableArrayRef<double> values) {
  switch (tensor.dtype()) {
  case DType::F16:
    return read<uint16_t>(tensor, start, values,
                          [](uint16_t bits) { return halfToFloat(bits); });
  case DType::BF16:
    return read<uint16_t>(tensor, start, values,
                          [](uint16_t bits) { return bfloatToFloat(bits); });
  case DType::F32:
    return read<float>(tensor, start, values);
  case DType::F64:
    return read<double>(tensor, start, values);
  default:
    withIntegerType(tensor.dtype(),
                    [&]<typename T>(T) { read<T>(tensor, start, values); });
  }
}

void load(const HostTensor &tensor, int64_t start,
          llvm::MutableArrayRef<int64_t> values) {
  assert(!isFloat(tensor.dtype()));
  withIntegerType(tensor.dtype(),
                  [&]<typename T>(T) { read<T>(tensor, start, values); });
}

void store(HostTensor &tensor, int64_t start, llvm::ArrayRef<double> values) {
  switch (tensor.dtype()) {
  case DType::Bool:
    return write<uint8_t>(tensor, start, values,
                          [](double x) { return x != 0; });
  case DType::F16:
    return write<uint16_t>(tensor, start, values,
                           [](double x) { return floatToHalf(roundToOdd(x)); });
  case DType::BF16:
    return write<uint16_t>(tensor, start, values, [](double x) {
      return floatToBfloat(roundToOdd(x));
    });
  case DType::F32:
    return write<float>(tensor, start, values);
  case DType::F64:
    return write<double>(tensor, start, values);
  default:
    withIntegerType(tensor.dtype(), [&]<typename T>(T) {
      write<T>(tensor, start, values, saturate<T>);
    });
  }
}

void store(HostTensor &tensor, int64_t start, llvm::ArrayRef<int64_t> values) {
  assert(!isFloat(tensor.dtype()));
  if (tensor.dtype() == DType::Bool)
    return write<uint8_t>(tensor, start, values,
                          [](int64_t x) { return x != 0; });
  withIntegerType(tensor.dtype(),
                  [&]<typename T>(T) { write<T>(tensor, start, values); });
}

} // namespace graphc::reference
