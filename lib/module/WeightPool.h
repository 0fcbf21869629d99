// The weights of all of a module's plans, each distinct one kept once.
#pragma once

#include "lib/support/HostTensor.h"
#include "runtime/ModuleContents.h"

#include <map>

namespace graphc {

class WeightPool {
public:
  /// The index of the weight with the bytes of `tensor`, which is not copied.
  size_t add(const HostTensor &tensor);

  /// These last as long as the pool.
  std::vector<runtime::Bytes> bytes() const;

private:
  std::vector<HostTensor> tensors;
  std::multimap<uint64_t, size_t> byFingerprint;
};

} // namespace graphc
