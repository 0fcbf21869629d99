#include "lib/support/HostTensor.h"

#include "lib/support/Half.h"

#include <cassert>
#include <cmath>
#include <limits>

namespace graphc {
namespace {

/// Calls `visit` with a null pointer to the C++ type of a type that has one.
template <typename Visitor>
auto withNativeType(DType type, Visitor visit) {
  switch (type) {
  case DType::Bool:
  case DType::U8:
    return visit(static_cast<uint8_t *>(nullptr));
  case DType::I8:
    return visit(static_cast<int8_t *>(nullptr));
  case DType::I16:
    return visit(static_cast<int16_t *>(nullptr));
  case DType::I32:
    return visit(static_cast<int32_t *>(nullptr));
  case DType::I64:
    return visit(static_cast<int64_t *>(nullptr));
  case DType::U16:
    return visit(static_cast<uint16_t *>(nullptr));
  case DType::U32:
    return visit(static_cast<uint32_t *>(nullptr));
  case DType::U64:
    return visit(static_cast<uint64_t *>(nullptr));
  case DType::F32:
    return visit(static_cast<float *>(nullptr));
  default:
    assert(type == DType::F64);
    return visit(static_cast<double *>(nullptr));
  }
}

/// A cast, which C++ leaves undefined for a float that no integer holds.
template <typename To, typename From>
To castTo(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value))
      return 0;
    if (value <= From(Limits::min()) || value >= From(Limits::max()))
      return value > 0 ? Limits::max() : Limits::min();
  }
  return To(value);
}

template <typename Result>
Result get(const HostTensor &tensor, int64_t offset) {
  if (tensor.dtype() == DType::F16)
    return castTo<Result>(halfToFloat(tensor.data<uint16_t>()[offset]));
  if (tensor.dtype() == DType::BF16)
    return castTo<Result>(bfloatToFloat(tensor.data<uint16_t>()[offset]));
  return withNativeType(tensor.dtype(), [&]<typename T>(T *) {
    return castTo<Result>(tensor.data<T>()[offset]);
  });
}

template <typename Source>
void set(HostTensor &tensor, int64_t offset, Source value) {
  if (tensor.dtype() == DType::F16)
    tensor.mutableData<uint16_t>()[offset] =
        floatToHalf(roundToOdd(double(value)));
  else if (tensor.dtype() == DType::BF16)
    tensor.mutableData<uint16_t>()[offset] =
        floatToBfloat(roundToOdd(double(value)));
  else if (tensor.dtype() == DType::Bool)
    tensor.mutableData<uint8_t>()[offset] = value != 0;
  else
    withNativeType(tensor.dtype(), [&]<typename T>(T *) {
      tensor.mutableData<T>()[offset] = castTo<T>(value);
    });
}

} // namespace

HostTensor::HostTensor(DType dtype, llvm::ArrayRef<int64_t> shape)
    : type(dtype), extents(shape) {
  auto words = std::make_shared<uint64_t[]>(byteCount() / 8 + 1);
  bytes = std::shared_ptr<const void>(words, words.get());
}

HostTensor::HostTensor(DType dtype, llvm::ArrayRef<int64_t> shape,
                       const void *data, std::shared_ptr<const void> owner)
    : type(dtype), extents(shape), bytes(std::move(owner), data) {}

int64_t HostTensor::elementCount() const {
  int64_t count = 1;
  for (int64_t extent : extents)
    count *= extent;
  return count;
}

double HostTensor::getFloat(int64_t offset) const {
  return get<double>(*this, offset);
}

int64_t HostTensor::getInteger(int64_t offset) const {
  return get<int64_t>(*this, offset);
}

void HostTensor::setFloat(int64_t offset, double value) {
  set(*this, offset, value);
}

void HostTensor::setInteger(int64_t offset, int64_t value) {
  set(*this, offset, value);
}

HostTensor HostTensor::reshaped(llvm::ArrayRef<int64_t> shape) const {
  HostTensor result(type, shape, bytes.get(), bytes);
  assert(result.elementCount() == elementCount());
  return result;
}

} // namespace graphc
