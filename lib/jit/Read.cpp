#include "graphc/read.hpp"

#include "lib/jit/Evaluate.h"
#include "runtime/Fork.h"

#include "llvm/ADT/STLExtras.h"

#include <mutex>

using namespace graphc::trace;

namespace graphc {

struct detail::Receipt::State {
  struct Item {
    size_t position;
    runtime::TensorType type;
  };
  /// What one device sends.
  struct Part {
    runtime::Ticket ticket;
    std::vector<Item> items;
  };

  std::mutex mutex;
  /// Those that have not been copied to `arrays` yet.
  llvm::SmallVector<Part, 1> parts;
  std::vector<Array> arrays;
};

detail::Receipt::Receipt(const std::vector<Tensor> &tensors)
    : state(std::make_shared<State>()) {
  state->arrays.resize(tensors.size());
  for (auto [tensor, array] : llvm::zip(tensors, state->arrays))
    if (const Node &node = nodeOf(tensor); node.op == Op::Number)
      array = Array(&node.bits, node.dtype, {});
  for (const DeviceGroup &group : groupByDevice("read", tensors)) {
    State::Part part{evaluate(group.device, group.tensors, /*reads=*/true)};
    for (auto [position, tensor] : llvm::zip(group.positions, group.tensors))
      part.items.push_back({position, {tensor.dtype(), tensor.shape()}});
    state->parts.push_back(std::move(part));
  }
}

bool detail::Receipt::ready() const {
  check(runtime::checkNotForked());
  // Whoever holds the lock may be waiting.
  std::unique_lock lock(state->mutex, std::try_to_lock);
  return lock && llvm::all_of(state->parts, [](const State::Part &part) {
           return part.ticket.isReady();
         });
}

const std::vector<Array> &detail::Receipt::get() const {
  check(runtime::checkNotForked());
  std::lock_guard lock(state->mutex);
  for (; !state->parts.empty(); state->parts.pop_back()) {
    auto &[ticket, items] = state->parts.back();
    check(ticket.wait());
    for (auto [index, item] : llvm::enumerate(items))
      state->arrays[item.position] =
          Array(ticket.result(index), item.type.dtype, item.type.shape);
  }
  return state->arrays;
}

void eval(const std::vector<Tensor> &tensors) {
  for (const DeviceGroup &group : groupByDevice("eval", tensors))
    evaluate(group.device, group.tensors);
}

Tensor Tensor::to(const Device &device) const {
  if (nodeOf(*this).device == detail::Access::state(device))
    return *this;
  // A number needs no copy, and under `jit` has no value to copy.
  if (!nodeOf(*this).device)
    return full({}, *this, dtype(), device);
  requireValue("to", *this);
  return tensor(read(*this), device);
}

std::ostream &operator<<(std::ostream &out, const Tensor &tensor) {
  return out << read(tensor);
}

} // namespace graphc
