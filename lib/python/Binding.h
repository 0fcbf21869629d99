// Gives a function of the C++ API a Python name:
//
//   define(module, "flip", &flip, "Reverses axes.", "x"_a, "axis"_a = none());
//
// Its arguments are converted as NumPy's users expect, a mistake names its
// parameter, and the function runs without the GIL.
#pragma once

#include "graphc/ops.hpp"
#include "lib/python/Arrays.h"
#include "lib/python/Gil.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <span>
#include <tuple>

namespace graphc::python {

using namespace nb::literals;
using nb::none;
using nb::detail::const_name;

using NamedTensors = std::map<std::string, Tensor>;

struct Signature {
  std::string function;
  std::vector<const char *> parameters;
};

/// One argument of a call.
struct Argument {
  nb::handle value;
  const Signature &signature;
  size_t position;
  /// The whole call's. An array goes to the device of the tensors among them.
  std::span<const nb::handle> all;

  /// Such as "sum: axis".
  std::string name() const;
  [[noreturn]] void refuse(const std::string &expected) const;
  /// The position of the string among `choices`.
  size_t choose(std::span<const char *const> choices) const;
};

/// `from` makes a `T` of an argument, and `kHint` is its type in the stubs.
template <typename T>
struct Convert {
  static constexpr auto kHint = nb::detail::make_caster<T>::Name;
  static T from(const Argument &argument) {
    try {
      // The cast would truncate NumPy's floats.
      if (!std::is_integral_v<T> || PyIndex_Check(argument.value.ptr()) ||
          std::is_same_v<T, bool>)
        return nb::cast<T>(argument.value);
    } catch (const nb::cast_error &) {
    }
    argument.refuse(std::is_same_v<T, bool>          ? "True or False"
                    : std::is_integral_v<T>          ? "an integer in range"
                    : std::is_floating_point_v<T>    ? "a number"
                    : std::is_same_v<T, std::string> ? "a string"
                                                     : "of its declared type");
  }
};

template <typename T>
struct Convert<std::optional<T>> {
  static constexpr auto kHint = Convert<T>::kHint;
  static std::optional<T> from(const Argument &argument) {
    if (argument.value.is_none())
      return std::nullopt;
    return Convert<T>::from(argument);
  }
};

/// A Python function. It may be copied, called and dropped without the GIL.
struct Callback {
  /// Takes the GIL for as long as that needs.
  template <typename Result, typename... Arguments>
  Result call(Arguments &&...arguments) const {
    WithGil held;
    return nb::cast<Result>(
        callPython(*function, std::forward<Arguments>(arguments)...));
  }

