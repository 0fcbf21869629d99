#include "graphc/model.hpp"

#include "graphc/read.hpp"
#include "lib/io/File.h"
#include "lib/jit/DeviceState.h"
#include "lib/jit/Gradient.h"
#include "lib/jit/ModelCall.h"
#include "lib/jit/ModelParameters.h"
#include "lib/jit/Operands.h"
#include "lib/onnx/ShapeArithmetic.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace graphc::trace;

namespace graphc {
namespace {

/// A larger file stays mapped, so that its weights need not all be in memory.
constexpr size_t kMaxCopiedBytes = size_t{32} << 20;

/// A file, and what its calls have made and found out.
class LoadedModel {
public:
  explicit LoadedModel(std::shared_ptr<const ModelFile> loaded)
      : file(std::move(loaded)) {
    if (file->options.tune)
      budget = std::make_shared<TuningBudget>(file->options.tuneSeconds);
  }

  /// `positions` tells which of the file's inputs the `tensors` are.
  std::vector<Tensor>
  call(const std::vector<size_t> &positions, std::vector<Tensor> tensors,
       const std::map<std::string, Tensor> *weights = nullptr);

  const std::shared_ptr<const ModelFile> file;
  ModelParameters parameters{file};

private:
  void prepare(size_t position, Tensor &tensor) const;
  HostTensor readValue(size_t position, const Tensor &tensor) const;
  std::shared_ptr<ModelPrograms> programsOn(DeviceState &device);

