#include "tools/graphc/Profile.h"

#include "lib/compiler/Errors.h"
#include "tools/graphc/Console.h"
#include "tools/graphc/Dispatches.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::json::Array;
using llvm::json::Object;

namespace graphc::cli {

double percentile(std::vector<double> samples, double fraction) {
  auto chosen =
      samples.begin() + std::lround(fraction * double(samples.size() - 1));
  std::ranges::nth_element(samples, chosen);
  return *chosen;
}

llvm::Expected<Profile>
Profile::measure(runtime::Program &program,
                 const runtime::SymbolBindings &symbols,
                 llvm::ArrayRef<runtime::DeviceTensor> inputs,
                 llvm::ArrayRef<runtime::DeviceTensor> outputs, size_t runs) {
  const runtime::Plan &plan = program.plan();
  std::vector<std::vector<double>> samples(plan.dispatches.size());
  Progress progress("profiling");
  for (size_t run = 0; run < runs; ++run) {
    progress(run + 1, runs);
    GRAPHC_EXPECT(times,
                  compiler::toExpected(program.profile(inputs, outputs)));
    for (auto [series, time] : llvm::zip_equal(samples, times))
      series.push_back(time.duration * 1000);
  }
  Profile profile(plan, symbols);
  for (auto [series, dispatch] : llvm::zip_equal(samples, plan.dispatches)) {
    double time = percentile(series, 0.5);
    auto perMicrosecond = [&](const runtime::Expression &amount) {
      return time > 0 ? double(amount.evaluate(symbols).value_or(0)) / time : 0;
    };
    profile.rows.push_back({time, perMicrosecond(dispatch.flops) / 1e6,
                            perMicrosecond(dispatch.bytes) / 1e3});
  }
  return profile;
}

void Profile::print() const {
  double total = 0;
  for (const Row &row : rows)
    total += row.microseconds;
  size_t width = longestKernelName(plan);
  cli::print("\n{:>4} {:>9} {:>6} {:>8} {:>8}  {:<{}}  nodes\n", "#", "µs",
             "share", "TFLOP/s", "GB/s", "kernel", width);
  for (auto [index, row, dispatch] : llvm::enumerate(rows, plan.dispatches))
    cli::print("{:>4} {:>9.1f} {:>5.1f}% {:>8.3f} {:>8.1f}  {:<{}}  {}\n",
               index, row.microseconds,
               total > 0 ? 100 * row.microseconds / total : 0, row.teraflops,
               row.gigabytesPerSecond, plan.kernels[dispatch.kernel].name,
               width, describeNodes(dispatch));
  cli::print("{:>4} {:>9.1f}\n", "all", total);
}

Object Profile::rowJson(size_t index) const {
  Object entry = cli::toJson(plan.dispatches[index], plan, symbols);
  entry["us"] = rows[index].microseconds;
  entry["tflops"] = rows[index].teraflops;
  entry["gb_per_s"] = rows[index].gigabytesPerSecond;
  return entry;
}

Array Profile::toJson() const {
  Array entries;
  for (size_t index = 0; index < rows.size(); ++index)
    entries.push_back(rowJson(index));
  return entries;
}

std::string Profile::toTrace() const {
  Array events;
  double start = 0;
  for (auto [index, row, dispatch] : llvm::enumerate(rows, plan.dispatches)) {
    events.push_back(
        Object{{"name", jsonText(plan.kernels[dispatch.kernel].name)},
               {"ph", "X"},
               {"pid", 1},
               {"tid", 1},
               {"ts", start},
               {"dur", row.microseconds},
               {"args", rowJson(index)}});
    start += row.microseconds;
  }
  return llvm::formatv(
      "{0:1}\n", llvm::json::Value(Object{{"traceEvents", std::move(events)}}));
}

} // namespace graphc::cli
