// A model that is ready to run on a Vulkan device.
#pragma once

#include "runtime/Program.h"
#include "tools/graphc/Model.h"

namespace graphc::cli {

struct Session {
  /// Compiles `source`, or without it takes the model's module.
  static llvm::Expected<Session>
  start(const Model &model, const std::optional<compiler::Ir> &source,
        const Options &options);

  runtime::Device device;
  runtime::Program program;
  /// What the source was compiled for.
  Target target;
  /// graphc's own work, and then the driver's with the upload of weights.
  double compileMilliseconds = 0;
  double loadMilliseconds = 0;
};

/// Creates the pipelines, with progress.
llvm::Expected<runtime::Program> load(const runtime::Device &device,
                                      runtime::ModuleRef module);

runtime::TensorView viewOf(const HostTensor &tensor);

/// The outputs are copies, which outlive the program.
llvm::Expected<std::vector<HostTensor>>
execute(runtime::Program &program, llvm::ArrayRef<HostTensor> inputs);

} // namespace graphc::cli
