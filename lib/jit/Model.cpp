// A model runs as a program of its own, so that its weights stay constants that
// the compiler folds and packs.
#include "graphc/function.hpp"
#include "lib/compiler/Source.h"
#include "lib/io/File.h"
#include "lib/jit/DeviceState.h"

#include "llvm/Support/Path.h"

using namespace graphc::trace;

namespace graphc {
namespace {

using Types = std::vector<runtime::TensorType>;

/// Each holds a copy of the weights.
constexpr size_t kMaxProgramsPerDevice = 12;

/// A file, and the programs that were made of it.
class ModelFile {
public:
  ModelFile(const std::string &path, DType precision);

  struct Match {
    Binding binding;
    Types outputs;
  };
  /// Compiles if it must. The device must be locked.
  Match find(DeviceState &device, const Types &inputs, bool validates);
  std::string explain(DeviceState &device, const Types &inputs,
                      Stage stage) const;

  const std::string path;
  std::vector<std::string> inputNames;

private:
  ProgramRef compile(DeviceState &device, const Types &inputs,
                     const Types &earlier, bool validates) const;
  compiler::ImportOptions rangesFor(const Types &inputs,
                                    const Types &earlier) const;
  ProgramRef build(DeviceState &device, const Types &inputs, bool validates);

  PipelineOptions options;
  /// One of these two.
  std::optional<compiler::Source> source;
  runtime::ModuleRef module;
  std::optional<Digest> digest;

  std::mutex mutex;
  /// By a device's context, which its programs keep alive, and by validation.
  std::map<std::pair<const void *, bool>, std::vector<ProgramRef>> programs;
  /// The first call's inputs, with -1 for each extent that has varied since.
  Types seen;
};

ModelFile::ModelFile(const std::string &path, DType precision)
    : path(path), options{.f16 = precision == DType::F16} {
  if (precision != DType::F32 && precision != DType::F16)
    fail("{}: the precision is f32 or f16, not {}", path, toString(precision));
  if (llvm::sys::path::extension(path).equals_insensitive(".gcm")) {
    if (options.f16)
      fail("{}: a module is compiled already, so its precision cannot change",
           path);
    module = unwrap(runtime::Module::open(path));
    for (const runtime::Port &port : module->contents().inputs)
      inputNames.push_back(port.name);
    return;
  }
  auto bytes = unwrap(io::readFile(path));
  llvm::StringRef folder = llvm::sys::path::parent_path(path);
  source.emplace(unwrap(compiler::Source::fromOnnx(
      bytes, path, folder.empty() ? "." : folder.str())));
  for (const compiler::InputInfo &input : source->inputs())
    if (!input.hasDefault)
      inputNames.push_back(input.name);
  // This key names external data, which can change while the file does not.
  if (llvm::StringRef all = bytes->getBuffer(); !all.contains("location"))
    digest = digestOf(std::as_bytes(std::span(all.data(), all.size())));
}

compiler::ImportOptions ModelFile::rangesFor(const Types &inputs,
                                             const Types &earlier) const {
  compiler::ImportOptions ranges;
  for (auto [name, type, known] : llvm::zip(inputNames, inputs, earlier)) {
    std::vector<Range> &axes = ranges.shapes[name];
    for (auto [extent, before] : llvm::zip(type.shape, known.shape))
      axes.push_back(extent == before ? Range{extent, extent}
                                      : Range{std::min<int64_t>(extent, 1),
                                              widenedBound(extent)});
  }
  return ranges;
}

ProgramRef ModelFile::compile(DeviceState &device, const Types &inputs,
                              const Types &earlier, bool validates) const {
  compiler::ImportOptions ranges = rangesFor(inputs, earlier);
  std::optional<Digest> key;
  if (digest) {
    std::vector<uint64_t> words{digest->first, digest->second};
    for (const auto &[name, axes] : ranges.shapes) {
      words.push_back(axes.size());
      for (Range range : axes)
        words.insert(words.end(), {uint64_t(range.lo), uint64_t(range.hi)});
    }
    key = digestOf(std::as_bytes(std::span(words)));
  }
  return buildProgram(device,
                      {key, [&] { return unwrap(source->import(ranges)); },
                       options, validates});
}

ProgramRef ModelFile::build(DeviceState &device, const Types &inputs,
                            bool validates) {
  if (module)
    return loadProgram(device, module);
  auto rank = [](const auto &type) { return type.shape.size(); };
  Types varied =
      std::ranges::equal(seen, inputs, {}, rank, rank) ? seen : inputs;
  for (auto [known, type] : llvm::zip(varied, inputs))
    for (auto [before, extent] : llvm::zip(known.shape, type.shape))
      before = before == extent ? extent : -1;

  ProgramRef program;
  if (varied != inputs && !validates) {
    try {
      program = compile(device, inputs, varied, validates);
    } catch (const Error &) {
      // Not every model can have symbols. If it has a fault, that shows below.
    }
  }
  if (!program ||
      !bindShapes(program->module->contents(), *program->plan, inputs).ok())
    program = compile(device, inputs, inputs, validates);
  seen = std::move(varied);
  return program;
}

ModelFile::Match ModelFile::find(DeviceState &device, const Types &inputs,
                                 bool validates) {
  std::lock_guard lock(mutex);
  // A module has no nodes left to check.
  validates &= !module;
  auto &known = programs[{device.stream().device().context().get(), validates}];
  auto bind = [&](const ProgramRef &program) {
    return bindShapes(program->module->contents(), *program->plan, inputs);
  };
  auto found = llvm::find_if(known, [&](const ProgramRef &program) {
    return module || bind(program).ok();
  });
  ProgramRef program =
      found != known.end() ? *found : build(device, inputs, validates);
  auto shapes = bind(program);
  if (!shapes.ok())
    fail("{}: {}", path, shapes.status().message());
  if (found == known.end()) {
    if (known.size() == kMaxProgramsPerDevice)
      known.erase(known.begin());
    known.push_back(program);
  }
  if (!program->checks.empty())
    shapes->outputs.pop_back();
  return {{program, std::move(shapes->symbols)}, std::move(shapes->outputs)};
}

std::string ModelFile::explain(DeviceState &device, const Types &inputs,
                               Stage stage) const {
  if (module)
    return fmt::format("// {} is compiled already.\n", path);
  return printAt(stage, unwrap(source->import(rangesFor(inputs, inputs))),
                 device.target(), options);
}

/// A model on inputs of known types.
class ModelCall final : public Routine {
public:
  ModelCall(std::shared_ptr<ModelFile> file, Types types,
            ModelFile::Match match)
      : match(std::move(match)), file(std::move(file)),
        types(std::move(types)) {}

