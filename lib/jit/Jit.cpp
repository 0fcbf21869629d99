// A traced function is a sequence that a call node runs.
#include "graphc/function.hpp"
#include "lib/jit/DeviceState.h"
#include "lib/jit/Gradient.h"
#include "lib/jit/Linearize.h"
#include "lib/jit/Numbers.h"

using namespace graphc::trace;

using graphc::detail::Access;

namespace graphc {
namespace {

constexpr size_t kMaxTraces = 1024;

/// Where a tensor comes from in a replay.
struct Source {
  enum Kind : uint8_t { Argument, Derived, Output, Captured } kind;
  size_t index = 0;
  Tensor captured;
  /// For a number that a program reads, the type that it was traced with.
  std::optional<DType> readAs;
};

/// A function, traced for one list of argument types.
class Trace {
public:
  Trace(const Flat &arguments, const DeviceRef &home,
        const std::function<Flat(Flat)> &function);
  Flat replay(const Flat &arguments) const;

private:
  std::weak_ptr<DeviceState> device;
  std::optional<UntilClosed<Routine>> routine;
  std::vector<runtime::TensorType> outputs;
  DerivedNumbers numbers;
  std::vector<Source> inputs, results;
  std::string structure;
};

Trace::Trace(const Flat &arguments, const DeviceRef &home,
             const std::function<Flat(Flat)> &function) {
  DeviceScope scope(Access::device(home));
  Capture capture;
  llvm::DenseMap<Node *, Source> sources;
  Flat placeholders{{}, arguments.structure};
  for (auto [index, argument] : llvm::enumerate(arguments.tensors)) {
    const Node &node = nodeOf(argument);
    placeholders.tensors.push_back(make("jit", {.op = Op::Placeholder,
                                                .dtype = node.dtype,
                                                .shape = node.shape,
                                                .isWeak = node.isWeak,
                                                .device = node.device}));
    sources[&nodeOf(placeholders.tensors.back())] = {Source::Argument, index};
  }
  auto argumentOf = [&](Node &node) -> std::optional<size_t> {
    auto found = sources.find(&node);
    return found == sources.end() ? std::nullopt
                                  : std::optional(found->second.index);
  };
  auto sourceOf = [&](Node &node) {
    if (node.op == Op::Placeholder && !node.inputs.empty())
      return Source{Source::Derived, numbers.add(node, argumentOf)};
    return sources.lookup_or(&node,
                             Source{Source::Captured, 0, handleOf(node)});
  };

  Flat returned = function(placeholders);
  structure = std::move(returned.structure);
  std::vector<Tensor> roots;
  for (const Tensor &tensor : returned.tensors)
    if (Node &node = nodeOf(tensor);
        node.capture == capture.id && node.op >= Op::Call)
      roots.push_back(tensor);
  if (!roots.empty()) {
    DeviceRef own = deviceOf("jit", roots);
    device = own;
    std::lock_guard lock(own->mutex);
    Linearized work = trace::linearize(roots, capture.id);
    for (const Linearized::Leaf &leaf : work.leaves) {
      inputs.push_back(sourceOf(*leaf.node));
      if (isNumber(*leaf.node))
        inputs.back().readAs = leaf.node->dtype;
    }
    for (const Linearized::Destination &destination : work.destinations) {
      Node &node = nodeOf(destination.tensor);
      sources[&node] = {Source::Output, outputs.size()};
      outputs.push_back({node.dtype, node.shape});
    }
    routine.emplace(*own, std::make_shared<Sequence>(std::move(work.sequence)));
  }
  for (const Tensor &tensor : returned.tensors)
    results.push_back(sourceOf(nodeOf(tensor)));
  numbers.finish();
}

Flat Trace::replay(const Flat &arguments) const {
  std::vector<Tensor> computed, derived = numbers.compute(arguments.tensors);
  auto resolve = [&](const Source &source) -> Tensor {
    const Tensor &tensor =
        source.kind == Source::Argument  ? arguments.tensors[source.index]
        : source.kind == Source::Derived ? derived[source.index]
        : source.kind == Source::Output  ? computed[source.index]
                                         : source.captured;
    return source.readAs ? convertNumber("jit", tensor, *source.readAs)
                         : tensor;
  };
  if (!outputs.empty()) {
    DeviceRef own = device.lock();
    if (!own)
      fail("jit: the function was traced for a device that has closed");
    auto operands = llvm::map_to_vector<8>(inputs, resolve);
    computed = makeCall("jit", routine->get(), own, operands, outputs);
  }
  Flat flat{{}, structure};
  flat.tensors.reserve(results.size());
  for (const Source &source : results)
    flat.tensors.push_back(resolve(source));
  return flat;
}

/// The device for tensors that the function makes.
DeviceRef homeOf(const Flat &arguments) {
  for (const Tensor &argument : arguments.tensors)
    if (const DeviceRef &device = nodeOf(argument).device)
      return device;
  return Access::state(Device());
}

Digest keyOf(const Flat &arguments, const DeviceRef &home) {
  auto idOf = [](const DeviceRef &device) {
    return device ? int64_t(device->id) : 0;
  };
  auto [low, high] = digestOf(std::as_bytes(std::span(arguments.structure)));
  llvm::SmallVector<int64_t, 64> words{idOf(home), int64_t(low), int64_t(high)};
  for (const Tensor &argument : arguments.tensors) {
    const Node &node = nodeOf(argument);
    words.append({idOf(node.device), int64_t(node.dtype), node.isWeak,
                  std::ssize(node.shape)});
    llvm::append_range(words, node.shape);
  }
  return digestOf(std::as_bytes(std::span(words)));
}

} // namespace

struct Traces::State {
  std::mutex mutex;
  Lru<Digest, std::shared_ptr<const Trace>> traces{kMaxTraces};
};

Traces::Traces() : state(std::make_shared<State>()) {}

Flat Traces::call(Flat arguments,
                  const std::function<Flat(Flat)> &function) const {
  // Inside another traced function, this one becomes part of it.
  if (Capture::isActive() || isDifferentiating())
    return function(std::move(arguments));

  check(runtime::checkNotForked());
  // Moved, so that the caller's temporaries do not outlive this call.
  Flat given = std::move(arguments);
  DeviceRef home = homeOf(given);
  Digest key = keyOf(given, home);
  std::unique_lock lock(state->mutex);
  std::shared_ptr<const Trace> &known = state->traces[key];
  if (!known)
    known = std::make_shared<Trace>(given, home, function);
  std::shared_ptr<const Trace> trace = known;
  lock.unlock();
  return trace->replay(given);
}

} // namespace graphc
