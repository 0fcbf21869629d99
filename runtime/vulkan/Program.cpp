#include "runtime/Program.h"

#include "runtime/vulkan/Executable.h"
#include "runtime/vulkan/Timer.h"

#include <algorithm>
#include <cstring>
#include <list>

namespace graphc::runtime {
namespace {

using namespace vulkan;

/// A program keeps this many recordings, each of one stretch and its extents.
constexpr size_t kMaxRecordings = 32;

template <typename Tensor>
std::vector<TensorType> typesOf(std::span<const Tensor> tensors) {
  std::vector<TensorType> types;
  types.reserve(tensors.size());
  for (const Tensor &tensor : tensors)
    types.push_back(tensor.type);
  return types;
}

/// Tensors side by side in one buffer.
struct Packing {
  explicit Packing(std::span<const TensorType> types) {
    for (const TensorType &type : types) {
      offsets.push_back(roundUp(bytes, kTensorAlignment));
      bytes = offsets.back() + type.byteCount().value_or(0);
    }
  }

  std::vector<uint64_t> offsets;
  uint64_t bytes = 0;
};

/// A buffer on the device, and the one through which the host reaches it.
struct Mirror {
  BufferRef device, host;
};

enum class Mode : uint8_t { HostTensors, DeviceTensors };

struct Recording {
  Mode mode;
  Cursor start;
  Launches launches;
  Commands commands;
};

using Addresses = std::vector<VkDeviceAddress>;

} // namespace

class Program::State {
public:
  State(Device device, std::unique_ptr<Executable> executable)
      : device(std::move(device)), executable(std::move(executable)) {}

  template <typename Tensor>
  Result<CallShapes> bindShapes(std::span<const Tensor> inputs) const {
    return runtime::bindShapes(executable->module().contents(),
                               executable->plan(), typesOf(inputs));
  }

  Result<std::vector<TensorView>> run(std::span<const TensorView> tensors);
  Status run(std::span<const DeviceTensor> in,
             std::span<const DeviceTensor> out);
  Result<std::vector<TensorType>> outputTypes(std::span<const DeviceTensor> in);
  Result<std::vector<DispatchTime>> profile(std::span<const DeviceTensor> in,
                                            std::span<const DeviceTensor> out,
                                            std::span<const size_t> order);

  const Device device;
  const std::unique_ptr<Executable> executable;

private:
  Context &context() const { return *device.context(); }
  bool poisons() const { return context().physical.instance.validating; }

  template <typename Body>
  Result<Recording> record(Mode mode, const Cursor &start, Body body);
  template <typename Body>
  Result<Recording *> findOrRecord(Mode mode, const Cursor &start, Body body);
  Status replay(Recording &recording, std::span<const VkDeviceAddress> ports);
  /// Calls `stretch(start, read)` for every stretch but the last.
  template <typename Stretch>
  Result<Cursor> passWaits(CallShapes &shapes, Stretch stretch);
  /// Copies what the step reads, if there is one, to `numbers`.
  void recordRead(Recorder recorder, const Step *read) const;
  Status runStretch(const Cursor &start, const Step *read,
                    const Addresses &ports);
  Status profileStretch(const Cursor &start, const Step *read,
                        const Addresses &ports, std::span<const size_t> order,
                        std::vector<DispatchTime> &times);

  Status reserve(Mirror &mirror, uint64_t bytes, MemoryUse use,
                 const char *what);
  Result<Addresses> prepare(std::span<const DeviceTensor> in,
                            std::span<const DeviceTensor> out);
  /// Checks a call on device tensors, and calls `stretch(start, read, ports)`
  /// for each of its stretches.
  template <typename Stretch>
  Status call(std::span<const DeviceTensor> in,
              std::span<const DeviceTensor> out, Stretch stretch);
  Status poison(std::span<const DeviceTensor> tensors);

