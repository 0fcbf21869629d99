#include "lib/python/Arrays.h"

#include "graphc/read.hpp"
#include "lib/python/Binding.h"

#include <nanobind/ndarray.h>

#include <numeric>

namespace graphc::python {
namespace {

using Code = nb::dlpack::dtype_code;

/// Of a format of the buffer protocol, if its byte order is the native one.
std::optional<DType> dtypeOf(std::string_view format, size_t bytes) {
  if (format.size() != 1)
    return std::nullopt;
  auto pick = [&](std::string_view letters, DType first,
                  DType last) -> std::optional<DType> {
    if (letters.find(format[0]) != letters.npos)
      for (auto i = uint8_t(first); i <= uint8_t(last); ++i)
        if (byteSize(DType(i)) == bytes)
          return DType(i);
    return std::nullopt;
  };
  for (auto found : {pick("efd", DType::F16, DType::F64),
                     pick("bhilq", DType::I8, DType::I64),
                     pick("BHILQ", DType::U8, DType::U64),
                     pick("?", DType::Bool, DType::Bool)})
    if (found)
      return found;
  return std::nullopt;
}

nb::dlpack::dtype toDlpack(DType dtype) {
  Code code = dtype == DType::BF16       ? Code::Bfloat
              : isFloat(dtype)           ? Code::Float
              : isSignedInteger(dtype)   ? Code::Int
              : isUnsignedInteger(dtype) ? Code::UInt
                                         : Code::Bool;
  return {uint8_t(code), uint8_t(8 * byteSize(dtype)), 1};
}

template <typename Framework>
nb::object share(const Array &array, DType as) {
  nb::capsule owner(new Array(array), [](void *held) noexcept {
    delete static_cast<Array *>(held);
  });
  std::vector<size_t> shape(array.shape().begin(), array.shape().end());
  return nb::cast(nb::ndarray<Framework>(const_cast<void *>(array.bytes()),
                                         shape.size(), shape.data(), owner,
                                         nullptr, toDlpack(as)));
}

/// NumPy takes no bfloat16 through DLPack, so it gets the bits.
nb::object bfloat16Bits(nb::handle value) {
  nb::ndarray<nb::ro, nb::device::cpu> given;
  if (!nb::try_cast(value, given) || given.dtype() != toDlpack(DType::BF16))
    return nb::none();
  std::vector<size_t> shape(given.shape_ptr(),
                            given.shape_ptr() + given.ndim());
  return nb::cast(
      nb::ndarray<nb::numpy, const uint16_t>(
          given.data(), shape.size(), shape.data(), {}, given.stride_ptr()),
      nb::rv_policy::copy);
}

} // namespace

nb::object fromPackage(const char *module, const char *name) {
  return nb::module_::import_(module).attr(name);
}

HostData::HostData(nb::handle value, const char *what, bool narrows) {
  if (!PyBytes_Check(value.ptr()) && borrow(value) &&
      !(narrows && dtype == DType::F64))
    return;
  PyBuffer_Release(&view);
  nb::object dense =
      callPackage("graphc._arrays", "dense", value, what, narrows);
  if (!borrow(dense[0]))
    throw nb::type_error((std::string(what) + " has no elements").c_str());
  dtype = DType(nb::cast<int>(dense[1]));
}

HostData::HostData(HostData &&other) noexcept
    : view(std::exchange(other.view, {})), dtype(other.dtype),
      shape(std::move(other.shape)) {}

bool HostData::borrow(nb::handle value) {
  if (PyObject_GetBuffer(value.ptr(), &view,
                         PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return false;
  }
  std::optional<DType> found = dtypeOf(view.format, view.itemsize);
  dtype = found.value_or(dtype);
  shape.assign(view.shape, view.shape + view.ndim);
  // To NumPy any byte but 0 is true, and Pillow's bitmaps hold 255.
  if (const auto *bytes = static_cast<const uint8_t *>(view.buf);
      found == DType::Bool &&
      std::accumulate(bytes, bytes + view.len, 0, std::bit_or()) > 1)
    return false;
  // A NumPy scalar of a type that has no format, such as a date, shows as
  // bytes.
  return found &&
         (dtype != DType::U8 || view.ndim != 1 || !nb::hasattr(value, "ndim") ||
          nb::cast<int>(value.attr("ndim")) == 1);
}

Tensor HostData::upload(const Device &device) const {
  return tensor(view.buf, dtype, shape, device);
}

nb::object toNumpy(const Array &array) {
  constexpr size_t kMostAxes = 64;
  if (array.shape().size() > kMostAxes)
    throw Error("a NumPy array has at most 64 axes, not " +
                std::to_string(array.shape().size()));
  if (array.dtype() != DType::BF16)
    return share<nb::numpy>(array, array.dtype());
  return callPackage("graphc._arrays", "from_bfloat16_bits",
                     share<nb::numpy>(array, DType::U16));
}

void defineArrays(nb::module_ &module) {
  module.def("_bfloat16_bits", bfloat16Bits, "value"_a);
  module.def(
      "_upload",
      [](nb::handle value, const char *what, bool narrows,
         std::optional<Device> device) {
        HostData data(value, what, narrows);
        return withoutGil(
            [&] { return data.upload(device.value_or(Device())); });
      },
      "value"_a.none(), "what"_a, "narrows"_a, "device"_a);
  module.def(
      "_export",
      [](Tensor x) {
        Array array = withoutGil([&] { return read(x); });
        return share<nb::array_api>(array, array.dtype());
      },
      "x"_a);

  using Reading = Future<std::vector<Array>>;
  nb::class_<Reading> reading(module, "_Reading");
  define(reading, "ready", &Method<&Reading::ready>::call, "");
  define(reading, "take", &Method<&Reading::get>::call,
         "Call it once: a second list would share memory with the first.");
  define(
      module, "_read_async",
      +[](std::vector<Tensor> tensors) { return readAsync(tensors); }, "",
      "tensors"_a);
  define(
      module, "_eval", +[](std::vector<Tensor> tensors) { eval(tensors); }, "",
      "tensors"_a);
}

} // namespace graphc::python
