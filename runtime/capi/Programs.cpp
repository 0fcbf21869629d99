// The C API's functions on programs.
#include "runtime/capi/Handles.h"
#include "runtime/vulkan/Executable.h"

using namespace graphc::runtime;
using namespace graphc::runtime::capi;

namespace {

constexpr uint32_t kMaxFrames = 1024;

const graphc_tensor_type &typeIn(const graphc_tensor_type &type) {
  return type;
}
const graphc_tensor_type &typeIn(const auto &tensor) { return tensor.type; }

template <typename Tensor>
Result<std::vector<TensorType>> typesOf(std::span<const Tensor> tensors) {
  std::vector<TensorType> types;
  for (const Tensor &tensor : tensors) {
    GRAPHC_TRY_VALUE(type, fromC(typeIn(tensor)));
    types.push_back(std::move(type));
  }
  return types;
}

/// Checks a call's arrays, and then gives them to `body` as spans.
template <typename In, typename Out, typename Body>
Status withTensors(graphc_program *handle, In *inputs, size_t inputCount,
                   Out *outputs, size_t outputCount, Body body) {
  GRAPHC_TRY(checkNotNull({{"program", handle}}));
  const ModuleContents &module = handle->program.module().contents();
  GRAPHC_TRY(checkCount(module.inputs, inputCount, "inputs"));
  GRAPHC_TRY(checkCount(module.outputs, outputCount, "outputs"));
  if (inputCount > 0)
    GRAPHC_TRY(checkNotNull({{"inputs", inputs}}));
  if (outputCount > 0)
    GRAPHC_TRY(checkNotNull({{"outputs", outputs}}));
  return body(std::span(inputs, inputCount), std::span(outputs, outputCount));
}

template <typename Tensor>
Result<CallShapes> shapesFor(const Program &program,
                             std::span<const Tensor> inputs) {
  GRAPHC_TRY_VALUE(types, typesOf(inputs));
  return bindShapes(program.module().contents(), program.plan(), types);
}

Status run(graphc_program &handle, std::span<const graphc_host_tensor> inputs,
           std::span<graphc_host_tensor> outputs) {
  std::vector<TensorView> views;
  for (const graphc_host_tensor &input : inputs) {
    GRAPHC_TRY_VALUE(type, fromC(input.type));
    if (type.byteCount() != 0)
      GRAPHC_TRY(checkNotNull({{"an input's data", input.data}}));
    views.push_back({std::move(type), input.data});
  }
  GRAPHC_TRY_VALUE(results, handle.program.run(views));
  handle.results = std::move(results);
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = {toC(handle.results[i].type), handle.results[i].data};
  return {};
}

/// The device addresses of a call's tensors, which it checks as they are added.
class PortAddresses {
public:
  explicit PortAddresses(const vulkan::Buffer &arena) : arena(arena) {}

  Status add(const graphc_buffer_tensor &tensor, const Port &port,
             bool written) {
    auto refuse = [&](const auto &...reason) {
      return fail(Code::InvalidArgument, written ? "output \"" : "input \"",
                  port.name, "\" ", reason...);
    };
    uint64_t bytes = graphc_buffer_size(&tensor.type);
    if (bytes > 0 && !tensor.buffer)
      return refuse("has no buffer");
    if (tensor.size < bytes)
      return refuse("needs ", bytes, " bytes, but has ", tensor.size);
    // An empty tensor still gets an address that is safe to read.
    VkDeviceAddress start =
        bytes > 0 ? addressOf(arena.owner(), tensor.buffer) + tensor.offset
                  : arena.address();
    if (start % kChunkBytes != 0)
      return refuse("does not start at a multiple of ", kChunkBytes, " bytes");
    for (size_t i = 0; written && i < starts.size(); ++i)
      if (std::max(start, starts[i]) < std::min(start + bytes, ends[i]))
        return refuse("overlaps an input or another output");
    starts.push_back(start);
    ends.push_back(start + bytes);
    return {};
  }