  /// Where host tensors pass through.
  Mirror inputs, outputs;
  /// Where the host reads the integers that it waits for.
  BufferRef numbers;
  /// The most recently used comes first.
  std::list<Recording> recordings;
};

template <typename Body>
Result<Recording> Program::State::record(Mode mode, const Cursor &start,
                                         Body body) {
  GRAPHC_TRY_VALUE(launches,
                   executable->evaluate(start.symbols, 0, start.step));
  GRAPHC_TRY_VALUE(commands, Commands::create(device.context()));
  GRAPHC_TRY(
      commands.record([&](Recorder recorder) { body(recorder, launches); }));
  return Recording{mode, start, std::move(launches), std::move(commands)};
}

template <typename Body>
Result<Recording *> Program::State::findOrRecord(Mode mode, const Cursor &start,
                                                 Body body) {
  auto found = std::ranges::find_if(recordings, [&](const Recording &known) {
    return known.mode == mode && known.start == start;
  });
  if (found != recordings.end()) {
    recordings.splice(recordings.begin(), recordings, found);
    return &recordings.front();
  }
  GRAPHC_TRY_VALUE(recording, record(mode, start, body));
  if (recordings.size() == kMaxRecordings)
    recordings.pop_back();
  return &recordings.emplace_front(std::move(recording));
}

Status Program::State::replay(Recording &recording,
                              std::span<const VkDeviceAddress> ports) {
  GRAPHC_TRY(executable->bind(recording.launches, ports));
  context().count(&Counters::dispatches, recording.launches.count);
  return recording.commands.run();
}

template <typename Stretch>
Result<Cursor> Program::State::passWaits(CallShapes &shapes, Stretch stretch) {
  auto run = [&](const Cursor &start,
                 const Step &read) -> Result<const std::byte *> {
    if (!numbers) {
      GRAPHC_TRY_VALUE(buffer, Buffer::create(device.context(),
                                              kMaxReadSymbols * sizeof(int64_t),
                                              MemoryUse::Readback, "sizes"));
      numbers = buffer;
    }
    context().count(&Counters::readbacks);
    GRAPHC_TRY(stretch(start, &read));
    GRAPHC_TRY(numbers->invalidate());
    return static_cast<const std::byte *>(numbers->data());
  };
  return runtime::passWaits(executable->module().contents(), executable->plan(),
                            shapes, run);
}

void Program::State::recordRead(Recorder recorder, const Step *read) const {
  if (!read)
    return;
  recorder.readBack(executable->arena(), *numbers,
                    {read->index, 0, read->symbols.size() * sizeof(int64_t)});
}

Status Program::State::reserve(Mirror &mirror, uint64_t bytes, MemoryUse use,
                               const char *what) {
  if (mirror.host && mirror.host->size() >= bytes)
    return {};
  // Growing by half keeps a slowly growing input from allocating at each call.
  if (mirror.host && bytes < context().physical.maxAllocationBytes / 2)
    bytes = std::max(bytes, mirror.host->size() / 2 * 3);
  recordings.remove_if(
      [](const Recording &known) { return known.mode == Mode::HostTensors; });
  mirror = {};
  GRAPHC_TRY_VALUE(
      local, Buffer::create(device.context(), bytes, MemoryUse::Device, what));
  GRAPHC_TRY_VALUE(visible, Buffer::create(device.context(), bytes, use, what));
  mirror = {local, visible};
  return {};
}

Result<std::vector<TensorView>>
Program::State::run(std::span<const TensorView> tensors) {
  GRAPHC_TRY_VALUE(shapes, bindShapes(tensors));
  Packing in(shapes.inputs);
  GRAPHC_TRY(reserve(inputs, in.bytes, MemoryUse::Upload, "the inputs"));
  std::vector<VkDeviceAddress> ports;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (uint64_t bytes = tensors[i].type.byteCount().value_or(0))
      std::memcpy(inputs.host->data() + in.offsets[i], tensors[i].data, bytes);
    ports.push_back(inputs.device->address() + in.offsets[i]);
  }
  GRAPHC_TRY(inputs.host->flush());

