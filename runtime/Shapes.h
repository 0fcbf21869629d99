// Binds a module's symbols from the shapes of a call's inputs.
#pragma once

#include "runtime/ModuleContents.h"
#include "runtime/Status.h"

namespace graphc::runtime {

struct TensorType {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;

  /// The size, or nothing if an extent is negative or the size is absurd.
  std::optional<uint64_t> byteCount() const;
  /// For messages: `f32[1, 3, 224, 224]`.
  std::string str() const;
  bool operator==(const TensorType &) const = default;
};

/// A dense row-major tensor in host memory that belongs to someone else.
struct TensorView {
  TensorType type;
  const void *data = nullptr;
};

/// What the types of a call's inputs determine. If the program waits for the
/// device, the outputs' extents that steps decide are -1.
struct CallShapes {
  SymbolBindings symbols;
  std::vector<TensorType> inputs, outputs;
};

/// Refuses a wrong count, type or shape, an extent outside its symbol's range
/// and a failed guard. `inputs` are in the module's order.
Result<CallShapes> bindShapes(const ModuleContents &module, const Plan &plan,
                              std::span<const TensorType> inputs);

/// Whether the symbol is an extent of an input, and so not set by steps.
bool isInputExtent(const ModuleContents &module, size_t symbol);

Status checkGuard(const ModuleContents &module, const Guard &guard,
                  const SymbolBindings &symbols);

/// Refuses `given` tensors for the module's `ports`, its "inputs" or "outputs".
Status checkCount(std::span<const Port> ports, size_t given, const char *kind);

/// Refuses memory for outputs that are not those of `shapes`.
Status checkOutputs(const ModuleContents &module, const CallShapes &shapes,
                    std::span<const TensorType> outputs);

/// The type that `port` has for these values of the symbols.
Result<TensorType> typeOf(const Port &port, const SymbolBindings &symbols);

Result<std::vector<TensorType>> outputTypes(const ModuleContents &module,
                                            const SymbolBindings &symbols);

/// Every symbol at the upper end of its range.
SymbolBindings upperBounds(const ModuleContents &module);

/// For messages: `f32[batch, 3, 224, 224]`.
std::string describe(const Port &port, const ModuleContents &module);

} // namespace graphc::runtime
