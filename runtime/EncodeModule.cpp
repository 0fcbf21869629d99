#include "runtime/Checksum.h"
#include "runtime/ModuleFormat.h"
#include "runtime/Module_generated.h"

namespace graphc::runtime {
namespace {

using flatbuffers::Offset;

/// Parts are added in statements of their own, because the order in which a
/// call's arguments are evaluated would otherwise decide the bytes.
class Encoder {
public:
  Bytes describe(const ModuleContents &module,
                 const std::vector<schema::Weight> &placed);

private:
  template <typename Range>
  auto addAll(const Range &items);

  Offset<flatbuffers::String> add(const std::string &text) {
    return builder.CreateSharedString(text);
  }

  Offset<schema::Expression> add(const Expression &expression) {
    std::vector<schema::Operation> steps;
    steps.reserve(expression.steps.size());
    for (auto [op, operand] : expression.steps)
      steps.emplace_back(operand, static_cast<uint8_t>(op));
    return schema::CreateExpressionDirect(builder, &steps);
  }

  Offset<schema::Symbol> add(const Symbol &symbol) {
    return schema::CreateSymbol(builder, add(symbol.name), symbol.lo,
                                symbol.hi);
  }

  Offset<schema::Guard> add(const Guard &guard) {
    auto lhs = add(guard.lhs);
    auto rhs = add(guard.rhs);
    return schema::CreateGuard(builder, guard.equal, lhs, rhs,
                               add(guard.message));
  }

  Offset<schema::Kernel> add(const Kernel &kernel) {
    auto instructions = add(kernel.instructions);
    return schema::CreateKernelDirect(builder, kernel.name.c_str(),
                                      &kernel.spirv, kernel.workgroupSize,
                                      kernel.subgroupSize, instructions);
  }

  Offset<schema::Parameter> add(const Parameter &parameter) {
    Offset<schema::Expression> extent;
    if (parameter.extent != Expression())
      extent = add(parameter.extent);
    return schema::CreateParameter(
        builder, static_cast<uint8_t>(parameter.kind), parameter.index, extent);
  }

  Offset<schema::Node> add(const Node &node) {
    auto name = add(node.name);
    return schema::CreateNode(builder, name, add(node.type));
  }

  Offset<schema::Port> add(const Port &port);
  Offset<schema::Dispatch> add(const Dispatch &dispatch);
  Offset<schema::Step> add(const Step &step);
  Offset<schema::Plan> add(const Plan &plan);

  flatbuffers::FlatBufferBuilder builder;
};

template <typename Range>
auto Encoder::addAll(const Range &items) {
  std::vector<decltype(add(items[0]))> offsets;
  offsets.reserve(items.size());
  for (const auto &item : items)
    offsets.push_back(add(item));
  return builder.CreateVector(offsets);
}

Offset<schema::Port> Encoder::add(const Port &port) {
  auto name = add(port.name);
  return schema::CreatePort(builder, name, static_cast<uint8_t>(port.dtype),
                            addAll(port.extents));
}

Offset<schema::Dispatch> Encoder::add(const Dispatch &dispatch) {
  auto grid = addAll(dispatch.grid);
  auto pushed = addAll(dispatch.pushed);
  auto tabled = addAll(dispatch.tabled);
  auto nodes = addAll(dispatch.nodes);
  auto flops = add(dispatch.flops);
  auto bytes = add(dispatch.bytes);
  return schema::CreateDispatch(builder, dispatch.kernel, grid, pushed, tabled,
                                dispatch.barrierBefore, nodes, flops, bytes,
                                dispatch.layoutConversion, dispatch.tableCount);
}

Offset<schema::Step> Encoder::add(const Step &step) {
  auto symbols = builder.CreateVector(step.symbols);
  auto values = addAll(step.values);
  return schema::CreateStep(builder, static_cast<uint8_t>(step.kind),
                            step.index, step.count, symbols, values,
                            add(step.node));
}

Offset<schema::Plan> Encoder::add(const Plan &plan) {
  auto name = add(plan.required.name);
  std::vector<Offset<schema::Requirement>> fields;
  forEachTargetField(plan.required, [&](const char *key, uint32_t value) {
    if (value != 0)
      fields.push_back(schema::CreateRequirementDirect(builder, key, value));
  });
  auto requirements = builder.CreateVector(fields);
  auto guards = addAll(plan.guards);
  auto kernels = addAll(plan.kernels);
  auto dispatches = addAll(plan.dispatches);
  auto steps = addAll(plan.steps);
  auto checks = addAll(plan.checks);
  return schema::CreatePlan(builder, name, requirements, guards, kernels,
                            dispatches, plan.arenaBytes, plan.peakLiveBytes,
                            steps, checks);
}

Bytes Encoder::describe(const ModuleContents &module,
                        const std::vector<schema::Weight> &placed) {
  auto symbols = addAll(module.symbols);
  auto inputs = addAll(module.inputs);
  auto outputs = addAll(module.outputs);
  auto plans = addAll(module.plans);
  auto weights = builder.CreateVectorOfStructs(placed);
  builder.Finish(
      schema::CreateModule(builder, symbols, inputs, outputs, plans, weights));
  return std::as_bytes(
      std::span(builder.GetBufferPointer(), builder.GetSize()));
}

} // namespace

void encodeModule(const ModuleContents &contents,
                  const std::function<void(Bytes)> &sink) {
  std::vector<schema::Weight> placed;
  uint64_t weightBytes = 0;
  for (Bytes weight : contents.weights) {
    placed.emplace_back(weightBytes, weight.size());
    weightBytes += roundUp(weight.size(), kTensorAlignment);
  }

  Encoder encoder;
  Bytes description = encoder.describe(contents, placed);
  FileHeader header;
  header.descriptionBytes = description.size();
  header.descriptionChecksum = checksum(description);
  header.fileBytes = header.weightsOffset() + weightBytes;

  uint64_t written = sizeof header;
  auto writePadded = [&](Bytes bytes) {
    static constexpr std::byte zeros[kTensorAlignment] = {};
    uint64_t end = written + bytes.size();
    written = roundUp(end, kTensorAlignment);
    sink(bytes);
    sink({zeros, written - end});
  };
  sink(bytesOf(header));
  writePadded(description);
  for (Bytes weight : contents.weights)
    writePadded(weight);
}

} // namespace graphc::runtime
