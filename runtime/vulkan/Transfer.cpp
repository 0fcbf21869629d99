#include "runtime/vulkan/Transfer.h"

#include "runtime/vulkan/Commands.h"

#include <algorithm>
#include <cstring>

namespace graphc::runtime::vulkan {
namespace {

/// Fills `window`, which stands for the destination from `start` on.
void stage(std::span<const Piece> pieces, uint64_t start,
           std::span<std::byte> window) {
  uint64_t filled = 0;
  for (const auto &[offset, bytes] : pieces) {
    uint64_t from = std::max(offset, start);
    uint64_t to = std::min(offset + bytes.size(), start + window.size());
    if (from >= to)
      continue;
    std::memset(window.data() + filled, 0, from - start - filled);
    std::memcpy(&window[from - start], &bytes[from - offset], to - from);
    filled = to - start;
  }
  std::memset(window.data() + filled, 0, window.size() - filled);
}

/// Calls `move(staging, commands, start, size)` for each part of `total` bytes.
template <typename Move>
Status inParts(const ContextRef &context, uint64_t total, MemoryUse use,
               Move move) {
  GRAPHC_TRY_VALUE(staging,
                   Buffer::create(context, std::min(total, kMaxStagingBytes),
                                  use, "a transfer"));
  GRAPHC_TRY_VALUE(commands, Commands::create(context));
  for (uint64_t start = 0; start < total; start += staging->size())
    GRAPHC_TRY(move(*staging, commands, start,
                    std::min(staging->size(), total - start)));
  return {};
}

} // namespace

Status upload(const ContextRef &context, std::span<const Piece> pieces,
              const Buffer &destination) {
  auto move = [&](const Buffer &staging, Commands &commands, uint64_t start,
                  uint64_t size) {
    stage(pieces, start, {staging.data(), size});
    GRAPHC_TRY(staging.flush());
    GRAPHC_TRY(commands.record([&](Recorder recorder) {
      recorder.copy(staging, destination, {0, start, size});
      recorder.barrier(kCopies, kKernels | kCopies);
    }));
    return commands.run();
  };
  return inParts(context, destination.size(), MemoryUse::Upload, move);
}

Status download(const ContextRef &context, const Buffer &source,
                std::span<std::byte> destination) {
  auto move = [&](const Buffer &staging, Commands &commands, uint64_t start,
                  uint64_t size) {
    GRAPHC_TRY(commands.record([&](Recorder recorder) {
      recorder.readBack(source, staging, {start, 0, size});
    }));
    context->count(&Counters::readbacks);
    GRAPHC_TRY(commands.run());
    GRAPHC_TRY(staging.invalidate());
    std::memcpy(&destination[start], staging.data(), size);
    return Status();
  };
  return inParts(context, destination.size(), MemoryUse::Readback, move);
}

} // namespace graphc::runtime::vulkan
