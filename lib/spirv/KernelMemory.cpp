#include "lib/spirv/KernelMemory.h"

#include "dialects/kernel/Attributes.h"

#include <fmt/format.h>

using namespace mlir;
using spirv::Decoration;
using spirv::StorageClass;
using spirv::StructType;

namespace graphc {
namespace {

using Kind = KernelParameter::Kind;

/// What Vulkan guarantees.
constexpr size_t kPushConstantBytes = 128;
constexpr size_t kAddressBytes = 8, kWordBytes = 4, kTileUnitBytes = 16;

unsigned countWords(Type chunk) {
  auto vector = dyn_cast<VectorType>(chunk);
  return vector ? vector.getNumElements() : 1;
}

bool isAliased(kernel::FuncOp func, Value buffer) {
  auto aliased = func->getAttrOfType<DenseI64ArrayAttr>(kernel::kAliasedAttr);
  return aliased &&
         llvm::is_contained(aliased.asArrayRef(),
                            cast<BlockArgument>(buffer).getArgNumber());
}

StructType makeBlock(ArrayRef<Type> members, ArrayRef<uint32_t> offsets,
                     ArrayRef<Decoration> decorationsOfEach) {
  auto unit = UnitAttr::get(members.front().getContext());
  SmallVector<StructType::MemberDecorationInfo> decorations;
  for (uint32_t member = 0; member < members.size(); ++member)
    for (Decoration decoration : decorationsOfEach)
      decorations.emplace_back(member, decoration, unit);
  return StructType::get(members, offsets, decorations,
                         {{Decoration::Block, unit}});
}

} // namespace

LogicalResult layOutParameters(kernel::FuncOp func,
                               const KernelBinding &binding,
                               SpirvKernel &kernel) {
  std::vector<KernelParameter> addresses, extents, tabledExtents;
  for (BlockArgument buffer : func.getBody().getArguments()) {
    unsigned number = buffer.getArgNumber();
    if (binding.descriptors || buffer.use_empty())
      continue;
    bool tabled = number < binding.tabled.size() && binding.tabled[number];
    (tabled ? kernel.tabled : addresses).push_back({Kind::Buffer, number});
  }
  func.walk([&](kernel::ExtentOp op) {
    const Dim &extent = op.getValue().front();
    auto isSame = [&](auto &known) { return known.extent == extent; };
    if (!extent.isConstant() && llvm::none_of(extents, isSame))
      extents.push_back({Kind::Extent, 0, extent});
  });

  auto hasTable = [&] {
    return !kernel.tabled.empty() || !tabledExtents.empty();
  };
  while ((addresses.size() + hasTable()) * kAddressBytes +
             extents.size() * kWordBytes >
         kPushConstantBytes) {
    auto &from = addresses.empty() ? extents : addresses;
    (addresses.empty() ? tabledExtents : kernel.tabled).push_back(from.back());
    from.pop_back();
  }
  if (binding.descriptors && hasTable())
    return emitError(func.getLoc())
           << "kernel \"" << func.getSymName() << "\" depends on more than "
           << kPushConstantBytes / kWordBytes
           << " symbolic extents, which needs device addresses";

  if (hasTable())
    kernel.pushed.push_back({Kind::Table});
  llvm::append_range(kernel.pushed, addresses);
  llvm::append_range(kernel.pushed, extents);
  llvm::append_range(kernel.tabled, tabledExtents);
  return success();
}

//===- Declarations -------------------------------------------------------===//

KernelMemory::KernelMemory(ShaderBuilder &shader, kernel::FuncOp func,
                           const Target &target, const KernelBinding &binding,
                           const SpirvKernel &layout)
    : shader(shader), func(func), target(target), binding(binding),
      layout(layout) {
  if (!layout.pushed.empty())
    loadParameters(shader.global(getParametersType(layout.pushed),
                                 StorageClass::PushConstant, "parameters"),
                   layout.pushed);
  for (BlockArgument buffer : func.getBody().getArguments())
    if (binding.descriptors && !buffer.use_empty())
      declareDescriptor(buffer);
  func.walk([&](kernel::SharedOp op) {
    if (!op->use_empty())
      declareShared(op);
  });
}

bool KernelMemory::storesNatively(unsigned bits) const {
  return !binding.descriptors &&
         (bits == 8 ? target.storage8 : target.storage16);
}

/// In bytes, each size once, ascending.
SmallVector<unsigned> KernelMemory::getAccessSizes(Value buffer) {
  SmallVector<unsigned> sizes;
  for (Operation *user : buffer.getUsers()) {
    unsigned size = kTileUnitBytes;
    if (auto load = dyn_cast<kernel::LoadOp>(user))
      size = countWords(load.getType()) * kWordBytes;
    else if (auto store = dyn_cast<kernel::StoreOp>(user))
      size = countWords(store.getValue().getType()) * kWordBytes;
    else if (auto narrow = dyn_cast<kernel::StoreNarrowOp>(user))
      size =
          storesNatively(narrow.getBits()) ? narrow.getBits() / 8 : kWordBytes;
    if (!llvm::is_contained(sizes, size))
      sizes.push_back(size);
  }
  llvm::sort(sizes);
  return sizes;
}

Type KernelMemory::getBlockType(Value buffer, unsigned elementBytes) {
  Type element = elementBytes < kWordBytes
                     ? shader.types().getIntegerType(elementBytes * 8)
                     : shader.wordsType(elementBytes / kWordBytes);
  // Of other buffers, no byte is both read and written, or written through two
  // views.
  SmallVector<Decoration> decorations;
  if (!isAliased(func, buffer)) {
    decorations.push_back(Decoration::Restrict);
    if (cast<BlockArgument>(buffer).getArgNumber() < func.getInputCount())
      decorations.push_back(Decoration::NonWritable);
  }
  return makeBlock(spirv::RuntimeArrayType::get(element, elementBytes), 0,
                   decorations);
}

Type KernelMemory::getAddressType(Value buffer, unsigned elementBytes) {
  return spirv::PointerType::get(getBlockType(buffer, elementBytes),
                                 StorageClass::PhysicalStorageBuffer);
}

Type KernelMemory::getParametersType(ArrayRef<KernelParameter> parameters) {
  SmallVector<Type> members;
  SmallVector<uint32_t> offsets;
  uint32_t offset = 0;
  for (const KernelParameter &parameter : parameters) {
    if (parameter.kind == Kind::Table) {
      members.push_back(
          spirv::PointerType::get(getParametersType(layout.tabled),
                                  StorageClass::PhysicalStorageBuffer));
    } else if (parameter.kind == Kind::Buffer) {
      Value buffer = func.getBody().getArgument(parameter.buffer);
      members.push_back(getAddressType(buffer, getAccessSizes(buffer).back()));
    } else {
      members.push_back(shader.wordsType(1));
    }
    offsets.push_back(offset);
    offset += parameter.kind == Kind::Extent ? kWordBytes : kAddressBytes;
  }
  if (parameters.data() == layout.tabled.data())
    return makeBlock(members, offsets, Decoration::NonWritable);
  return makeBlock(members, offsets, {});
}

void KernelMemory::loadParameters(Value block,
                                  ArrayRef<KernelParameter> parameters) {
  for (auto [member, parameter] : llvm::enumerate(parameters)) {
    Value value = shader.load(shader.access(block, shader.word(member)));
    if (parameter.kind == Kind::Table)
      loadParameters(value, layout.tabled);
    else if (parameter.kind == Kind::Buffer)
      openViews(func.getBody().getArgument(parameter.buffer), value);
    else
      extents.emplace_back(parameter.extent, value);
  }
}

/// Only a variable can say whether its address has aliases.
void KernelMemory::openViews(Value buffer, Value address) {
  for (unsigned bytes : getAccessSizes(buffer)) {
    Type type = getAddressType(buffer, bytes);
    Value view = buffers[buffer].views[bytes] = shader.local(type);
    view.getDefiningOp()->setAttr(isAliased(func, buffer) ? "aliased_pointer"
                                                          : "restrict_pointer",
                                  shader.types().getUnitAttr());
    shader.store(view, type == address.getType()
                           ? address
                           : shader.create("Bitcast", type, address));
  }
}

void KernelMemory::declareDescriptor(BlockArgument buffer) {
  unsigned bytes = getAccessSizes(buffer).back();
  unsigned number = buffer.getArgNumber();
  buffers[buffer] = {
      .variable = shader.descriptor(getBlockType(buffer, bytes),
                                    fmt::format("buffer{}", number), number),
      .elementWords = unsigned(bytes / kWordBytes),
      .inBlock = true};
}

void KernelMemory::declareShared(kernel::SharedOp op) {
  unsigned bytes = getAccessSizes(op).back(), words = bytes / kWordBytes;
  Type array = spirv::ArrayType::get(
      shader.wordsType(words),
      std::max<uint64_t>(llvm::divideCeil(op.getBytes(), bytes), 1));
  buffers[op] = {.variable =
                     shader.global(array, StorageClass::Workgroup,
                                   fmt::format("shared{}", sharedCount++)),
                 .elementWords = words};
}

//===- Accesses -----------------------------------------------------------===//

Value KernelMemory::getExtent(const Dim &extent) {
  if (extent.isConstant())
    return shader.word(extent.value());
  auto isSame = [&](auto &known) { return known.first == extent; };
  return llvm::find_if(extents, isSame)->second;
}

Value KernelMemory::getViewPointer(Value buffer, Value index, unsigned bytes) {
  return shader.access(shader.load(buffers[buffer].views.at(bytes)),
                       {shader.word(0), index});
}

/// A 32-bit index may wrap, so NVIDIA's driver computes each address anew. From
/// a 64-bit sum it moves the constant into the instruction, which saves two
/// instructions and two registers for each access of a tile.
Value KernelMemory::getWidePointer(Value buffer, Position position,
                                   unsigned bytes) {
  Type wide = shader.types().getI64Type();
  auto number = [&](int64_t n) {
    return shader.constant(shader.types().getI64IntegerAttr(n));
  };
  Value view = shader.load(buffers[buffer].views.at(bytes));
  Value offset =
      shader.create("IMul", {shader.create("SConvert", wide, position.varying),
                             number(bytes)});
  Value address = shader.create(
      "IAdd", {shader.create("ConvertPtrToU", wide, view), offset});
  address = shader.create("IAdd", {address, number(position.constant * bytes)});
  return shader.access(shader.create("ConvertUToPtr", view.getType(), address),
                       {shader.word(0), shader.word(0)});
}

SmallVector<Value> KernelMemory::getPointers(Value buffer, Position position,
                                             unsigned words) {
  if (!buffers[buffer].variable && target.int64)
    return {getWidePointer(buffer, position, words * kWordBytes)};
  return getPointers(buffer, position.index, words);
}

SmallVector<Value> KernelMemory::getPointers(Value buffer, Value index,
                                             unsigned words) {
  const Buffer &memory = buffers[buffer];
  if (!memory.variable)
    return {getViewPointer(buffer, index, words * kWordBytes)};

  auto access = [&](SmallVector<Value> path) {
    if (memory.inBlock)
      path.insert(path.begin(), shader.word(0));
    return shader.access(memory.variable, path);
  };
  if (words == memory.elementWords)
    return {access({index})};

  unsigned chunks = memory.elementWords / words;
  Value element = shader.create("ShiftRightLogical",
                                {index, shader.word(llvm::Log2_32(chunks))});
  Value first = shader.create("BitwiseAnd", {index, shader.word(chunks - 1)});
  if (words == 1)
    return {access({element, first})};
  first = shader.create("IAdd", {first, first});
  Value second = shader.create("IAdd", {first, shader.word(1)});
  return {access({element, first}), access({element, second})};
}

Value KernelMemory::load(Value buffer, Position position, Type chunk) {
  SmallVector<Value> parts;
  for (Value pointer : getPointers(buffer, position, countWords(chunk)))
    parts.push_back(shader.load(pointer));
  return shader.join(parts);
}

void KernelMemory::store(Value buffer, Position place, Value chunk) {
  auto pointers = getPointers(buffer, place, countWords(chunk.getType()));
  for (auto [position, pointer] : llvm::enumerate(pointers))
    shader.store(pointer, pointers.size() == 1
                              ? chunk
                              : shader.extract(chunk, position));
}

void KernelMemory::storeNarrow(Value buffer, Value index, Value word,
                               unsigned bits) {
  if (storesNatively(bits)) {
    Type narrow = shader.types().getIntegerType(bits);
    Value pointer = getViewPointer(buffer, index, bits / 8);
    shader.store(pointer, shader.create("UConvert", narrow, word));
    return;
  }
  unsigned perWord = 32 / bits;
  Value wordIndex = shader.create("ShiftRightLogical",
                                  {index, shader.word(llvm::Log2_32(perWord))});
  Value place = shader.create("BitwiseAnd", {index, shader.word(perWord - 1)});
  Value shift = shader.create("IMul", {place, shader.word(bits)});
  Value field =
      shader.create("ShiftLeftLogical", {shader.word((1 << bits) - 1), shift});
  Value moved = shader.create("ShiftLeftLogical", {word, shift});
  Value keep = shader.create("Not", field);
  Value set = shader.create("BitwiseAnd", {moved, field});
  shader.replaceBits(getPointers(buffer, wordIndex, 1).front(), keep, set);
}

Value KernelMemory::getTilePointer(Value buffer, Value index) {
  return getPointers(buffer, index, kTileUnitBytes / kWordBytes).front();
}

} // namespace graphc
