// A plan on a device, ready to be recorded into any command buffer.
//
// A recording holds the grids, the extents and the addresses of the weights and
// the arena. The addresses of inputs and outputs are in a table that kernels
// read when they run, so one recording serves any buffers. Each frame in flight
// has a table of its own, and all share the arena.
#pragma once

#include "runtime/Steps.h"
#include "runtime/vulkan/Commands.h"
#include "runtime/vulkan/Pipelines.h"
#include "runtime/vulkan/Weights.h"

namespace graphc::runtime::vulkan {

/// The dispatches of one stretch, evaluated for one frame and one set of
/// extents.
struct Launches {
  struct Launch {
    /// An index into the plan's dispatches.
    size_t dispatch = 0;
    bool barrierBefore = false;
    std::array<uint32_t, 3> grid{};
    std::vector<std::byte> pushed;
    Cost cost;

    bool isEmpty() const { return !grid[0] || !grid[1] || !grid[2]; }
  };
  /// Where the table takes the address of an input or, after them, an output.
  struct Slot {
    size_t offset, port;
  };

  uint32_t frame = 0;
  std::vector<Launch> inOrder;
  /// How many of them are not empty.
  size_t count = 0;
  std::vector<std::byte> table;
  std::vector<Slot> slots;

  /// Writes the table, with the addresses of the inputs and then the outputs.
  void fillTable(std::byte *destination,
                 std::span<const VkDeviceAddress> ports) const;
};

/// The memory that a recording names.
struct Placement {
  VkDeviceAddress arena = 0, table = 0;
};

class Executable {
public:
  /// This is the only step that allocates, compiles, submits or waits.
  static Result<std::unique_ptr<Executable>>
  create(const ContextRef &context, ModuleRef module,
         const ProgramOptions &options, const Uploader &uploader = {},
         WeightIndex *shared = nullptr);

  const Module &module() const { return *source; }
  const Plan &plan() const { return *chosen; }
  const Buffer &arena() const { return *scratch; }
  uint32_t frames() const { return frameCount; }
  uint64_t tableBytes() const { return tableStride; }

  /// `symbols` come from `bindShapes`, or with `step` from a `Cursor`.
  Result<Launches> evaluate(const SymbolBindings &symbols, uint32_t frame,
                            size_t step = 0) const;
  /// The same in the caller's memory.
  Result<Launches> evaluate(const SymbolBindings &symbols, Placement placement,
                            size_t step = 0) const;

  /// Points the frame's table at the inputs and then the outputs. Earlier work
  /// of that frame must have finished.
  Status bind(const Launches &launches,
              std::span<const VkDeviceAddress> ports) const;

  /// Records the dispatches, after a barrier against earlier kernels. With
  /// `timestamps` they run one at a time, and query `i` is written before
  /// dispatch `i` and after dispatch `i - 1`. An `order` then replaces the
  /// launches' own. Long work is split if the recorder can.
  void record(Recorder recorder, const Launches &launches,
              VkQueryPool timestamps = VK_NULL_HANDLE,
              std::span<const size_t> order = {}) const;

private:
  Executable() = default;
  Status allocate(const Uploader &uploader, WeightIndex *shared);
  Status evaluateGrid(const Dispatch &dispatch, const SymbolBindings &symbols,
                      std::array<uint32_t, 3> &grid) const;
  /// Where each dispatch's latest table starts and ends.
  using TableRanges = std::vector<std::pair<size_t, size_t>>;
  Status addLaunch(size_t index, const SymbolBindings &symbols,
                   Placement placement, Launches &launches,
                   TableRanges &latest) const;
  Result<int64_t> valueOf(const Expression &extent,
                          const SymbolBindings &symbols) const;
  /// Appends `parameters` to `bytes`.
  Status pack(std::span<const Parameter> parameters,
              const SymbolBindings &symbols, Placement placement,
              std::vector<std::byte> &bytes,
              std::vector<Launches::Slot> &slots) const;

  ContextRef context;
  ModuleRef source;
  const Plan *chosen = nullptr;
  uint32_t frameCount = 1;
  Pipelines pipelines;
  Weights weights;
  BufferRef scratch;
  /// The frames' tables, `tableStride` bytes apart.
  BufferRef tables;
  uint64_t tableStride = 0;
};

} // namespace graphc::runtime::vulkan