  std::shared_ptr<TuningBudget> budget;
  std::mutex mutex;
  /// By a device's `id`.
  std::map<uint64_t, UntilClosed<ModelPrograms>> programs;
  /// The inputs whose values have been found to decide a shape.
  std::set<size_t> deciding;
};

void LoadedModel::prepare(size_t position, Tensor &tensor) const {
  const Model::Port &port = file->allInputs[position];
  if (!tensor.isDefined())
    fail("{}: input \"{}\" is an undefined tensor", file->name, port.name);
  // A number takes the type that it meets, as in any other operation.
  if (DType dtype = tensor.dtype();
      dtype != port.dtype && nodeOf(tensor).isWeak &&
      (isFloat(port.dtype) || (isInteger(port.dtype) && !isFloat(dtype)))) {
    std::string name = fmt::format("{}: input \"{}\"", file->name, port.name);
    tensor = convert(name.c_str(), std::move(tensor), port.dtype);
  }
  file->checkInput(position, tensor.dtype(), tensor.shape());
}

HostTensor LoadedModel::readValue(size_t position, const Tensor &tensor) const {
  const std::string &name = file->allInputs[position].name;
  if (nodeOf(tensor).isAbstract)
    fail("{}: input \"{}\" decides a shape, so it cannot depend on an argument "
         "of a function under jit",
         file->name, name);
  if (tensor.size() > onnx::SymbolicTensor::kMaxElements)
    fail("{}: a shape depends on the {} elements of input \"{}\", and a model "
         "is specialised on {} at most",
         file->name, tensor.size(), name, onnx::SymbolicTensor::kMaxElements);
  auto array = std::make_shared<Array>(read(tensor));
  return {array->dtype(), array->shape(), array->bytes(), array};
}

std::shared_ptr<ModelPrograms> LoadedModel::programsOn(DeviceState &device) {
  std::lock_guard lock(mutex);
  if (auto found = programs.find(device.id); found != programs.end())
    return found->second.get();
  std::erase_if(programs,
                [](const auto &entry) { return !entry.second.get(); });
  return programs
      .try_emplace(device.id, device,
                   std::make_shared<ModelPrograms>(file, budget))
      .first->second.get();
}

std::vector<Tensor>
LoadedModel::call(const std::vector<size_t> &positions,
                  std::vector<Tensor> tensors,
                  const std::map<std::string, Tensor> *weights) {
  check(runtime::checkNotForked());
  const char *name = file->name.c_str();
  for (auto [position, tensor] : llvm::zip(positions, tensors))
    prepare(position, tensor);
  if (weights)
    return parameters.call(positions, std::move(tensors), *weights);
  if (llvm::any_of(tensors, dependsOnVariable))
    return parameters.call(positions, std::move(tensors), {});
  DeviceRef device = deviceOf(name, tensors);
  std::shared_ptr<ModelPrograms> own = programsOn(*device);

  ModelMatchRef match;
  while (!match) {
    std::unique_lock listing(mutex);
    std::set<size_t> wanted = deciding;
    listing.unlock();
    Feeds feeds{positions};
    feeds.types.reserve(tensors.size());
    for (auto [position, tensor] : llvm::zip(positions, tensors)) {
      feeds.types.push_back({tensor.dtype(), tensor.shape()});
      if (wanted.contains(position))
        feeds.values[file->allInputs[position].name] =
            readValue(position, tensor);
    }
    try {
      std::lock_guard lock(device->mutex);
      match = own->find(*device, std::move(feeds), /*validates=*/false);
    } catch (const ValueNeeded &needed) {
      listing.lock();
      deciding.insert(needed.position);
    }
  }
  return ModelCall::apply(std::move(own), std::move(match), std::move(device),
                          tensors);
}

} // namespace

struct Model::State : LoadedModel {
  using LoadedModel::LoadedModel;
};

Model Model::load(const std::string &path, const ModelOptions &options) {
  llvm::StringRef folder = llvm::sys::path::parent_path(path);
  // The folder must stay the same if the process changes its own.
  llvm::SmallString<256> absolute(folder.empty() ? "." : folder);
  (void)llvm::sys::fs::make_absolute(absolute);
  std::optional<WatchedFile> mapped(std::in_place, path);
  mapped->hold();
  std::shared_ptr<llvm::MemoryBuffer> bytes = unwrap(io::readFile(path));
  if (bytes->getBufferSize() <= kMaxCopiedBytes) {
    bytes = llvm::MemoryBuffer::getMemBufferCopy(bytes->getBuffer(), path);
    if (mapped->hasChanged())
      fail("{}: the file changed while it was read", path);
    mapped.reset();
  }
  return Model(std::make_shared<State>(
      std::make_shared<ModelFile>(path, std::move(bytes), std::string(absolute),
                                  options, std::move(mapped))));
}

Model Model::fromBytes(const void *bytes, size_t size,
                       const ModelOptions &options) {
  if (!bytes && size > 0)
    fail("Model::fromBytes: the bytes are null");
  return Model(std::make_shared<State>(
      std::make_shared<ModelFile>("the model",
                                  llvm::MemoryBuffer::getMemBufferCopy(
                                      {static_cast<const char *>(bytes), size}),
                                  std::nullopt, options)));
}

const std::vector<Model::Port> &Model::inputs() const {
  return state->file->inputs;
}

const std::vector<Model::Port> &Model::optionalInputs() const {
  return state->file->optionalInputs;
}

const std::vector<Model::Port> &Model::outputs() const {
  return state->file->outputs;
}

const Model::Metadata &Model::metadata() const { return state->file->metadata; }

static void checkCount(const ModelFile &file,
                       const std::vector<Tensor> &inputs) {
  if (inputs.size() != file.inputs.size())
    fail("{}: the inputs are {}, but the number given is {}", file.name,
         quoteNames(file.inputs), inputs.size());
}

std::vector<Tensor> Model::operator()(std::vector<Tensor> inputs) const {
  checkCount(*state->file, inputs);
  return state->call(state->file->required, std::move(inputs));
}

std::map<std::string, Tensor> Model::parameters(const Device &device) const {
  return state->parameters.upload(device);
}

std::vector<Tensor>
Model::operator()(std::vector<Tensor> inputs,
                  const std::map<std::string, Tensor> &parameters) const {
  checkCount(*state->file, inputs);
  return state->call(state->file->required, std::move(inputs), &parameters);
}

std::vector<Tensor> Model::run(std::map<std::string, Tensor> inputs,
                               const std::vector<std::string> &outputs) const {
  const ModelFile &file = *state->file;
  std::vector<size_t> positions, chosen;
  std::vector<Tensor> tensors;
  for (auto [position, port] : llvm::enumerate(file.allInputs))
    if (auto given = inputs.extract(port.name)) {
      positions.push_back(position);
      tensors.push_back(std::move(given.mapped()));
    }
  if (!inputs.empty())
    fail("{}: there is no input \"{}\"\nnote: the inputs are {}", file.name,
         inputs.begin()->first, quoteNames(file.inputs));
  for (size_t position : file.required)
    if (!std::ranges::binary_search(positions, position))
      fail("{}: input \"{}\" is missing\nnote: the inputs are {}", file.name,
           file.allInputs[position].name, quoteNames(file.inputs));
  for (const std::string &name : outputs) {
    auto found = std::ranges::find(file.outputs, name, &Port::name);
    if (found == file.outputs.end())
      fail("{}: there is no output \"{}\"\nnote: the outputs are {}", file.name,
           name, quoteNames(file.outputs));
    chosen.push_back(found - file.outputs.begin());
  }

  std::vector<Tensor> all = state->call(positions, std::move(tensors));
  if (outputs.empty())
    return all;
  std::vector<Tensor> results;
  results.reserve(chosen.size());
  for (size_t index : chosen)
    results.push_back(all[index]);
  return results;
}

} // namespace graphc
