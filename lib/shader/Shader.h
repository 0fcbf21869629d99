// A user's compute shader, and what it needs of its operands.
#pragma once

#include "graphc/dtype.hpp"
#include "lib/support/Dim.h"

#include <array>
#include <vector>

namespace graphc::shader {

/// One declaration of a buffer: fixed members, and then perhaps an array of any
/// length. It has no padding.
struct Block {
  uint32_t variable;
  uint64_t fixedBytes;
  /// Of the last array, or 0 without one.
  uint64_t stride;
};

/// A binding, which several blocks may view in different ways.
struct Buffer {
  /// For messages: `"weights" (binding 2)`.
  std::string label;
  std::vector<Block> blocks;
  /// Those of the scalars in its blocks.
  std::vector<DType> dtypes;
  bool isWritten = false, hasAtomics = false;
};

/// A member of the push constants: a scalar, a vector or a matrix.
struct Constant {
  std::string name;
  DType dtype;
  int64_t count;
};

struct Shader {
  std::vector<uint32_t> words;
  /// The buffers that are read-only and the others, in order of binding.
  std::vector<Buffer> inputs, outputs;
  std::vector<Constant> constants;
  std::array<uint32_t, 3> workgroup;
  uint64_t sharedBytes = 0;
  bool usesSubgroups = false;
};

/// Validates SPIR-V, and refuses what a kernel cannot have, such as an image.
/// Here and below, the caller puts the kernel's name before a message.
llvm::Expected<Shader> reflect(llvm::ArrayRef<uint32_t> words);

struct Operand {
  DType dtype;
  Dims shape;
  /// Whether an output starts as zeros.
  bool isZeroed = false;
};

/// Sizes are checked where they are constant.
llvm::Error checkOperands(const Shader &shader, llvm::ArrayRef<Operand> inputs,
                          llvm::ArrayRef<Operand> outputs);

} // namespace graphc::shader
