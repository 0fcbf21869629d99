#include "lib/io/TargetJson.h"

#include "lib/support/Json.h"
#include "runtime/MatrixLayout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <bit>

namespace graphc::io {
namespace {

constexpr llvm::StringLiteral kDeviceKeys[] = {
    "index",        "type",    "driver",   "vulkan_version",
    "memory_bytes", "default", "unusable", "format_version"};

/// Each `read` returns what the value should have been, or null on success.
const char *read(const llvm::json::Value &value, bool &field) {
  std::optional<bool> flag = value.getAsBoolean();
  field = flag.value_or(field);
  return flag ? nullptr : "true or false";
}

const char *read(const llvm::json::Value &value, uint32_t &field) {
  std::optional<int64_t> number = value.getAsInteger();
  if (!number || *number < 0 || *number > UINT32_MAX)
    return "a whole number from 0 to 4294967295";
  field = *number;
  return nullptr;
}

const char *read(const llvm::json::Value &value, std::string &field) {
  std::optional<llvm::StringRef> text = value.getAsString();
  field = text.value_or("").str();
  return text ? nullptr : "a string";
}

llvm::Error readField(llvm::StringRef key, const llvm::json::Value &value,
                      Target &target) {
  std::vector<llvm::StringRef> keys;
  const char *needed = nullptr;
  auto visit = [&](llvm::StringRef fieldKey, auto &field) {
    keys.push_back(fieldKey);
    if (fieldKey == key)
      needed = read(value, field);
  };
  visit("name", target.name);
  forEachTargetField(target, visit);
  if (needed)
    return makeError("\"{}\" must be {}", key.str(), needed);
  if (!llvm::is_contained(keys, key) && !llvm::is_contained(kDeviceKeys, key))
    return makeError(
        "\"{}\" is not a field of a target\nnote: the fields are {}", key.str(),
        llvm::join(keys, ", "));
  return llvm::Error::success();
}

/// Refuses what no Vulkan device reports, so that no emitter has to.
llvm::Error checkPlausible(const Target &target) {
  Target least;
  if (target.maxWorkgroupSize < least.maxWorkgroupSize)
    return makeError("\"max_workgroup_size\" must be at least {}",
                     least.maxWorkgroupSize);
  if (target.sharedMemoryBytes < least.sharedMemoryBytes)
    return makeError("\"shared_memory_bytes\" must be at least {}",
                     least.sharedMemoryBytes);
  if (target.maxGridWidth == 0)
    return makeError("\"max_grid_width\" must be at least 1");
  if (std::popcount(target.subgroupSize) > 1 || target.subgroupSize > 128)
    return makeError("\"subgroup_size\" must be 0 or a power of two up to 128");
  if (target.matrixLayout != 0 && !matrixLayoutOf(target))
    return makeError(
        "\"matrix_layout\" must be 0, or what `graphc devices --json` gives "
        "for a device with these matrices and subgroups");
  if ((target.matrixM | target.matrixN | target.matrixK) == 0)
    return llvm::Error::success();
  for (uint32_t extent : {target.matrixM, target.matrixN, target.matrixK})
    if (!isMatrixSide(extent))
      return makeError(
          "\"matrix_m\", \"matrix_n\" and \"matrix_k\" must all be "
          "0, or all be powers of two from 8 to 64");
  if (target.subgroupSize == 0 || !target.float16)
    return makeError("matrices need a \"subgroup_size\" and \"float16\"");
  return llvm::Error::success();
}

} // namespace

llvm::json::Object toJson(const Target &target) {
  llvm::json::Object object{{"name", llvm::json::fixUTF8(target.name)}};
  forEachTargetField(target,
                     [&](const char *key, auto field) { object[key] = field; });
  return object;
}

llvm::Expected<Target> parseTarget(llvm::StringRef text,
                                   llvm::StringRef defaultName) {
  llvm::Expected<llvm::json::Value> value = parseJson(text);
  if (!value)
    return value.takeError();
  const llvm::json::Object *object = value->getAsObject();
  if (!object)
    return makeError("a target is one JSON object, such as one entry of "
                     "`graphc devices --json`");
  // First, since a newer file may have fields that are unknown here.
  if (auto version = object->getInteger("format_version");
      version > kTargetVersion)
    return makeError("the target has format version {}, but this graphc reads "
                     "up to version {}; update graphc",
                     *version, kTargetVersion);
  Target target;
  target.name = defaultName.str();
  for (const auto *entry : llvm::json::sortedElements(*object))
    if (llvm::Error error = readField(entry->first, entry->second, target))
      return error;
  if (llvm::Error error = checkPlausible(target))
    return error;
  return target;
}

} // namespace graphc::io
