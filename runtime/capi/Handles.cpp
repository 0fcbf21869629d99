#include "runtime/capi/Handles.h"

namespace graphc::runtime::capi {
namespace {

static_assert(GRAPHC_DEVICE_FAILURE == static_cast<int>(Code::DeviceFailure));
static_assert(GRAPHC_F64 == static_cast<int>(DType::F64));

thread_local std::string lastError;

constexpr std::pair<graphc_features, bool Target::*> kSwitches[] = {
    {GRAPHC_FEATURE_SHADER_FLOAT16, &Target::float16},
    {GRAPHC_FEATURE_SHADER_FLOAT64, &Target::float64},
    {GRAPHC_FEATURE_SHADER_INT64, &Target::int64},
    {GRAPHC_FEATURE_STORAGE_BUFFER_8BIT_ACCESS, &Target::storage8},
    {GRAPHC_FEATURE_STORAGE_BUFFER_16BIT_ACCESS, &Target::storage16}};

} // namespace

graphc_status report(const Status &status) {
  if (!status.ok())
    lastError = status.message();
  return static_cast<graphc_status>(status.code());
}

Status checkNotNull(
    std::initializer_list<std::pair<const char *, const void *>> arguments) {
  for (auto [name, pointer] : arguments)
    if (!pointer)
      return fail(Code::InvalidArgument, name, " is null");
  return {};
}

Result<TensorType> fromC(const graphc_tensor_type &type) {
  if (type.dtype > GRAPHC_F64)
    return fail(Code::InvalidArgument, type.dtype, " is not a graphc_dtype");
  if (type.rank > 0)
    GRAPHC_TRY(checkNotNull({{"a tensor's shape", type.shape}}));
  return TensorType{static_cast<DType>(type.dtype),
                    {type.shape, type.shape + type.rank}};
}

graphc_tensor_type toC(const TensorType &type) {
  return {static_cast<graphc_dtype>(type.dtype),
          static_cast<uint32_t>(type.shape.size()), type.shape.data()};
}

graphc_features featuresOf(const Target &required) {
  graphc_features features = GRAPHC_FEATURE_BUFFER_DEVICE_ADDRESS;
  for (auto [bit, field] : kSwitches)
    if (required.*field)
      features |= bit;
  if (required.subgroupSize != 0)
    features |= GRAPHC_FEATURE_SUBGROUP_SIZE_CONTROL;
  if (required.hasMatrices())
    features |= GRAPHC_FEATURE_COOPERATIVE_MATRIX;
  return features;
}

void restrictTo(graphc_features enabled, Target &target) {
  for (auto [bit, field] : kSwitches)
    if (!(enabled & bit))
      target.*field = false;
  // A host has no way to say that it enabled these.
  target.floatAtomicAdd = target.scalarLayout = false;
  if (!(enabled & GRAPHC_FEATURE_SUBGROUP_SIZE_CONTROL))
    target.subgroupSize = 0;
  if (!(enabled & GRAPHC_FEATURE_COOPERATIVE_MATRIX))
    target.matrixM = target.matrixN = target.matrixK = target.matrixLayout = 0;
}

} // namespace graphc::runtime::capi

using namespace graphc::runtime;

const char *graphc_last_error() { return capi::lastError.c_str(); }

uint64_t graphc_buffer_size(const graphc_tensor_type *type) {
  if (!type)
    return 0;
  Result<TensorType> checked = capi::fromC(*type);
  return checked.ok() ? roundUp(checked->byteCount().value_or(0), kChunkBytes)
                      : 0;
}
