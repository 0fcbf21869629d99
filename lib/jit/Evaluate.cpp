#include "lib/jit/Evaluate.h"

#include "lib/jit/DeviceState.h"
#include "lib/jit/Linearize.h"
#include "lib/jit/Validation.h"
#include "runtime/Checksum.h"

#include "llvm/ADT/ScopeExit.h"

namespace graphc::trace {
namespace {

StoredList inputsOf(const Linearized &work) {
  StoredList inputs;
  for (auto [node, dies] : work.leaves) {
    // A reshape may share the block.
    bool isExpendable = dies && node->block.use_count() == 1;
    inputs.push_back(
        {{node->block, runtime::bytesOf(node->bits)}, isExpendable});
  }
  return inputs;
}

void store(const Linearized &work, StoredList &outputs) {
  for (auto [destination, output] : llvm::zip(work.destinations, outputs)) {
    Node &node = nodeOf(destination.tensor);
    if (node.op == Op::Call || node.op == Op::Kernel) {
      if (node.hasRun)
        *node.hasRun = true;
      node.results.resize(node.attributes[0]);
      node.results[destination.result] = std::move(output.operand.block);
    } else {
      node.block = std::move(output.operand.block);
    }
    node.inputs.clear();
    node.routine = nullptr;
    node.depth = 0;
  }
}

using Readbacks = llvm::SmallVector<runtime::Readback, 4>;

Readbacks readbacksOf(llvm::ArrayRef<Tensor> tensors, const Linearized &work,
                      const StoredList &outputs) {
  llvm::SmallDenseMap<const Node *, const Stored *, 8> fresh;
  for (auto [destination, output] : llvm::zip(work.destinations, outputs))
    fresh[&nodeOf(destination.tensor)] = &output;
  Readbacks readbacks;
  for (const Tensor &tensor : tensors) {
    const Node &node = nodeOf(tensor);
    const auto &block = node.block ? node.block : fresh[&node]->operand.block;
    readbacks.push_back({block.get(), node.byteCount()});
  }
  return readbacks;
}

} // namespace

void requireValue(const char *name, const Tensor &tensor) {
  if (nodeOf(tensor).isAbstract)
    fail("{}: the tensor depends on an argument of a function under jit or "
         "grad, so it has no value\n"
         "note: return it from the function instead, and branch with `where`\n"
         "note: jit makes a tensor of a number that is an argument by itself; "
         "for a size or an axis, capture it or put it in a tuple",
         name);
}

runtime::Ticket evaluate(const DeviceRef &device,
                         llvm::ArrayRef<Tensor> tensors, bool reads) {
  std::unique_lock lock(device->mutex);
  runtime::Stream &stream = device->stream();
  check(stream.checkNotLost());
  Linearized work = linearize(tensors);
  Execution execution{*device, validation()};

  // Nothing is overwritten, and no node changes, unless the submit succeeds.
  llvm::scope_exit abandon([&] { stream.abandon(); });
  StoredList outputs = work.sequence.run(execution, inputsOf(work));
  Readbacks readbacks;
  if (reads)
    readbacks = readbacksOf(tensors, work, outputs);
  size_t firstCheck = readbacks.size();
  for (const auto &[program, block] : execution.checks)
    readbacks.push_back({block.get(), program->checks.size()});
  runtime::Ticket ticket = unwrap(stream.submit(readbacks));
  abandon.release();
  store(work, outputs);
  lock.unlock();

  for (auto [index, entry] : llvm::enumerate(execution.checks)) {
    check(ticket.wait());
    reportChecks(entry.first->checks, ticket.result(firstCheck + index));
  }
  return ticket;
}

llvm::SmallVector<DeviceGroup, 1>
groupByDevice(const char *name, llvm::ArrayRef<Tensor> tensors) {
  llvm::SmallVector<DeviceGroup, 1> groups;
  for (auto [position, tensor] : llvm::enumerate(tensors)) {
    requireValue(name, tensor);
    const DeviceRef &device = nodeOf(tensor).device;
    if (!device)
      continue;
    auto *group = std::ranges::find(groups, device, &DeviceGroup::device);
    if (group == groups.end())
      group = &groups.emplace_back(DeviceGroup{device});
    group->tensors.push_back(tensor);
    group->positions.push_back(position);
  }
  return groups;
}

} // namespace graphc::trace
