// graphc-fuzz: compares random programs on a device with the reference.
#include "tools/graphc-fuzz/Jobs.h"

#include "llvm/Support/CommandLine.h"

using namespace graphc::fuzz;
namespace cl = llvm::cl;

namespace {

cl::OptionCategory category("Options");

/// Writes to a variable, which holds the default.
template <typename T>
struct Flag : cl::opt<T, /*ExternalStorage=*/true> {
  template <typename... More>
  Flag(const char *name, T &variable, const char *help, const More &...more)
      : cl::opt<T, true>(llvm::StringRef(name), cl::location(variable),
                         cl::desc(help), cl::cat(category), more...) {}
};

} // namespace

int main(int argc, char **argv) {
  Options options;
  bool listsOps = false;
  Flag seed("seed", options.firstSeed,
            "The first program; the others follow it");
  Flag count("count", options.count, "How many programs");
  Flag seconds("seconds", options.seconds, "Start no program after this time");
  Flag jobs("jobs", options.jobs, "Processes, each with a device");
  Flag device("device", options.device,
              "An index, a name, `simulator` or `reference`");
  Flag target("target", options.target,
              "Only `native`, `portable` or this file");
  Flag elements("elements", options.elements,
                "Start each program from a tensor of about this size");
  Flag output("output", options.folder, "The folder for failures");
  Flag failures("failures", options.mostFailures, "End a job after so many");
  Flag shrinks("shrinks", options.mostShrinks, "Trials to spend on a failure");
  Flag ops("ops", listsOps, "Only count the ops of each kind in the programs");
  Flag plant(
      "plant", options.fault, "Damage the compiler's work on purpose",
      cl::values(
          clEnumValN(Fault::Fusion, "fusion", "Lose an op"),
          clEnumValN(Fault::Layout, "layout", "Forget a transpose"),
          clEnumValN(Fault::Arena, "arena", "Overlap two temporaries"),
          clEnumValN(Fault::Edge, "edge", "Misplace the edges of tiles"),
          clEnumValN(Fault::Overrun, "overrun", "Write on guard bytes"),
          clEnumValN(Fault::Barrier, "barrier", "Drop a barrier"),
          clEnumValN(Fault::Race, "race", "Drop the barriers inside kernels"),
          clEnumValN(Fault::Crash, "crash", "Die on a reduction")));

  cl::HideUnrelatedOptions(category);
  if (!cl::ParseCommandLineOptions(
          argc, argv, "Compares random programs with the reference.\n",
          &llvm::errs()))
    return 2;
  if (listsOps) {
    listOps(options);
    return 0;
  }
  if (options.seconds > 0 && count.getNumOccurrences() == 0)
    options.count = UINT64_MAX;
  return !runJobs(options);
}
