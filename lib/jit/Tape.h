// A part of the trace as flat lists of numbers, which are both the key of the
// cache and the source that is compiled.
#pragma once

#include "lib/jit/Node.h"

namespace graphc::trace {

/// Instructions are numbered in order. `Data` is the next input of the program,
/// with its shape as extents, and `Result` the next output. The attributes of
/// a `Number` are its pack and its position there, and that of a `Literal` its
/// bits.
struct Instruction {
  Op op;
  uint8_t kind;
  DType dtype;
  llvm::ArrayRef<int64_t> operands, attributes;
  /// A range of the tape's `extents`.
  size_t firstExtent, extentCount;
};

class Tape {
public:
  /// These return the new instruction's number.
  int64_t addInput(const Node &node);
  int64_t addOperation(const Node &node, llvm::ArrayRef<int64_t> operands);
  void addOutput(const Node &node, int64_t instruction);

  std::vector<Instruction> instructions() const;

  /// Equal for traces that differ only in their extents and numbers.
  std::vector<int64_t> structure;
  std::vector<int64_t> extents;
  /// Numbers of one type that travel together, as one more input after the
  /// others. A chain of elementwise ops has one pack, so its kernel follows one
  /// address. Other chains have their own, so equal layers get equal kernels.
  struct Pack {
    DType dtype;
    llvm::SmallVector<std::byte, 16> bytes;

    size_t size() const { return bytes.size() / byteSize(dtype); }
  };
  std::vector<Pack> packs;
  std::vector<runtime::TensorType> outputs;
  /// What its instructions of `Mark::Model` import.
  std::vector<RoutineRef> models;

private:
  int64_t add(Op op, uint8_t kind, DType dtype,
              llvm::ArrayRef<int64_t> operands,
              llvm::ArrayRef<int64_t> attributes,
              llvm::ArrayRef<int64_t> ownExtents);
  int64_t packNumbers(llvm::ArrayRef<int64_t> operands);

  static constexpr int64_t kNoPack = -1;
  struct Slot {
    /// The pack that the instruction's chain fills.
    int64_t pack = kNoPack;
    /// A number that waits for its first reader, and the end of its words.
    const Node *number = nullptr;
    size_t end = 0;
  };
  llvm::SmallVector<Slot, 8> slots;
};

} // namespace graphc::trace
