// graphc compile
#include "dialects/kernel/KernelOps.h"
#include "lib/compiler/Picture.h"
#include "lib/io/File.h"
#include "lib/spirv/CrossCompile.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/Model.h"
#include "tools/graphc/Output.h"
#include "tools/graphc/Targets.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using graphc::compiler::Ir;

namespace graphc::cli {
namespace {

struct KernelFile {
  std::string name;
  std::string bytes;
};

/// IR text can give a kernel any name, which must stay that of one file.
struct KernelFiles : std::vector<KernelFile> {
  void add(llvm::StringRef kernel, const char *extension, std::string bytes) {
    constexpr size_t kLongestName = 200;
    std::string name;
    for (char c : kernel.take_back(kLongestName))
      name += llvm::isAlnum(c) || c == '-' ? c : '_';
    if (!taken.insert(name).second)
      name += fmt::format(".{}", size());
    push_back({name + extension, std::move(bytes)});
  }

  llvm::StringSet<> taken;
};

struct Language {
  ShadingLanguage language;
  const char *extension;
};

const std::map<std::string, Language> kLanguages = {
    {"glsl", {ShadingLanguage::Glsl, ".comp"}},
    {"hlsl", {ShadingLanguage::Hlsl, ".hlsl"}},
    {"msl", {ShadingLanguage::Msl, ".metal"}}};

const std::map<std::string, Phase> kPhases = {{"optimized", Phase::Optimized},
                                              {"dot", Phase::Optimized},
                                              {"kernel", Phase::Kernel},
                                              {"schedule", Phase::Schedule}};

llvm::Error writeToFolder(const KernelFiles &files, const std::string &folder) {
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return makeError("{}: cannot make the folder: {}", folder, error.message());
  for (const KernelFile &file : files)
    GRAPHC_CHECK(io::writeFile(folder + "/" + file.name, file.bytes));
  return llvm::Error::success();
}

/// A path is a folder's if it is one already, or if it has no extension.
llvm::Error writeKernels(const KernelFiles &files, const Options &options) {
  namespace fs = llvm::sys::fs;
  const std::string &path = options.output;
  if (!toStandardOutput(options) &&
      (fs::exists(path)
           ? fs::is_directory(path)
           : path.ends_with('/') || !llvm::sys::path::has_extension(path)))
    return writeToFolder(files, path);
  if (files.size() == 1)
    return writeOutput(files[0].bytes, options);
  if (options.emit == "spirv")
    return makeError("{}: there are {} kernels, and a SPIR-V file holds one\n"
                     "note: give -o FOLDER/",
                     options.model, files.size());
  std::string text;
  for (const KernelFile &file : files)
    text += fmt::format("// {}\n{}\n", file.name, file.bytes);
  return writeOutput(text, options);
}

llvm::Expected<Ir> lower(const Ir &program, Phase phase, const Target &target,
                         const Options &options) {
  Progress progress("compiling");
  return program.lower(phase, target, options.pipeline);
}

/// The very kernels that a module would hold.
llvm::Error emitSpirv(const Ir &program, const Options &options) {
  GRAPHC_EXPECT(target, chooseTarget(program, options));
  GRAPHC_EXPECT(module, compile(program, target, options));
  KernelFiles files;
  for (const runtime::Kernel &kernel : module->contents().plans[0].kernels)
    files.add(kernel.name, ".spv",
              {reinterpret_cast<const char *>(kernel.spirv.data()),
               kernel.spirv.size() * sizeof(uint32_t)});
  return writeKernels(files, options);
}

llvm::Error emitLanguage(const Ir &program, const Language &language,
                         const Options &options) {
  GRAPHC_EXPECT(target, options.targets.empty()
                            ? Target()
                            : chooseTarget(program, options));
  GRAPHC_EXPECT(lowered, lower(program, Phase::Kernel, target, options));
  KernelFiles files;
  for (auto kernel : lowered.module().getOps<kernel::FuncOp>()) {
    mlir::FailureOr<SpirvKernel> spirv;
    GRAPHC_CHECK(compiler::captureDiagnostics(
        *kernel.getContext(), options.model, [&]() -> mlir::LogicalResult {
          return spirv =
                     compileToSpirv(kernel, getBindingFor(language.language));
        }));
    std::string name = kernel.getSymName().str();
    GRAPHC_EXPECT(text, inFile(options.model + ": kernel " + name,
                               crossCompile(*spirv, language.language)));
    files.add(name, language.extension, text);
  }
  return writeKernels(files, options);
}

llvm::Error emitPhase(const Ir &program, const Options &options) {
  GRAPHC_EXPECT(target, chooseTarget(program, options));
  GRAPHC_EXPECT(lowered,
                lower(program, kPhases.at(options.emit), target, options));
  return writeOutput(options.emit == "dot" ? compiler::drawFusions(lowered)
                                           : lowered.print(),
                     options);
}

llvm::Expected<std::vector<Target>> moduleTargets(const Ir &program,
                                                  const Options &options) {
  std::vector<Target> targets;
  auto add = [&](const Target &target) {
    if (!llvm::is_contained(targets, target))
      targets.push_back(target);
  };
  for (const std::string &name : options.targets) {
    GRAPHC_EXPECT(target, resolveTarget(name, options));
    add(target);
    // The first is the one that is tuned.
    if (options.tune && name == "native")
      std::swap(targets.front(), *llvm::find(targets, target));
  }
  if (targets.empty()) {
    GRAPHC_EXPECT(target, chooseTarget(program, options));
    add(target);
    // Fusions were chosen for the one target that the text names.
    if (!program.target())
      add(Target());
  }
  return targets;
}

llvm::Error emitModule(const Ir &program, const Options &options) {
  if (!toStandardOutput(options))
    GRAPHC_CHECK(io::checkWritable(options.output));
  if (namesAnotherFormat(options, {".gcm"}))
    return makeError(
        "{}: the result is a module, not what this name says\n"
        "note: give -o OUT.gcm, or choose another form with --emit",
        options.output);
  GRAPHC_EXPECT(targets, moduleTargets(program, options));
  GRAPHC_EXPECT(module, compile(program, targets, options));
  if (toStandardOutput(options))
    return writeOutput(compiler::serialize(*module), options);
  return io::writeFile(options.output, [&](llvm::raw_ostream &stream) {
    module->write([&](runtime::Bytes piece) {
      stream.write(reinterpret_cast<const char *>(piece.data()), piece.size());
    });
  });
}

} // namespace

llvm::Error compileCommand(const Options &options) {
  GRAPHC_EXPECT(model, Model::open(options));
  GRAPHC_CHECK(model.requireSource("compiling"));
  GRAPHC_EXPECT(program, model.import(options, options.extents));
  if (options.emit.empty())
    return emitModule(*program, options);
  if (options.emit == "graph")
    return writeOutput(program->print(), options);
  if (options.emit == "spirv")
    return emitSpirv(*program, options);
  if (kLanguages.contains(options.emit))
    return emitLanguage(*program, kLanguages.at(options.emit), options);
  return emitPhase(*program, options);
}

} // namespace graphc::cli
