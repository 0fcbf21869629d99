// Compiles a case, runs it, and says what went wrong.
#pragma once

#include "runtime/Device.h"
#include "tools/graphc-fuzz/Case.h"
#include "tools/graphc-fuzz/Oracle.h"

namespace graphc::fuzz {

/// Plants `fault`, if `phase`, which `module` has reached, is the one for it.
void plant(Fault fault, Phase phase, mlir::ModuleOp module);

/// The program in `Phase::Optimized`, with the case's algorithms and configs.
llvm::Expected<compiler::Ir> optimize(const Case &subject);

/// Says how the gradients of the first loss differ from finite differences, on
/// the reference. Gives nothing if they agree, or if the loss is not smooth.
std::optional<std::string> checkGradients(const Case &subject, Tally &tally);

/// `device` is null unless the engine is Vulkan.
Verdict runTrial(const Case &subject, const runtime::Device *device,
                 Fault fault, Tally &tally);

} // namespace graphc::fuzz
