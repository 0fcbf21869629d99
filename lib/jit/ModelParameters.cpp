#include "lib/jit/ModelParameters.h"

#include "dialects/graph/GraphDialect.h"
#include "lib/compiler/Errors.h"
#include "lib/jit/Gradient.h"

#include <random>

namespace graphc::trace {
namespace {

/// For the automatic evaluation of deep traces, a model counts as this many.
constexpr uint32_t kModelDepth = 128;

Digest digestOfText(const std::string &text) {
  return digestOf(std::as_bytes(std::span(text)));
}

/// Not `llvm_unreachable`: a function without instructions shares its address
/// with the next, whose unwinding table lld 22 then drops.
[[noreturn]] void failToBeCalled() {
  fail("a model's signature was called, which is a bug in graphc");
}

} // namespace

StoredList ModelSignature::run(Execution &, StoredList) { failToBeCalled(); }

std::string ModelSignature::explain(DeviceState &, Stage) const {
  failToBeCalled();
}

void ModelParameters::load() {
  if (file->module)
    fail("{}: a compiled module has no parameters, and cannot be "
         "differentiated\nnote: load the ONNX file that it was made from",
         file->name);
  file->checkUnchanged();
  std::call_once(loaded, [&] {
    initializers = unwrap(compiler::inFile(
        file->name, onnx::loadFloatInitializers(
                        file->bytes, file->bytes->getBuffer(), file->folder)));
    // A file that is too large to hash shares its programs with no other.
    std::random_device source;
    std::uniform_int_distribution<uint64_t> any;
    contents = file->digest().value_or(Digest{any(source), any(source)});
    file->checkUnchanged();
  });
}

std::map<std::string, Tensor> ModelParameters::upload(const Device &device) {
  load();
  std::map<std::string, Tensor> parameters;
  for (const auto &[name, initializer] : initializers)
    if (const HostTensor &value = initializer.value; initializer.isWeight)
      parameters[name] =
          tensor(value.data(), value.dtype(), value.shape().vec(), device);
  file->checkUnchanged();
  return parameters;
}

/// Imports the model once for each set of shapes, to learn those of its
/// outputs.
std::shared_ptr<ModelSignature>
ModelParameters::signatureOf(std::vector<std::string> names,
                             llvm::ArrayRef<Tensor> operands) {
  std::string text = fmt::format("{} {} {}", contents.first, contents.second,
                                 file->pipeline.f16);
  for (const std::string &name : names)
    text += fmt::format(" {} {}", name.size(), name);
  Digest identity = digestOfText(text);
  for (const Tensor &operand : operands)
    text += quote(operand.shape());

  std::lock_guard lock(mutex);
  std::shared_ptr<ModelSignature> &known = signatures[digestOfText(text)];
  if (known)
    return known;
  compiler::ImportOptions extents;
  for (auto [name, operand] : llvm::zip(names, operands)) {
    std::vector<Range> &axes = extents.shapes[name];
    for (int64_t extent : operand.shape())
      axes.push_back({extent, extent});
  }
  compiler::Ir program = unwrap(file->source->import(extents));
  file->checkUnchanged();
  auto signature = std::make_shared<ModelSignature>();
  for (mlir::Type type : program.main().getResultTypes()) {
    auto shape = toConstants(graph::shapeOf(type));
    if (!shape)
      fail("{}: the shape of an output depends on values, so the model can "
           "neither take parameters nor be differentiated",
           file->name);
    signature->outputs.push_back(
        {graph::dtypeOf(type), {shape->begin(), shape->end()}});
  }
  signature->file = file;
  signature->names = std::move(names);
  signature->identity = identity;
  return known = signature;
}

std::vector<Tensor>
ModelParameters::call(llvm::ArrayRef<size_t> positions,
                      std::vector<Tensor> tensors,
                      const std::map<std::string, Tensor> &parameters) {
  load();
  const char *call = file->name.c_str();
  std::vector<std::string> names;
  for (size_t position : positions)
    names.push_back(file->allInputs[position].name);
  for (const auto &[name, given] : parameters) {
    auto found = initializers.find(name);
    if (found == initializers.end())
      fail("{}: there is no float initialiser \"{}\"", call, name);
    const HostTensor &own = found->second.value;
    if (given.dtype() != own.dtype() || given.shape() != own.shape().vec())
      fail("{}: parameter \"{}\" is {}{}, but the model has {}{}", call, name,
           toString(given.dtype()), quote(given.shape()), toString(own.dtype()),
           quote(own.shape()));
    names.push_back(name);
    tensors.push_back(given);
  }

  std::shared_ptr<ModelSignature> signature =
      signatureOf(std::move(names), tensors);
  std::vector<Tensor> outputs;
  for (const auto &[dtype, shape] : signature->outputs) {
    std::vector<Tensor> operands = tensors;
    Words attributes{int64_t(signature->identity.first),
                     int64_t(signature->identity.second), std::ssize(outputs)};
    outputs.push_back(make(
        call, {Op::Gradient, uint8_t(Mark::Model), dtype, shape, attributes},
        operands));
    nodeOf(outputs.back()).routine = signature;
    nodeOf(outputs.back()).depth += kModelDepth;
  }
  return outputs;
}

} // namespace graphc::trace
