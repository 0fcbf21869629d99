// Between Python's arrays and graphc's tensors and arrays.
#pragma once

#include "graphc/tensor.hpp"
#include "lib/python/Gil.h"

#include <nanobind/nanobind.h>

namespace graphc::python {
namespace nb = nanobind;

/// `name` from a module of the package, such as "graphc._arrays".
nb::object fromPackage(const char *module, const char *name);

template <typename... Arguments>
nb::object callPackage(const char *module, const char *name,
                       Arguments &&...arguments) {
  return callPython(fromPackage(module, name),
                    std::forward<Arguments>(arguments)...);
}

/// Anything that NumPy or DLPack can read, as dense native elements. It borrows
/// them if they are so already. Construct and destroy it with the GIL.
class HostData {
public:
  /// `what` names the value in errors. float64 becomes f32 if `narrows`.
  HostData(nb::handle value, const char *what, bool narrows);
  HostData(HostData &&other) noexcept;
  ~HostData() { PyBuffer_Release(&view); }

  DType type() const { return dtype; }
  /// Call it without the GIL.
  Tensor upload(const Device &device) const;
  Array copy() const { return {view.buf, dtype, shape}; }

private:
  bool borrow(nb::handle value);

  Py_buffer view{};
  DType dtype = DType::F32;
  Shape shape;
};

/// Gives the elements to a writable NumPy array, so nothing else may share
/// them.
nb::object toNumpy(const Array &array);

void defineArrays(nb::module_ &module);

} // namespace graphc::python

template <>
struct nanobind::detail::type_caster<graphc::Array> {
  NB_TYPE_CASTER(graphc::Array, const_name("graphc._types.Array"))

  static handle from_cpp(const graphc::Array &array, rv_policy,
                         cleanup_list *) noexcept {
    try {
      return graphc::python::toNumpy(array).release();
    } catch (python_error &error) {
      error.restore();
    } catch (const std::exception &error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    }
    return {};
  }
};
