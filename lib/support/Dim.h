// Integer expressions over named symbols: the algebra of extents and indices.
//
// A Dim is kept as a polynomial whose factors are symbols, floor divisions,
// remainders, minima and maxima, in one canonical order. Equal spellings
// therefore mean equal values; different spellings prove nothing. Every symbol
// carries its range, and construction simplifies with it. With w in 0..6:
//
//   (h * 7 + w) / 7  ->  h          (h * 7 + w) % 7  ->  w
//
// Questions are answered by the `provably...` functions, for which false means
// "not known". A frontend turns what it needs and cannot prove into a guard.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace graphc {

/// Bounds and arithmetic saturate at this size, which stands for "no bound".
inline constexpr int64_t kUnbounded = INT64_MAX;

/// Both ends are included.
struct Range {
  int64_t lo = 0;
  int64_t hi = kUnbounded;
  bool operator==(const Range &) const = default;
};

struct DimAtom;
struct DimTerm;
struct DimSum;
using DimAtomRef = std::shared_ptr<const DimAtom>;

/// Values of symbols, by name.
using SymbolValues = std::map<std::string, int64_t, std::less<>>;

class Dim {
public:
  Dim(int64_t value = 0) : offset(value) {}

  /// An extent known only at run time. A range of one value gives a constant.
  static Dim symbol(llvm::StringRef name, Range range = {});
  /// A position along an axis: a symbol known to lie in 0 .. extent - 1.
  static Dim index(llvm::StringRef name, const Dim &extent);
  /// Reads what `str` wrote.
  static llvm::Expected<Dim> parse(llvm::StringRef text);

  bool isConstant() const { return !sum; }
  /// The value of a constant.
  int64_t value() const;
  /// Bounds that hold for all values of the symbols; not always the tightest.
  Range range() const;
  /// The largest known integer that divides every value; 0 for the constant 0.
  int64_t knownDivisor() const;

  /// The value, or nothing if a symbol is missing or a divisor is not positive.
  std::optional<int64_t> evaluate(const SymbolValues &values) const;
  /// Replaces each symbol for which `replacement` gives something.
  Dim substitute(llvm::function_ref<std::optional<Dim>(const DimAtom &)>
                     replacement) const;
  /// Visits each occurrence of a symbol.
  void forEachSymbol(llvm::function_ref<void(const DimAtom &)> visit) const;
  /// The symbol that this expression consists of, or null.
  const DimAtom *asSymbol() const;

  /// With ranges, as in the IR: `batch[1..32]*4 + 1`.
  std::string str() const;
  /// Without ranges, for messages: `batch*4 + 1`.
  std::string pretty() const;

  /// The value is `constantTerm()` plus the sum of `terms()`.
  int64_t constantTerm() const { return offset; }
  llvm::ArrayRef<DimTerm> terms() const;
  static Dim fromTerms(llvm::SmallVector<DimTerm, 4> terms, int64_t constant);
  static Dim fromAtom(DimAtomRef atom);
  /// Splits the value into `first * atom + second`.
  std::pair<Dim, Dim> factorOut(const DimAtom &atom) const;
  /// Whether a symbol occurs that is an index, or one that is an extent.
  bool usesIndices() const;
  bool usesExtents() const;

  /// Compares spellings. `!=` does not prove that values differ.
  bool operator==(const Dim &other) const;
  friend llvm::hash_code hash_value(const Dim &dim);
  friend Dim operator+(const Dim &a, const Dim &b);

private:
  std::shared_ptr<const DimSum> sum;
  int64_t offset;
};

/// A factor that is not a polynomial itself.
struct DimAtom {
  enum class Kind : uint8_t { Symbol, FloorDiv, Mod, Min, Max };
  Kind kind;
  /// A symbol's name.
  std::string name;
  /// The operands. For a symbol made by `Dim::index`, `lhs` is its extent.
  Dim lhs, rhs;
  bool isIndex = false;
  bool usesIndices = false, usesExtents = false;
  Range range;
  llvm::hash_code hash;

  /// Makes the atom as given, without simplifying.
  static DimAtomRef get(Kind kind, const Dim &lhs, const Dim &rhs);
};

struct DimTerm {
  int64_t coefficient;
  llvm::SmallVector<DimAtomRef, 2> factors;
};

Dim operator+(const Dim &a, const Dim &b);
Dim operator-(const Dim &a, const Dim &b);
Dim operator-(const Dim &a);
Dim operator*(const Dim &a, const Dim &b);
/// Divisors must be positive wherever the result is used.
Dim floorDiv(const Dim &a, const Dim &divisor);
Dim ceilDiv(const Dim &a, const Dim &divisor);
/// The remainder of `floorDiv`, never negative.
Dim mod(const Dim &a, const Dim &divisor);
Dim min(const Dim &a, const Dim &b);
Dim max(const Dim &a, const Dim &b);
/// The quotient, if the division provably leaves no remainder.
std::optional<Dim> exactDiv(const Dim &a, const Dim &divisor);

bool provablyLessEqual(const Dim &a, const Dim &b);
inline bool provablyLess(const Dim &a, const Dim &b) {
  return provablyLessEqual(a + 1, b);
}
inline bool provablyDifferent(const Dim &a, const Dim &b) {
  return provablyLess(a, b) || provablyLess(b, a);
}

using Dims = llvm::SmallVector<Dim, 4>;

Dim product(llvm::ArrayRef<Dim> dims);
Dims toDims(llvm::ArrayRef<int64_t> values);
/// The values, if all are constants.
std::optional<llvm::SmallVector<int64_t>> toConstants(llvm::ArrayRef<Dim> dims);
/// For messages: `[batch, 3, 224, 224]`.
std::string pretty(llvm::ArrayRef<Dim> dims);

struct DimHash {
  size_t operator()(const Dim &dim) const { return hash_value(dim); }
};

} // namespace graphc
