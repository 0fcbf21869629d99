// graphc._core: the public C++ API under Python's names.
#include "lib/python/Binding.h"

#include <cctype>

using namespace graphc;
using namespace graphc::python;

namespace {

PyObject *errorType, *outOfMemoryType;

/// A message starts with the C++ name of its call: "expandDims: ...".
std::string withPythonName(std::string_view message) {
  size_t end = 0;
  while (end < message.size() && std::isalpha(uint8_t(message[end])))
    ++end;
  if (!message.substr(end).starts_with(": ") || !std::islower(message[0]))
    return std::string(message);
  std::string text;
  for (char letter : message.substr(0, end))
    text += std::isupper(letter) ? std::string{'_', char(std::tolower(letter))}
                                 : std::string{letter};
  return text += message.substr(end);
}

void translate(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    // A signal handler's exception is the reason for this one.
    if (PyErr_Occurred())
      return;
    // Names in a model need not be valid UTF-8, which this replaces.
    PyErr_Format(dynamic_cast<const OutOfMemory *>(&error) ? outOfMemoryType
                                                           : errorType,
                 "%s", withPythonName(error.what()).c_str());
  }
}

} // namespace

NB_MODULE(_core, module) {
  // What a program keeps in its globals is no leak.
  nb::set_leak_warnings(false);
  errorType = fromPackage("graphc._errors", "Error").release().ptr();
  outOfMemoryType =
      fromPackage("graphc._errors", "OutOfMemory").release().ptr();
  nb::register_exception_translator(translate);
  waitForThreadsAtExit();
  toPython(DType::F32);

  module.attr("_version") = GRAPHC_VERSION;
  defineDevices(module);
  nb::class_<Tensor> type(
      module, "Tensor", nb::is_weak_referenceable(),
      "A value on a device, which is computed when it is needed.\n\n"
      "`tensor` makes one. `+=` and assigning to an index change this object "
      "alone: tensors that were made of it, slices too, keep their values.");
  defineTensor(module, type);
  defineOps(module, type);
  defineNetworks(module);
  defineArrays(module);
  defineFunctions(module);
  defineModels(module);
  defineGradients(module);
  defineLayers(module);
  defineTraining(module);
}
