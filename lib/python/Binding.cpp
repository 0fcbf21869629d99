#include "lib/python/Binding.h"

#include <functional>
#include <list>

namespace graphc::python {
namespace {

bool isSequence(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
}

/// The first tensor among `values` or in their lists that is as `wanted`.
template <typename Test>
Tensor findTensor(std::span<const nb::handle> values, Test wanted) {
  Tensor found;
  auto is = [&](nb::handle value) {
    return nb::try_cast(value, found, /*convert=*/false) && wanted(found);
  };
  for (nb::handle value : values) {
    if (is(value))
      return found;
    if (isSequence(value))
      for (nb::handle item : value)
        if (is(item))
          return found;
  }
  return {};
}

/// Nothing if the function has no such parameter.
std::optional<DType> dtypeArgument(const Argument &argument) {
  const auto &[_, signature, own, all] = argument;
  for (size_t i = 0; i < all.size(); ++i)
    if (signature.parameters[i] == std::string_view("dtype"))
      return Convert<DType>::from({all[i], signature, i, all});
  return std::nullopt;
}

/// A call asks for float64 by its `dtype`, or by an operand of that type.
bool asksForF64(const Argument &argument) {
  if (std::optional<DType> dtype = dtypeArgument(argument))
    return dtype == DType::F64;
  return findTensor(argument.all,
                    [](const Tensor &x) {
                      return x.dtype() == DType::F64 && !isNumber(x);
                    })
      .isDefined();
}

Tensor integerTensor(const Argument &argument) {
  if (int64_t number = 0; nb::try_cast(argument.value, number))
    return number;
  if (uint64_t number = 0; nb::try_cast(argument.value, number))
    return number;
  PyErr_Format(PyExc_OverflowError, "%s is %S, which has more than 64 bits",
               argument.name().c_str(), argument.value.ptr());
  throw nb::python_error();
}

/// As `operator.index`, which refuses floats. A bool is a misplaced flag.
int64_t toInteger(nb::handle value, const Argument &argument) {
  if (PyBool_Check(value.ptr()) || !PyIndex_Check(value.ptr()))
    argument.refuse("an integer or a sequence of integers");
  Py_ssize_t number = PyNumber_AsSsize_t(value.ptr(), PyExc_OverflowError);
  if (number == -1 && PyErr_Occurred())
    throw nb::python_error();
  return number;
}

/// A copy, since the GIL may be released on the way through it.
nb::dict entriesOf(const Argument &argument) {
  constexpr const char *expected = "a mapping from names to tensors";
  if (!nb::hasattr(argument.value, "items"))
    argument.refuse(expected);
  nb::dict entries;
  entries.update(argument.value);
  for (auto [key, value] : entries)
    if (!PyUnicode_Check(key.ptr()) || value.is_none())
      argument.refuse(expected);
  return entries;
}

} // namespace

std::string Argument::name() const {
  // The package's function of the same name is what the user called.
  return signature.function.substr(signature.function.starts_with('_') &&
                                   !signature.function.ends_with('_')) +
         ": " + signature.parameters[position];
}

void Argument::refuse(const std::string &expected) const {
  nb::object shown = callPackage("reprlib", "repr", value);
  PyErr_Format(PyExc_TypeError, "%s must be %s, not %U", name().c_str(),
               expected.c_str(), shown.ptr());
  throw nb::python_error();
}

size_t Argument::choose(std::span<const char *const> choices) const {
  std::string given = Convert<std::string>::from(*this), listed;
  for (const char *const &choice : choices) {
    if (given == choice)
      return &choice - choices.data();
    listed += (listed.empty() ? "'" : ", '") + std::string(choice) + "'";
  }
  throw nb::value_error(
      (name() + " must be one of " + listed + ", not '" + given + "'").c_str());
}

Tensor Convert<Tensor>::from(const Argument &argument) {
  PyObject *value = argument.value.ptr();
  if (Tensor tensor; value == Py_None ||
                     nb::try_cast(argument.value, tensor, /*convert=*/false))
    return tensor;
  if (PyBool_Check(value))
    return value == Py_True;
  if (PyLong_Check(value))
    return integerTensor(argument);
  if (PyFloat_Check(value))
    return PyFloat_AsDouble(value);
  // A quantised tensor stands for its floats.
  if (!PyObject_CheckBuffer(value) && nb::hasattr(value, "_as_tensor"))
    return nb::cast<Tensor>(callPython(argument.value.attr("_as_tensor")));
  // These convert their operand, so float64 must not be rounded on the way.
  const std::string &function = argument.signature.function;
  bool converts = function == "astype" || function == "full";
  HostData data(argument.value, argument.name().c_str(),
                !converts && !asksForF64(argument));
  Tensor other = findTensor(argument.all, std::not_fn(isNumber));
  Device device = other.isDefined() ? other.device() : Device();
  if (converts && data.type() == DType::F64) {
    DType dtype = dtypeArgument(argument).value_or(DType::F32);
    return withoutGil(
        [&] { return tensor(data.copy().astype(dtype), device); });
  }
  return withoutGil([&] { return data.upload(device); });
}

std::vector<Tensor>
Convert<std::vector<Tensor>>::from(const Argument &argument) {
  if (!isSequence(argument.value))
    argument.refuse("a list or tuple of tensors");
  std::vector<Tensor> tensors;
  Argument one = argument;
  // A copy, since the GIL may be released on the way.
  for (nb::handle item : nb::tuple(argument.value)) {
    if (item.is_none())
      argument.refuse("a list or tuple of tensors");
    one.value = item;
    tensors.push_back(Convert<Tensor>::from(one));
  }
  return tensors;
}

NamedTensors Convert<NamedTensors>::from(const Argument &argument) {
  nb::dict given = entriesOf(argument);
  nb::list values = given.values();
  const nb::handle siblings[] = {values};
  NamedTensors tensors;
  for (auto [key, value] : given) {
    auto name = nb::cast<std::string>(key);
    std::string quoted = "'" + name + "'";
    Signature entry{argument.signature.function, {quoted.c_str()}};
    tensors[name] = Convert<Tensor>::from({value, entry, 0, siblings});
  }
  return tensors;
}

NamedArrays Convert<NamedArrays>::from(const Argument &argument) {
  NamedArrays arrays;
  for (auto [key, value] : entriesOf(argument)) {
    auto name = nb::cast<std::string>(key);
    std::string what = argument.name() + "['" + name + "']";
    arrays[name] = HostData(value, what.c_str(), /*narrows=*/false).copy();
  }
  return arrays;
}

Shape Convert<Shape>::from(const Argument &argument) {
  if (argument.value.is_none())
    return {};
  if (PyObject_Size(argument.value.ptr()) < 0) {
    PyErr_Clear();
    return {toInteger(argument.value, argument)};
  }
  Shape shape;
  for (nb::handle item : argument.value)
    shape.push_back(toInteger(item, argument));
  return shape;
}

Axes Convert<Axes>::from(const Argument &argument) {
  return argument.value.is_none() ? Axes() : Convert<Shape>::from(argument);
}

std::vector<Slice> Convert<std::vector<Slice>>::from(const Argument &argument) {
  if (!isSequence(argument.value))
    argument.refuse("a list or tuple of slices");
  std::vector<Slice> slices;
  for (nb::handle item : argument.value) {
    if (!PySlice_Check(item.ptr()))
      argument.refuse("a list or tuple of slices");
    // Ends that are left out become the extremes, which are then clamped.
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(item.ptr(), &start, &stop, &step) != 0)
      throw nb::python_error();
    slices.push_back({start, stop, step});
  }
  return slices;
}

