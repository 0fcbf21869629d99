#include "runtime/Cache.h"
#include "runtime/Checksum.h"
#include "test/runtime/Expect.h"

#include <fstream>

namespace graphc::runtime {
namespace {

using CacheFile = CacheFolderTest;

TEST_F(CacheFile, IsReplacedWhole) {
  EXPECT_FALSE(readCacheFile("kind/entry"));
  writeCacheFile("kind/entry", bytesOf("a longer text"));
  writeCacheFile("kind/entry", bytesOf("short"));
  std::vector<std::byte> stored = readCacheFile("kind/entry").value();
  EXPECT_TRUE(std::ranges::equal(stored, bytesOf("short")));
  EXPECT_EQ(std::ranges::distance(
                std::filesystem::directory_iterator(folder / "kind")),
            1);
}

TEST_F(CacheFile, IsIgnoredWhenCut) {
  for (size_t size : {0, 3, 12}) {
    writeCacheFile("entry", bytesOf("contents"));
    std::filesystem::resize_file(folder / "entry", size);
    EXPECT_FALSE(readCacheFile("entry")) << size;
  }
}

TEST_F(CacheFile, NeedNotBeWritable) {
  std::ofstream(folder / "kind") << "a file where the folder should be";
  writeCacheFile("kind/entry", bytesOf("contents"));
  EXPECT_FALSE(readCacheFile("kind/entry"));
}

TEST_F(CacheFile, PushesOutTheOldestWhenTheFolderIsFull) {
  writeCacheFile("kind/old", bytesOf("contents"));
  std::filesystem::path old = folder / "kind/old";
  std::filesystem::resize_file(old, uintmax_t{512} << 20);
  last_write_time(old, last_write_time(old) - std::chrono::hours(1));
  writeCacheFile("kind/new", bytesOf("contents"));
  EXPECT_FALSE(exists(old));
  EXPECT_TRUE(readCacheFile("kind/new"));
}

TEST_F(CacheFile, FolderFollowsTheEnvironment) {
  setenv("XDG_CACHE_HOME", "/xdg", 1);
  setenv("HOME", "/home/someone", 1);
  EXPECT_EQ(cacheFolder(), folder);
  unsetenv("GRAPHC_CACHE_DIR");
  EXPECT_EQ(cacheFolder(), "/xdg/graphc");
  setenv("XDG_CACHE_HOME", "relative", 1);
  EXPECT_EQ(cacheFolder(), "/home/someone/.cache/graphc");
}

} // namespace
} // namespace graphc::runtime
