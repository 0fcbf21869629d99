// Builds one compute shader in MLIR's spirv dialect.
//
// The classes of that dialect's ops are slow to compile, so only this builder
// sees them, and plain instructions are created by name.
#pragma once

#include "mlir/Dialect/SPIRV/IR/SPIRVAttributes.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/SetVector.h"

namespace graphc {

class ShaderBuilder {
public:
  using Value = mlir::Value;
  using Type = mlir::Type;
  using Body = llvm::function_ref<void()>;

  /// Starts the function "main". Cooperative matrices need
  /// `vulkanMemoryModel`.
  ShaderBuilder(mlir::Location loc, llvm::StringRef name,
                bool vulkanMemoryModel);

  /// Ends the function and gives the `spirv.module`.
  mlir::OwningOpRef<mlir::Operation *> finish(int32_t workgroupSize);

  void require(mlir::spirv::Capability capability) {
    capabilities.insert(capability);
  }

  /// The instruction `spirv.<name>`, with one result.
  Value create(llvm::StringRef name, Type type, mlir::ValueRange operands);
  /// The same, with the type of the first operand.
  Value create(llvm::StringRef name, mlir::ValueRange operands) {
    return create(name, operands.front().getType(), operands);
  }
  /// Forbids drivers to merge the instruction behind `value` with others.
  void forbidContraction(Value value);

  Value constant(mlir::TypedAttr value);
  Value word(uint32_t value);
  Value zero(Type type) { return constant(builder.getZeroAttr(type)); }
  Value select(Value condition, Value onTrue, Value onFalse) {
    return create("Select", onTrue.getType(), {condition, onTrue, onFalse});
  }
  Value extract(Value composite, int32_t position);
  /// A vector of `elements`, or the only one.
  Value join(mlir::ValueRange elements);
  /// i32, or a vector of `count` of them.
  Type wordsType(unsigned count);

  /// These give pointers to new variables.
  Value local(Type type);
  Value global(Type type, mlir::spirv::StorageClass storage,
               llvm::StringRef name);
  Value descriptor(Type type, llvm::StringRef name, unsigned binding);
  /// Loads a built-in input of one or three words.
  Value builtin(mlir::spirv::BuiltIn which, unsigned words);

  Value access(Value pointer, mlir::ValueRange indices);
  /// These add the memory operands that the pointer's storage class needs.
  Value load(Value pointer);
  void store(Value pointer, Value value);
  Value loadTile(Type type, Value pointer, uint32_t pitch, bool columnMajor);
  void storeTile(Value pointer, Value tile, uint32_t pitch);
  /// Atomically ands the word with `keep`, and then atomically ors `set`.
  void replaceBits(Value pointer, Value keep, Value set);

  void barrier(mlir::spirv::Scope scope);
  Value shuffleXor(Value value, uint32_t mask);

  /// `otherwise` may be null.
  void ifThenElse(Value condition, Body then, Body otherwise = nullptr);
  /// `while (condition()) { body(); advance(); }`
  void loop(llvm::function_ref<Value()> condition, Body body, Body advance,
            bool unroll = false);
  /// Visits the position of each element that an invocation holds of a tile.
  void forEachElement(Type tile, llvm::function_ref<void(Value)> body);

  /// For types and attributes.
  mlir::Builder &types() { return builder; }

private:
  struct MemoryOperands {
    mlir::spirv::MemoryAccessAttr access;
    mlir::IntegerAttr alignment;
  };
  MemoryOperands getMemoryOperands(Value pointer);
  void requireFor(Type type);
  mlir::OpBuilder atEntry();
  mlir::OpBuilder atGlobals();
  Value addressOf(mlir::Operation *variable);

  mlir::Location loc;
  mlir::OpBuilder builder;
  bool vulkanMemoryModel;
  mlir::OwningOpRef<mlir::Operation *> module;
  mlir::Operation *function = nullptr;
  /// The end of the variables and constants that open the function.
  mlir::Operation *lastAtEntry = nullptr;
  llvm::SmallSetVector<mlir::spirv::Capability, 8> capabilities;
  llvm::DenseMap<mlir::Attribute, Value> constants;
  llvm::DenseMap<mlir::spirv::BuiltIn, Value> builtins;
  llvm::SmallVector<mlir::Attribute> interface;
};

/// Serialises what `ShaderBuilder::finish` gave.
mlir::LogicalResult serializeShader(mlir::Operation *module,
                                    llvm::SmallVectorImpl<uint32_t> &words);

} // namespace graphc
