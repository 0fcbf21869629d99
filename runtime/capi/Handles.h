// What the C API's handles hold, and what its functions share.
#pragma once

#include "graphc/runtime.h"
#include "runtime/Program.h"

#include <list>

struct graphc_module {
  graphc::runtime::ModuleRef module;
  std::vector<graphc_port> inputs, outputs;
  /// What the ports' shapes point into.
  std::list<graphc::runtime::TensorType> types;
};

struct graphc_device {
  graphc::runtime::Device device;
};

struct graphc_program {
  graphc::runtime::Program program;
  /// What the caller was last given pointers into.
  std::vector<graphc::runtime::TensorType> outputTypes;
  std::vector<graphc::runtime::TensorView> results;
};

namespace graphc::runtime::capi {

/// Keeps a failure's message for `graphc_last_error`.
graphc_status report(const Status &status);

/// Fails with the name of the first argument that is null.
Status checkNotNull(
    std::initializer_list<std::pair<const char *, const void *>> arguments);

/// Sets `*handle` to a new copy of the value that `make()` gives, or to null.
template <typename Handle, typename Make>
graphc_status create(Handle **handle, Make make) {
  if (!handle)
    return report(checkNotNull({{"the pointer to the result", handle}}));
  Result<Handle> made = make();
  *handle = made.ok() ? new Handle(std::move(*made)) : nullptr;
  return report(made.status());
}

Result<TensorType> fromC(const graphc_tensor_type &type);
/// The result points into `type`.
graphc_tensor_type toC(const TensorType &type);

/// The features that a plan with these requirements needs.
graphc_features featuresOf(const Target &required);
/// Takes from `target` all that depends on a feature which is not `enabled`.
void restrictTo(graphc_features enabled, Target &target);

} // namespace graphc::runtime::capi
