// graphc run
#include "lib/io/File.h"
#include "lib/io/Npy.h"
#include "lib/io/Npz.h"
#include "tools/graphc/Check.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/Feeds.h"
#include "tools/graphc/Output.h"
#include "tools/graphc/Summary.h"

namespace graphc::cli {
namespace {

using Outputs = std::vector<NamedTensor>;

Outputs named(llvm::ArrayRef<std::string> names,
              llvm::ArrayRef<HostTensor> tensors) {
  Outputs outputs;
  for (auto [name, tensor] : llvm::zip_equal(names, tensors))
    outputs.push_back({name, tensor});
  return outputs;
}

llvm::Expected<Outputs> runOnReference(const compiler::Ir &program,
                                       llvm::ArrayRef<HostTensor> inputs,
                                       const Options &options) {
  if (options.pipeline.f16)
    note("the reference runs the model as it is written, without --precision");
  GRAPHC_EXPECT(results, interpret(program, inputs));
  return named(program.outputNames(), results);
}

llvm::Expected<Outputs> runOnDevice(const Model &model,
                                    const std::optional<compiler::Ir> &program,
                                    llvm::ArrayRef<HostTensor> inputs,
                                    const Options &options) {
  GRAPHC_EXPECT(session, Session::start(model, program, options));
  GRAPHC_EXPECT(results, inFile(model.path, execute(session.program, inputs)));
  std::vector<std::string> names;
  for (const runtime::Port &port : session.program.module().contents().outputs)
    names.push_back(port.name);
  Outputs outputs = named(names, results);
  if (!program)
    return outputs;
  FinishedRun run{*program, session, options.pipeline, inputs, outputs};
  if (options.validate)
    GRAPHC_CHECK(checkFinite(run));
  if (options.check)
    GRAPHC_CHECK(checkAgainstReference(run));
  return outputs;
}

/// Refuses a name that says another format than the file would have.
llvm::Error checkOutputFormat(size_t outputCount, const Options &options) {
  if (outputExtension(options) == ".npy" && outputCount != 1)
    return makeError("{}: an .npy file holds one array, and the model has {} "
                     "outputs\nnote: give -o OUT.npz",
                     options.output, outputCount);
  if (namesAnotherFormat(options, {".npy", ".npz"}))
    return makeError("{}: outputs are saved as .npz or .npy", options.output);
  return llvm::Error::success();
}

llvm::Error report(const Outputs &outputs, const Options &options) {
  if (options.output.empty()) {
    llvm::for_each(outputs, printSummary);
    return llvm::Error::success();
  }
  if (outputExtension(options) == ".npy")
    return writeOutput(io::serializeNpy(outputs[0].tensor), options);
  GRAPHC_EXPECT(bytes, inFile(options.output, io::serializeNpz(outputs)));
  return writeOutput(bytes, options);
}

} // namespace

llvm::Error runCommand(const Options &options) {
  if (!toStandardOutput(options))
    GRAPHC_CHECK(io::checkWritable(options.output));
  GRAPHC_EXPECT(model, Model::open(options));
  if (options.usesReference())
    GRAPHC_CHECK(model.requireSource("the reference"));
  if (options.check || options.validate)
    GRAPHC_CHECK(model.requireSource(options.check ? "--check" : "--validate"));

  GRAPHC_EXPECT(feeds, readFeeds(model, options));
  GRAPHC_EXPECT(extents, specialise(model, feeds, options));
  GRAPHC_EXPECT(program, model.import(options, extents));
  GRAPHC_CHECK(checkOutputFormat(program
                                     ? program->outputNames().size()
                                     : model.module->contents().outputs.size(),
                                 options));
  std::vector<HostTensor> inputs;
  for (const onnx::InputInfo &input :
       program ? program->inputs() : model.inputs) {
    if (!feeds.contains(input.name))
      return makeError("{}: missing input: \"{}\"", model.path, input.name);
    inputs.push_back(feeds.at(input.name));
  }
  GRAPHC_EXPECT(outputs, options.usesReference()
                             ? runOnReference(*program, inputs, options)
                             : runOnDevice(model, program, inputs, options));
  return report(outputs, options);
}

} // namespace graphc::cli
