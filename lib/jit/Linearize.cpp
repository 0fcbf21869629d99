// Calls divide the other nodes into stages, each of which is one program. A
// node's stage is the number of calls between it and the roots, so stages run
// from the highest down and a node is computed as late as it can be. A very
// long chain is divided likewise.
#include "lib/jit/Linearize.h"

#include "lib/jit/Gradient.h"
#include "lib/jit/KernelCall.h"
#include "lib/jit/TracedProgram.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

namespace graphc::trace {
namespace {

constexpr uint32_t kNone = UINT32_MAX;
/// Only a function under `jit` has longer chains, mostly from a loop. Its
/// pieces then repeat, and share a program.
constexpr uint32_t kMaxChainLength = 2048;

bool isResult(const Node &node) {
  return node.op == Op::Result || node.op == Op::KernelResult;
}

/// Gives a pending node its value where that takes no work on the device.
void settle(Node &node) {
  bool isAlias = node.op == Op::Reshape || isMark(node, Mark::Member);
  if (!node.isPending() || (!isResult(node) && !isAlias))
    return;
  Node &source = nodeOf(node.inputs[0]);
  if (isAlias) {
    if (isResult(source))
      settle(source);
    node.block = source.block;
  } else if (!source.results.empty()) {
    node.block = std::move(source.results[node.attributes[0]]);
  }
  if (node.block) {
    node.inputs.clear();
    node.depth = 0;
  }
}

bool isScalarSource(const Node &node) {
  return node.op == Op::Number || node.op == Op::Literal;
}

/// Storing these would cost more than computing them again.
bool isCheap(const Node &node) {
  return node.op == Op::Broadcast || node.op == Op::Iota ||
         isMark(node, Mark::Bundle);
}

/// Whether `input` may end one program, and `reader` begin the next.
bool isDivisible(const Node &reader, const Node &input) {
  auto isOfKernel = [](const Node &node) {
    return node.op == Op::Kernel || node.op == Op::KernelResult;
  };
  return !isOfKernel(reader) && !isOfKernel(input) && !isCheap(input);
}

class Linearizer {
public:
  explicit Linearizer(uint32_t capture) : capture(capture) {}
  Linearized run(llvm::ArrayRef<Tensor> roots);

private:
  struct Entry {
    Node *node;
    bool isLeaf;
    /// The entries of its inputs are in `edges` from here on.
    uint32_t firstEdge = 0;
    /// References from nodes that die with this evaluation.
    uint32_t innerReferences = 0;
    uint32_t stage = 0, lowestReader = kNone;
    /// Its longest chain of readers within its stage.
    uint32_t chain = 0;
    bool isRoot = false, isKept = false, feedsCall = false;
    /// For a call, the slot of its first output.
    uint32_t slot = kNone;
    /// Its instruction on the tape of `tapedIn`, a stage.
    uint32_t instruction = 0, tapedIn = kNone;
  };

  uint32_t visit(Node &root);
  llvm::ArrayRef<uint32_t> inputsOf(const Entry &entry) const {
    return llvm::ArrayRef(edges).slice(
        entry.firstEdge, entry.isLeaf ? 0 : entry.node->inputs.size());
  }
  bool isShared(const Entry &entry) const {
    return entry.node->references.load(std::memory_order_acquire) >
           entry.innerReferences;
  }
  void analyse();
  uint32_t addSlots(size_t count);
  uint32_t use(const Entry &entry);
  void addProgram(llvm::ArrayRef<uint32_t> members, uint32_t stage);
  void addOtherResults(Tape &tape, const Entry &kernel,
                       llvm::ArrayRef<uint32_t> members);
  void addCall(Entry &call);
  void addOutput(Node &node, uint32_t slot, uint32_t result = 0);
  void addOutputs();

