#include "tools/graphc/Check.h"

#include "dialects/graph/GraphOps.h"
#include "lib/compiler/Probe.h"
#include "lib/reference/Interpreter.h"
#include "lib/support/Convert.h"
#include "lib/support/Match.h"
#include "tools/graphc/Console.h"

#include "llvm/ADT/StringExtras.h"

using graphc::compiler::Ir;
using graphc::compiler::Probe;
using graphc::compiler::ProbedProgram;

namespace graphc::cli {
namespace {

/// That of f16 under the policy, or if the program itself computes in 16 bits.
double toleranceOf(const FinishedRun &run) {
  bool narrow = run.pipeline.f16;
  run.program.main().walk([&](mlir::Operation *op) {
    if (!mlir::isa<graph::ConstantOp>(op))
      for (mlir::Value result : op->getResults())
        narrow |= llvm::is_contained({DType::F16, DType::BF16},
                                     graph::dtypeOf(result));
  });
  return narrow ? kF16Tolerance : kF32Tolerance;
}

std::optional<double> firstNonFinite(const HostTensor &tensor) {
  if (isFloat(tensor.dtype()))
    for (int64_t i = 0, count = tensor.elementCount(); i < count; ++i)
      if (!std::isfinite(tensor.getFloat(i)))
        return tensor.getFloat(i);
  return std::nullopt;
}

std::string describe(const Probe &probe) {
  std::vector<std::string> nodes;
  for (const graph::SourceNode &node : probe.nodes)
    nodes.push_back(fmt::format("\"{}\" ({})", node.name, node.type));
  return fmt::format("kernel {}{}{}", probe.kernel,
                     nodes.empty() ? "" : ", from ", llvm::join(nodes, ", "));
}

const char *overflowHint(const HostTensor &tensor, const FinishedRun &run) {
  bool likely = run.pipeline.f16 && tensor.dtype() == DType::F16 &&
                firstNonFinite(tensor);
  return likely ? "\nnote: f16 ends at 65504; try without --precision f16" : "";
}

/// What each kernel computes on the device.
struct Trace {
  ProbedProgram program;
  std::vector<HostTensor> values;
};

llvm::Expected<Trace> traceKernels(const FinishedRun &run) {
  const Target &target = run.session.target;
  GRAPHC_EXPECT(probed, compiler::addProbes(run.program, target, run.pipeline));
  GRAPHC_EXPECT(module, probed.kernels.compile(target, run.pipeline));
  GRAPHC_EXPECT(program, load(run.session.device, module));
  GRAPHC_EXPECT(values, execute(program, run.inputs));
  return Trace{std::move(probed), std::move(values)};
}

/// What each kernel should compute. Under the f16 policy the reference keeps
/// f32, or it would overflow along with the device.
llvm::Expected<std::vector<HostTensor>> traceReference(const Ir &fused,
                                                       const FinishedRun &run) {
  if (!run.pipeline.f16)
    return interpret(fused, run.inputs);
  std::vector<HostTensor> inputs;
  for (const HostTensor &input : run.inputs)
    inputs.push_back(input.dtype() == DType::F16 ? convert(input, DType::F32)
                                                 : input);
  return interpret(compiler::widenHalves(fused), inputs);
}

llvm::Expected<std::string> findDeparture(const FinishedRun &run) {
  GRAPHC_EXPECT(trace, traceKernels(run));
  GRAPHC_EXPECT(wanted, traceReference(trace.program.fused, run));
  double tolerance = toleranceOf(run);
  for (const Probe &probe : trace.program.probes) {
    const HostTensor &got = trace.values[probe.output];
    Comparison comparison = compare(got, wanted[probe.output], tolerance);
    if (!comparison.matches)
      return fmt::format("the first to depart is {}: {}{}", describe(probe),
                         comparison.details, overflowHint(got, run));
  }
  return "no single kernel departs from the ops that it stands for, so the "
         "difference arises earlier, such as in rounding weights to f16";
}

} // namespace

llvm::Expected<std::vector<HostTensor>>
interpret(const Ir &program, llvm::ArrayRef<HostTensor> inputs) {
  Progress progress("running the reference");
  return inFile(program.file(),
                reference::run(program.main(), inputs, progress));
}

llvm::Error checkAgainstReference(const FinishedRun &run) {
  GRAPHC_EXPECT(wanted, interpret(run.program, run.inputs));
  double tolerance = toleranceOf(run);
  std::string mismatches;
  for (auto [output, want] : llvm::zip_equal(run.outputs, wanted)) {
    Comparison comparison = compare(output.tensor, want, tolerance);
    if (comparison.matches)
      note("output \"{}\" matches the reference: {}", output.name,
           comparison.details);
    else
      mismatches +=
          fmt::format("{}: output \"{}\" does not match the reference: {}\n",
                      run.program.file(), output.name, comparison.details);
  }
  if (mismatches.empty())
    return llvm::Error::success();
  llvm::Expected<std::string> departure = findDeparture(run);
  if (!departure)
    return makeError("{}note: the search for the kernel failed: {}", mismatches,
                     llvm::toString(departure.takeError()));
  return makeError("{}note: {}", mismatches, *departure);
}

llvm::Error checkFinite(const FinishedRun &run) {
  for (auto [input, tensor] : llvm::zip_equal(run.program.inputs(), run.inputs))
    if (std::optional<double> value = firstNonFinite(tensor))
      return makeError("{}: input \"{}\" holds {}", run.program.file(),
                       input.name, *value);
  GRAPHC_EXPECT(trace, traceKernels(run));
  for (const Probe &probe : trace.program.probes) {
    const HostTensor &tensor = trace.values[probe.output];
    if (std::optional<double> value = firstNonFinite(tensor))
      return makeError("{}: {} is first made by {}{}", run.program.file(),
                       std::isnan(*value) ? "a NaN" : "an infinity",
                       describe(probe), overflowHint(tensor, run));
  }
  return llvm::Error::success();
}

} // namespace graphc::cli
