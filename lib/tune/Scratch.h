// Small programs that are compiled only to be timed.
#pragma once

#include "lib/emit/Emitter.h"
#include "runtime/Module.h"

namespace graphc::tune {

void setConfig(graph::FusionOp fusion, const emit::Config &config);

/// Values for the symbols of `program` that satisfy its guards: the upper ends
/// of their ranges, or as near as can be found. Outside the guards, a kernel
/// may read beyond its tensors.
std::optional<SymbolValues> chooseExtents(mlir::ModuleOp program);

/// Must precede the use of the functions below on several threads.
void loadCompilerDialects(mlir::MLIRContext *context);

/// Takes `module`, which is in `Phase::Optimized`, to the end. Null after a
/// diagnostic.
runtime::ModuleRef compileScratch(mlir::ModuleOp module, const Target &target);

/// A module of one dispatch, or null after a diagnostic. It takes the fusion's
/// inputs, and then a vector for each symbol that is only there to bind it.
runtime::ModuleRef compileAlone(graph::FusionOp fusion,
                                const emit::Config &config,
                                const Target &target);

/// The same for a fusion around one contraction and its epilogue, which is
/// compiled with the algorithm in `choice` into any number of dispatches.
/// Weights are made up.
runtime::ModuleRef compileAlgorithm(graph::FusionOp fusion,
                                    const emit::Config &choice,
                                    const Target &target);

} // namespace graphc::tune
