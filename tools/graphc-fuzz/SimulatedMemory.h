// A simulated kernel's buffers, which check each access.
#pragma once

#include "runtime/ModuleContents.h"

#include <fmt/format.h>

#include <cstring>
#include <vector>

namespace graphc::fuzz {

/// Thrown when a kernel breaks a rule.
struct Violation {
  std::string message;
};

/// Says which accesses of a workgroup's threads the barriers have put in order.
struct Clock {
  struct Access {
    uint32_t thread = 0;
    uint64_t time = 0;
  };

  bool precedes(Access earlier, uint32_t thread) const {
    uint32_t subgroup = thread / subgroupSize;
    return earlier.time < workgroupBarrier || earlier.thread == thread ||
           (earlier.thread / subgroupSize == subgroup &&
            earlier.time < subgroupBarriers[subgroup]);
  }

  uint32_t subgroupSize = 1;
  uint64_t now = 1, workgroupBarrier = 1;
  std::vector<uint64_t> subgroupBarriers;
};

class Memory {
public:
  enum class Kind : uint8_t { Input, Output, Shared };

  Memory(Kind kind, uint64_t size, const Clock &clock)
      : bytes(runtime::roundUp(size, runtime::kChunkBytes)), kind(kind),
        clock(clock), isWritten(kind == Kind::Output ? bytes.size() : 0),
        words(kind == Kind::Shared ? bytes.size() / 2 : 0) {
    poison();
  }

  /// Fills it with what is NaN in every float type.
  void poison() {
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = i % 2 ? 0x7f : 0xff;
  }

  /// `size` is at most 4.
  uint32_t load(int64_t offset, size_t size, uint32_t thread) {
    check("reads", offset, size, Kind::Output);
    if (kind == Kind::Shared) {
      Word &word = words[offset / 2];
      if (!clock.precedes(word.write, thread))
        race("reads", offset, thread, "writes", word.write);
      if (word.reads[0].thread != thread)
        word.reads[1] = word.reads[0];
      word.reads[0] = {thread, clock.now};
    }
    uint32_t value = 0;
    std::memcpy(&value, &bytes[offset], size);
    return value;
  }

  /// Several threads may write the same value.
  void store(int64_t offset, size_t size, uint32_t thread, uint32_t value) {
    check("writes", offset, size, Kind::Input);
    bool changes = std::memcmp(&bytes[offset], &value, size) != 0;
    if (kind == Kind::Shared) {
      Word &word = words[offset / 2];
      if (changes && !clock.precedes(word.write, thread))
        race("writes", offset, thread, "writes", word.write);
      for (Clock::Access read : word.reads)
        if (changes && !clock.precedes(read, thread))
          race("writes", offset, thread, "reads", read);
      word.write = {thread, clock.now};
    } else if (std::exchange(isWritten[offset], 1) && changes) {
      throw Violation{fmt::format("writes two values to byte {}", offset)};
    }
    std::memcpy(&bytes[offset], &value, size);
  }

  std::vector<uint8_t> bytes;

private:
  /// Of the accesses that start at an even byte: the last write, and the last
  /// reads of two threads.
  struct Word {
    Clock::Access write, reads[2];
  };

  void check(const char *action, int64_t offset, size_t size,
             Kind forbidden) const {
    constexpr const char *kNames[] = {"an input", "an output", "shared memory"};
    if (offset < 0 || offset + size > bytes.size() || kind == forbidden)
      throw Violation{fmt::format("{} byte {} of {} of {} bytes", action,
                                  offset, kNames[size_t(kind)], bytes.size())};
  }

  [[noreturn]] static void race(const char *action, int64_t offset,
                                uint32_t thread, const char *otherAction,
                                Clock::Access other) {
    throw Violation{fmt::format("has a race: thread {} {} byte {} of shared "
                                "memory, which thread {} {}",
                                thread, action, offset, other.thread,
                                otherAction)};
  }

  Kind kind;
  const Clock &clock;
  std::vector<uint8_t> isWritten;
  std::vector<Word> words;
};

} // namespace graphc::fuzz
