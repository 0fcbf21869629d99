#include "lib/spirv/ShaderBuilder.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Target/SPIRV/Serialization.h"

#include <mutex>

using namespace mlir;
using spirv::Capability;
using spirv::StorageClass;

namespace graphc {
namespace {

/// Kernels are compiled in parallel, and loading a dialect is not thread-safe.
void loadDialect(MLIRContext *context) {
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  context->getOrLoadDialect<spirv::SPIRVDialect>();
}

bool isDeviceAddress(Type type) {
  auto pointer = dyn_cast<spirv::PointerType>(type);
  return pointer &&
         pointer.getStorageClass() == StorageClass::PhysicalStorageBuffer;
}

/// The size of a scalar, a vector or a device address.
int32_t getByteSize(Type type) {
  if (isDeviceAddress(type))
    return 8;
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * getByteSize(vector.getElementType());
  return type.getIntOrFloatBitWidth() / 8;
}

} // namespace

ShaderBuilder::ShaderBuilder(Location loc, StringRef name,
                             bool vulkanMemoryModel)
    : loc(loc), builder(loc.getContext()),
      vulkanMemoryModel(vulkanMemoryModel) {
  loadDialect(loc.getContext());
  require(Capability::Shader);
  if (vulkanMemoryModel)
    require(Capability::VulkanMemoryModel);
  auto shader =
      spirv::ModuleOp::create(builder, loc, spirv::AddressingModel::Logical,
                              vulkanMemoryModel ? spirv::MemoryModel::Vulkan
                                                : spirv::MemoryModel::GLSL450,
                              std::nullopt, name);
  module = shader.getOperation();
  builder.setInsertionPointToEnd(shader.getBody());
  auto main = spirv::FuncOp::create(builder, loc, "main",
                                    builder.getFunctionType({}, {}));
  function = main;
  builder.setInsertionPointToEnd(main.addEntryBlock());
}

OwningOpRef<Operation *> ShaderBuilder::finish(int32_t workgroupSize) {
  spirv::ReturnOp::create(builder, loc);
  auto main = cast<spirv::FuncOp>(function);
  builder.setInsertionPointAfter(main);
  spirv::EntryPointOp::create(builder, loc, spirv::ExecutionModel::GLCompute,
                              main, interface);
  spirv::ExecutionModeOp::create(builder, loc, main,
                                 spirv::ExecutionMode::LocalSize,
                                 ArrayRef<int32_t>{workgroupSize, 1, 1});
  if (capabilities.contains(Capability::RoundingModeRTE))
    spirv::ExecutionModeOp::create(builder, loc, main,
                                   spirv::ExecutionMode::RoundingModeRTE,
                                   ArrayRef<int32_t>{16});

  auto shader = cast<spirv::ModuleOp>(*module);
  if (capabilities.contains(Capability::PhysicalStorageBufferAddresses))
    shader.setAddressingModel(spirv::AddressingModel::PhysicalStorageBuffer64);
  SmallVector<spirv::Extension> extensions;
  if (capabilities.contains(Capability::CooperativeMatrixKHR))
    extensions.push_back(spirv::Extension::SPV_KHR_cooperative_matrix);
  shader.setVceTripleAttr(spirv::VerCapExtAttr::get(
      spirv::Version::V_1_5, capabilities.getArrayRef(), extensions,
      loc.getContext()));
  return std::move(module);
}

//===- Values -------------------------------------------------------------===//

void ShaderBuilder::requireFor(Type type) {
  if (auto tile = dyn_cast<spirv::CooperativeMatrixType>(type)) {
    require(Capability::CooperativeMatrixKHR);
    type = tile.getElementType();
  } else if (auto vector = dyn_cast<VectorType>(type)) {
    type = vector.getElementType();
  }
  if (type.isF16())
    require(Capability::Float16);
  else if (type.isF64())
    require(Capability::Float64);
  else if (type.isInteger(64))
    require(Capability::Int64);
  else if (isDeviceAddress(type))
    require(Capability::PhysicalStorageBufferAddresses);
  // Narrow integers are only stored, but spirv-val wants the arithmetic
  // capability too once a variable holds a pointer to them.
  if (type.isInteger(16)) {
    require(Capability::Int16);
    require(Capability::StorageBuffer16BitAccess);
  } else if (type.isInteger(8)) {
    require(Capability::Int8);
    require(Capability::StorageBuffer8BitAccess);
  }
}

Value ShaderBuilder::create(StringRef name, Type type, ValueRange operands) {
  requireFor(type);
  SmallString<48> fullName{"spirv.", name};
  OperationState state(loc, fullName, operands, type);
  return builder.create(state)->getResult(0);
}

void ShaderBuilder::forbidContraction(Value value) {
  value.getDefiningOp()->setAttr("no_contraction", builder.getUnitAttr());
}

OpBuilder ShaderBuilder::atEntry() {
  if (!lastAtEntry)
    return OpBuilder::atBlockBegin(&function->getRegion(0).front());
  return OpBuilder(lastAtEntry->getBlock(), ++lastAtEntry->getIterator());
}

Value ShaderBuilder::constant(TypedAttr value) {
  Value &known = constants[value];
  if (!known) {
    requireFor(value.getType());
    OpBuilder entry = atEntry();
    lastAtEntry = spirv::ConstantOp::create(entry, loc, value.getType(), value);
    known = lastAtEntry->getResult(0);
  }
  return known;
}

Value ShaderBuilder::word(uint32_t value) {
  return constant(builder.getI32IntegerAttr(static_cast<int32_t>(value)));
}

Value ShaderBuilder::extract(Value composite, int32_t position) {
  return spirv::CompositeExtractOp::create(builder, loc, composite,
                                           ArrayRef(position));
}

Value ShaderBuilder::join(ValueRange elements) {
  if (elements.size() == 1)
    return elements.front();
  Type type = VectorType::get(elements.size(), elements.front().getType());
  return create("CompositeConstruct", type, elements);
}

Type ShaderBuilder::wordsType(unsigned count) {
  Type word = builder.getI32Type();
  return count == 1 ? word : VectorType::get(count, word);
}

//===- Variables ----------------------------------------------------------===//

Value ShaderBuilder::local(Type type) {
  requireFor(type);
  OpBuilder entry = atEntry();
  lastAtEntry = spirv::VariableOp::create(
      entry, loc, spirv::PointerType::get(type, StorageClass::Function),
      StorageClass::Function, Value());
  return lastAtEntry->getResult(0);
}

OpBuilder ShaderBuilder::atGlobals() { return OpBuilder(function); }

Value ShaderBuilder::addressOf(Operation *variable) {
  auto global = cast<spirv::GlobalVariableOp>(variable);
  interface.push_back(FlatSymbolRefAttr::get(global.getSymNameAttr()));
  OpBuilder entry = atEntry();
  lastAtEntry = spirv::AddressOfOp::create(entry, loc, global);
  return lastAtEntry->getResult(0);
}

Value ShaderBuilder::global(Type type, StorageClass storage, StringRef name) {
  OpBuilder globals = atGlobals();
  return addressOf(spirv::GlobalVariableOp::create(
      globals, loc, Type(spirv::PointerType::get(type, storage)), name));
}

Value ShaderBuilder::descriptor(Type type, StringRef name, unsigned binding) {
  OpBuilder globals = atGlobals();
  Type pointer = spirv::PointerType::get(type, StorageClass::StorageBuffer);
  return addressOf(spirv::GlobalVariableOp::create(
      globals, loc, pointer, name, /*descriptorSet=*/0, binding));
}

Value ShaderBuilder::builtin(spirv::BuiltIn which, unsigned words) {
  Value &pointer = builtins[which];
  if (!pointer) {
    OpBuilder globals = atGlobals();
    Type type = spirv::PointerType::get(wordsType(words), StorageClass::Input);
    pointer = addressOf(spirv::GlobalVariableOp::create(
        globals, loc, type, spirv::stringifyBuiltIn(which), which));
  }
  return load(pointer);
}

//===- Memory -------------------------------------------------------------===//

Value ShaderBuilder::access(Value pointer, ValueRange indices) {
  return spirv::AccessChainOp::create(builder, loc, pointer, indices);
}

ShaderBuilder::MemoryOperands ShaderBuilder::getMemoryOperands(Value pointer) {
  auto type = cast<spirv::PointerType>(pointer.getType());
  auto access = [&](spirv::MemoryAccess bits) {
    return spirv::MemoryAccessAttr::get(loc.getContext(), bits);
  };
  if (isDeviceAddress(type))
    return {access(spirv::MemoryAccess::Aligned),
            builder.getI32IntegerAttr(getByteSize(type.getPointeeType()))};
  // In the Vulkan memory model, barriers order only accesses that say so.
  if (vulkanMemoryModel && type.getStorageClass() == StorageClass::Workgroup)
    return {access(spirv::MemoryAccess::NonPrivatePointer), {}};
  return {};
}

Value ShaderBuilder::load(Value pointer) {
  auto [access, alignment] = getMemoryOperands(pointer);
  Value value = spirv::LoadOp::create(builder, loc, pointer, access, alignment);
  requireFor(value.getType());
  return value;
}

void ShaderBuilder::store(Value pointer, Value value) {
  auto [access, alignment] = getMemoryOperands(pointer);
  spirv::StoreOp::create(builder, loc, pointer, value, access, alignment);
}

Value ShaderBuilder::loadTile(Type type, Value pointer, uint32_t pitch,
                              bool columnMajor) {
  requireFor(type);
  auto [access, alignment] = getMemoryOperands(pointer);
  auto layout = columnMajor ? spirv::CooperativeMatrixLayoutKHR::ColumnMajor
                            : spirv::CooperativeMatrixLayoutKHR::RowMajor;
  return spirv::KHRCooperativeMatrixLoadOp::create(
      builder, loc, type, pointer, layout, word(pitch), access, alignment);
}

void ShaderBuilder::storeTile(Value pointer, Value tile, uint32_t pitch) {
  auto [access, alignment] = getMemoryOperands(pointer);
  spirv::KHRCooperativeMatrixStoreOp::create(
      builder, loc, pointer, tile, spirv::CooperativeMatrixLayoutKHR::RowMajor,
      word(pitch), access, alignment);
}

void ShaderBuilder::replaceBits(Value pointer, Value keep, Value set) {
  // The Vulkan memory model makes the device scope an optional feature.
  auto scope =
      vulkanMemoryModel ? spirv::Scope::QueueFamily : spirv::Scope::Device;
  auto relaxed = spirv::MemorySemantics::None;
  spirv::AtomicAndOp::create(builder, loc, pointer, scope, relaxed, keep);
  spirv::AtomicOrOp::create(builder, loc, pointer, scope, relaxed, set);
}

void ShaderBuilder::barrier(spirv::Scope scope) {
  using Semantics = spirv::MemorySemantics;
  Semantics semantics = Semantics::AcquireRelease | Semantics::WorkgroupMemory;
  if (vulkanMemoryModel)
    semantics = semantics | Semantics::MakeAvailable | Semantics::MakeVisible;
  if (scope == spirv::Scope::Subgroup)
    require(Capability::GroupNonUniform);
  spirv::ControlBarrierOp::create(builder, loc, scope, scope, semantics);
}

Value ShaderBuilder::shuffleXor(Value value, uint32_t mask) {
  require(Capability::GroupNonUniform);
  require(Capability::GroupNonUniformShuffle);
  return spirv::GroupNonUniformShuffleXorOp::create(
      builder, loc, spirv::Scope::Subgroup, value, word(mask));
}

//===- Control flow -------------------------------------------------------===//

void ShaderBuilder::ifThenElse(Value condition, Body then, Body otherwise) {
  auto selection =
      spirv::SelectionOp::create(builder, loc, spirv::SelectionControl::None);
  OpBuilder::InsertionGuard guard(builder);
  Block *header = builder.createBlock(&selection.getBody());
  Block *merge = builder.createBlock(&selection.getBody());
  spirv::MergeOp::create(builder, loc);

  auto buildArm = [&](Body body) {
    if (!body)
      return merge;
    Block *arm = builder.createBlock(merge);
    body();
    spirv::BranchOp::create(builder, loc, merge);
    return arm;
  };
  Block *onTrue = buildArm(then), *onFalse = buildArm(otherwise);
  builder.setInsertionPointToEnd(header);
  spirv::BranchConditionalOp::create(builder, loc, condition, onTrue,
                                     ValueRange(), onFalse, ValueRange());
}

void ShaderBuilder::loop(function_ref<Value()> condition, Body body,
                         Body advance, bool unroll) {
  auto op = spirv::LoopOp::create(builder, loc,
                                  unroll ? spirv::LoopControl::Unroll
                                         : spirv::LoopControl::DontUnroll);
  OpBuilder::InsertionGuard guard(builder);
  Region &region = op.getBody();
  Block *entry = &region.emplaceBlock(), *header = &region.emplaceBlock(),
        *inside = &region.emplaceBlock(), *latch = &region.emplaceBlock(),
        *merge = &region.emplaceBlock();

  builder.setInsertionPointToEnd(entry);
  spirv::BranchOp::create(builder, loc, header);
  builder.setInsertionPointToEnd(header);
  Value goesOn = condition();
  spirv::BranchConditionalOp::create(builder, loc, goesOn, inside, ValueRange(),
                                     merge, ValueRange());
  builder.setInsertionPointToEnd(inside);
  body();
  spirv::BranchOp::create(builder, loc, latch);
  builder.setInsertionPointToEnd(latch);
  advance();
  spirv::BranchOp::create(builder, loc, header);
  builder.setInsertionPointToEnd(merge);
  spirv::MergeOp::create(builder, loc);
}

void ShaderBuilder::forEachElement(Type tile, function_ref<void(Value)> body) {
  // Only the driver knows how many there are.
  Value count = spirv::KHRCooperativeMatrixLengthOp::create(
      builder, loc, builder.getI32Type(), TypeAttr::get(tile));
  Value counter = local(count.getType());
  store(counter, word(0));
  loop(
      [&] {
        return create("SLessThan", builder.getI1Type(), {load(counter), count});
      },
      [&] { body(load(counter)); },
      [&] { store(counter, create("IAdd", {load(counter), word(1)})); },
      /*unroll=*/true);
}

LogicalResult serializeShader(Operation *module,
                              SmallVectorImpl<uint32_t> &words) {
  return spirv::serialize(cast<spirv::ModuleOp>(module), words);
}

} // namespace graphc
