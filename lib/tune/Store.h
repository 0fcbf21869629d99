// Tuning results in the cache folder: one file for each key, replaced in one
// step. docs/tuning.md describes the format.
#pragma once

#include "llvm/Support/JSON.h"

#include <map>

namespace graphc::tune {

/// The subfolder of `runtime::cacheFolder()`.
inline constexpr const char *kTuningFolder = "tuning";

/// An `emit::Config`.
using Settings = std::map<std::string, int64_t, std::less<>>;

/// The winner for one key. The other fields are for people to read.
struct Record {
  std::string key;
  Settings config;
  std::string emitter, op, device, driver;
  double microseconds = 0, defaultMicroseconds = 0;
};

llvm::json::Object settingsJson(const Settings &settings);

/// Nothing if the file is missing, damaged or of another version.
std::optional<Record> loadRecord(const std::string &key);
/// Tuning should go on after a failure.
std::error_code saveRecord(const Record &record);

/// All that can be read, in the order of their keys.
std::vector<Record> loadAllRecords();

std::string exportRecords(llvm::ArrayRef<Record> records);
/// Saves what `exportRecords` wrote, and tells how many there were. Saves
/// nothing if a part of `text` is malformed.
llvm::Expected<size_t> importRecords(llvm::StringRef text);

} // namespace graphc::tune