  const uint32_t capture;
  Linearized result;
  /// Inputs come before their readers.
  llvm::SmallVector<Entry, 8> entries;
  llvm::SmallVector<uint32_t, 16> edges;
  llvm::SmallDenseMap<Node *, uint32_t, 16> entryOf;
  /// A kernel, a slot, and the number of the result that it holds.
  std::vector<std::tuple<Node *, uint32_t, uint32_t>> otherResults;
};

/// Depth first, with a stack of its own.
uint32_t Linearizer::visit(Node &root) {
  llvm::SmallVector<std::pair<Node *, size_t>, 16> stack;
  auto enter = [&](Node &node) {
    if (entryOf.contains(&node))
      return;
    settle(node);
    if (node.isPending() && (!capture || node.capture == capture)) {
      stack.emplace_back(&node, 0);
      return;
    }
    entryOf[&node] = entries.size();
    entries.push_back({&node, /*isLeaf=*/true});
  };
  for (enter(root); !stack.empty();) {
    auto &[node, next] = stack.back();
    if (next < node->inputs.size()) {
      enter(nodeOf(node->inputs[next++]));
      continue;
    }
    entryOf[node] = entries.size();
    entries.push_back({node, /*isLeaf=*/false, uint32_t(edges.size())});
    for (const Tensor &input : node->inputs)
      edges.push_back(entryOf[&nodeOf(input)]);
    stack.pop_back();
  }
  return entryOf[&root];
}

/// Finds each node's stage, and whether it outlives the evaluation.
void Linearizer::analyse() {
  // A gradient is taken within one program.
  bool mayDivide = entries.size() > kMaxChainLength &&
                   llvm::none_of(entries, [](const Entry &entry) {
                     return !entry.isLeaf && entry.node->op == Op::Gradient;
                   });
  for (Entry &entry : llvm::reverse(entries)) {
    if (entry.isLeaf)
      continue;
    Op op = entry.node->op;
    bool survives = entry.isRoot || (!capture && isShared(entry));
    entry.isKept = entry.isRoot || (survives && !isCheap(*entry.node));
    for (uint32_t index : inputsOf(entry)) {
      Entry &input = entries[index];
      // A node that survives without being stored goes on holding its inputs.
      input.innerReferences += !survives || entry.isKept;
      bool divides =
          op == Op::Result || (mayDivide && entry.chain >= kMaxChainLength &&
                               isDivisible(*entry.node, *input.node));
      // These come with many operations, and are no work.
      bool counts = op != Op::Reshape && op != Op::Broadcast;
      std::tie(input.stage, input.chain) = std::max(
          std::pair(input.stage, input.chain),
          std::pair(entry.stage + divides, divides ? 0 : entry.chain + counts));
      input.lowestReader = std::min(input.lowestReader, entry.stage);
      input.feedsCall |= op == Op::Call;
    }
  }
  // A kernel runs once, for the earliest stage that reads any of its results.
  for (Entry &entry : entries)
    if (!entry.isLeaf && entry.node->op == Op::KernelResult)
      entry.stage = entries[inputsOf(entry)[0]].stage;
}

uint32_t Linearizer::addSlots(size_t count) {
  result.sequence.uses.append(count, 0);
  return result.sequence.uses.size() - count;
}

uint32_t Linearizer::use(const Entry &entry) {
  uint32_t slot = entry.slot;
  if (!entry.isLeaf && entry.node->op == Op::Result)
    slot = entries[inputsOf(entry)[0]].slot + entry.node->attributes[0];
  ++result.sequence.uses[slot];
  return slot;
}

void Linearizer::addProgram(llvm::ArrayRef<uint32_t> members, uint32_t stage) {
  Tape tape;
  Sequence::Slots inputs;
  llvm::SmallVector<Entry *, 4> outputs;
  for (uint32_t member : members) {
    Entry &entry = entries[member];
    Words operands;
    for (uint32_t index : inputsOf(entry)) {
      Entry &input = entries[index];
      if (std::exchange(input.tapedIn, stage) != stage) {
        bool isScalar = isScalarSource(*input.node);
        input.instruction = isScalar ? tape.addOperation(*input.node, {})
                                     : tape.addInput(*input.node);
        if (!isScalar)
          inputs.push_back(use(input));
      }
      operands.push_back(input.instruction);
    }
    entry.instruction = tape.addOperation(*entry.node, operands);
    entry.tapedIn = stage;
    if (entry.node->op != Op::Kernel &&
        (entry.isKept || entry.feedsCall || entry.lowestReader < stage))
      outputs.push_back(&entry);
  }
  for (Entry *output : outputs) {
    tape.addOutput(*output->node, output->instruction);
    output->slot = addSlots(1);
  }
  for (uint32_t member : members)
    if (entries[member].node->op == Op::Kernel && entries[member].isKept)
      addOtherResults(tape, entries[member], members);
  result.sequence.steps.push_back(
      {std::make_shared<TracedProgram>(std::move(tape)), std::move(inputs)});
}

/// A kernel is shared by results that this evaluation did not reach. It keeps
/// their values, as a call does: with atomics, a second run could differ.
void Linearizer::addOtherResults(Tape &tape, const Entry &kernel,
                                 llvm::ArrayRef<uint32_t> members) {
  llvm::SmallVector<bool> isReached(kernel.node->attributes[0]);
  for (uint32_t member : members)
    if (const Entry &entry = entries[member];
        entry.node->op == Op::KernelResult &&
        &entries[inputsOf(entry)[0]] == &kernel)
      isReached[entry.node->attributes[0]] = true;
  for (uint32_t index = 0; index < isReached.size(); ++index) {
    if (isReached[index])
      continue;
    Node other(resultOf(*kernel.node, index));
    tape.addOutput(other, tape.addOperation(other, kernel.instruction));
    otherResults.emplace_back(kernel.node, addSlots(1), index);
  }
}

void Linearizer::addCall(Entry &call) {
  Sequence::Slots inputs;
  for (uint32_t index : inputsOf(call))
    inputs.push_back(use(entries[index]));
  call.slot = addSlots(call.node->attributes[0]);
  result.sequence.steps.push_back({call.node->routine, std::move(inputs)});
}

void Linearizer::addOutput(Node &node, uint32_t slot, uint32_t index) {
  result.sequence.outputs.push_back(slot);
  result.destinations.push_back({handleOf(node), index});
}

void Linearizer::addOutputs() {
  Sequence::Slots &uses = result.sequence.uses;
  for (Entry &entry : entries)
    if (entry.isKept && entry.node->op != Op::Call &&
        entry.node->op != Op::Kernel)
      addOutput(*entry.node, use(entry));
  for (auto [kernel, slot, index] : otherResults) {
    ++uses[slot];
    addOutput(*kernel, slot, index);
  }
  // A call is shared by results that this evaluation did not reach. Those that
  // it did reach have used their slots.
  for (Entry &call : entries)
    if (call.isKept && call.node->op == Op::Call)
      for (uint32_t index = 0; index < call.node->attributes[0]; ++index)
        if (uses[call.slot + index] == 0) {
          ++uses[call.slot + index];
          addOutput(*call.node, call.slot + index, index);
        }
}

Linearized Linearizer::run(llvm::ArrayRef<Tensor> roots) {
  for (const Tensor &root : roots)
    entries[visit(nodeOf(root))].isRoot = true;
  analyse();

  llvm::SmallVector<uint32_t, 16> order;
  for (auto [index, entry] : llvm::enumerate(entries)) {
    if (!entry.isLeaf && entry.node->op != Op::Result) {
      order.push_back(index);
    } else if (entry.isLeaf && entry.lowestReader != kNone &&
               (entry.feedsCall || !isScalarSource(*entry.node))) {
      entry.slot = addSlots(1);
      result.leaves.push_back({entry.node, !isShared(entry)});
    }
  }
  auto isCall = [&](uint32_t i) { return entries[i].node->op == Op::Call; };
  llvm::sort(order, [&](uint32_t a, uint32_t b) {
    return std::tuple(entries[b].stage, isCall(a), a) <
           std::tuple(entries[a].stage, isCall(b), b);
  });
  for (llvm::ArrayRef<uint32_t> rest = order; !rest.empty();) {
    uint32_t stage = entries[rest[0]].stage;
    auto members = rest.take_while(
        [&](uint32_t i) { return entries[i].stage == stage && !isCall(i); });
    if (members.empty())
      addCall(entries[rest[0]]);
    else
      addProgram(members, stage);
    rest = rest.drop_front(std::max<size_t>(members.size(), 1));
  }
  addOutputs();
  return std::move(result);
}

} // namespace

Linearized linearize(llvm::ArrayRef<Tensor> roots, uint32_t capture) {
  return Linearizer(capture).run(roots);
}

} // namespace graphc::trace
