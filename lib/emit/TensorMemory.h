// Reads and writes elements of tensors in device memory.
//
// Emitters ask for single elements, many at a time. Vector accesses follow
// from the addresses: `8*q + 0` to `8*q + 7` lie in one aligned chunk, so they
// become one instruction, whatever views and tiles led to them.
#pragma once

#include "lib/emit/KernelBuilder.h"

namespace graphc::emit {

/// One element of a tensor. Where `mask` is false the index may be anything,
/// and no memory is touched.
struct Lane {
  Index index;
  mlir::Value mask;
};

using Lanes = llvm::SmallVector<Lane, 0>;

class TensorMemory {
public:
  explicit TensorMemory(KernelBuilder &k) : k(k) {}

  /// Masked lanes read as zero. A chunk that was read before is not read again.
  Registers load(mlir::Value buffer, mlir::Type tensor,
                 llvm::ArrayRef<Lane> lanes);
  void store(mlir::Value buffer, mlir::Type tensor, llvm::ArrayRef<Lane> lanes,
             llvm::ArrayRef<mlir::Value> values);

private:
  struct Chunk {
    mlir::Value buffer, mask;
    Dim index;
    int64_t words;
    bool operator==(const Chunk &) const = default;
  };
  struct ChunkHash {
    size_t operator()(const Chunk &c) const {
      return llvm::hash_combine(c.buffer, c.mask, c.index, c.words);
    }
  };

  mlir::Value loadElement(mlir::Value buffer, DType dtype, const Dim &offset,
                          mlir::Value mask, int64_t width);

  KernelBuilder &k;
  std::unordered_map<Chunk, Registers, ChunkHash> chunks;
};

/// Elements of `dtype` in the widest access.
inline int64_t vectorWidth(DType dtype) {
  return 16 / int64_t(byteSize(dtype));
}

} // namespace graphc::emit
