#include "lib/tune/Store.h"

#include "lib/support/Json.h"
#include "runtime/Cache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

namespace json = llvm::json;

namespace graphc::tune {
namespace {

constexpr llvm::StringLiteral kFormat = "graphc-tuning";
constexpr int64_t kVersion = 1;

/// Keys become file names, so an imported one must be nothing else.
bool isKey(llvm::StringRef text) {
  return text.size() == 32 &&
         text.find_first_not_of("0123456789abcdef") == llvm::StringRef::npos;
}

std::string fileOf(const std::string &key) {
  return fmt::format("{}/{}", kTuningFolder, key);
}

json::Value jsonOf(const Record &record) {
  return json::Object{
      {"key", record.key},         {"config", settingsJson(record.config)},
      {"emitter", record.emitter}, {"op", record.op},
      {"device", record.device},   {"driver", record.driver},
      {"us", record.microseconds}, {"default_us", record.defaultMicroseconds}};
}

bool read(const json::Value &value, Record &record, json::Path path) {
  json::ObjectMapper fields(value, path);
  std::map<std::string, int64_t> config;
  if (!fields || !fields.map("key", record.key) ||
      !fields.map("config", config) || !fields.map("emitter", record.emitter) ||
      !fields.map("op", record.op) || !fields.map("device", record.device) ||
      !fields.map("driver", record.driver) ||
      !fields.map("us", record.microseconds) ||
      !fields.map("default_us", record.defaultMicroseconds))
    return false;
  record.config.insert(config.begin(), config.end());
  if (!isKey(record.key))
    path.field("key").report("expected 32 hexadecimal digits");
  return isKey(record.key);
}

llvm::Expected<std::vector<Record>> parseRecords(llvm::StringRef text) {
  llvm::Expected<json::Value> value = parseJson(text);
  if (!value)
    return value.takeError();
  const json::Object *file = value->getAsObject();
  int64_t version = file && file->getString("format") == kFormat
                        ? file->getInteger("version").value_or(0)
                        : 0;
  if (version > kVersion)
    return makeError("the tuning results have version {}, but this graphc "
                     "reads up to version {}; update graphc",
                     version, kVersion);
  if (version < 1 || !file->getArray("results"))
    return makeError(
        "these are not tuning results from `graphc cache --export`");
  std::vector<Record> records;
  json::Path::Root root("results");
  for (auto [index, entry] : llvm::enumerate(*file->getArray("results")))
    if (!read(entry, records.emplace_back(), json::Path(root).index(index)))
      return root.getError();
  return records;
}

} // namespace

json::Object settingsJson(const Settings &settings) {
  json::Object object;
  for (const auto &[name, value] : settings)
    object[name] = value;
  return object;
}

std::optional<Record> loadRecord(const std::string &key) {
  auto bytes = runtime::readCacheFile(fileOf(key));
  if (!bytes)
    return std::nullopt;
  auto records = llvm::expectedToOptional(parseRecords(
      {reinterpret_cast<const char *>(bytes->data()), bytes->size()}));
  if (!records || records->size() != 1 || records->front().key != key)
    return std::nullopt;
  return records->front();
}

std::error_code saveRecord(const Record &record) {
  std::string text = exportRecords(record);
  return runtime::writeCacheFile(fileOf(record.key),
                                 std::as_bytes(std::span(text)));
}

std::vector<Record> loadAllRecords() {
  std::vector<Record> records;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator
           entry(runtime::cacheFolder() + "/" + kTuningFolder, error),
       end;
       !error && entry != end; entry.increment(error))
    if (auto record =
            loadRecord(llvm::sys::path::filename(entry->path()).str()))
      records.push_back(std::move(*record));
  std::ranges::sort(records, {}, &Record::key);
  return records;
}

std::string exportRecords(llvm::ArrayRef<Record> records) {
  json::Array results;
  for (const Record &record : records)
    results.push_back(jsonOf(record));
  return llvm::formatv(
      "{0:1}\n", json::Value(json::Object{{"format", kFormat},
                                          {"version", kVersion},
                                          {"results", std::move(results)}}));
}

llvm::Expected<size_t> importRecords(llvm::StringRef text) {
  llvm::Expected<std::vector<Record>> records = parseRecords(text);
  if (!records)
    return records.takeError();
  for (const Record &record : *records)
    if (std::error_code error = saveRecord(record))
      return makeError("cannot write to the cache in {}: {}",
                       runtime::cacheFolder(), error.message());
  return records->size();
}

} // namespace graphc::tune
