#include "lib/module/Requirements.h"
#include "dialects/kernel/Shaders.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVEnums.h"

using namespace mlir;

namespace graphc {
namespace {

using spirv::Capability;

/// The OpCapability instructions, of two words each, follow the header.
SmallVector<Capability> capabilitiesOf(ArrayRef<uint32_t> words) {
  constexpr size_t kHeaderWords = 5;
  constexpr uint32_t kDeclaration =
      2 << 16 | static_cast<uint32_t>(spirv::Opcode::OpCapability);
  SmallVector<Capability> capabilities;
  for (size_t at = kHeaderWords;
       at + 1 < words.size() && words[at] == kDeclaration; at += 2)
    capabilities.push_back(static_cast<Capability>(words[at + 1]));
  return capabilities;
}

/// Returns false for a capability that no field of a target stands for.
bool addCapability(Capability capability, const Target &target,
                   Target &required) {
  switch (capability) {
  case Capability::Matrix:
  case Capability::Shader:
  case Capability::PhysicalStorageBufferAddresses:
    return true;
  case Capability::Float16:
  case Capability::RoundingModeRTE:
    return required.float16 = target.float16;
  case Capability::Float64:
    return required.float64 = target.float64;
  case Capability::Int64:
    return required.int64 = target.int64;
  case Capability::Int8:
  case Capability::StorageBuffer8BitAccess:
    return required.storage8 = target.storage8;
  case Capability::Int16:
  case Capability::StorageBuffer16BitAccess:
    return required.storage16 = target.storage16;
  case Capability::AtomicFloat32AddEXT:
    return required.floatAtomicAdd = target.floatAtomicAdd;
  case Capability::GroupNonUniformArithmetic:
  case Capability::GroupNonUniformBallot:
  case Capability::GroupNonUniformShuffleRelative:
  case Capability::GroupNonUniformVote:
    return required.subgroupCollectives = target.subgroupCollectives;
  case Capability::GroupNonUniform:
  case Capability::GroupNonUniformShuffle:
    required.subgroupSize = target.subgroupSize;
    return target.subgroupSize != 0;
  case Capability::VulkanMemoryModel:
  case Capability::CooperativeMatrixKHR:
    required.matrixM = target.matrixM;
    required.matrixN = target.matrixN;
    required.matrixK = target.matrixK;
    return target.hasMatrices();
  default:
    return false;
  }
}

/// A bound of an expression may be loose, so only a value that really occurs
/// is a reason to refuse.
int64_t valueAtUpperBounds(const Dim &dim) {
  SymbolValues values;
  dim.forEachSymbol(
      [&](const DimAtom &symbol) { values[symbol.name] = symbol.range.hi; });
  return dim.evaluate(values).value_or(0);
}

} // namespace

Target noRequirements(const Target &target) {
  Target required{target.name};
  forEachTargetField(required, [](const char *, auto &field) { field = 0; });
  return required;
}

LogicalResult addRequirements(kernel::FuncOp kernel, ArrayRef<uint32_t> spirv,
                              Target &required) {
  Target target = graph::getTarget(kernel);
  auto refuse = [&](const Twine &need) -> LogicalResult {
    return emitError(kernel.getLoc())
           << "kernel \"" << kernel.getSymName() << "\" needs " << need.str()
           << ", which target \"" << target.name << "\" does not offer";
  };
  auto raise = [&](uint32_t Target::*limit, int64_t need, const char *unit) {
    if (need > target.*limit)
      return refuse(Twine(need) + " " + unit);
    required.*limit = std::max<int64_t>(required.*limit, need);
    return success();
  };

  for (Capability capability : capabilitiesOf(spirv))
    if (!addCapability(capability, target, required))
      return refuse(spirv::stringifyCapability(capability));
  if (kernel->hasAttr(kernel::kScalarLayoutAttr) &&
      !(required.scalarLayout = target.scalarLayout))
    return refuse("scalarBlockLayout");
  if (std::optional<uint64_t> size = kernel.getSubgroupSize()) {
    if (*size != target.subgroupSize)
      return refuse("subgroups of " + Twine(*size));
    required.subgroupSize = target.subgroupSize;
  }

  kernel.walk([&](Operation *op) {
    if (isa<kernel::TileJoinOp, kernel::TileElementOp>(op))
      required.matrixLayout = target.matrixLayout;
  });

  ArrayRef<Dim> grid = kernel.getGrid();
  for (const Dim &axis : grid.drop_front())
    if (int64_t count = valueAtUpperBounds(axis); count > Target().maxGridWidth)
      return refuse(Twine(count) + " workgroups along a later axis");
  int64_t width =
      std::max(valueAtUpperBounds(grid[0]),
               std::min<int64_t>(grid[0].range().hi, target.maxGridWidth));

  int64_t sharedBytes = 0;
  kernel.walk(
      [&](kernel::SharedOp op) { sharedBytes += op.getBytesAttr().getInt(); });
  return success(succeeded(raise(&Target::maxGridWidth, width,
                                 "workgroups along the first axis")) &&
                 succeeded(raise(&Target::maxWorkgroupSize,
                                 kernel.getWorkgroupSizeAttr().getInt(),
                                 "invocations in a workgroup")) &&
                 succeeded(raise(&Target::sharedMemoryBytes, sharedBytes,
                                 "bytes of shared memory")));
}

} // namespace graphc
