// Lets one program serve traces that differ only in their extents.
//
// A trace has integers alone, so how they depend on each other must be guessed
// from samples: the extents of the traces with this structure that had to be
// compiled. Positions that agree in every sample form a class. Each class that
// varies becomes a symbol, or an expression of earlier ones that fits all the
// samples. With the samples (3, 8, 4) and (5, 8, 6), they are n, 8 and n + 1.
//
// A wrong guess costs a compile and is never a wrong answer: a program is used
// only where every expression gives the trace's own integer. The expressions
// travel in the module as the shape of an empty last input, so a program from
// the disk needs nothing more.
#pragma once

#include "lib/support/Dim.h"
#include "runtime/Module.h"

namespace graphc::trace {

using Sample = std::vector<int64_t>;

/// The range that serves an extent of this value and its likely successors.
int64_t widenedBound(int64_t value);

class Widening {
public:
  /// The last sample is the one to compile for. With no other, nothing varies.
  explicit Widening(llvm::ArrayRef<Sample> samples);

  bool varies() const { return !classes.empty(); }

  /// The symbols with which `module` computes a trace with these extents.
  std::optional<runtime::SymbolBindings>
  bind(const runtime::ModuleContents &module, const runtime::Plan &plan,
       llvm::ArrayRef<int64_t> extents) const;

private:
  friend class Spelling;
  static constexpr int64_t kConstant = -1;
  struct Class {
    /// In each sample.
    std::vector<int64_t> values;
    size_t firstPosition;
    /// Its symbol counts in these, so that kernels can still use vectors.
    int64_t unit;
  };

  Sample last;
  std::vector<int64_t> classAt;
  std::vector<Class> classes;
};

/// Chooses the expressions while a tape is lowered.
class Spelling {
public:
  explicit Spelling(const Widening &widening)
      : widening(widening), chosen(widening.classes.size()) {}

  /// The extent at `position`. `hint` is tried before a new symbol.
  Dim at(size_t position, std::optional<Dim> hint = std::nullopt);
  /// Whether `at` has an answer without guessing.
  bool knows(size_t position) const;
  /// Offers the extents of a result as answers.
  void learn(llvm::ArrayRef<Dim> shape);
  /// The shape of the last input, once all positions have been asked for.
  Dims summary() const;

private:
  std::vector<int64_t> valuesOf(const Dim &dim) const;
  Dim guess(size_t index);

  const Widening &widening;
  std::vector<std::optional<Dim>> chosen;
  /// Expressions, by their values in the samples.
  std::map<std::vector<int64_t>, Dim> known;
  Dims symbols;
  std::vector<SymbolValues> symbolValues;
};

} // namespace graphc::trace
