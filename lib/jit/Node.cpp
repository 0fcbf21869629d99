#include "lib/jit/Node.h"

#include "lib/jit/DeviceState.h"
#include "lib/jit/Evaluate.h"
#include "lib/jit/Numbers.h"
#include "runtime/Fork.h"

#include <numeric>

using graphc::detail::Access;

namespace graphc::trace {
namespace {

// A chain of pending nodes is evaluated once it is this deep, so that a loop
// which never reads stays bounded. Cutting at a fixed depth would meet the
// loop's body at another place each time, and compile a program for each. So a
// node has a signature of its last few operations, and the cut waits for the
// least one of the chain's second half to come round again.
constexpr uint32_t kCutDepth = 512;
/// A call stands for a whole program, and may hold a batch of data.
constexpr uint32_t kCallDepth = 64;
/// Uploads that only the chain keeps alive count too, each as a call at most.
constexpr uint64_t kBytesPerDepth = 1 << 15;

thread_local uint32_t activeCapture = 0;
std::atomic<uint32_t> capturesMade = 0;

uint32_t depthOf(const Node &node) {
  if (node.hasRun && *node.hasRun)
    return 0;
  return node.depth.load(std::memory_order_relaxed);
}

bool isDueForCut(const Node &node) {
  uint32_t depth = depthOf(node);
  return depth >= kCutDepth && !node.isAbstract && !activeCapture &&
         (node.op == Op::Result || node.signature <= node.leastSignature ||
          depth >= 2 * kCutDepth);
}

void extendChain(Node &node, const Node *deepest, uint64_t uploadedBytes) {
  uint32_t depth = deepest ? depthOf(*deepest) : 0;
  if (depth > 0) {
    node.signature = deepest->signature << 2;
    node.leastSignature = deepest->leastSignature;
  }
  node.signature ^= (uint32_t(node.op) << 8 | node.kind) * 0x9e3779b1;
  depth +=
      node.op == Op::Call
          ? kCallDepth
          : 1 + std::min<uint64_t>(uploadedBytes / kBytesPerDepth, kCallDepth);
  if (depth >= kCutDepth / 2 && depth < kCutDepth)
    node.leastSignature = std::min(node.leastSignature, node.signature);
  node.depth.store(depth, std::memory_order_relaxed);
}

void joinDevice(const char *name, DeviceRef &device, const Node &input) {
  if (!device)
    device = input.device;
  if (!input.device || input.device == device)
    return;
  check(device->checkNotLost());
  check(input.device->checkNotLost());
  fail("{}: the tensors are on different devices\nnote: copy one across with "
       "to(device)",
       name);
}

} // namespace

const char *mnemonicOf(Op op) {
  constexpr const char *names[] = {
      "data",      "placeholder", "number",   "literal",        "call",
      "result",    "composite",   "gradient", "kernel",         "kernel_result",
      "random",    "iota",        "unary",    "binary",         "compare",
      "select",    "cast",        "bitcast",  "reshape",        "transpose",
      "broadcast", "slice",       "pad",      "concat",         "gather",
      "scatter",   "sort",        "scan",     "reduce",         "arg_reduce",
      "pool",      "matmul",      "conv",     "conv_transpose", "softmax",
      "normalize", "gelu",        "resize"};
  static_assert(std::size(names) == size_t(Op::Resize) + 1);
  return names[size_t(op)];
}

uint64_t Node::byteCount() const {
  return std::reduce(shape.begin(), shape.end(), uint64_t{byteSize(dtype)},
                     std::multiplies<uint64_t>());
}

Node &nodeOf(const Tensor &tensor) {
  if (!tensor.isDefined())
    fail("a tensor is undefined: it was never assigned, or was moved from");
  return *Access::node(tensor);
}

Tensor handleOf(Node &node) {
  node.references.fetch_add(1, std::memory_order_relaxed);
  return Access::adopt(&node);
}

int64_t checkShape(const char *name, llvm::ArrayRef<int64_t> shape) {
  // Extents beside a zero are bounded too, so no product of them overflows.
  int64_t bound = 1, count = 1;
  for (int64_t extent : shape) {
    if (extent < 0)
      fail("{}: the shape {} has a negative extent", name, quote(shape));
    if (__builtin_mul_overflow(bound, std::max<int64_t>(extent, 1), &bound) ||
        uint64_t(bound) > runtime::kMaxTensorBytes / 8)
      fail("{}: the shape {} is too large", name, quote(shape));
    count *= extent;
  }
  return count;
}

DeviceRef deviceOf(const char *name, llvm::ArrayRef<Tensor> tensors) {
  DeviceRef device;
  for (const Tensor &tensor : tensors)
    joinDevice(name, device, nodeOf(tensor));
  return device ? device : Access::state(Device());
}

Tensor make(const char *name, Operation operation,
            llvm::MutableArrayRef<Tensor> inputs) {
  if (staysOnHost(operation, inputs))
    return computeNumber(name, operation, inputs);
  checkShape(name, operation.shape);
  Tensor result = Access::adopt(new Node(std::move(operation)));
  Node &node = nodeOf(result);
  node.capture = activeCapture;
  node.isAbstract = node.op == Op::Placeholder;
  if (!node.isPending())
    return result;

  const Node *deepest = nullptr;
  uint64_t uploadedBytes = 0;
  for (const Tensor &tensor : inputs) {
    const Node &input = nodeOf(tensor);
    joinDevice(name, node.device, input);
    node.isAbstract |= input.isAbstract;
    if (input.op == Op::Data && input.references == 1)
      uploadedBytes += input.byteCount();
    if (input.op != Op::Call && input.op != Op::Kernel && isDueForCut(input))
      evaluate(input.device, tensor);
    if (!deepest || depthOf(input) > depthOf(*deepest))
      deepest = &input;
  }
  if (!node.device)
    node.device = Access::state(Device());
  extendChain(node, deepest, uploadedBytes);
  node.inputs.append(std::move_iterator(inputs.begin()),
                     std::move_iterator(inputs.end()));
  return result;
}

std::vector<Tensor> makeCall(const char *name, RoutineRef routine,
                             DeviceRef device,
                             llvm::MutableArrayRef<Tensor> inputs,
                             llvm::ArrayRef<runtime::TensorType> outputs) {
  Tensor call = make(name,
                     {.op = Op::Call,
                      .attributes = {std::ssize(outputs)},
                      .device = std::move(device)},
                     inputs);
  nodeOf(call).routine = std::move(routine);
  nodeOf(call).hasRun = std::make_shared<std::atomic<bool>>(false);
  std::vector<Tensor> results;
  results.reserve(outputs.size());
  for (const auto &[dtype, shape] : outputs)
    results.push_back(
        make(name, {Op::Result, 0, dtype, shape, {int64_t(results.size())}},
             Tensor(call)));
  for (const Tensor &result : results)
    nodeOf(result).hasRun = nodeOf(call).hasRun;
  return results;
}

Capture::Capture() : id(++capturesMade) { activeCapture = id; }

Capture::~Capture() { activeCapture = 0; }

bool Capture::isActive() { return activeCapture != 0; }

} // namespace graphc::trace

namespace graphc {

using trace::Node;
using trace::nodeOf;

Tensor::Tensor(const Tensor &other) noexcept : node(other.node) {
  if (node)
    Access::node(*this)->references.fetch_add(1, std::memory_order_relaxed);
}

// With a list rather than recursion, since a trace may be very deep.
void Tensor::release() noexcept {
  // Another thread of the parent may have held the lock of a pool.
  if (runtime::isForked())
    return;
  llvm::SmallVector<Node *, 16> dead;
  auto drop = [&](Tensor &tensor) {
    Node *held = Access::detach(tensor);
    if (held->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
      dead.push_back(held);
  };
  for (drop(*this); !dead.empty();) {
    std::unique_ptr<Node> last(dead.pop_back_val());
    for (Tensor &input : last->inputs)
      drop(input);
  }
}

DType Tensor::dtype() const { return nodeOf(*this).dtype; }

const Shape &Tensor::shape() const { return nodeOf(*this).shape; }

int64_t Tensor::ndim() const { return std::ssize(shape()); }

int64_t Tensor::size() const {
  return int64_t(nodeOf(*this).byteCount() / byteSize(dtype()));
}

Device Tensor::device() const {
  return Access::device(trace::deviceOf("device", *this));
}

} // namespace graphc