  std::shared_ptr<nb::object> function;
};

/// A file's name, from a string or a path object.
struct Path : std::string {};

#define GRAPHC_CONVERSION(Type, hint)                                          \
  template <>                                                                  \
  struct Convert<Type> {                                                       \
    static constexpr auto kHint = const_name(hint);                            \
    static Type from(const Argument &argument);                                \
  }

// Where a parameter allows None, it gives the type's default value.
GRAPHC_CONVERSION(Tensor, "graphc._types.TensorLike");
GRAPHC_CONVERSION(std::vector<Tensor>,
                  "collections.abc.Sequence[graphc._types.TensorLike]");
GRAPHC_CONVERSION(NamedTensors,
                  "collections.abc.Mapping[str, graphc._types.TensorLike]");
using NamedArrays = std::map<std::string, Array>;
GRAPHC_CONVERSION(NamedArrays,
                  "collections.abc.Mapping[str, graphc._types.TensorLike]");
GRAPHC_CONVERSION(Shape, "graphc._types.ShapeLike");
GRAPHC_CONVERSION(Axes, "graphc._types.ShapeLike");
GRAPHC_CONVERSION(std::vector<Slice>, "collections.abc.Sequence[slice]");
GRAPHC_CONVERSION(DType, "graphc._dtypes.DTypeLike");
GRAPHC_CONVERSION(Callback, "collections.abc.Callable[..., object]");
GRAPHC_CONVERSION(Path, "graphc._types.Path");
GRAPHC_CONVERSION(Device, "graphc._core.Device");

/// An enum is one of these strings, which are in the order of its members.
#define GRAPHC_CHOICE(Type, ...)                                               \
  template <>                                                                  \
  struct Convert<Type> {                                                       \
    static constexpr auto kHint =                                              \
        const_name("typing.Literal[" #__VA_ARGS__ "]");                        \
    static constexpr const char *kNames[] = {__VA_ARGS__};                     \
    static Type from(const Argument &argument) {                               \
      return Type(argument.choose(kNames));                                    \
    }                                                                          \
  }

GRAPHC_CHOICE(PadMode, "constant", "edge", "reflect", "wrap");
GRAPHC_CHOICE(ScatterMode, "replace", "add", "multiply", "min", "max");

/// A Python object that is to become a `T`.
template <typename T>
struct Given {
  nb::handle value;
};

/// Whether it stands for a Python number, as an argument of `jit` may.
bool isNumber(const Tensor &x);

/// The member of `graphc.DType`.
nb::object toPython(DType dtype);

/// Keeps a signature for as long as the process lasts.
const Signature &makeSignature(const char *function, size_t parameterCount,
                               std::initializer_list<const char *> names);

template <typename Extra>
const char *parameterName(const Extra &extra) {
  if constexpr (requires { extra.name_; })
    return extra.name_;
  else
    return nullptr;
}

template <typename Result, typename... Parameters>
Result callWith(const Signature &signature, Result (*function)(Parameters...),
                Given<std::decay_t<Parameters>>... given) {
  [[maybe_unused]] const nb::handle all[] = {given.value..., {}};
  [[maybe_unused]] size_t next = 0;
  std::tuple<std::decay_t<Parameters>...> values{
      Convert<std::decay_t<Parameters>>::from(
          {given.value, signature, next++, {all, sizeof...(given)}})...};
  WithoutGil released;
  return std::apply(function, std::move(values));
}

/// `scope` is a module, or a class whose instance is the first parameter.
template <typename Scope, typename Result, typename... Parameters,
          typename... Extra>
void define(Scope &scope, const char *name, Result (*function)(Parameters...),
            const char *doc, const Extra &...extra) {
  const Signature *signature =
      &makeSignature(name, sizeof...(Parameters), {parameterName(extra)...});
  scope.def(
      name,
      [function, signature](Given<std::decay_t<Parameters>>... given) {
        return callWith(*signature, function, given...);
      },
      doc, extra...);
}

/// `Method<&Type::name>::call` is a const method as a function.
template <auto Pointer>
struct Method;
template <typename Self, typename Result, typename... Parameters,
          Result (Self::*Pointer)(Parameters...) const>
struct Method<Pointer> {
  static Result call(Self self, Parameters... parameters) {
    return (self.*Pointer)(std::forward<Parameters>(parameters)...);
  }
};

/// Defines a method that a function of the package implements.
void delegate(nb::handle type, const char *name, const char *module,
              const char *function, const char *signature, const char *doc);

// The parts of the extension, in the order in which they are defined.
void defineDevices(nb::module_ &module);
void defineTensor(nb::module_ &module, nb::class_<Tensor> &type);
void defineOps(nb::module_ &module, nb::class_<Tensor> &type);
void defineNetworks(nb::module_ &module);
void defineFunctions(nb::module_ &module);
void defineModels(nb::module_ &module);
void defineGradients(nb::module_ &module);
void defineLayers(nb::module_ &module);
void defineTraining(nb::module_ &module);

} // namespace graphc::python

template <typename T>
struct nanobind::detail::type_caster<graphc::python::Given<T>> {
  NB_TYPE_CASTER(graphc::python::Given<T>, graphc::python::Convert<T>::kHint)

  bool from_python(handle source, uint32_t flags, cleanup_list *) noexcept {
    value.value = source;
    return !source.is_none() || (flags & cast_flags::accepts_none);
  }
};
