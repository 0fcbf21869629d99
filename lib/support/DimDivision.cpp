// Division of Dims.
//
// Whole multiples of the divisor are split off first. What remains often
// vanishes by its range, or shares a factor with the divisor. With c in 0..7:
//
//   (64*h + 8*w + c) / 16  ->  4*h + (8*w + c) / 16  ->  4*h + w / 2
//
// The last step is what lets the lanes of a vector share their index
// arithmetic, and what shows that their addresses are consecutive.
#include "lib/support/Dim.h"
#include "lib/support/Saturating.h"
#include "lib/support/Word.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace graphc {
namespace {

using Kind = DimAtom::Kind;

struct Division {
  Dim quotient, remainder;
};

/// Splits `a` into `quotient * divisor + remainder` by coefficients alone.
Division splitByConstant(const Dim &a, int64_t divisor) {
  llvm::SmallVector<DimTerm, 4> whole, rest;
  for (const DimTerm &term : a.terms()) {
    if (term.coefficient % divisor == 0)
      whole.push_back({term.coefficient / divisor, term.factors});
    else
      rest.push_back(term);
  }
  int64_t constant = a.constantTerm();
  int64_t quotient = floorQuotient(constant, divisor);
  if (whole.empty())
    return {quotient, a - quotient * divisor};
  return {Dim::fromTerms(std::move(whole), quotient),
          Dim::fromTerms(std::move(rest), floorRemainder(constant, divisor))};
}

/// The terms of `a` that `term` divides, divided by it.
Dim divideTerms(Dim a, const DimTerm &term) {
  for (const DimAtomRef &factor : term.factors)
    a = a.factorOut(*factor).first;
  llvm::SmallVector<DimTerm, 4> all(a.terms()), whole;
  all.push_back({a.constantTerm(), {}});
  for (DimTerm &each : all)
    if (each.coefficient % term.coefficient == 0)
      whole.push_back({each.coefficient / term.coefficient, each.factors});
  return Dim::fromTerms(std::move(whole), 0);
}

/// Polynomial long division.
Division splitMultiples(const Dim &a, const Dim &divisor) {
  if (divisor.isConstant())
    return splitByConstant(a, divisor.value());
  Division result{0, a};
  // Any partial quotient is valid, so a bound on the rounds costs no accuracy.
  for (int round = 0; round < 16; ++round) {
    Dim part = divideTerms(result.remainder, divisor.terms().front());
    if (part == 0)
      break;
    result = {result.quotient + part, result.remainder - part * divisor};
  }
  return result;
}

/// The value of `a / divisor` if its range allows only one.
std::optional<int64_t> onlyQuotient(const Dim &a, int64_t divisor) {
  auto [lo, hi] = a.range();
  if (isUnbounded(lo) || isUnbounded(hi) ||
      floorQuotient(lo, divisor) != floorQuotient(hi, divisor))
    return std::nullopt;
  return floorQuotient(lo, divisor);
}

/// The atom of an expression `atom + constant`, if it has that kind.
const DimAtom *loneAtom(const Dim &a, Kind kind) {
  if (a.terms().size() != 1)
    return nullptr;
  const DimTerm &term = a.terms().front();
  bool lone = term.coefficient == 1 && term.factors.size() == 1 &&
              term.factors[0]->kind == kind;
  return lone ? term.factors[0].get() : nullptr;
}

/// Factors of the divisor that some terms of `a` share, largest first.
llvm::SmallVector<int64_t> sharedFactors(const Dim &a, const Dim &divisor) {
  llvm::SmallVector<int64_t> factors;
  for (const DimTerm &term : a.terms())
    if (int64_t factor = std::gcd(divisor.knownDivisor(), term.coefficient);
        factor > 1)
      factors.push_back(factor);
  llvm::sort(factors, std::greater<>());
  factors.erase(llvm::unique(factors), factors.end());
  return factors;
}

bool liesBelow(const Dim &a, const Dim &divisor) {
  return a == 0 || (provablyLessEqual(0, a) && provablyLess(a, divisor));
}

/// Whether a kernel that can divide the whole can divide the remainder. Large
/// terms that cancel in the whole may have been parted.
bool keepsToWord(const Division &split, const Dim &divisor) {
  const auto &[quotient, remainder] = split;
  return !remainder.usesIndices() || quotient == 0 || fitsWord(remainder) ||
         (quotient.range().lo >= 0 && remainder.range().lo >= 0) ||
         liesBelow(remainder, divisor);
}

Dim divide(Kind kind, const Dim &a, const Dim &divisor);

/// Divides without looking for whole multiples of the divisor.
Dim divideRest(Kind kind, const Dim &a, const Dim &divisor) {
  bool isMod = kind == Kind::Mod;
  if (divisor.isConstant())
    if (std::optional<int64_t> quotient = onlyQuotient(a, divisor.value()))
      return isMod ? a - *quotient * divisor : *quotient;
  if (liesBelow(a, divisor))
    return isMod ? a : 0;

  // (f*x + low) / (f*d) -> x / d, for low in 0 .. f - 1.
  for (int64_t factor : sharedFactors(a, divisor)) {
    auto [high, low] = splitByConstant(a, factor);
    std::optional<int64_t> carry = onlyQuotient(low, factor);
    if (!carry)
      continue;
    Dim result =
        divide(kind, high + *carry, splitByConstant(divisor, factor).quotient);
    return isMod ? result * factor + low - *carry * factor : result;
  }

  // (x / e + c) / d -> (x + c*e) / (e*d)
  if (const DimAtom *inner = loneAtom(a, Kind::FloorDiv); inner && !isMod) {
    Dim shifted = inner->lhs + inner->rhs * a.constantTerm();
    Dim both = inner->rhs * divisor;
    if (!a.usesIndices() ||
        (fitsWord(both) && (!a.constantTerm() || fitsWord(shifted))))
      return floorDiv(shifted, both);
  }
  // x % (m*d) % d -> x % d, and x % (m*d) / d -> x / d % m
  if (const DimAtom *inner = loneAtom(a, Kind::Mod); inner && !a.constantTerm())
    if (std::optional<Dim> times = exactDiv(inner->rhs, divisor))
      return isMod ? mod(inner->lhs, divisor)
                   : mod(floorDiv(inner->lhs, divisor), *times);
  return Dim::fromAtom(DimAtom::get(kind, a, divisor));
}

Dim divide(Kind kind, const Dim &a, const Dim &divisor) {
  // Only an empty tensor has such a divisor, and nothing indexes into it.
  if (divisor.range().hi <= 0)
    return 0;
  if (a.isConstant() && divisor.isConstant())
    return kind == Kind::Mod ? floorRemainder(a.value(), divisor.value())
                             : floorQuotient(a.value(), divisor.value());
  if (divisor == 1)
    return kind == Kind::Mod ? 0 : a;
  Division split = splitMultiples(a, divisor);
  if (!keepsToWord(split, divisor))
    return divideRest(kind, a, divisor);
  Dim rest = divideRest(kind, split.remainder, divisor);
  return kind == Kind::Mod ? rest : split.quotient + rest;
}

} // namespace

Dim floorDiv(const Dim &a, const Dim &divisor) {
  return divide(Kind::FloorDiv, a, divisor);
}

Dim ceilDiv(const Dim &a, const Dim &divisor) {
  return floorDiv(a + divisor - 1, divisor);
}

Dim mod(const Dim &a, const Dim &divisor) {
  return divide(Kind::Mod, a, divisor);
}

std::optional<Dim> exactDiv(const Dim &a, const Dim &divisor) {
  if (divisor.range().hi <= 0)
    return std::nullopt;
  auto [quotient, remainder] = splitMultiples(a, divisor);
  return remainder == 0 ? std::optional(quotient) : std::nullopt;
}

} // namespace graphc
