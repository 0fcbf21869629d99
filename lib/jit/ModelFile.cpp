#include "lib/jit/ModelFile.h"

#include "dialects/graph/GraphDialect.h"
#include "lib/compiler/Errors.h"
#include "lib/compiler/Extents.h"
#include "lib/onnx/Description.h"

#include "llvm/ADT/StringExtras.h"

namespace graphc::trace {
namespace {

runtime::Bytes contentsOf(llvm::StringRef bytes) {
  return std::as_bytes(std::span(bytes.data(), bytes.size()));
}

Digest digestOfElements(const HostTensor &tensor) {
  return digestOf({tensor.data<std::byte>(), tensor.byteCount()});
}

Model::Port toPort(const runtime::Port &port,
                   const std::vector<runtime::Symbol> &symbols) {
  std::vector<Model::Extent> shape;
  for (const runtime::Expression &extent : port.extents) {
    std::optional<int64_t> value = extent.asConstant();
    shape.push_back({value.value_or(-1), value ? "" : extent.str(symbols)});
  }
  return {port.name, port.dtype, std::move(shape)};
}

/// `f32[batch, 3, ?]`.
std::string describe(const Model::Port &port) {
  if (!port.shape)
    return toString(port.dtype);
  std::vector<std::string> extents;
  for (const auto &[value, name] : *port.shape)
    extents.push_back(value >= 0     ? std::to_string(value)
                      : name.empty() ? "?"
                                     : name);
  return fmt::format("{}[{}]", toString(port.dtype), fmt::join(extents, ", "));
}

} // namespace

std::string quoteNames(llvm::ArrayRef<Model::Port> ports) {
  std::vector<std::string> names;
  for (const Model::Port &port : ports)
    names.push_back('"' + port.name + '"');
  return names.empty() ? "none" : llvm::join(names, ", ");
}

std::vector<uint64_t> Feeds::kind() const {
  std::vector<uint64_t> words{positions.size(), values.size()};
  llvm::append_range(words, positions);
  for (const auto &[name, value] : values)
    for (Digest part : {digestOf(contentsOf(name)), digestOfElements(value)})
      words.insert(words.end(), {part.first, part.second});
  return words;
}

ModelFile::ModelFile(std::string fileName,
                     std::shared_ptr<llvm::MemoryBuffer> contents,
                     std::optional<std::string> folder,
                     const ModelOptions &options,
                     std::optional<WatchedFile> mapped)
    : name(std::move(fileName)), options(options),
      pipeline{.f16 = options.precision == DType::F16, .fuse = options.fusion},
      bytes(std::move(contents)), folder(std::move(folder)) {
  if (options.precision != DType::F32 && !pipeline.f16)
    fail("{}: the precision is f32 or f16, not {}", name,
         toString(options.precision));
  checkBudget(name.c_str(), options.tuneSeconds);
  if (mapped)
    watched.push_back(std::move(*mapped));
  if (llvm::StringRef(name).ends_with_insensitive(".gcm") ||
      runtime::Module::isMarked(contentsOf(bytes->getBuffer())))
    readModule();
  else
    readOnnx();
  checkUnchanged();
}

void ModelFile::checkUnchanged() const {
  for (const WatchedFile &file : watched)
    if (file.hasChanged())
      fail("{}: the file {} has changed since the model was loaded\nnote: load "
           "the model again",
           name, file.path());
}

void ModelFile::readModule() {
  if (pipeline.f16 || !pipeline.fuse || options.tune || !options.dims.empty() ||
      !options.bounds.empty())
    fail("{}: a module is compiled already, so its precision, fusion, tuning "
         "and ranges cannot change",
         name);
  module = unwrap(
      compiler::inFile(name, compiler::toExpected(runtime::Module::fromBytes(
                                 contentsOf(bytes->getBuffer()), bytes))));
  const runtime::ModuleContents &contents = module->contents();
  for (const runtime::Port &port : contents.inputs) {
    required.push_back(inputs.size());
    inputs.push_back(toPort(port, contents.symbols));
  }
  allInputs = inputs;
  for (const runtime::Port &port : contents.outputs)
    outputs.push_back(toPort(port, contents.symbols));
}

void ModelFile::readOnnx() {
  source.emplace(unwrap(compiler::Source::fromOnnx(bytes, name, folder)));
  onnx::Description description =
      unwrap(compiler::inFile(name, onnx::describeModel(bytes->getBuffer())));
  if (folder)
    for (const std::string &location : description.externalFiles)
      watched.emplace_back(*folder + "/" + location);
  allInputs = std::move(description.inputs);
  outputs = std::move(description.outputs);
  metadata = std::move(description.metadata);
  std::vector<compiler::InputInfo> declared = source->inputs();
  for (auto [position, port, info] : llvm::enumerate(allInputs, declared)) {
    (info.hasDefault ? optionalInputs : inputs).push_back(port);
    if (!info.hasDefault)
      required.push_back(position);
  }
  checkDims();
  if (description.untyped.empty())
    return;
  // A model that cannot be imported without its inputs may still run.
  if (auto program = llvm::expectedToOptional(source->import({})))
    for (size_t index : description.untyped)
      outputs[index].dtype =
          graph::dtypeOf(program->main().getResultTypes()[index]);
}

void ModelFile::checkDims() const {
  compiler::ImportOptions extents;
  for (const auto &[symbol, range] : options.dims) {
    auto [lo, hi] = range;
    if (lo < 0 || lo > hi || hi > INT32_MAX)
      fail("{}: {}..{} is no range for the extent \"{}\"", name, lo, hi,
           symbol);
    extents.dims[symbol] = {lo, hi};
  }
  // The importer checks that a run computes a size of each name.
  for (const auto &[symbol, bound] : options.bounds) {
    if (bound < 0 || bound > INT32_MAX)
      fail("{}: {} is no bound for the size \"{}\"", name, bound, symbol);
    for (const compiler::InputInfo &input : source->inputs())
      for (const Dim &extent : input.shape.value_or(Dims()))
        extent.forEachSymbol([&](const DimAtom &atom) {
          if (atom.name == symbol)
            fail("{}: \"{}\" is an extent of an input, so its range belongs in "
                 "dims, not in bounds",
                 name, symbol);
        });
  }
  check(compiler::inFile(
      name, compiler::resolveSymbols(source->inputs(), extents).takeError()));
}

void ModelFile::checkInput(size_t position, DType dtype,
                           llvm::ArrayRef<int64_t> shape) const {
  const Model::Port &port = allInputs[position];
  auto allows = [](const Model::Extent &declared, int64_t extent) {
    return declared.value < 0 || declared.value == extent;
  };
  if (dtype != port.dtype ||
      (port.shape && !std::ranges::equal(*port.shape, shape, allows)))
    fail("{}: input \"{}\" is {}{}, but the model takes {}", name, port.name,
         toString(dtype), quote(shape), describe(port));
}

compiler::ImportOptions ModelFile::importOptions(const Feeds &feeds) const {
  compiler::ImportOptions extents{.values = feeds.values};
  for (const auto &[symbol, bound] : options.bounds)
    extents.dims[symbol] = {0, bound};
  for (auto [position, type] : llvm::zip(feeds.positions, feeds.types)) {
    std::vector<Range> &axes = extents.shapes[allInputs[position].name];
    for (int64_t extent : type.shape)
      axes.push_back({extent, extent});
  }
  return extents;
}

compiler::Ir ModelFile::import(const compiler::ImportOptions &extents) const {
  std::vector<std::string> wanted;
  llvm::Expected<compiler::Ir> program = source->import(extents, &wanted);
  if (program || wanted.empty() || extents.values.contains(wanted.back()))
    return unwrap(std::move(program));
  llvm::consumeError(program.takeError());
  auto input = std::ranges::find(allInputs, wanted.back(), &Model::Port::name);
  throw ValueNeeded{size_t(input - allInputs.begin())};
}

std::optional<Digest> ModelFile::digest() const {
  // Importing reports external data that cannot be read.
  auto external = llvm::expectedToOptional(
      onnx::loadExternalTensors(bytes->getBuffer(), folder));
  if (!external)
    return std::nullopt;
  uint64_t size = bytes->getBufferSize();
  for (const HostTensor &tensor : *external)
    size += tensor.byteCount();
  // Under the f16 policy, weights take half of their size in the file.
  if (size > kMaxStoredWeightBytes * (pipeline.f16 ? 2 : 1))
    return std::nullopt;
  std::vector<Digest> parts{digestOf(contentsOf(bytes->getBuffer()))};
  for (const HostTensor &tensor : *external)
    parts.push_back(digestOfElements(tensor));
  return digestOf(std::as_bytes(std::span(parts)));
}

} // namespace graphc::trace
