// Gradients in the trace. Their nodes only mark what is wanted, and the
// compiler writes the backward pass, so a cache hit costs no differentiation.
#pragma once

#include "lib/jit/Node.h"

namespace graphc::trace {

/// The kinds of `Op::Gradient`. The first five are the marks of GradientOps.td.
enum class Mark : uint8_t {
  Variable,
  Stop,
  Gradient,
  Hole,
  /// Its attribute is the number of values. Only `Item`s read it.
  Custom,
  /// Its first input, as the result of the second that its attribute numbers.
  Item,
  /// An empty tensor that holds all results of one `differentiate`. It is never
  /// stored, so evaluating any of them stores those that are still needed.
  Bundle,
  /// Its first input. The second is the bundle.
  Member,
  /// One output of an ONNX model that is part of the program.
  Model,
};

inline bool isMark(const Node &node, Mark mark) {
  return node.op == Op::Gradient && Mark(node.kind) == mark;
}

/// Whether this thread is inside a function that is being differentiated.
bool isDifferentiating();
/// Whether `tensor` is computed from an argument of such a function.
bool dependsOnVariable(const Tensor &tensor);

} // namespace graphc::trace