  uint64_t outputBytes = 0;
  auto stretch = [&](const Cursor &start, const Step *read) {
    auto body = [&](Recorder recorder, const Launches &launches) {
      if (poisons() && start.step == 0)
        recorder.poison(executable->arena());
      if (poisons() && !read)
        recorder.poison(*outputs.device);
      if (start.step == 0)
        recorder.copy(*inputs.host, *inputs.device, {0, 0, in.bytes});
      recorder.barrier(kCopies, kKernels);
      executable->record(recorder, launches);
      recordRead(recorder, read);
      if (!read)
        recorder.readBack(*outputs.device, *outputs.host, {0, 0, outputBytes});
    };
    GRAPHC_TRY_VALUE(recording, findOrRecord(Mode::HostTensors, start, body));
    return replay(*recording, ports);
  };
  GRAPHC_TRY_VALUE(last, passWaits(shapes, stretch));

  // Only now, since the inputs may be the outputs of the run before.
  Packing out(shapes.outputs);
  outputBytes = out.bytes;
  GRAPHC_TRY(reserve(outputs, out.bytes, MemoryUse::Readback, "the outputs"));
  std::vector<TensorView> results;
  for (size_t i = 0; i < shapes.outputs.size(); ++i) {
    ports.push_back(outputs.device->address() + out.offsets[i]);
    results.push_back(
        {std::move(shapes.outputs[i]), outputs.host->data() + out.offsets[i]});
  }

  context().count(&Counters::readbacks, out.bytes > 0);
  GRAPHC_TRY(stretch(last, nullptr));
  GRAPHC_TRY(outputs.host->invalidate());
  return results;
}

/// Checks the memory of device tensors, and lists their addresses.
Result<Addresses> Program::State::prepare(std::span<const DeviceTensor> in,
                                          std::span<const DeviceTensor> out) {
  const ModuleContents &module = executable->module().contents();
  Addresses ports;
  ports.reserve(in.size() + out.size());
  for (const DeviceTensor &tensor : in) {
    GRAPHC_TRY(device.checkHolds(tensor));
    ports.push_back(tensor.buffer->address());
  }
  for (size_t i = 0; i < out.size(); ++i) {
    GRAPHC_TRY(device.checkHolds(out[i]));
    if (std::ranges::count(ports, out[i].buffer->address()) > 0)
      return fail(Code::InvalidArgument, "output \"", module.outputs[i].name,
                  "\" shares its memory with an input or another output");
    ports.push_back(out[i].buffer->address());
  }
  if (poisons())
    GRAPHC_TRY(poison(out));
  return ports;
}

/// A submit of its own, because no recording names the caller's buffers.
Status Program::State::poison(std::span<const DeviceTensor> tensors) {
  GRAPHC_TRY_VALUE(commands, Commands::create(device.context()));
  GRAPHC_TRY(commands.record([&](Recorder recorder) {
    recorder.poison(executable->arena());
    for (const DeviceTensor &tensor : tensors)
      recorder.poison(*tensor.buffer);
    recorder.barrier(kCopies, kKernels);
  }));
  return commands.run();
}

template <typename Stretch>
Status Program::State::call(std::span<const DeviceTensor> in,
                            std::span<const DeviceTensor> out,
                            Stretch stretch) {
  const ModuleContents &module = executable->module().contents();
  GRAPHC_TRY_VALUE(shapes, bindShapes(in));
  GRAPHC_TRY(checkCount(module.outputs, out.size(), "outputs"));
  GRAPHC_TRY_VALUE(ports, prepare(in, out));
  auto onPorts = [&](const Cursor &start, const Step *read) {
    return stretch(start, read, ports);
  };
  GRAPHC_TRY_VALUE(last, passWaits(shapes, onPorts));
  GRAPHC_TRY(checkOutputs(module, shapes, typesOf(out)));
  return onPorts(last, nullptr);
}

Status Program::State::runStretch(const Cursor &start, const Step *read,
                                  const Addresses &ports) {
  auto body = [&](Recorder recorder, const Launches &launches) {
    executable->record(recorder, launches);
    recordRead(recorder, read);
  };
  GRAPHC_TRY_VALUE(recording, findOrRecord(Mode::DeviceTensors, start, body));
  return replay(*recording, ports);
}

Status Program::State::run(std::span<const DeviceTensor> in,
                           std::span<const DeviceTensor> out) {
  return call(in, out, std::bind_front(&State::runStretch, this));
}

