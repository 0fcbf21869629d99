// What a file may ask for. Each lies far above real models, and keeps a small
// file from taking the machine's memory or time. docs/limits.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace graphc::limits {

/// A fuzzer gets smaller limits on work, so that reaching one is no timeout.
constexpr int64_t work(int64_t real, int64_t fuzzed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return fuzzed;
#else
  return real;
#endif
}

inline constexpr size_t kRank = 32;
/// Of one tensor in a model, whether or not a device could hold it.
inline constexpr double kElements = 0x1p36;
/// Of brackets in JSON and in IR text, whose parsers recurse.
inline constexpr int kBrackets = 128;

/// The nodes, attributes, weights and ports that are read from an ONNX file.
inline constexpr int64_t kMessages = 1 << 22;
/// Nodes and the ops that they become, with functions and loops written out.
inline constexpr int64_t kNodes = work(2'000'000, 2'000);
/// Of all the tensors that an import computes or makes dense.
inline constexpr int64_t kComputedElements = work(1 << 28, 1 << 17);
/// Of a list that decides a shape, such as the sizes of a split.
inline constexpr int64_t kListLength = work(1 << 16, 1 << 9);

/// The symbols and operators in the text of one extent.
inline constexpr int64_t kExtentSize = work(1 << 16, 1 << 8);
/// The terms of a product of extents, once it is multiplied out.
inline constexpr int64_t kProductTerms = work(1 << 14, 1 << 6);

inline constexpr int64_t kPixels = work(1 << 27, 1 << 18);
/// How much larger than its file an archive may unpack. Deflate reaches 1,032.
inline constexpr uint64_t kArchiveGrowth = 1100;

} // namespace graphc::limits
