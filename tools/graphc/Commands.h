// The subcommands, and the command line that they are given.
#pragma once

#include "lib/compiler/Errors.h"
#include "lib/onnx/Import.h"
#include "passes/Pipeline.h"

namespace graphc::cli {

using compiler::inFile;
using compiler::toError;
using compiler::toExpected;

/// The fewest calls of `bench` whose spread means something.
inline constexpr size_t kFewestCalls = 5;

/// Each subcommand reads the fields for which it has flags.
struct Options {
  std::string model;
  std::string output;
  std::string device;
  std::vector<std::string> targets;
  onnx::ImportOptions extents;
  PipelineOptions pipeline;
  bool json = false;
  bool tune = false;
  double tuneSeconds = INFINITY;

  std::string emit;

  std::vector<std::string> inputs;
  std::vector<double> mean, deviation;
  bool check = false;
  bool validate = false;

  /// An idle GPU runs at a fraction of its clock, and needs work to leave it.
  double warmUpSeconds = 1;
  double seconds = 1;
  bool copies = false;
  bool profile = false;
  std::string trace;

  std::string before, after;

  bool clear = false;
  std::string exportTo, importFrom;

  bool usesReference() const { return device == "reference"; }
};

llvm::Error compileCommand(const Options &options);
llvm::Error runCommand(const Options &options);
llvm::Error benchCommand(const Options &options);
llvm::Error compareCommand(const Options &options);
llvm::Error inspectCommand(const Options &options);
llvm::Error devicesCommand(const Options &options);
llvm::Error cacheCommand(const Options &options);

} // namespace graphc::cli
