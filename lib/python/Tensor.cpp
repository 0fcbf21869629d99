// The class Tensor with its operators, and the ways to make one.
#include "graphc/random.hpp"
#include "graphc/read.hpp"
#include "lib/python/Binding.h"

namespace graphc::python {
namespace {

using Unary = Tensor (*)(Tensor);
using Binary = Tensor (*)(Tensor, Tensor);

/// `x += y` gives the Python object a new value, as `x[...] = x + y` does.
void defineInPlace(nb::class_<Tensor> &type, const std::string &name) {
  std::string method = "__i" + name + "__";
  std::string signature =
      "def " + method + "(self, other: graphc._types.TensorLike, /) -> Tensor";
  type.def(
      method.c_str(),
      [plain = "__" + name + "__"](nb::pointer_and_handle<Tensor> self,
                                   nb::handle other) {
        nb::object result = callPython(self.h.attr(plain.c_str()), other);
        // Python's numbers never change, so nor does what stands for one.
        if (isNumber(*self.p))
          return result;
        *self.p = nb::cast<Tensor>(
            callPackage("graphc._numpy", "in_place", self.h, result));
        return nb::borrow(self.h);
      },
      nb::is_operator(), nb::sig(signature.c_str()));
}

template <Binary Function>
void defineArithmetic(nb::class_<Tensor> &type, const std::string &name) {
  Binary reflected = [](Tensor self, Tensor other) {
    return Function(std::move(other), std::move(self));
  };
  define(type, ("__" + name + "__").c_str(), Function, "", "other"_a,
         nb::is_operator());
  define(type, ("__r" + name + "__").c_str(), reflected, "", "other"_a,
         nb::is_operator());
  defineInPlace(type, name);
}

void defineOperators(nb::class_<Tensor> &type) {
  defineArithmetic<(operator+)>(type, "add");
  defineArithmetic<(operator-)>(type, "sub");
  defineArithmetic<(operator*)>(type, "mul");
  defineArithmetic<(operator/)>(type, "truediv");
  defineArithmetic<floorDivide>(type, "floordiv");
  defineArithmetic<(operator%)>(type, "mod");
  defineArithmetic<pow>(type, "pow");
  defineArithmetic<matmul>(type, "matmul");
  defineArithmetic<(operator&)>(type, "and");
  defineArithmetic<(operator|)>(type, "or");
  defineArithmetic<(operator^)>(type, "xor");
  defineArithmetic<(operator<<)>(type, "lshift");
  defineArithmetic<(operator>>)>(type, "rshift");
  const std::pair<const char *, Binary> comparisons[] = {
      {"__eq__", operator== },
       {"__ne__", operator!= },
        {"__lt__", operator<},
         {"__le__", operator<= },
          {"__gt__", operator> }, {"__ge__", operator>= } };
  for (auto [name, function] : comparisons)
    define(type, name, function, "", "other"_a, nb::is_operator());
  define(type, "__neg__", Unary(operator-), "");
  define(type, "__invert__", Unary(operator~), "");
  define(type, "__abs__", Unary(abs), "");
  for (const char *name : {"__pos__", "__copy__"})
    define(type, name, Unary([](Tensor self) { return self; }), "");
  constexpr const char *anything =
      "(self, *arguments: typing.Any, **named: typing.Any) -> typing.Any";
  delegate(type, "__array_ufunc__", "graphc._numpy", "array_ufunc", anything,
           nullptr);
  delegate(type, "__array_function__", "graphc._numpy", "array_function",
           anything, nullptr);
}

void defineIndexing(nb::class_<Tensor> &type) {
  delegate(type, "__getitem__", "graphc._indexing", "get_item",
           "(self, key: object, /) -> Tensor", "Indexes as NumPy does.");
  type.def(
      "__setitem__",
      [](nb::pointer_and_handle<Tensor> self, nb::handle key,
         nb::handle value) {
  // Later versions borrow the references of local variables.
#if PY_VERSION_HEX < 0x030E0000
        if (Py_REFCNT(self.h.ptr()) == 1)
          throw nb::type_error(
              "this assigns to a temporary copy, and would change nothing: "
              "write x[i, j] = value, not x[i][j] = value");
#endif
        *self.p = nb::cast<Tensor>(
            callPackage("graphc._indexing", "with_item", self.h, key, value));
      },
      "key"_a.none(), "value"_a.none(),
      "Assigns as NumPy does, but other tensors keep their values.");
  type.def("__len__", [](const Tensor &self) {
    if (self.ndim() == 0)
      throw nb::type_error("a tensor without axes has no length");
    return self.shape(0);
  });
  delegate(type, "__iter__", "graphc._indexing", "rows",
           "(self) -> collections.abc.Iterator[Tensor]",
           "Along the first axis.");
}

void defineReading(nb::class_<Tensor> &type) {
  define(
      type, "numpy", +[](Tensor self) { return read(self); },
      "Computes the tensor, and waits for a copy of it.");
  struct Method {
    const char *name, *function, *signature, *doc;
  };
  for (const Method &method : std::initializer_list<Method>{
           {"item", "item", "(self) -> typing.Any",
            "Reads the only element as a Python number."},
           {"tolist", "to_list", "(self) -> typing.Any",
            "Reads the elements as nested lists."},
           {"__bool__", "to_bool", "(self) -> bool", nullptr},
           {"__int__", "to_int", "(self) -> int", nullptr},
           {"__index__", "to_index", "(self) -> int", nullptr},
           {"__float__", "to_float", "(self) -> float", nullptr},
           {"__repr__", "to_text", "(self) -> str", nullptr},
           {"__format__", "formatted", "(self, spec: str, /) -> str", nullptr},
           {"__contains__", "contains", "(self, value: object, /) -> bool",
            nullptr},
           {"__reduce__", "reduce", "(self) -> tuple[typing.Any, ...]",
            nullptr},
           {"__deepcopy__", "deep_copy", "(self, memo: object, /) -> Tensor",
            nullptr},
           {"__array__", "to_array",
            "(self, dtype: typing.Any = None, copy: bool | None = None) -> "
            "graphc._types.Array",
            nullptr},
           {"__dlpack__", "to_dlpack",
            "(self, **options: typing.Any) -> typing.Any",
            "Exports a copy in host memory."},
           {"__dlpack_device__", "dlpack_device", "(self) -> tuple[int, int]",
            nullptr}})
    delegate(type, method.name, "graphc._reading", method.function,
             method.signature, method.doc);
}

template <Tensor (*Fill)(Shape, DType, const Device &)>
Tensor filledLike(Tensor x, std::optional<DType> dtype) {
  return Fill(x.shape(), dtype.value_or(x.dtype()), x.device());
}

/// Whether it stands for a Python integer of 32 bits. Unlike an int32, that
/// takes the type of what it is added to.
bool isBareInteger(const Tensor &x) {
  return isNumber(x) && x.dtype() == DType::I32 &&
         (x * 0 + astype(0, DType::I8)).dtype() == DType::I8;
}

void defineCreation(nb::module_ &module) {
  auto dtype = "dtype"_a = none();
  auto device = "device"_a = none();
  define(module, "zeros", &zeros, "Zeros, by default float32.", "shape"_a,
         dtype, device);
  define(module, "ones", &ones, "Ones, by default float32.", "shape"_a, dtype,
         device);
  define(
      module, "full",
      +[](Shape shape, Tensor value, std::optional<DType> dtype,
          Device device) {
        // Python's integers are int64, as in `tensor`.
        DType own = isBareInteger(value) ? DType::I64 : value.dtype();
        return full(std::move(shape), std::move(value), dtype.value_or(own),
                    device);
      },
      "`fill_value`, broadcast to `shape`, and by default of its own type: "
      "int64 for an int.",
      "shape"_a, "fill_value"_a, dtype, device);
  define(module, "zeros_like", &filledLike<zeros>,
         "Zeros of the shape and device of `x`, and by default of its type.",
         "x"_a, dtype);
  define(module, "ones_like", &filledLike<ones>,
         "Ones of the shape and device of `x`, and by default of its type.",
         "x"_a, dtype);
  define(
      module, "arange",
      +[](int64_t start, std::optional<int64_t> stop, int64_t step,
          std::optional<DType> dtype, Device device) {
        DType type = dtype.value_or(DType::I64);
        return stop || step != 1
                   ? arange(stop ? start : 0, stop.value_or(start), step, type,
                            device)
                   : arange(start, type, device);
      },
      "The integers of `range`, by default int64. For fractions there is "
      "`linspace`.",
      "start"_a, "stop"_a = none(), "step"_a = 1, dtype, device);
  define(module, "linspace", &linspace,
         "`num` evenly spaced values, with both ends.", "start"_a, "stop"_a,
         "num"_a = 50, nb::kw_only(), dtype, device);
  define(module, "eye", &eye, "The identity matrix.", "size"_a, nb::kw_only(),
         dtype, device);
}

void defineRandom(nb::module_ module) {
  auto dtype = "dtype"_a = none();
  define(module, "key", &random::key, "A key: a uint32 tensor of shape (2,).",
         "seed"_a, "device"_a = none());
  define(module, "split",
         static_cast<Tensor (*)(Tensor, int64_t)>(random::split),
         "Independent keys, as rows: `a, b = split(key)`.", "key"_a,
         "count"_a = 2);
  define(module, "bits", &random::bits,
         "uint32 words, which are the same on every device.", "key"_a,
         "shape"_a);
  define(module, "uniform", &random::uniform, "From 0 up to, but without, 1.",
         "key"_a, "shape"_a, dtype);
  define(module, "normal", &random::normal, "Of mean 0 and variance 1.",
         "key"_a, "shape"_a, dtype);
  define(module, "bernoulli", &random::bernoulli,
         "True with a probability, which broadcasts to `shape`.", "key"_a,
         "shape"_a, "probability"_a);
  define(module, "integers", &random::integers,
         "int32, from `low` up to, but without, `high`.", "key"_a, "shape"_a,
         "low"_a, "high"_a);
}

} // namespace

void defineTensor(nb::module_ &module, nb::class_<Tensor> &type) {
  type.def_prop_ro(
          "dtype", [](const Tensor &self) { return toPython(self.dtype()); },
          nb::sig("def dtype(self) -> graphc._dtypes.DType"),
          "The element type.")
      .def_prop_ro(
          "shape",
          [](const Tensor &self) { return nb::tuple(nb::cast(self.shape())); },
          nb::sig("def shape(self) -> tuple[int, ...]"),
          "The extents, which are known without running anything.")
      .def_prop_ro("ndim", &Tensor::ndim, "The number of axes.")
      .def_prop_ro("size", &Tensor::size, "The number of elements.")
      .def_prop_ro("device", &Tensor::device, "Where it is computed and kept.")
      .def_prop_ro(
          "T",
          [](Tensor self) {
            return withoutGil([&] { return transpose(std::move(self)); });
          },
          "The tensor with its axes reversed.");
  define(
      type, "to", +[](Tensor self, Device device) { return self.to(device); },
      "A copy on another device. It waits for the value.", "device"_a);
  defineOperators(type);
  defineIndexing(type);
  defineReading(type);
  defineCreation(module);
  defineRandom(module.def_submodule("_random"));
}

} // namespace graphc::python
