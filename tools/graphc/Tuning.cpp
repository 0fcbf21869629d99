#include "tools/graphc/Tuning.h"

#include "lib/tune/Tuner.h"
#include "tools/graphc/Console.h"

#include "mlir/IR/BuiltinOps.h"

namespace graphc::cli {
namespace {

llvm::Expected<tune::Summary> tuneWithProgress(tune::Tuner &tuner,
                                               mlir::ModuleOp module) {
  Progress progress("tuning");
  tuner.options.progress = std::ref(progress);
  return tuner.tune(module);
}

void report(const tune::Summary &summary) {
  if (summary.tuned > 0)
    note("tuned {} kernels in {:.1f} s, of which {} became faster; {} were "
         "known already",
         summary.tuned, summary.seconds, summary.improved, summary.known);
  if (summary.unsaved)
    note("the results could not be stored in the cache, so the next run will "
         "tune again: {}",
         summary.unsaved.message());
  if (summary.skipped > 0)
    note("{} kernels are left untuned", summary.skipped);
  if (summary.rejected > 0)
    note("{} fast candidates were rejected, because their results differed",
         summary.rejected);
}

} // namespace

std::function<llvm::Error(mlir::ModuleOp)> makeTuner(const std::string &device,
                                                     double budgetSeconds) {
  auto tuner = std::make_shared<std::optional<tune::Tuner>>();
  return [=](mlir::ModuleOp module) -> llvm::Error {
    if (!*tuner) {
      GRAPHC_EXPECT(
          info, inFile("cannot tune", toExpected(runtime::findDevice(device))));
      tuner->emplace(info, tune::TunerOptions{budgetSeconds});
    }
    GRAPHC_EXPECT(summary, tuneWithProgress(**tuner, module));
    report(summary);
    return llvm::Error::success();
  };
}

} // namespace graphc::cli
