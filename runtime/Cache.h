// Files that only save time, and that may vanish or be damaged at any moment.
#pragma once

#include "runtime/ModuleContents.h"

#include <system_error>

namespace graphc::runtime {

/// `$GRAPHC_CACHE_DIR`, else `graphc` in `$XDG_CACHE_HOME` or `~/.cache`, else
/// empty, which turns caching off. The folder need not exist.
std::string cacheFolder();

/// The subfolder of `cacheFolder()` that holds the drivers' pipeline caches.
inline constexpr const char *kPipelineCacheFolder = "pipelines";
/// The one that holds the programs which the JIT compiled.
inline constexpr const char *kProgramCacheFolder = "programs";

/// What was stored under the relative path `name`, or nothing if the file is
/// missing or damaged.
std::optional<std::vector<std::byte>> readCacheFile(const std::string &name);

/// Replaces the file in one step, so that readers never see a part of it.
/// Work should go on after a failure.
std::error_code writeCacheFile(const std::string &name, Bytes bytes);

} // namespace graphc::runtime
