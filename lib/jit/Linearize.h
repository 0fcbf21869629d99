// Turns pending nodes into a sequence of programs and calls.
#pragma once

#include "lib/jit/Routine.h"

namespace graphc::trace {

struct Linearized {
  Sequence sequence;

  /// What fills each input of the sequence.
  struct Leaf {
    Node *node;
    /// Whether only nodes that die with this evaluation refer to it.
    bool dies;
  };
  llvm::SmallVector<Leaf, 4> leaves;

  /// Where each output belongs: to a node, or to a call's `results`.
  struct Destination {
    Tensor tensor;
    uint32_t result = 0;
  };
  llvm::SmallVector<Destination, 4> destinations;
};

/// The outputs are the pending `roots`, without repeats, and every node on the
/// way that something else refers to. With `capture`, they are the roots alone,
/// and nodes from outside that capture are leaves. The device must be locked.
Linearized linearize(llvm::ArrayRef<Tensor> roots, uint32_t capture = 0);

} // namespace graphc::trace
