#include "lib/shader/Binary.h"
#include "lib/shader/Shader.h"
#include "lib/support/Error.h"

#include <spirv_cross/spirv_cross.hpp>

using namespace spv;
using spirv_cross::Resource;
using spirv_cross::SPIRType;

namespace graphc::shader {
namespace {

/// SPIRV-Cross throws, so this file's refusals do too, up to `reflect`.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args &&...args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

DType dtypeOf(const SPIRType &type) {
  constexpr std::pair<SPIRType::BaseType, DType> kTypes[] = {
      {SPIRType::SByte, DType::I8},   {SPIRType::UByte, DType::U8},
      {SPIRType::Short, DType::I16},  {SPIRType::UShort, DType::U16},
      {SPIRType::Int, DType::I32},    {SPIRType::UInt, DType::U32},
      {SPIRType::Int64, DType::I64},  {SPIRType::UInt64, DType::U64},
      {SPIRType::Half, DType::F16},   {SPIRType::Float, DType::F32},
      {SPIRType::Double, DType::F64}, {SPIRType::Boolean, DType::U32}};
  for (auto [base, dtype] : kTypes)
    if (base == type.basetype)
      return dtype;
  refuse("it keeps something other than numbers in memory");
}

bool isAtomic(Op op) {
  return (op >= OpAtomicLoad && op <= OpAtomicXor) || op == OpAtomicFAddEXT;
}

class Reflector {
public:
  explicit Reflector(std::vector<uint32_t> words)
      : compiler(words), binary(words) {
    shader.words = std::move(words);
  }
  Shader run();

private:
  uint64_t measure(const SPIRType &type, std::vector<DType> &dtypes,
                   bool padsVectors = false) const;
  void readEntryPoint();
  void readVariables();
  void findWrites();
  std::string labelOf(const Resource &resource) const;
  void addBlock(const Resource &resource, Buffer &buffer) const;
  void readBuffers(const spirv_cross::ShaderResources &resources);
  void readConstants(const Resource &resource);

