// graphc bench
#include "lib/compiler/Extents.h"
#include "lib/io/File.h"
#include "lib/support/RandomTensor.h"
#include "tools/graphc/Check.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/Profile.h"
#include "tools/graphc/Session.h"
#include "tools/graphc/System.h"

using llvm::json::Object;

namespace graphc::cli {
namespace {

/// On a slow device, `kFewestCalls` are given up once this much time is spent.
constexpr double kPatienceMilliseconds = 10'000;
constexpr size_t kMostProfiledCalls = 25;

/// Tensors on the device, which every call uses again.
struct Workload {
  runtime::SymbolBindings symbols;
  std::vector<runtime::DeviceTensor> inputs, outputs;
  /// The inputs again, for `--validate` and `--copies`.
  std::vector<HostTensor> onHost;
  bool copies = false;
};

/// In milliseconds. The first result counts from the start of the command.
struct Timings {
  double compile = 0, load = 0, firstResult = 0;
  /// The same without finding and opening the device.
  double onceOpen = 0;
  std::vector<double> calls;
};

/// The upper end of each range, which the command line may narrow for a module.
llvm::Expected<runtime::SymbolBindings>
chooseExtents(const Model &model, const runtime::ModuleContents &contents,
              const Options &options) {
  runtime::SymbolBindings symbols = runtime::upperBounds(contents);
  if (model.source)
    return symbols;
  GRAPHC_EXPECT(ranges,
                compiler::resolveSymbols(model.inputs, options.extents));
  for (auto [symbol, value] : llvm::zip_equal(contents.symbols, symbols))
    if (auto range = ranges.find(symbol.name); range != ranges.end())
      value = range->second.hi;
  return symbols;
}

llvm::Expected<Workload> makeWorkload(const Model &model,
                                      const Session &session,
                                      const Options &options) {
  const runtime::ModuleContents &contents = session.program.module().contents();
  GRAPHC_EXPECT(symbols, chooseExtents(model, contents, options));
  Workload workload{.symbols = symbols, .copies = options.copies};
  std::mt19937 random;
  for (const runtime::Port &port : contents.inputs) {
    GRAPHC_EXPECT(type, toExpected(runtime::typeOf(port, symbols)));
    HostTensor values = randomTensor(type.dtype, type.shape, random);
    GRAPHC_EXPECT(input, toExpected(session.device.upload(viewOf(values))));
    if (options.validate || options.copies)
      workload.onHost.push_back(values);
    workload.inputs.push_back(input);
  }
  GRAPHC_EXPECT(outputs,
                toExpected(session.program.allocateOutputs(workload.inputs)));
  workload.outputs = outputs;
  return workload;
}

/// The time of each call, made for `seconds` and then, within patience, until
/// there are `calls`. There is at least one.
llvm::Expected<std::vector<double>> timeCalls(runtime::Program &program,
                                              const Workload &workload,
                                              const char *activity,
                                              double seconds, size_t calls) {
  Progress progress(activity);
  std::vector<runtime::TensorView> views;
  for (const HostTensor &input : workload.onHost)
    views.push_back(viewOf(input));
  std::vector<double> times;
  Stopwatch all;
  do {
    Stopwatch call;
    GRAPHC_CHECK(toError(workload.copies
                             ? program.run(views).status()
                             : program.run(workload.inputs, workload.outputs)));
    times.push_back(call.milliseconds());
  } while (
      all.milliseconds() < seconds * 1000 ||
      (times.size() < calls && all.milliseconds() < kPatienceMilliseconds));
  return times;
}

Object recordJson(const Model &model, const Session &session,
                  const Workload &workload, const Timings &timings,
                  const Options &options) {
  const runtime::Plan &plan = session.program.plan();
  Object inputs;
  for (auto [port, tensor] : llvm::zip_equal(
           session.program.module().contents().inputs, workload.inputs))
    inputs[jsonText(port.name).getAsString()->str()] = tensor.type.str();
  // A module does not record the flags that made it.
  auto ifCompiled = [&](llvm::json::Value value) {
    return model.source ? std::move(value) : nullptr;
  };
  Object settings{
      {"precision", ifCompiled(options.pipeline.f16 ? "f16" : "f32")},
      {"fusion", ifCompiled(options.pipeline.fuse)},
      {"nhwc", ifCompiled(options.pipeline.channelsLast)},
      {"copies", options.copies},
      {"tuned", ifCompiled(bool(options.pipeline.tune))},
      {"validation", runtime::vulkanValidationRequested()},
      {"target", jsonText(plan.required.name)}};
  return Object{{"model", jsonText(model.path)},
                {"inputs", std::move(inputs)},
                {"device", jsonText(session.device.info().name)},
                {"median_ms", percentile(timings.calls, 0.5)},
                {"min_ms", percentile(timings.calls, 0)},
                {"p10_ms", percentile(timings.calls, 0.1)},
                {"p90_ms", percentile(timings.calls, 0.9)},
                {"calls", timings.calls.size()},
                {"dispatches", plan.dispatches.size()},
                {"kernels", plan.kernels.size()},
                {"compile_ms", timings.compile},
                {"load_ms", timings.load},
                {"first_result_ms", timings.firstResult},
                {"first_result_once_open_ms", timings.onceOpen},
                {"system", describeSystem()},
                {"settings", std::move(settings)}};
}

void printRecord(const Session &session, const Workload &workload,
                 const Timings &timings) {
  const runtime::Plan &plan = session.program.plan();
  print("device        {}\n", session.device.info().name);
  for (auto [port, tensor] : llvm::zip_equal(
           session.program.module().contents().inputs, workload.inputs))
    print("input         {}: {}\n", port.name, tensor.type.str());
  print("dispatches    {} ({} kernels)\n", plan.dispatches.size(),
        plan.kernels.size());
  print("first result  {:.0f} ms ({:.0f} compiling, {:.0f} loading on the "
        "device)\n",
        timings.firstResult, timings.compile, timings.load);
  print("median        {:.3f} ms", percentile(timings.calls, 0.5));
  if (timings.calls.size() == 1)
    print(" (one call)\n");
  else
    print(" (80% of {} calls took {:.3f} to {:.3f})\n", timings.calls.size(),
          percentile(timings.calls, 0.1), percentile(timings.calls, 0.9));
}

llvm::Error report(const Model &model, Session &session,
                   const Workload &workload, const Timings &timings,
                   const Options &options) {
  std::optional<Profile> profile;
  if (options.profile || !options.trace.empty()) {
    GRAPHC_EXPECT(measured, Profile::measure(session.program, workload.symbols,
                                             workload.inputs, workload.outputs,
                                             std::min(timings.calls.size(),
                                                      kMostProfiledCalls)));
    profile.emplace(std::move(measured));
  }
  if (!options.trace.empty())
    GRAPHC_CHECK(io::writeFile(options.trace, profile->toTrace()));
  if (options.json) {
    Object record = recordJson(model, session, workload, timings, options);
    if (options.profile)
      record["profile"] = profile->toJson();
    printJson(std::move(record));
    return llvm::Error::success();
  }
  printRecord(session, workload, timings);
  if (options.profile)
    profile->print();
  return llvm::Error::success();
}

} // namespace

llvm::Error benchCommand(const Options &options) {
  if (!options.trace.empty())
    GRAPHC_CHECK(io::checkWritable(options.trace));
  if (runtime::vulkanValidationRequested())
    note("the validation layers are on, so these times are not representative");

  Stopwatch sinceStart;
  GRAPHC_EXPECT(model, Model::open(options));
  if (options.validate)
    GRAPHC_CHECK(model.requireSource("--validate"));
  GRAPHC_EXPECT(source, model.import(options, options.extents));
  double reading = sinceStart.milliseconds(), importing = source ? reading : 0;
  GRAPHC_EXPECT(session, Session::start(model, source, options));
  // Making random numbers is no part of the way to a result.
  double ready = sinceStart.milliseconds();
  GRAPHC_EXPECT(workload,
                inFile(model.path, makeWorkload(model, session, options)));
  if (options.validate)
    GRAPHC_CHECK(
        checkFinite({*source, session, options.pipeline, workload.onHost, {}}));

  runtime::Program &program = session.program;
  GRAPHC_EXPECT(warmUp, timeCalls(program, workload, "warming up",
                                  options.warmUpSeconds, 1));
  if (warmUp.front() > kPatienceMilliseconds)
    note("the first call took {:.0f} s, and timing needs at least one more",
         warmUp.front() / 1000);
  GRAPHC_EXPECT(calls, timeCalls(program, workload, "timing", options.seconds,
                                 kFewestCalls));
  if (calls.size() < kFewestCalls)
    note("calls are slow here, so timing ended after {}; --duration {:.0f} "
         "gives {}",
         calls.size(), std::ceil(kFewestCalls * percentile(calls, 1) / 1000),
         kFewestCalls);
  Timings timings{importing + session.compileMilliseconds,
                  session.loadMilliseconds, ready + warmUp.front(),
                  reading + session.compileMilliseconds +
                      session.loadMilliseconds + warmUp.front(),
                  calls};
  return report(model, session, workload, timings, options);
}

} // namespace graphc::cli
