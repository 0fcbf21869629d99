// A SPIR-V module as lists of instructions that can be edited.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <spirv_cross/spirv.hpp>
#include <vector>

namespace graphc::shader {

using Id = uint32_t;
using Operands = llvm::SmallVector<uint32_t, 4>;

struct Instruction {
  spv::Op op;
  /// 0 where the instruction has none.
  Id type = 0, result = 0;
  Operands operands;
  /// In a parsed instruction, the positions of the operands that are ids.
  Operands idPositions;
};
using Instructions = std::vector<Instruction>;

/// A literal string's words.
Operands encodeString(llvm::StringRef text);

/// Whether `words` is a module for Vulkan 1.2, with or without
/// `scalarBlockLayout`.
llvm::Error validate(llvm::ArrayRef<uint32_t> words, bool scalarLayout);

/// Replaces specialisation constants by their defaults, and group decorations
/// by plain ones. `words` must be valid.
llvm::Expected<std::vector<uint32_t>> normalize(llvm::ArrayRef<uint32_t> words);

class Binary {
public:
  /// `words` must be valid.
  explicit Binary(llvm::ArrayRef<uint32_t> words);
  std::vector<uint32_t> serialize() const;

  Id newId() { return bound++; }
  /// Adds a type, a constant or a variable.
  Id add(spv::Op op, Id type, Operands operands);
  /// The same, unless it exists.
  Id unique(spv::Op op, Id type, const Operands &operands);
  Id wordType() { return unique(spv::OpTypeInt, 0, {32, 0}); }
  Id word(uint32_t value) {
    return unique(spv::OpConstant, wordType(), {value});
  }
  Id pointerType(spv::StorageClass storage, Id pointee) {
    return unique(spv::OpTypePointer, 0, {uint32_t(storage), pointee});
  }
  /// Appends an instruction with a result to `code`.
  Id emit(Instructions &code, spv::Op op, Id type, Operands operands);

  /// The type, constant or variable. Adding one invalidates the reference.
  const Instruction &global(Id id) const;
  /// The operand of a decoration of `target`, or of one of its members.
  uint32_t decoration(Id target, spv::Decoration kind) const;
  uint32_t decoration(Id target, uint32_t member, spv::Decoration kind) const;

  uint32_t version = 0;
  /// The sections, in order. `preamble` ends with the names.
  Instructions preamble, annotations, globals;
  std::vector<Instructions> functions;

private:
  Id bound = 0;
};

/// Where a pointer into a buffer comes from.
struct BufferPointer {
  Id variable, pointee;
  /// A power of two that divides its address.
  uint32_t alignment;
};

/// The buffers' variables, and every pointer that is derived from one.
llvm::DenseMap<Id, BufferPointer> traceBufferPointers(const Binary &binary);

} // namespace graphc::shader
