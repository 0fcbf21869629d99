// Control over the compiling that reads and models set off.
#pragma once

#include "graphc/base.hpp"

#include <functional>
#include <limits>

namespace graphc {

/// While tuning is on, in any thread, a program's kernels are chosen by timing
/// candidates on its device. No more tuning starts after `seconds` of it. The
/// results are stored, and are used whether tuning is on or not.
GRAPHC_EXPORT void
setTuning(bool on, double seconds = std::numeric_limits<double>::infinity());
GRAPHC_EXPORT bool tuning();

/// An `InterruptScope` stopped the call. Nothing is lost; it may be repeated.
class GRAPHC_EXPORT Interrupted : public Error {
public:
  using Error::Error;
};

/// While the scope lasts and this thread compiles or tunes, `shouldStop` is
/// called on this thread every few milliseconds. Once it gives true, the work
/// ends with its current pass, kernel or candidate, and throws `Interrupted`.
/// `shouldStop` must not use tensors or devices.
class GRAPHC_EXPORT InterruptScope {
public:
  explicit InterruptScope(std::function<bool()> shouldStop);
  InterruptScope(const InterruptScope &) = delete;
  InterruptScope &operator=(const InterruptScope &) = delete;
  ~InterruptScope();

private:
  std::function<bool()> shouldStop;
  const std::function<bool()> *outer;
};

} // namespace graphc
