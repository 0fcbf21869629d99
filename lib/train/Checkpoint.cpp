// In a checkpoint, parameters and buffers have their own names, so that PyTorch
// can load them. The rest of the state has names that start with "graphc.".
#include "graphc/checkpoint.hpp"

#include "graphc/read.hpp"
#include "lib/io/File.h"
#include "lib/io/Safetensors.h"
#include "lib/support/Json.h"
#include "lib/train/Operands.h"

using namespace graphc::train;
using graphc::trace::check;
using graphc::trace::unwrap;
namespace json = llvm::json;

namespace graphc {
namespace {

constexpr int64_t kFormat = 1;
constexpr const char *kReserved = "graphc.", *kOptimizer = "graphc.optimizer.",
                     *kRandom = "graphc.random.";
/// Keys of the metadata. The last is a JSON list of names.
constexpr const char *kVersion = "graphc.version", *kSteps = "graphc.steps",
                     *kBuffers = "graphc.buffers";

using Entry = io::SafetensorsView::Entry;

/// A file, whose tensors are copied out as they are needed.
struct OpenFile : io::SafetensorsView {
  explicit OpenFile(const std::string &path)
      : path(path), buffer(unwrap(io::readFile(path))) {
    auto view = io::parseSafetensors(buffer->getBuffer());
    if (!view)
      fail("{}: {}", path, llvm::toString(view.takeError()));
    SafetensorsView::operator=(std::move(*view));
  }

  Array array(const std::string &name) const {
    const Entry &entry = tensors.at(name);
    if (entry.dtype == DType::Bool &&
        entry.bytes.find_first_not_of({"\0\1", 2}) != llvm::StringRef::npos)
      fail("{}: tensor \"{}\": a bool is neither 0 nor 1", path, name);
    try {
      return {entry.bytes.data(), entry.dtype, entry.shape};
    } catch (const Error &error) {
      fail("{}: tensor \"{}\": {}", path, name, error.what());
    }
  }

  int64_t count(const char *key) {
    int64_t value = 0;
    if (llvm::StringRef(metadata[key]).getAsInteger(10, value) || value < 0)
      fail("{}: the metadata \"{}\" must be a count, not \"{}\"", path, key,
           metadata[key]);
    return value;
  }