  spirv_cross::Compiler compiler;
  Binary binary;
  Shader shader;
  /// For each variable that is written, whether atomically.
  llvm::DenseMap<Id, bool> writes;
};

/// The bytes of a type's scalars, whose types it adds to `dtypes`. An array of
/// any length counts as empty.
uint64_t Reflector::measure(const SPIRType &type, std::vector<DType> &dtypes,
                            bool padsVectors) const {
  auto inner = [&](Id id) {
    return measure(compiler.get_type(id), dtypes, padsVectors);
  };
  if (!type.array.empty())
    return type.array.back() * inner(type.parent_type);
  uint64_t bytes = 0;
  for (Id member : type.member_types)
    bytes += inner(member);
  if (type.basetype == SPIRType::Struct)
    return bytes;
  DType dtype = dtypeOf(type);
  if (!llvm::is_contained(dtypes, dtype))
    dtypes.push_back(dtype);
  uint64_t rows = padsVectors && type.vecsize == 3 ? 4 : type.vecsize;
  return byteSize(dtype) * rows * type.columns;
}

void Reflector::readEntryPoint() {
  auto entries = compiler.get_entry_points_and_stages();
  if (entries.size() != 1 ||
      entries[0].execution_model != ExecutionModelGLCompute)
    refuse("it must have one entry point, which is a compute shader");
  auto size = compiler.get_entry_point(entries[0].name, ExecutionModelGLCompute)
                  .workgroup_size;
  shader.workgroup = {size.x, size.y, size.z};
  if (size.constant != 0)
    for (auto [axis, extent] : llvm::enumerate(shader.workgroup))
      extent = compiler.get_constant(size.constant).scalar(0, axis);
  // Every device allows this many, and the first two axes any that fit.
  constexpr uint32_t kDeepestWorkgroup = 64;
  if (llvm::is_contained(shader.workgroup, 0u) ||
      shader.workgroup[2] > kDeepestWorkgroup)
    refuse("its workgroup is {}, but each size must be at least 1, and the "
           "last at most {}",
           fmt::join(shader.workgroup, " x "), kDeepestWorkgroup);

  for (Capability capability : compiler.get_declared_capabilities()) {
    shader.usesSubgroups |= capability >= CapabilityGroupNonUniform &&
                            capability <= CapabilityGroupNonUniformQuad;
    if (llvm::is_contained({CapabilityPhysicalStorageBufferAddresses,
                            CapabilityVariablePointers,
                            CapabilityVariablePointersStorageBuffer},
                           capability))
      refuse("it uses buffer references or variable pointers\nnote: give each "
             "tensor a binding instead");
    if (capability == CapabilityVulkanMemoryModel)
      refuse("it uses the Vulkan memory model, and kernels have GLSL's");
  }
}

void Reflector::readVariables() {
  for (const Instruction &variable : binary.globals) {
    if (variable.op != OpVariable)
      continue;
    if (variable.operands[0] == StorageClassUniformConstant)
      refuse("\"{}\" is an image or a sampler, but a tensor is a buffer",
             compiler.get_name(variable.result));
    if (std::vector<DType> unused;
        variable.operands[0] == StorageClassWorkgroup)
      shader.sharedBytes +=
          measure(compiler.get_type(binary.global(variable.type).operands[1]),
                  unused, /*padsVectors=*/true);
  }
}

void Reflector::findWrites() {
  llvm::DenseMap<Id, BufferPointer> pointers = traceBufferPointers(binary);
  for (const Instructions &function : binary.functions) {
    for (const Instruction &own : function) {
      if ((own.op == OpAtomicExchange || own.op == OpAtomicLoad) &&
          binary.global(own.type).op == OpTypeFloat)
        refuse("the only atomic operation on floats is atomicAdd");
      if (own.op == OpLoad || own.op == OpAtomicLoad ||
          own.op == OpArrayLength || pointers.contains(own.result))
        continue;
      for (uint32_t position : own.idPositions)
        if (auto found = pointers.find(own.operands[position]);
            found != pointers.end() && (own.op != OpCopyMemory || !position))
          writes[found->second.variable] |=
              isAtomic(own.op) && own.op != OpAtomicStore;
    }
  }
}

/// By the name that the shader's code uses.
std::string Reflector::labelOf(const Resource &resource) const {
  std::string name = compiler.get_name(resource.id);
  if (name.empty() &&
      compiler.get_type(resource.base_type_id).member_types.size() == 1)
    name = compiler.get_member_name(resource.base_type_id, 0);
  if (name.empty())
    name = compiler.get_name(resource.base_type_id);
  uint32_t binding = compiler.get_decoration(resource.id, DecorationBinding);
  return name.empty() ? fmt::format("binding {}", binding)
                      : fmt::format("\"{}\" (binding {})", name, binding);
}

void Reflector::addBlock(const Resource &resource, Buffer &buffer) const {
  const SPIRType &type = compiler.get_type(resource.base_type_id);
  if (!compiler.get_type(resource.type_id).array.empty() ||
      type.member_types.empty())
    refuse("{} must be one block with members", labelOf(resource));
  Block block{resource.id, compiler.get_declared_struct_size(type), 0};
  uint64_t fixedBytes = measure(type, buffer.dtypes), elementBytes = 0;
  const SPIRType &last = compiler.get_type(type.member_types.back());
  if (!last.array.empty() && last.array.back() == 0) {
    block.stride = compiler.type_struct_member_array_stride(
        type, type.member_types.size() - 1);
    elementBytes = measure(compiler.get_type(last.parent_type), buffer.dtypes);
  }
  if (uint64_t padding =
          block.fixedBytes + block.stride - fixedBytes - elementBytes)
    refuse("{} has {} bytes of padding, and a tensor has none\nnote: a vec3 "
           "takes 16 bytes unless the block has layout(scalar), from "
           "GL_EXT_scalar_block_layout",
           labelOf(resource), padding);
  buffer.blocks.push_back(block);
  buffer.isWritten |= writes.contains(resource.id);
  buffer.hasAtomics |= writes.lookup(resource.id);
}

void Reflector::readBuffers(const spirv_cross::ShaderResources &resources) {
  struct Binding {
    Buffer buffer;
    bool isReadOnly = true;
  };
  std::map<std::pair<uint32_t, uint32_t>, Binding> bindings;
  for (const auto *list :
       {&resources.storage_buffers, &resources.uniform_buffers}) {
    for (const Resource &resource : *list) {
      auto &[buffer, isReadOnly] = bindings[{
          compiler.get_decoration(resource.id, DecorationDescriptorSet),
          compiler.get_decoration(resource.id, DecorationBinding)}];
      if (buffer.label.empty())
        buffer.label = labelOf(resource);
      addBlock(resource, buffer);
      isReadOnly &= list == &resources.uniform_buffers ||
                    compiler.get_buffer_block_flags(resource.id)
                        .get(DecorationNonWritable);
    }
  }
  for (auto &[buffer, isReadOnly] : llvm::make_second_range(bindings)) {
    if (isReadOnly && buffer.isWritten)
      refuse("{} is readonly, but is written", buffer.label);
    (isReadOnly ? shader.inputs : shader.outputs).push_back(std::move(buffer));
  }
  if (shader.outputs.empty())
    refuse("it has no output: no buffer, or only readonly ones");
}

void Reflector::readConstants(const Resource &resource) {
  for (auto [index, id] :
       llvm::enumerate(compiler.get_type(resource.base_type_id).member_types)) {
    std::string name = compiler.get_member_name(resource.base_type_id, index);
    if (name.empty())
      name = std::to_string(index);
    const SPIRType &type = compiler.get_type(id);
    if (!type.array.empty() || type.basetype == SPIRType::Struct ||
        type.width != 32)
      refuse("the push constant \"{}\" must be a scalar, a vector or a matrix "
             "of 32-bit numbers\nnote: pass anything else in a buffer",
             name);
    shader.constants.push_back(
        {name, dtypeOf(type), int64_t{type.vecsize} * type.columns});
  }
}

Shader Reflector::run() {
  readEntryPoint();
  readVariables();
  findWrites();
  spirv_cross::ShaderResources resources = compiler.get_shader_resources();
  readBuffers(resources);
  if (resources.push_constant_buffers.size() > 1)
    refuse("it has more than one block of push constants");
  for (const Resource &resource : resources.push_constant_buffers)
    readConstants(resource);
  return std::move(shader);
}

} // namespace

llvm::Expected<Shader> reflect(llvm::ArrayRef<uint32_t> words) {
  if (words.empty() || words[0] != MagicNumber)
    return makeError("it is not SPIR-V");
  if (llvm::Error error = validate(words, /*scalarLayout=*/true))
    return error;
  llvm::Expected<std::vector<uint32_t>> plain = normalize(words);
  if (!plain)
    return plain.takeError();
  try {
    return Reflector(std::move(*plain)).run();
  } catch (const std::runtime_error &error) {
    return makeError("{}", error.what());
  }
}

} // namespace graphc::shader
