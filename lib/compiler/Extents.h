// What the user says of a model's extents, by symbol or by input.
#pragma once

#include "lib/onnx/Import.h"

namespace graphc::compiler {

using SymbolRanges = std::map<std::string, Range>;

/// Reads `NAME=N` or `NAME=LO..HI` into `options.dims`.
llvm::Error parseDim(llvm::StringRef text, onnx::ImportOptions &options);
/// Reads `INPUT=1x3x64..1024` into `options.shapes`.
llvm::Error parseShape(llvm::StringRef text, onnx::ImportOptions &options);

/// `4`, `1..32`, or `any` without an upper end.
std::string describe(Range range);
/// `f32[batch, 3, 224, 224]`.
std::string describe(const onnx::InputInfo &input);
/// `"image" f32[1, 3, 8, 8], "mask" bool[8]`, without weights.
std::string describe(llvm::ArrayRef<onnx::InputInfo> inputs);

/// The input called `name`; the error lists those that there are.
llvm::Expected<const onnx::InputInfo *>
findInput(llvm::ArrayRef<onnx::InputInfo> inputs, llvm::StringRef name);

/// The extents that each axis may have under `options`, if the rank is known.
std::optional<std::vector<Range>> rangesOf(const onnx::InputInfo &input,
                                           const onnx::ImportOptions &options);

/// Both kinds of option, as ranges of symbols. It is for programs whose
/// constant extents can no longer change.
llvm::Expected<SymbolRanges>
resolveSymbols(llvm::ArrayRef<onnx::InputInfo> inputs,
               const onnx::ImportOptions &options);

/// Replaces these symbols in every type and attribute of `module`.
void replaceSymbols(mlir::ModuleOp module,
                    const std::map<std::string, Dim, std::less<>> &values);

/// Gives the symbols these ranges, in every type and attribute of `module`.
void narrowSymbols(mlir::ModuleOp module, const SymbolRanges &ranges);

/// Names all the symbols that have no upper end, if there are any.
llvm::Error requireBounds(llvm::ArrayRef<onnx::InputInfo> inputs);

} // namespace graphc::compiler
