// Proofs about the order of Dims.
//
// Ranges settle most questions. The rest eliminate one atom at a time, putting
// in the bound that makes the claim hardest. For w < W and h < H:
//
//   H*W - (h*W + w) - 1 >= 0  <=  H*W - (H-1)*W - w - 1 >= 0  <=  0 >= 0
#include "lib/support/Dim.h"
#include "lib/support/Saturating.h"

namespace graphc {
namespace {

using Kind = DimAtom::Kind;

/// Atoms go before the atoms that their bounds mention.
int eliminationOrder(const DimAtom &atom) {
  return 2 * atom.usesIndices + (atom.kind != Kind::Symbol);
}

const DimAtom &chooseAtom(const Dim &value) {
  const DimAtom *chosen = value.terms().front().factors.front().get();
  for (const DimTerm &term : value.terms())
    for (const DimAtomRef &factor : term.factors)
      if (eliminationOrder(*factor) > eliminationOrder(*chosen))
        chosen = factor.get();
  return *chosen;
}

/// `steps` bounds the search, which branches at every minimum and maximum.
bool isNonNegative(const Dim &value, int &steps) {
  auto [lo, hi] = value.range();
  if (lo >= 0 || hi < 0 || !value.usesExtents() || --steps < 0)
    return lo >= 0;
  for (const DimTerm &term : value.terms())
    if (isUnbounded(term.coefficient) || isUnbounded(value.constantTerm()))
      return false;

  const DimAtom &atom = chooseAtom(value);
  auto [slope, rest] = value.factorOut(atom);
  bool rises = isNonNegative(slope, steps);
  if (!rises && !isNonNegative(-slope, steps))
    return false;
  auto holdsAt = [&](const Dim &bound) {
    return isNonNegative(slope * bound + rest, steps);
  };

  switch (atom.kind) {
  case Kind::Symbol: {
    if (atom.isIndex && !rises)
      return holdsAt(atom.lhs - 1);
    int64_t bound = rises ? atom.range.lo : atom.range.hi;
    return !isUnbounded(bound) && holdsAt(bound);
  }
  case Kind::Mod:
    return holdsAt(rises ? Dim(0) : atom.rhs - 1);
  case Kind::FloorDiv: {
    // With q = x / d, q*d lies in x - d + 1 .. x, and v >= 0 iff v*d > -d.
    const Dim &divisor = atom.rhs;
    Dim multiple = rises ? atom.lhs - divisor + 1 : atom.lhs;
    return isNonNegative(slope * multiple + rest * divisor + divisor - 1,
                         steps);
  }
  case Kind::Min:
  case Kind::Max:
    return rises == (atom.kind == Kind::Min)
               ? holdsAt(atom.lhs) && holdsAt(atom.rhs)
               : holdsAt(atom.lhs) || holdsAt(atom.rhs);
  }
  return false;
}

} // namespace

bool provablyLessEqual(const Dim &a, const Dim &b) {
  if (a.range().hi <= b.range().lo)
    return true;
  if (a.isConstant() && b.isConstant())
    return false;
  int steps = 64;
  return isNonNegative(b - a, steps);
}

Dim min(const Dim &a, const Dim &b) {
  if (provablyLessEqual(a, b))
    return a;
  if (provablyLessEqual(b, a))
    return b;
  return Dim::fromAtom(DimAtom::get(Kind::Min, a, b));
}

Dim max(const Dim &a, const Dim &b) {
  if (provablyLessEqual(a, b))
    return b;
  if (provablyLessEqual(b, a))
    return a;
  return Dim::fromAtom(DimAtom::get(Kind::Max, a, b));
}

} // namespace graphc