  std::string path;
  std::shared_ptr<llvm::MemoryBuffer> buffer;
};

std::vector<std::string> bufferNames(OpenFile &file) {
  std::vector<std::string> names;
  json::Path::Root root;
  std::optional<json::Value> list =
      llvm::expectedToOptional(parseJson(file.metadata[kBuffers]));
  if (!list || !fromJSON(*list, names, root))
    fail("{}: the metadata \"{}\" is not a list of names", file.path, kBuffers);
  return names;
}

void refuseReserved(const std::string &name) {
  if (name.starts_with(kReserved))
    fail("saveCheckpoint: \"{}\" starts with \"{}\", which is reserved", name,
         kReserved);
}

} // namespace

Safetensors loadSafetensors(const std::string &path) {
  OpenFile file(path);
  Safetensors contents{{}, file.metadata};
  for (const auto &[name, entry] : file.tensors)
    contents.arrays.emplace(name, file.array(name));
  return contents;
}

void saveSafetensors(const std::string &path, const Safetensors &contents) {
  io::SafetensorsView view{{}, contents.metadata};
  for (const auto &[name, array] : contents.arrays)
    view.tensors[name] = {array.dtype(),
                          array.shape(),
                          {static_cast<const char *>(array.bytes()),
                           size_t(array.size()) * byteSize(array.dtype())}};
  check(io::writeSafetensors(path, view));
}

void saveCheckpoint(const std::string &path, const Checkpoint &checkpoint) {
  check(io::checkWritable(path));
  requireWithin("saveCheckpoint", "steps", double(checkpoint.steps), 0);
  const TrainingState &state = checkpoint.state;
  NamedTensors all = state.parameters;
  json::Array buffers;
  for (const auto &[name, buffer] : state.buffers) {
    if (!all.emplace(name, buffer).second)
      fail("saveCheckpoint: \"{}\" is both a parameter and a buffer", name);
    // Writing refuses a name that needs the repair.
    buffers.push_back(json::fixUTF8(name));
  }
  llvm::for_each(llvm::make_first_range(all), refuseReserved);
  llvm::for_each(llvm::make_first_range(checkpoint.metadata), refuseReserved);
  for (const auto &[name, tensor] : state.optimizer)
    all[kOptimizer + name] = tensor;
  for (const auto &[name, tensor] : state.random)
    all[kRandom + name] = tensor;

  Safetensors contents{{}, checkpoint.metadata};
  contents.metadata[kVersion] = std::to_string(kFormat);
  contents.metadata[kSteps] = std::to_string(checkpoint.steps);
  llvm::raw_string_ostream(contents.metadata[kBuffers])
      << json::Value(std::move(buffers));
  Transaction transaction;
  for (const auto &[name, tensor] : all)
    transaction.add(tensor);
  std::vector<Array> arrays = transaction.read();
  for (auto [entry, array] : llvm::zip(all, arrays))
    contents.arrays.emplace(entry.first, array);
  saveSafetensors(path, contents);
}

Checkpoint loadCheckpoint(const std::string &path, const Device &device) {
  OpenFile file(path);
  if (!file.metadata.contains(kVersion))
    fail("{}: this file is not a checkpoint of graphc's\nnote: loadWeights "
         "reads parameters from any safetensors file",
         path);
  if (int64_t version = file.count(kVersion); version > kFormat)
    fail("{}: the checkpoint has format version {}, but this graphc reads up "
         "to version {}",
         path, version, kFormat);

  Checkpoint checkpoint{{}, file.count(kSteps), file.metadata};
  std::erase_if(checkpoint.metadata, [](const auto &entry) {
    return entry.first.starts_with(kReserved);
  });
  TrainingState &state = checkpoint.state;
  for (const auto &[name, entry] : file.tensors) {
    llvm::StringRef own = name;
    NamedTensors &part = own.consume_front(kOptimizer) ? state.optimizer
                         : own.consume_front(kRandom)  ? state.random
                                                       : state.parameters;
    part[own.str()] = tensor(file.array(name), device);
  }
  for (const std::string &name : bufferNames(file)) {
    lookUp(state.parameters, name, path.c_str(), "tensor for the buffer");
    state.buffers.insert(state.parameters.extract(name));
  }
  return checkpoint;
}

std::vector<std::string> loadWeights(const std::string &path,
                                     TrainingState &state, bool allowMissing) {
  OpenFile file(path);
  TrainingState loaded = state;
  std::vector<std::string> missing;
  for (NamedTensors *part : {&loaded.parameters, &loaded.buffers}) {
    for (auto &[name, value] : *part) {
      if (!file.tensors.contains(name)) {
        missing.push_back(name);
        continue;
      }
      Array array = file.array(name);
      if (array.shape() != value.shape())
        fail("{}: \"{}\" is {} in the file, but {} in the network{}", path,
             name, quote(array.shape()), quote(value.shape()),
             llvm::equal(llvm::reverse(array.shape()), value.shape())
                 ? "\nnote: they would match if one were transposed"
                 : "");
      if (isFloat(array.dtype()) != isFloat(value.dtype()))
        fail("{}: \"{}\" is {} in the file, but {} in the network", path, name,
             toString(array.dtype()), toString(value.dtype()));
      value = tensor(array.astype(value.dtype()), value.device());
    }
  }
  if (!missing.empty() && !allowMissing) {
    std::vector<std::string> unused;
    for (const auto &[name, entry] : file.tensors)
      if (!state.parameters.contains(name) && !state.buffers.contains(name))
        unused.push_back(name);
    fail("{}: the file lacks {}{}", path, listNames(missing),
         unused.empty() ? "" : "\nnote: nothing uses its " + listNames(unused));
  }
  state = std::move(loaded);
  return missing;
}

} // namespace graphc
