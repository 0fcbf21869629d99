// A compiled program that has been verified, and its `.gcm` form.
#pragma once

#include "runtime/ModuleContents.h"
#include "runtime/Status.h"

#include <functional>
#include <memory>

namespace graphc::runtime {

class Module;
using ModuleRef = std::shared_ptr<const Module>;

/// Immutable, so any thread may use it.
class Module {
public:
  /// Maps a `.gcm` file. Messages start with `path`.
  static Result<ModuleRef> open(const std::string &path);
  /// Weights stay in `bytes`, which `owner` keeps alive.
  static Result<ModuleRef> fromBytes(Bytes bytes,
                                     std::shared_ptr<const void> owner);
  /// `owner` keeps the weights alive.
  static Result<ModuleRef> create(ModuleContents contents,
                                  std::shared_ptr<const void> owner);

  /// Whether `bytes` start as a `.gcm` file does.
  static bool isMarked(Bytes bytes);

  const ModuleContents &contents() const { return data; }
  /// A copy whose weights are empty, for when a device holds them.
  ModuleRef withoutWeights() const;

  /// Hands the `.gcm` bytes to `sink` piece by piece. Equal contents give equal
  /// bytes.
  void write(const std::function<void(Bytes)> &sink) const;

  /// The best plan that a device with the features of `device` can run.
  Result<const Plan *> choosePlan(const Target &device) const;

  /// The indices of the weights that `plan` reads, in order.
  std::vector<size_t> weightsOf(const Plan &plan) const;
  /// Their size together.
  uint64_t weightBytes(const Plan &plan) const;

private:
  Module() = default;

  ModuleContents data;
  std::shared_ptr<const void> owner;
};

} // namespace graphc::runtime