  std::vector<VkDeviceAddress> starts;

private:
  const vulkan::Buffer &arena;
  std::vector<VkDeviceAddress> ends;
};

Status record(const Program &program, VkCommandBuffer commands, uint32_t frame,
              std::span<const graphc_buffer_tensor> inputs,
              std::span<const graphc_buffer_tensor> outputs) {
  const vulkan::Executable &executable = program.executable();
  const ModuleContents &module = program.module().contents();
  GRAPHC_TRY(checkNotNull({{"commands", commands}}));
  GRAPHC_TRY(checkNeverWaits(
      program.plan(),
      "be recorded into a command buffer; graphc_program_run runs it"));
  if (frame >= executable.frames())
    return fail(Code::InvalidArgument, "frame is ", frame,
                ", but frames_in_flight is ", executable.frames());
  GRAPHC_TRY_VALUE(shapes, shapesFor(program, inputs));
  GRAPHC_TRY_VALUE(outputTypes, typesOf(outputs));
  GRAPHC_TRY(checkOutputs(module, shapes, outputTypes));

  PortAddresses addresses(executable.arena());
  for (size_t i = 0; i < inputs.size(); ++i)
    GRAPHC_TRY(addresses.add(inputs[i], module.inputs[i], false));
  for (size_t i = 0; i < outputs.size(); ++i)
    GRAPHC_TRY(addresses.add(outputs[i], module.outputs[i], true));

  GRAPHC_TRY_VALUE(launches, executable.evaluate(shapes.symbols, frame));
  GRAPHC_TRY(executable.bind(launches, addresses.starts));
  executable.record({executable.arena().owner().api, commands}, launches);
  return {};
}

} // namespace

graphc_status graphc_program_create(const graphc_device *device,
                                    const graphc_module *module,
                                    uint32_t frames, graphc_program **program) {
  return create(program, [&]() -> Result<graphc_program> {
    GRAPHC_TRY(checkNotNull({{"device", device}, {"module", module}}));
    if (frames < 1 || frames > kMaxFrames)
      return fail(Code::InvalidArgument, "frames_in_flight is ", frames,
                  ", but must be from 1 to ", kMaxFrames);
    GRAPHC_TRY_VALUE(created, Program::create(device->device, module->module,
                                              {.framesInFlight = frames}));
    return graphc_program{std::move(created)};
  });
}

void graphc_program_destroy(graphc_program *program) { delete program; }

graphc_status graphc_program_output_types(graphc_program *program,
                                          const graphc_tensor_type *inputs,
                                          size_t inputCount,
                                          graphc_tensor_type *outputs,
                                          size_t outputCount) {
  auto body = [&](auto in, auto out) {
    GRAPHC_TRY_VALUE(shapes, shapesFor(program->program, in));
    program->outputTypes = std::move(shapes.outputs);
    for (size_t i = 0; i < out.size(); ++i)
      out[i] = toC(program->outputTypes[i]);
    return Status();
  };
  return report(
      withTensors(program, inputs, inputCount, outputs, outputCount, body));
}

graphc_status graphc_program_run(graphc_program *program,
                                 const graphc_host_tensor *inputs,
                                 size_t inputCount, graphc_host_tensor *outputs,
                                 size_t outputCount) {
  return report(
      withTensors(program, inputs, inputCount, outputs, outputCount,
                  [&](auto in, auto out) { return run(*program, in, out); }));
}

graphc_status graphc_program_record(graphc_program *program,
                                    VkCommandBuffer commands, uint32_t frame,
                                    const graphc_buffer_tensor *inputs,
                                    size_t inputCount,
                                    const graphc_buffer_tensor *outputs,
                                    size_t outputCount) {
  auto body = [&](auto in, auto out) {
    return record(program->program, commands, frame, in, out);
  };
  return report(
      withTensors(program, inputs, inputCount, outputs, outputCount, body));
}
