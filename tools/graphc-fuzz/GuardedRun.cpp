#include "tools/graphc-fuzz/GuardedRun.h"

#include "runtime/vulkan/Executable.h"
#include "runtime/vulkan/Transfer.h"

#include <algorithm>
#include <cstring>

using namespace graphc::runtime;
using namespace graphc::runtime::vulkan;
using llvm::ArrayRef;

namespace graphc::fuzz {
namespace {

/// The contents of the buffer before a run, and where its parts lie.
class Image {
public:
  /// Gives the offset of a new part, which has a guard on each side.
  uint64_t add(std::string name, uint64_t size) {
    uint64_t start = bytes.size();
    bytes.resize(start + roundUp(size, kGuardBytes) + 2 * kGuardBytes);
    // NaN in every float type. The patterns differ, so that poison which a
    // kernel copies from beyond an input is noticed beyond its output.
    for (uint64_t i = start; i < bytes.size(); ++i)
      bytes[i] = std::byte(i % 2 ? 0x7f : 0xf8 + (i / 256 + parts.size()) % 7);
    parts.emplace_back(std::move(name), start + kGuardBytes);
    return parts.back().second;
  }

  /// Compares with `after`, but for the bytes of `writable`.
  std::string findDamage(std::vector<std::byte> after,
                         ArrayRef<ByteRange> writable) const {
    for (auto [offset, size] : writable)
      std::memcpy(&after[offset], &bytes[offset], roundUp(size, kChunkBytes));
    auto at = uint64_t(std::ranges::mismatch(bytes, after).in1 - bytes.begin());
    for (const auto &[name, start] : llvm::reverse(parts))
      if (at < bytes.size() && at + kGuardBytes >= start)
        return concat("a kernel wrote byte ", int64_t(at - start), " of ", name,
                      ", which belongs to no result");
    return {};
  }

  std::vector<std::byte> bytes;

private:
  std::vector<std::pair<std::string, uint64_t>> parts;
};

void shuffleBetweenBarriers(std::vector<Launches::Launch> &all,
                            Random &random) {
  for (auto first = all.begin(); first != all.end();) {
    auto last = std::find_if(first + 1, all.end(), [](const auto &launch) {
      return launch.barrierBefore;
    });
    first->barrierBefore = false;
    random.shuffle(first, last);
    first->barrierBefore = true;
    first = last;
  }
}

} // namespace

HostTensor copyOf(const TensorView &view) {
  HostTensor copy(view.type.dtype, view.type.shape);
  std::copy_n(static_cast<const char *>(view.data), copy.byteCount(),
              copy.mutableData());
  return copy;
}

Result<GuardedResults> runGuarded(const Device &device, const Program &program,
                                  ArrayRef<TensorView> inputs,
                                  ArrayRef<TensorType> outputs,
                                  ArrayRef<ByteRange> slots, Random &random) {
  const ModuleContents &module = program.module().contents();
  const Executable &executable = program.executable();
  const ContextRef &context = device.context();
  Image image;
  std::vector<TensorType> types;
  std::vector<VkDeviceAddress> ports;
  std::vector<ByteRange> writable;
  for (auto [port, input] : llvm::zip_equal(module.inputs, inputs)) {
    uint64_t size = *input.type.byteCount();
    ports.push_back(image.add(port.name, size));
    std::copy_n(static_cast<const std::byte *>(input.data), size,
                &image.bytes[ports.back()]);
    types.push_back(input.type);
  }
  for (auto [port, type] : llvm::zip_equal(module.outputs, outputs)) {
    ports.push_back(image.add(port.name, *type.byteCount()));
    writable.push_back({ports.back(), *type.byteCount()});
  }
  uint64_t arena = image.add("the arena", program.plan().arenaBytes);
  for (auto [offset, size] : slots)
    writable.push_back({arena + offset, size});

  GRAPHC_TRY_VALUE(shapes, bindShapes(module, program.plan(), types));
  GRAPHC_TRY_VALUE(memory, Buffer::create(context, image.bytes.size(),
                                          MemoryUse::Device, "all tensors"));
  GRAPHC_TRY_VALUE(table, Buffer::create(context, executable.tableBytes(),
                                         MemoryUse::Parameters, "parameters"));
  GRAPHC_TRY_VALUE(commands, Commands::create(context));
  Piece whole{0, image.bytes};
  GRAPHC_TRY(upload(context, {&whole, 1}, *memory));
  for (VkDeviceAddress &port : ports)
    port += memory->address();

  std::vector<std::byte> after(image.bytes.size());
  auto runStretch = [&](const Cursor &start) -> Status {
    Placement placement{memory->address() + arena, table->address()};
    GRAPHC_TRY_VALUE(launches,
                     executable.evaluate(start.symbols, placement, start.step));
    shuffleBetweenBarriers(launches.inOrder, random);
    launches.fillTable(table->data(), ports);
    GRAPHC_TRY(table->flush());
    GRAPHC_TRY(commands.record([&](Recorder recorder) {
      recorder.barrier(kCopies, kKernels);
      executable.record(recorder, launches);
    }));
    GRAPHC_TRY(commands.run());
    return download(context, *memory, after);
  };
  auto runToRead = [&](const Cursor &start,
                       const Step &read) -> Result<const std::byte *> {
    GRAPHC_TRY(runStretch(start));
    return &std::as_const(after)[arena + read.index];
  };
  GRAPHC_TRY_VALUE(last, passWaits(module, program.plan(), shapes, runToRead));
  GRAPHC_TRY(checkOutputs(module, shapes, outputs));
  GRAPHC_TRY(runStretch(last));

  GuardedResults results{{}, image.findDamage(after, writable)};
  for (auto [type, range] : llvm::zip(outputs, writable))
    results.outputs.push_back(copyOf({type, &after[range.offset]}));
  return results;
}

} // namespace graphc::fuzz