DType Convert<DType>::from(const Argument &argument) {
  if (argument.value.is_none())
    return DType::F32;
  nb::object member = callPackage("graphc._dtypes", "to_dtype", argument.value,
                                  argument.name());
  return DType(nb::cast<int>(member.attr("_value_")));
}

Device Convert<Device>::from(const Argument &argument) {
  Device device;
  if (!argument.value.is_none() && !nb::try_cast(argument.value, device))
    argument.refuse("a Device");
  return device;
}

Callback Convert<Callback>::from(const Argument &argument) {
  if (!PyCallable_Check(argument.value.ptr()))
    argument.refuse("a function");
  auto drop = [](nb::object *function) {
    if (nb::detail::cleanup_guard guard{})
      delete function;
  };
  return {{new nb::object(nb::borrow(argument.value)), drop}};
}

Path Convert<Path>::from(const Argument &argument) {
  PyObject *encoded = nullptr;
  if (!PyUnicode_FSConverter(argument.value.ptr(), &encoded)) {
    PyErr_Clear();
    argument.refuse("a path");
  }
  return {nb::steal<nb::bytes>(encoded).c_str()};
}

bool isNumber(const Tensor &x) {
  // A number alone has no device, and so tells the default one.
  static const auto &unused = *new Device(Device::create());
  DeviceScope scope(unused);
  return x.device() == unused;
}

nb::object toPython(DType dtype) {
  static nb::handle members =
      nb::tuple(fromPackage("graphc._dtypes", "DType")).release();
  return members[size_t(dtype)];
}

const Signature &makeSignature(const char *function, size_t parameterCount,
                               std::initializer_list<const char *> names) {
  static auto &signatures = *new std::list<Signature>;
  Signature &signature = signatures.emplace_back(Signature{function, names});
  std::erase(signature.parameters, nullptr);
  if (signature.parameters.size() < parameterCount)
    signature.parameters.insert(signature.parameters.begin(), "self");
  return signature;
}

void delegate(nb::handle type, const char *name, const char *module,
              const char *function, const char *signature, const char *doc) {
  std::string line = std::string("def ") + name + signature;
  nb::cpp_function_def(
      [module, function](nb::handle self, const nb::args &args,
                         const nb::kwargs &kwargs) {
        return callPackage(module, function, self, *args, **kwargs);
      },
      nb::scope(type), nb::name(name), nb::is_method(), nb::sig(line.c_str()),
      doc ? doc : "");
}

} // namespace graphc::python
