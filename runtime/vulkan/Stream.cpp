#include "runtime/Stream.h"

#include "runtime/vulkan/Executable.h"
#include "runtime/vulkan/Gather.h"
#include "runtime/vulkan/Transfer.h"

#include <algorithm>
#include <cstring>
#include <deque>

namespace graphc::runtime {
namespace vulkan {

/// A module's commands for one set of extents. It has a table of its own, so it
/// serves one run at a time.
struct Replay {
  std::shared_ptr<const Executable> executable;
  Commands commands;
  BlockRef table;
  SymbolBindings symbols;
  size_t step = 0;
  /// The arena that the commands name; nothing while they are not valid.
  std::optional<VkDeviceAddress> arena;
  Launches launches;
};

struct LoadedModule {
  std::shared_ptr<const Executable> executable;
  /// The most recently used comes last. One that a batch shares is busy.
  std::vector<std::shared_ptr<Replay>> replays;
};

/// What must last until the device has finished a batch.
struct Holdings {
  std::vector<std::shared_ptr<Replay>> replays;
  std::vector<BufferRef> buffers;
  /// Memory that the host writes or reads.
  std::vector<BlockRef> blocks;

  void keep(const BufferRef &buffer) {
    if (buffers.empty() || buffers.back() != buffer)
      buffers.push_back(buffer);
  }
  void clear() {
    replays.clear();
    buffers.clear();
    blocks.clear();
  }
};

struct Batch {
  Batch(Commands uploads, Commands readbacks)
      : uploads(std::move(uploads)), readbacks(std::move(readbacks)) {}

  bool isFinished() const { return seenFinished || readbacks.isFinished(); }
  Status wait() {
    if (!seenFinished)
      GRAPHC_TRY(readbacks.wait());
    seenFinished = true;
    return {};
  }

  /// The fence of `readbacks` is the batch's.
  Commands uploads, readbacks;
  Holdings held;
  std::atomic<bool> seenFinished = false;
};

} // namespace vulkan

using namespace vulkan;

namespace {

/// A host that runs further ahead waits, so that its memory stays bounded.
constexpr size_t kMaxBatchesInFlight = 32;
constexpr uint64_t kMaxStagedBytes = 4 * kMaxStagingBytes;
constexpr size_t kMaxWaitingUploads = 1024;
/// A module records over its old replays once it has this many.
constexpr size_t kMaxReplays = 32;
/// A pool that grows keeps this much idle memory, or as much as its peak use.
constexpr uint64_t kMinIdleBytes = uint64_t{256} << 20;

struct Upload {
  BufferRef destination;
  uint64_t offset;
  /// The tensor there, if any, whose memory no other may take meanwhile.
  BlockRef tensor;
  BlockRef staging;
  uint64_t bytes = 0;
};

} // namespace

class Stream::State {
public:
  explicit State(Device device) : device(std::move(device)) {}

  Result<BlockRef> take(Pool &pool, uint64_t bytes, const char *what);
  Status stage(Bytes bytes, Upload upload);
  Status submitIfMuchWaits();
  Status reserveArena(uint64_t bytes);
  Result<std::shared_ptr<Replay>>
  replayFor(LoadedModule &module, const SymbolBindings &symbols, size_t step);
  Status addPorts(std::span<const Operand> operands);
  Status addStretch(LoadedModule &module, const SymbolBindings &symbols,
                    size_t step, std::span<const Operand> inputs,
                    std::span<const Operand> outputs);
  /// Submits the open batch, and waits for what the step reads.
  Result<BlockRef> readNumbers(const Step &read);
  Result<std::shared_ptr<Batch>> submit(const Gather &gather,
                                        const BlockRef &staging);
  void retire();
  Status finish();
  Status trim();
  /// Calls `create`, and again after `trim` if it runs out of memory.
  template <typename Create>
  auto withRetry(Create create) -> decltype(create()) {
    if (auto result = create(); result.status().code() != Code::OutOfMemory)
      return result;
    GRAPHC_TRY(trim());
    return create();
  }
  MemoryUsage measure();

