// A kernel's parameters, buffers and shared memory in SPIR-V.
#pragma once

#include "lib/spirv/ShaderBuilder.h"
#include "lib/spirv/Spirv.h"

#include <map>

namespace graphc {

/// Fills `kernel.pushed` and `kernel.tabled` with what `func` uses.
mlir::LogicalResult layOutParameters(kernel::FuncOp func,
                                     const KernelBinding &binding,
                                     SpirvKernel &kernel);

/// Memory in the kernel dialect is untyped, and in SPIR-V it is not.
///
/// A buffer that is reached by address gets one pointer, a view, for each size
/// of access. A variable (shared memory or a descriptor) has only one type, an
/// array of its widest access, and narrower accesses take components.
///
/// A `buffer` is a value of the kernel dialect; all others are SPIR-V's.
class KernelMemory {
public:
  using Value = mlir::Value;

  /// Declares all memory, and loads the parameters that `layout` lists.
  KernelMemory(ShaderBuilder &shader, kernel::FuncOp func, const Target &target,
               const KernelBinding &binding, const SpirvKernel &layout);

  Value getExtent(const Dim &extent);

  /// An index, which is also `varying + constant`.
  struct Position {
    Value index, varying;
    int64_t constant;
  };

  Value load(Value buffer, Position position, mlir::Type chunk);
  void store(Value buffer, Position place, Value chunk);
  void storeNarrow(Value buffer, Value index, Value word, unsigned bits);
  /// Points to the 16 bytes at `index`.
  Value getTilePointer(Value buffer, Value index);

private:
  struct Buffer {
    /// For each size in bytes, a local variable that holds the address.
    std::map<unsigned, Value> views;
    /// Otherwise the variable, and the words in one of its elements.
    Value variable;
    unsigned elementWords = 0;
    /// Whether the array is the member of a block.
    bool inBlock = false;
  };

  bool storesNatively(unsigned bits) const;
  llvm::SmallVector<unsigned> getAccessSizes(Value buffer);
  mlir::Type getBlockType(Value buffer, unsigned elementBytes);
  mlir::Type getAddressType(Value buffer, unsigned elementBytes);
  mlir::Type getParametersType(llvm::ArrayRef<KernelParameter> parameters);
  void loadParameters(Value block, llvm::ArrayRef<KernelParameter> parameters);
  void openViews(Value buffer, Value address);
  void declareDescriptor(mlir::BlockArgument buffer);
  void declareShared(kernel::SharedOp op);

  Value getViewPointer(Value buffer, Value index, unsigned bytes);
  Value getWidePointer(Value buffer, Position position, unsigned bytes);
  llvm::SmallVector<Value> getPointers(Value buffer, Position position,
                                       unsigned words);
  /// One pointer to the whole chunk, or else one to each of its words.
  llvm::SmallVector<Value> getPointers(Value buffer, Value index,
                                       unsigned words);

  ShaderBuilder &shader;
  kernel::FuncOp func;
  const Target &target;
  const KernelBinding &binding;
  const SpirvKernel &layout;
  llvm::DenseMap<Value, Buffer> buffers;
  llvm::SmallVector<std::pair<Dim, Value>> extents;
  unsigned sharedCount = 0;
};

} // namespace graphc
