// What the tests of the runtime share.
#pragma once

#include "runtime/Module.h"

#include <cstdlib>
#include <filesystem>
#include <gtest/gtest.h>

namespace graphc::runtime {

/// Whether `status` is a failure whose message contains `text`.
inline testing::AssertionResult failsWith(const Status &status,
                                          std::string_view text) {
  if (!status.ok() && status.message().find(text) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "got " << (status.ok() ? "success" : status.message());
}

template <typename T>
testing::AssertionResult failsWith(const Result<T> &result,
                                   std::string_view text) {
  return failsWith(result.status(), text);
}

/// The value; a failure ends the test with its message.
template <typename T>
T valueOf(Result<T> result) {
  if (!result.ok())
    throw std::runtime_error(result.status().message());
  return std::move(*result);
}

inline std::vector<std::byte> fileOf(const Module &module) {
  std::vector<std::byte> file;
  module.write(
      [&](Bytes part) { file.insert(file.end(), part.begin(), part.end()); });
  return file;
}

/// Gives each test an empty cache folder of its own.
class CacheFolderTest : public testing::Test {
protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "graphc-test-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    setenv("GRAPHC_CACHE_DIR", pattern.c_str(), 1);
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path folder;
};

} // namespace graphc::runtime