  const Device device;
  const ContextRef context = device.context();
  const std::shared_ptr<Pool> tensors = makePool(MemoryUse::Device),
                              parameters = makePool(MemoryUse::Parameters),
                              outbound = makePool(MemoryUse::Upload),
                              inbound = makePool(MemoryUse::Readback);
  /// Runs follow one another, so all share it.
  BufferRef arena;
  /// Lives while a run that waits has tensors in the arena.
  std::weak_ptr<void> arenaUser;
  Holdings open;
  std::vector<Upload> uploads;
  std::vector<VkDeviceAddress> ports;
  std::deque<std::shared_ptr<Batch>> inFlight;

private:
  std::shared_ptr<Pool> makePool(MemoryUse use) const {
    return std::make_shared<Pool>(context, use);
  }
  Result<std::shared_ptr<Batch>> takeBatch();
  void recordUploads(Recorder recorder) const;

  uint64_t waitingBytes = 0, peak = 0;
  std::vector<std::shared_ptr<Batch>> spare;
  std::vector<Commands::Part> commands;
};

Result<BlockRef> Stream::State::take(Pool &pool, uint64_t bytes,
                                     const char *what) {
  GRAPHC_TRY(context->checkNotLost("use the device's memory"));
  if (BlockRef block = pool.take(bytes))
    return block;
  retire();
  if (BlockRef block = pool.take(bytes))
    return block;
  if (Pool::Usage usage = pool.usage();
      usage.idle > std::max(usage.peak, kMinIdleBytes))
    pool.trim();
  bool exact = false;
  return withRetry(
      [&] { return pool.grow(bytes, std::exchange(exact, true), what); });
}

Status Stream::State::stage(Bytes bytes, Upload upload) {
  while (!inFlight.empty() && outbound->usage().used > kMaxStagedBytes) {
    GRAPHC_TRY(inFlight.front()->wait());
    retire();
  }
  GRAPHC_TRY_VALUE(staging, take(*outbound, bytes.size(), "an upload"));
  std::memcpy(staging->data(), bytes.data(), bytes.size());
  GRAPHC_TRY(staging->flush());
  upload.staging = staging;
  upload.bytes = bytes.size();
  uploads.push_back(std::move(upload));
  waitingBytes += bytes.size();
  return {};
}

Status Stream::State::submitIfMuchWaits() {
  if (waitingBytes < kMaxStagingBytes && uploads.size() < kMaxWaitingUploads)
    return {};
  return submit(Gather({}), nullptr).status();
}

Status Stream::State::reserveArena(uint64_t bytes) {
  if (bytes == 0 || (arena && arena->size() >= bytes))
    return {};
  arena = nullptr;
  auto create = [&] {
    return Buffer::create(context, bytes, MemoryUse::Device,
                          "the intermediate tensors");
  };
  GRAPHC_TRY_VALUE(buffer, withRetry(create));
  arena = buffer;
  measure();
  return {};
}

/// Also reserves the arena, last, since running out of memory would free it.
Result<std::shared_ptr<Replay>>
Stream::State::replayFor(LoadedModule &module, const SymbolBindings &symbols,
                         size_t step) {
  auto &replays = module.replays;
  const Executable &executable = *module.executable;
  auto isFree = [](const auto &replay) { return replay.use_count() == 1; };
  auto found = std::ranges::find_if(replays, [&](const auto &replay) {
    return isFree(replay) && replay->step == step && replay->symbols == symbols;
  });
  if (found == replays.end() && replays.size() >= kMaxReplays)
    found = std::ranges::find_if(replays, isFree);
  if (found != replays.end()) {
    std::rotate(found, found + 1, replays.end());
  } else {
    GRAPHC_TRY_VALUE(
        table, take(*parameters, executable.tableBytes(), "kernel parameters"));
    GRAPHC_TRY_VALUE(fresh, Commands::create(context));
    replays.push_back(std::make_shared<Replay>(
        Replay{module.executable, std::move(fresh), table}));
  }

  Replay &replay = *replays.back();
  uint64_t arenaBytes = executable.plan().arenaBytes;
  GRAPHC_TRY(reserveArena(arenaBytes));
  if (arenaBytes > 0)
    open.keep(arena);
  Placement placement{arenaBytes > 0 ? arena->address() : 0,
                      replay.table->address()};
  if (replay.arena != placement.arena || replay.step != step ||
      replay.symbols != symbols) {
    replay.arena.reset();
    GRAPHC_TRY_VALUE(launches, executable.evaluate(symbols, placement, step));
    GRAPHC_TRY(replay.commands.record(
        [&](Recorder recorder) { executable.record(recorder, launches); }));
    replay.launches = std::move(launches);
    replay.symbols = symbols;
    replay.step = step;
    replay.arena = placement.arena;
  }
  return replays.back();
}

Status Stream::State::addPorts(std::span<const Operand> operands) {
  auto room = [](const Operand &operand) {
    return operand.block ? 0 : roundUp(operand.immediate.size(), kChunkBytes);
  };
  uint64_t total = 0, offset = 0;
  for (const Operand &operand : operands)
    total += room(operand);
  const Block *copies = nullptr;
  if (total > 0) {
    GRAPHC_TRY_VALUE(block, take(*parameters, total, "scalars"));
    copies = open.blocks.emplace_back(std::move(block)).get();
  }
  for (const Operand &operand : operands) {
    if (operand.block) {
      open.keep(operand.block->buffer());
      ports.push_back(operand.block->address());
    } else if (room(operand) == 0) {
      ports.push_back(0);
    } else {
      std::ranges::copy(operand.immediate, copies->data() + offset);
      ports.push_back(copies->address() + offset);
      offset += room(operand);
    }
  }
  return copies ? copies->flush() : Status();
}

Status Stream::State::addStretch(LoadedModule &module,
                                 const SymbolBindings &symbols, size_t step,
                                 std::span<const Operand> inputs,
                                 std::span<const Operand> outputs) {
  retire();
  ports.clear();
  GRAPHC_TRY(addPorts(inputs));
  GRAPHC_TRY(addPorts(outputs));
  GRAPHC_TRY_VALUE(replay, replayFor(module, symbols, step));
  replay->launches.fillTable(replay->table->data(), ports);
  GRAPHC_TRY(replay->table->flush());
  open.replays.push_back(std::move(replay));
  return {};
}

Result<BlockRef> Stream::State::readNumbers(const Step &read) {
  Gather gather({});
  gather.bytes = read.symbols.size() * sizeof(int64_t);
  gather.copies.push_back({arena, {read.index, 0, gather.bytes}});
  GRAPHC_TRY_VALUE(staging, take(*inbound, gather.bytes, "a readback"));
  GRAPHC_TRY_VALUE(batch, submit(gather, staging));
  GRAPHC_TRY(batch->wait());
  GRAPHC_TRY(staging->invalidate());
  return staging;
}

Result<std::shared_ptr<Batch>> Stream::State::takeBatch() {
  if (inFlight.size() >= kMaxBatchesInFlight) {
    GRAPHC_TRY(inFlight.front()->wait());
    retire();
  }
  while (!spare.empty()) {
    std::shared_ptr<Batch> batch = std::move(spare.back());
    spare.pop_back();
    // A ticket may still look at the fence of another.
    if (batch.use_count() == 1) {
      batch->seenFinished = false;
      return batch;
    }
  }
  GRAPHC_TRY_VALUE(first, Commands::create(context));
  GRAPHC_TRY_VALUE(last, Commands::create(context));
  return std::make_shared<Batch>(std::move(first), std::move(last));
}

void Stream::State::recordUploads(Recorder recorder) const {
  recorder.barrier(kKernels | kCopies, kCopies);
  for (const auto &[destination, offset, tensor, staging, bytes] : uploads)
    recorder.copy(*staging->buffer(), *destination,
                  {staging->offset, offset, bytes});
  recorder.barrier(kCopies, kKernels | kCopies);
}

/// Gives null if there is nothing to submit.
Result<std::shared_ptr<Batch>> Stream::State::submit(const Gather &gather,
                                                     const BlockRef &staging) {
  if (uploads.empty() && open.replays.empty() && !staging)
    return std::shared_ptr<Batch>();
  GRAPHC_TRY_VALUE(batch, takeBatch());
  commands.clear();
  if (!uploads.empty()) {
    GRAPHC_TRY(batch->uploads.record(
        [&](Recorder recorder) { recordUploads(recorder); }));
    batch->uploads.appendTo(commands);
  }
  uint64_t dispatches = 0;
  for (const std::shared_ptr<Replay> &replay : open.replays) {
    replay->commands.appendTo(commands);
    dispatches += replay->launches.count;
  }
  if (staging) {
    GRAPHC_TRY(batch->readbacks.record(
        [&](Recorder recorder) { gather.record(recorder, *staging); }));
    batch->readbacks.appendTo(commands);
    open.blocks.push_back(staging);
  }
  GRAPHC_TRY(batch->readbacks.submit(commands));

  context->count(&Counters::dispatches, dispatches);
  context->count(&Counters::readbacks, gather.copies.size());
  for (const Gather::Copy &copy : gather.copies)
    open.keep(copy.source);
  for (Upload &upload : uploads) {
    open.keep(upload.destination);
    open.blocks.push_back(std::move(upload.staging));
  }
  uploads.clear();
  waitingBytes = 0;
  std::swap(batch->held, open);
  inFlight.push_back(batch);
  return batch;
}

void Stream::State::retire() {
  for (; !inFlight.empty() && inFlight.front()->isFinished();
       inFlight.pop_front()) {
    inFlight.front()->held.clear();
    spare.push_back(std::move(inFlight.front()));
  }
}

Status Stream::State::finish() {
  if (!inFlight.empty())
    GRAPHC_TRY(inFlight.back()->wait());
  for (retire(); !inFlight.empty(); retire())
    GRAPHC_TRY(inFlight.front()->wait());
  return context->checkNotLost("finish the work on the device");
}

Status Stream::State::trim() {
  // Uploads hold their destinations, which may be of no use any more.
  std::erase_if(uploads, [](const Upload &upload) {
    return upload.tensor.use_count() == 1;
  });
  GRAPHC_TRY(finish());
  if (arenaUser.expired())
    arena = nullptr;
  for (const auto &pool : {tensors, parameters, outbound, inbound})
    pool->trim();
  return {};
}

MemoryUsage Stream::State::measure() {
  uint64_t reserved = context->reservedBytes, idle = tensors->usage().idle;
  uint64_t taken = reserved - idle;
  peak = std::max(peak, taken);
  return {taken - (arena ? arena->size() : 0), reserved, peak};
}

Stream::Stream(Device device)
    : state(std::make_unique<State>(std::move(device))) {}

// After a failure the device is lost, and runs nothing any more.
Stream::~Stream() { (void)state->finish(); }

const Device &Stream::device() const { return state->device; }

Status Stream::checkNotLost() const {
  return state->context->checkNotLost("use the device");
}

Result<LoadedModuleRef> Stream::load(const ModuleRef &module,
                                     WeightIndex *shared) {
  // Small weights wait for the next submit, so that loading waits for nothing.
  auto uploader = [&](std::span<const Piece> pieces, const BufferRef &buffer) {
    if (buffer->size() > kMaxStagingBytes)
      return vulkan::upload(state->context, pieces, *buffer);
    for (const auto &[offset, bytes] : pieces)
      if (!bytes.empty())
        GRAPHC_TRY(state->stage(bytes, {buffer, offset}));
    return Status();
  };
  auto create = [&] {
    return Executable::create(state->context, module, {.framesInFlight = 0},
                              uploader, shared);
  };
  GRAPHC_TRY_VALUE(executable, state->withRetry(create));
  return std::make_shared<LoadedModule>(LoadedModule{std::move(executable)});
}

Result<BlockRef> Stream::allocate(uint64_t bytes) {
  Result<BlockRef> block = state->take(*state->tensors, bytes, "a tensor");
  state->measure();
  return block;
}

Result<BlockRef> Stream::upload(Bytes bytes) {
  GRAPHC_TRY_VALUE(block, allocate(bytes.size()));
  for (uint64_t start = 0; start < bytes.size(); start += kMaxStagingBytes) {
    uint64_t size = std::min(kMaxStagingBytes, bytes.size() - start);
    GRAPHC_TRY(state->stage(bytes.subspan(start, size),
                            {block->buffer(), block->offset + start, block}));
    GRAPHC_TRY(state->submitIfMuchWaits());
  }
  return block;
}

Status Stream::run(LoadedModule &module, const SymbolBindings &symbols,
                   std::span<const Operand> inputs,
                   std::span<const Operand> outputs) {
  GRAPHC_TRY(checkNeverWaits(module.executable->plan(), "be queued"));
  return state->addStretch(module, symbols, 0, inputs, outputs);
}

Result<std::vector<BlockRef>>
Stream::runWaiting(LoadedModule &module, CallShapes &shapes,
                   std::span<const Operand> inputs) {
  auto arenaUser = std::make_shared<bool>();
  state->arenaUser = arenaUser;
  BlockRef numbers;
  auto stretch = [&](const Cursor &start,
                     const Step &read) -> Result<const std::byte *> {
    GRAPHC_TRY(
        state->addStretch(module, start.symbols, start.step, inputs, {}));
    GRAPHC_TRY_VALUE(staging, state->readNumbers(read));
    numbers = std::move(staging);
    return static_cast<const std::byte *>(numbers->data());
  };
  const Executable &executable = *module.executable;
  GRAPHC_TRY_VALUE(last, passWaits(executable.module().contents(),
                                   executable.plan(), shapes, stretch));
  std::vector<BlockRef> blocks;
  std::vector<Operand> outputs;
  for (const TensorType &type : shapes.outputs) {
    GRAPHC_TRY_VALUE(block, allocate(type.byteCount().value_or(0)));
    blocks.push_back(block);
    outputs.push_back({block});
  }
  GRAPHC_TRY(
      state->addStretch(module, last.symbols, last.step, inputs, outputs));
  return blocks;
}

void Stream::abandon() { state->open.clear(); }

Result<Ticket> Stream::submit(std::span<const Readback> readbacks) {
  state->retire();
  Gather gather(readbacks);
  Ticket ticket;
  if (gather.bytes > 0) {
    GRAPHC_TRY_VALUE(staging,
                     state->take(*state->inbound, gather.bytes, "a readback"));
    ticket.staging = std::move(staging);
  }
  GRAPHC_TRY_VALUE(batch, state->submit(gather, ticket.staging));
  ticket.batch = std::move(batch);
  ticket.offsets = std::move(gather.offsets);
  return ticket;
}

Ticket Stream::lastTicket() const {
  Ticket ticket;
  if (!state->inFlight.empty())
    ticket.batch = state->inFlight.back();
  return ticket;
}

Status Stream::finish() { return state->finish(); }

Status Stream::trim() { return state->trim(); }

MemoryUsage Stream::memoryUsage() {
  state->retire();
  return state->measure();
}

void Stream::setMemoryLimit(uint64_t bytes) {
  state->context->memoryLimit = bytes;
}

bool Ticket::isReady() const { return !batch || batch->isFinished(); }

Status Ticket::wait() const {
  if (batch)
    GRAPHC_TRY(batch->wait());
  if (!staging)
    return {};
  GRAPHC_TRY(staging->buffer()->owner().checkNotLost("read from the device"));
  return staging->invalidate();
}

const std::byte *Ticket::result(size_t index) const {
  return staging ? staging->data() + offsets[index] : nullptr;
}

} // namespace graphc::runtime
