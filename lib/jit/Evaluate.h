// Computes pending nodes.
#pragma once

#include "lib/jit/Node.h"

namespace graphc::trace {

/// Refuses a tensor that stands for a value of a function being traced.
void requireValue(const char *name, const Tensor &tensor);

/// Stores `tensors`, which are on `device`, with one submit. With `reads`, the
/// ticket has their bytes in order. After an exception other than validation's,
/// the trace is as it was.
runtime::Ticket evaluate(const DeviceRef &device,
                         llvm::ArrayRef<Tensor> tensors, bool reads = false);

/// Tensors of one device, and their positions in a list.
struct DeviceGroup {
  DeviceRef device;
  llvm::SmallVector<Tensor, 4> tensors;
  llvm::SmallVector<size_t, 4> positions;
};

/// Leaves out numbers, and refuses tensors without a value.
llvm::SmallVector<DeviceGroup, 1> groupByDevice(const char *name,
                                                llvm::ArrayRef<Tensor> tensors);

} // namespace graphc::trace
