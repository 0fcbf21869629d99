// --check and --validate: finding the kernel where a run goes wrong.
#pragma once

#include "tools/graphc/Session.h"

namespace graphc::cli {

/// The reference interpreter, with progress.
llvm::Expected<std::vector<HostTensor>>
interpret(const compiler::Ir &program, llvm::ArrayRef<HostTensor> inputs);

/// A run of `program` that has been made on the session's device.
struct FinishedRun {
  const compiler::Ir &program;
  const Session &session;
  const PipelineOptions &pipeline;
  llvm::ArrayRef<HostTensor> inputs;
  llvm::ArrayRef<NamedTensor> outputs;
};

/// Fails unless the outputs match those of the reference, which runs the
/// program as it was written. The error names the first kernel that departs.
llvm::Error checkAgainstReference(const FinishedRun &run);

/// Fails if any kernel stores a NaN or an infinity, and names the first.
llvm::Error checkFinite(const FinishedRun &run);

} // namespace graphc::cli
