// Hands out ranges of a few buffers, since drivers allocate slowly and allow
// as few as 4,096 allocations.
#pragma once

#include "runtime/vulkan/Buffer.h"

#include <list>
#include <map>
#include <set>

namespace graphc::runtime::vulkan {

class Block;
using BlockRef = std::shared_ptr<Block>;

/// Any thread may use a pool. It knows nothing of the device's progress: a
/// range is free as soon as its block is destroyed.
class Pool : public std::enable_shared_from_this<Pool> {
public:
  Pool(ContextRef context, MemoryUse use)
      : context(std::move(context)), use(use) {}

  /// The smallest free range that suits, or null.
  BlockRef take(uint64_t bytes);
  /// A block of a new buffer. Unless `exact`, the buffer has room to spare.
  Result<BlockRef> grow(uint64_t bytes, bool exact, std::string_view what);
  /// Lets go of the buffers in which no block is left.
  void trim();

  struct Usage {
    uint64_t used = 0, idle = 0, peak = 0;
  };
  Usage usage() const;

private:
  friend class Block;
  /// Blocks share buffers only with others of about their size.
  enum Tier : uint8_t { Small, Medium, Large };
  struct Chunk {
    BufferRef buffer;
    Tier tier;
    /// Older chunks fill first, which keeps small blocks close together.
    uint64_t number;
    /// The sizes of the free ranges, by offset. No two are adjacent.
    std::map<uint64_t, uint64_t> gaps;
  };
  struct Gap {
    Tier tier;
    uint64_t size, chunkNumber = 0, offset = 0;
    Chunk *chunk = nullptr;
    auto operator<=>(const Gap &) const = default;
  };

  static Tier tierOf(uint64_t bytes);
  void addGap(Chunk &chunk, uint64_t offset, uint64_t size);
  void removeGap(Chunk &chunk, uint64_t offset, uint64_t size);
  BlockRef carve(Gap gap, uint64_t bytes);
  void release(Chunk &chunk, uint64_t offset, uint64_t size);

  const ContextRef context;
  const MemoryUse use;
  mutable std::mutex mutex;
  std::list<Chunk> chunks;
  std::set<Gap> gaps;
  uint64_t chunksMade = 0;
  Usage totals;
};

/// A range of a pool's buffer, at a multiple of `kTensorAlignment`.
class Block {
public:
  Block(std::shared_ptr<Pool> pool, Pool::Chunk &chunk, uint64_t offset,
        uint64_t size)
      : offset(offset), size(size), pool(std::move(pool)), chunk(chunk) {}
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;
  ~Block() { pool->release(chunk, offset, size); }

  const BufferRef &buffer() const { return chunk.buffer; }
  VkDeviceAddress address() const { return buffer()->address() + offset; }
  std::byte *data() const { return buffer()->data() + offset; }
  Status flush() const { return buffer()->flush(offset, size); }
  Status invalidate() const { return buffer()->invalidate(offset, size); }

  const uint64_t offset, size;

private:
  std::shared_ptr<Pool> pool;
  Pool::Chunk &chunk;
};

} // namespace graphc::runtime::vulkan