Result<std::vector<TensorType>>
Program::State::outputTypes(std::span<const DeviceTensor> in) {
  GRAPHC_TRY_VALUE(shapes, bindShapes(in));
  if (!firstWait(executable->plan()))
    return std::move(shapes.outputs);
  GRAPHC_TRY_VALUE(ports, prepare(in, {}));
  auto stretch = [&](const Cursor &start, const Step *read) {
    return runStretch(start, read, ports);
  };
  GRAPHC_TRY(passWaits(shapes, stretch).status());
  return std::move(shapes.outputs);
}

/// Adds to `times`, which has an entry for each of `order` or else of the plan.
Status Program::State::profileStretch(const Cursor &start, const Step *read,
                                      const Addresses &ports,
                                      std::span<const size_t> order,
                                      std::vector<DispatchTime> &times) {
  GRAPHC_TRY_VALUE(planned, executable->evaluate(start.symbols, 0, start.step));
  size_t count = order.empty() ? planned.inOrder.size() : order.size();
  GRAPHC_TRY_VALUE(timer, Timer::create(device.context(), count));
  auto body = [&](Recorder recorder, const Launches &launches) {
    timer.reset(recorder);
    executable->record(recorder, launches, timer.queries(), order);
    recordRead(recorder, read);
  };
  GRAPHC_TRY_VALUE(recording, record(Mode::DeviceTensors, start, body));
  GRAPHC_TRY(replay(recording, ports));
  GRAPHC_TRY_VALUE(measured, timer.read());
  for (size_t i = 0; i < count; ++i) {
    DispatchTime &total =
        times[order.empty() ? planned.inOrder[i].dispatch : i];
    total = {measured[i].start, total.duration + measured[i].duration};
  }
  return {};
}

Result<std::vector<DispatchTime>>
Program::State::profile(std::span<const DeviceTensor> in,
                        std::span<const DeviceTensor> out,
                        std::span<const size_t> order) {
  size_t count = executable->plan().dispatches.size();
  if (!order.empty() && !executable->plan().steps.empty())
    return fail(Code::InvalidArgument,
                "a program with control flow decides its own order");
  for (size_t index : order)
    if (index >= count)
      return fail(Code::InvalidArgument, "there is no dispatch ", index);
  std::vector<DispatchTime> times(order.empty() ? count : order.size());
  auto stretch = [&](const Cursor &start, const Step *read,
                     const Addresses &ports) {
    return profileStretch(start, read, ports, order, times);
  };
  GRAPHC_TRY(call(in, out, stretch));
  return times;
}

Program::Program(std::unique_ptr<State> state) : state(std::move(state)) {}
Program::Program(Program &&) noexcept = default;
Program &Program::operator=(Program &&) noexcept = default;
Program::~Program() = default;

Result<Program> Program::create(const Device &device, ModuleRef module,
                                const ProgramOptions &options) {
  GRAPHC_TRY_VALUE(executable, Executable::create(device.context(),
                                                  std::move(module), options));
  return Program(std::make_unique<State>(device, std::move(executable)));
}

const Module &Program::module() const { return state->executable->module(); }

const Plan &Program::plan() const { return state->executable->plan(); }

const Executable &Program::executable() const { return *state->executable; }

Result<std::vector<TensorView>>
Program::run(std::span<const TensorView> inputs) {
  return state->run(inputs);
}

Result<std::vector<DeviceTensor>>
Program::allocateOutputs(std::span<const DeviceTensor> inputs) const {
  GRAPHC_TRY_VALUE(types, state->outputTypes(inputs));
  std::vector<DeviceTensor> outputs;
  for (const TensorType &type : types) {
    GRAPHC_TRY_VALUE(tensor, state->device.allocate(type));
    outputs.push_back(std::move(tensor));
  }
  return outputs;
}

Status Program::run(std::span<const DeviceTensor> inputs,
                    std::span<const DeviceTensor> outputs) {
  return state->run(inputs, outputs);
}

Result<std::vector<DispatchTime>>
Program::profile(std::span<const DeviceTensor> inputs,
                 std::span<const DeviceTensor> outputs,
                 std::span<const size_t> order) {
  return state->profile(inputs, outputs, order);
}

} // namespace graphc::runtime