  StoredList run(Execution &execution, StoredList inputs) override {
    return launch(execution,
                  execution.validates
                      ? file->find(execution.device, types, true).binding
                      : match.binding,
                  std::move(inputs), match.outputs);
  }
  std::string explain(DeviceState &device, Stage stage) const override {
    return file->explain(device, types, stage);
  }

  const ModelFile::Match match;

private:
  std::shared_ptr<ModelFile> file;
  Types types;
};

} // namespace

class Model::State : public ModelFile {
  using ModelFile::ModelFile;
};

Model Model::load(const std::string &path, DType precision) {
  return Model(std::make_shared<State>(path, precision));
}

const std::vector<std::string> &Model::inputNames() const {
  return state->inputNames;
}

std::vector<Tensor> Model::operator()(std::vector<Tensor> inputs) const {
  const char *name = state->path.c_str();
  if (inputs.size() != inputNames().size())
    fail("{}: the model's inputs are [{}], but the number given is {}", name,
         fmt::join(inputNames(), ", "), inputs.size());
  DeviceRef device = deviceOf(name, inputs);
  Types types;
  for (const Tensor &input : inputs)
    types.push_back({input.dtype(), input.shape()});
  std::unique_lock lock(device->mutex);
  ModelFile::Match match = state->find(*device, types, /*validates=*/false);
  lock.unlock();
  auto call =
      std::make_shared<ModelCall>(state, std::move(types), std::move(match));
  return makeCall(name, call, device, inputs, call->match.outputs);
}

} // namespace graphc
