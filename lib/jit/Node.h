// The trace: one light node for each operation, which touches no MLIR.
//
// A node is pending until an evaluation stores its value and drops its inputs.
// Its type and device never change, so any thread may build on it.
#pragma once

#include "graphc/tensor.hpp"
#include "lib/jit/Failure.h"
#include "runtime/Stream.h"

#include "llvm/ADT/SmallVector.h"

#include <atomic>

namespace graphc::trace {

class DeviceState;
class Routine;
using DeviceRef = std::shared_ptr<DeviceState>;
using RoutineRef = std::shared_ptr<Routine>;

/// From `Iota` on, each is the graph op of that name, with its kind.
enum class Op : uint8_t {
  Data,        ///< Stored from the start.
  Placeholder, ///< An argument of a function that is being traced.
  Number,      ///< A scalar that programs take as an operand.
  Literal,     ///< A scalar that is compiled in. Only other ops may read it.
  Call,        ///< Runs a routine; its attribute is the number of outputs.
  Result,      ///< The output of a call that its attribute numbers.
  Composite,   ///< Its kind is a `Composite`.
  Gradient,    ///< Its kind is a `Mark`.
  Kernel,      ///< A user's kernel: see KernelCall.h.
  KernelResult,
  Random,
  Iota,
  Unary,
  Binary,
  Compare,
  Select,
  Cast,
  Bitcast,
  Reshape,
  Transpose,
  Broadcast,
  Slice,
  Pad,
  Concat,
  Gather,
  Scatter,
  Sort,
  Scan,
  Reduce,
  ArgReduce,
  Pool,
  Matmul,
  Conv,
  ConvTranspose,
  Softmax,
  Normalize,
  Gelu,
  Resize,
};

const char *mnemonicOf(Op op);

using Words = llvm::SmallVector<int64_t, 4>;

/// What an operation says of its node.
struct Operation {
  Op op;
  uint8_t kind = 0;
  DType dtype = DType::F32;
  Shape shape;
  /// Part of a program's structure. A double is given by its bits.
  Words attributes;
  /// Numbers that one program can serve a range of, such as a slice's start.
  Words extents;
  /// Whether the type gives way to another operand's, as a number's does.
  bool isWeak = false;
  /// By default that of the inputs. Numbers and literals have none.
  DeviceRef device;
};

struct Node : Operation {
  explicit Node(Operation operation) : Operation(std::move(operation)) {}

  bool isPending() const { return op >= Op::Call && !block && results.empty(); }
  uint64_t byteCount() const;

  std::atomic<uint32_t> references = 1;
  /// The `Capture` that was active when the node was made, or 0.
  uint32_t capture = 0;
  /// Whether it depends on a placeholder, and so has no value.
  bool isAbstract = false;
  /// A number's or literal's element, and a weak float before it was rounded.
  uint64_t bits = 0;
  double precise = 0;

  /// The longest chain of pending nodes that ends here, and where to cut it.
  std::atomic<uint32_t> depth = 0;
  uint32_t signature = 0, leastSignature = UINT32_MAX;
  /// Shared by a call and its results, whose depth no longer counts once set.
  std::shared_ptr<std::atomic<bool>> hasRun;

  // The device's lock guards the rest.
  llvm::SmallVector<Tensor, 2> inputs;
  runtime::BlockRef block;
  RoutineRef routine;
  /// Of a call or a kernel that has run: the outputs that no result has taken
  /// yet.
  std::vector<runtime::BlockRef> results;
};

/// The node of `tensor`. Throws if it is undefined.
Node &nodeOf(const Tensor &tensor);
Tensor handleOf(Node &node);

/// Adds a node, which takes `inputs`. `name` is the API's call, for errors.
Tensor make(const char *name, Operation operation,
            llvm::MutableArrayRef<Tensor> inputs = {});

template <typename... Rest>
Tensor make(const char *name, Operation operation, Tensor &&first,
            Rest &&...rest) {
  Tensor inputs[] = {std::move(first), std::forward<Rest>(rest)...};
  return make(name, std::move(operation), inputs);
}

/// The outputs, of these types, of running `routine` on `inputs`.
std::vector<Tensor> makeCall(const char *name, RoutineRef routine,
                             DeviceRef device,
                             llvm::MutableArrayRef<Tensor> inputs,
                             llvm::ArrayRef<runtime::TensorType> outputs);

/// The one device of those `tensors` that have one, or else the default.
DeviceRef deviceOf(const char *name, llvm::ArrayRef<Tensor> tensors);

/// The element count. Refuses a shape that no tensor can have.
int64_t checkShape(const char *name, llvm::ArrayRef<int64_t> shape);

/// Marks the nodes that this thread makes while a function is traced.
class Capture {
public:
  Capture();
  Capture(const Capture &) = delete;
  Capture &operator=(const Capture &) = delete;
  ~Capture();

  static bool isActive();
  const uint32_t id;
};

} // namespace graphc::trace

/// Reaches into the API's handles.
struct graphc::detail::Access {
  static trace::Node *node(const Tensor &tensor) {
    return static_cast<trace::Node *>(tensor.node);
  }
  /// These two move a reference into and out of a handle.
  static Tensor adopt(trace::Node *node) {
    Tensor tensor;
    tensor.node = node;
    return tensor;
  }
  static trace::Node *detach(Tensor &tensor) {
    return static_cast<trace::Node *>(std::exchange(tensor.node, nullptr));
  }

  static trace::DeviceRef state(const Device &device) {
    return std::static_pointer_cast<trace::DeviceState>(device.state);
  }
  static Device device(trace::DeviceRef state) {
    return Device(std::move(state));
  }
};
