#include "tools/graphc/Model.h"

#include "lib/compiler/Extents.h"
#include "lib/io/File.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/Targets.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using graphc::compiler::Source;

namespace graphc::cli {
namespace {

llvm::Expected<Source>
openSource(const std::string &path,
           const std::shared_ptr<llvm::MemoryBuffer> &bytes,
           llvm::StringRef extension) {
  if (extension == ".mlir")
    return Source::fromMlir(bytes->getBuffer(), path);
  llvm::StringRef folder = llvm::sys::path::parent_path(path);
  auto source =
      Source::fromOnnx(bytes, path, folder.empty() ? "." : folder.str());
  if (source || extension == ".onnx")
    return source;
  return makeError("{}\nnote: a model is an .onnx, .mlir or .gcm file, and "
                   "other names are read as ONNX",
                   llvm::toString(source.takeError()));
}

/// One that was given, or null.
const char *flagThatChangesKernels(const Options &options) {
  if (options.pipeline.f16)
    return "--precision";
  if (!options.pipeline.fuse)
    return "--no-fusion";
  return options.pipeline.channelsLast ? nullptr : "--no-nhwc";
}

llvm::Expected<runtime::ModuleRef> openModule(const Options &options) {
  if (const char *flag = flagThatChangesKernels(options))
    return makeError("{}: a module is compiled already, so {} cannot change it",
                     options.model, flag);
  if (options.tune)
    return makeError(
        "{}: a module is compiled already; give --tune to `graphc compile`",
        options.model);
  GRAPHC_EXPECT(module, toExpected(runtime::Module::open(options.model)));
  if (options.targets.empty())
    return module;
  GRAPHC_EXPECT(target, resolveTarget(options.targets[0], options));
  GRAPHC_EXPECT(plan,
                inFile(options.model, toExpected(module->choosePlan(target))));
  runtime::ModuleContents contents = module->contents();
  contents.plans = {*plan};
  return toExpected(runtime::Module::create(std::move(contents), module));
}

Dim toDim(const runtime::Expression &extent,
          const std::vector<runtime::Symbol> &symbols) {
  if (std::optional<int64_t> value = extent.asConstant())
    return *value;
  std::optional<size_t> index = extent.asSymbol();
  // The runtime checks an extent that is an expression of others.
  Range range = index ? Range{symbols[*index].lo, symbols[*index].hi} : Range();
  return Dim::symbol(extent.str(symbols), range);
}

std::vector<onnx::InputInfo> inputsOf(const runtime::ModuleContents &contents) {
  std::vector<onnx::InputInfo> inputs;
  for (const runtime::Port &port : contents.inputs) {
    Dims shape;
    for (const runtime::Expression &extent : port.extents)
      shape.push_back(toDim(extent, contents.symbols));
    inputs.push_back({port.name, port.dtype, shape});
  }
  return inputs;
}

} // namespace

llvm::Expected<Model> Model::open(const Options &options) {
  const std::string &path = options.model;
  if (llvm::sys::fs::equivalent(path, options.output))
    return makeError("{}: the output would replace the model", path);
  std::string extension = llvm::sys::path::extension(path).lower();
  if (extension != ".gcm") {
    GRAPHC_EXPECT(bytes, io::readFile(path));
    if (!runtime::Module::isMarked(std::as_bytes(
            std::span(bytes->getBufferStart(), bytes->getBufferSize())))) {
      GRAPHC_EXPECT(source, openSource(path, bytes, extension));
      return Model{path, source.inputs(), std::move(source)};
    }
  }
  GRAPHC_EXPECT(module, openModule(options));
  Model model{path, inputsOf(module->contents()), std::nullopt, module};
  GRAPHC_CHECK(inFile(
      path,
      compiler::resolveSymbols(model.inputs, options.extents).takeError()));
  return model;
}

llvm::Error Model::requireSource(llvm::StringRef purpose) const {
  if (source)
    return llvm::Error::success();
  return makeError(
      "{}: {} needs the .onnx or .mlir file, not a compiled module", path,
      purpose.str());
}

llvm::Expected<std::optional<compiler::Ir>>
Model::import(const Options &options,
              const onnx::ImportOptions &extents) const {
  if (!source)
    return std::nullopt;
  GRAPHC_EXPECT(program, [&] {
    Progress progress("reading the model");
    return source->import(extents);
  }());
  if (const char *flag = flagThatChangesKernels(options);
      flag && program.phase() != Phase::Graph)
    note("{} is fused already, so {} does not change it", path, flag);
  return std::optional(std::move(program));
}

llvm::Expected<runtime::ModuleRef> compile(const compiler::Ir &program,
                                           llvm::ArrayRef<Target> targets,
                                           const Options &options) {
  Progress progress("compiling");
  return program.compile(targets, options.pipeline);
}

} // namespace graphc::cli
