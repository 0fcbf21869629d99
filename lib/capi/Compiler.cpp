// The compiler's C API.
#include "graphc/compiler.h"

#include "lib/compiler/Errors.h"
#include "lib/compiler/Extents.h"
#include "lib/compiler/NativeDevice.h"
#include "lib/compiler/Source.h"
#include "lib/io/TargetJson.h"
#include "lib/tune/Tuner.h"
#include "runtime/SizedStruct.h"

using namespace graphc;
using namespace graphc::compiler;

struct graphc_compilation {
  std::string module;
  std::string error;
};

namespace {

llvm::ArrayRef<const char *> entriesOf(const char *const *list) {
  size_t count = 0;
  while (list && list[count])
    ++count;
  return {list, count};
}

llvm::Expected<std::vector<Target>> parseTargets(const char *const *list) {
  std::vector<Target> targets;
  for (llvm::StringRef text : entriesOf(list)) {
    GRAPHC_EXPECT(target,
                  text == "portable"
                      ? Target()
                      : inFile("target", io::parseTarget(text, "custom")));
    targets.push_back(target);
  }
  if (targets.empty())
    targets.emplace_back();
  return targets;
}

llvm::Expected<runtime::ModuleRef>
compileTuned(const Ir &program, std::vector<Target> targets,
             PipelineOptions pipeline, const graphc_compile_options &options) {
  if (!(options.tune_seconds >= 0))
    return makeError("options->tune_seconds is a number of seconds, 0 or more");
  GRAPHC_EXPECT(device, compiler::findNativeDevice(
                            options.tune_device ? options.tune_device : ""));
  if (entriesOf(options.targets).empty())
    targets.insert(targets.begin(), device.target);
  tune::Tuner tuner(device);
  if (options.tune_seconds > 0)
    tuner.options.budgetSeconds = options.tune_seconds;
  pipeline.tune = tuner.hook();
  return program.compile(targets, pipeline);
}

llvm::Expected<std::string> compile(const void *onnx, size_t size,
                                    const graphc_compile_options *given) {
  constexpr size_t kFirstSize =
      offsetof(graphc_compile_options, tune_seconds) + sizeof(double);
  GRAPHC_EXPECT(options,
                toExpected(runtime::readSized(given, kFirstSize, "options")));
  if (!onnx || size == 0)
    return makeError("model: there are no bytes");
  GRAPHC_EXPECT(targets, parseTargets(options.targets));
  ImportOptions extents;
  for (const char *dim : entriesOf(options.dims))
    GRAPHC_CHECK(parseDim(dim, extents));
  for (const char *shape : entriesOf(options.shapes))
    GRAPHC_CHECK(parseShape(shape, extents));
  std::optional<std::string> folder;
  if (options.data_folder)
    folder = options.data_folder;

  auto bytes = llvm::MemoryBuffer::getMemBuffer(
      {static_cast<const char *>(onnx), size}, "model",
      /*RequiresNullTerminator=*/false);
  GRAPHC_EXPECT(source, Source::fromOnnx(std::move(bytes), "model", folder));
  GRAPHC_EXPECT(program, source.import(extents));
  PipelineOptions pipeline{.f16 = options.f16 != 0, .fuse = !options.no_fusion};
  GRAPHC_EXPECT(module, options.tune
                            ? compileTuned(program, targets, pipeline, options)
                            : program.compile(targets, pipeline));
  return serialize(*module);
}

} // namespace

graphc_compilation *graphc_compile_onnx(const void *onnx, size_t size,
                                        const graphc_compile_options *options) {
  try {
    graphc_compile_options defaults{sizeof(graphc_compile_options)};
    auto module = compile(onnx, size, options ? options : &defaults);
    if (!module)
      return new graphc_compilation{.error =
                                        llvm::toString(module.takeError())};
    return new graphc_compilation{.module = std::move(*module)};
  } catch (const std::exception &) {
    // Nothing throws but the standard library's allocations.
    return nullptr;
  }
}

const char *graphc_compilation_error(const graphc_compilation *compilation) {
  if (!compilation)
    return "out of memory";
  return compilation->error.empty() ? nullptr : compilation->error.c_str();
}

const void *graphc_compilation_module(const graphc_compilation *compilation,
                                      size_t *size) {
  bool failed = graphc_compilation_error(compilation);
  if (size)
    *size = failed ? 0 : compilation->module.size();
  return failed ? nullptr : compilation->module.data();
}

void graphc_compilation_destroy(graphc_compilation *compilation) {
  delete compilation;
}
