#include "lib/support/IndexMap.h"

#include "lib/support/Word.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Twine.h"

namespace graphc {
namespace {

using Kind = DimAtom::Kind;

/// The distinct divisions and remainders of indices among the factors.
llvm::SmallVector<DimAtomRef> indexDivisions(const Dim &value) {
  llvm::SmallVector<DimAtomRef> atoms;
  for (const DimTerm &term : value.terms())
    for (const DimAtomRef &factor : term.factors)
      if (factor->usesIndices &&
          (factor->kind == Kind::Mod || factor->kind == Kind::FloorDiv) &&
          llvm::none_of(atoms, [&](const DimAtomRef &seen) {
            return seen->hash == factor->hash;
          }))
        atoms.push_back(factor);
  return atoms;
}

size_t countDivisions(const Dim &value) {
  size_t count = 0;
  for (const DimAtomRef &atom : indexDivisions(value))
    count += 1 + countDivisions(atom->lhs);
  return count;
}

bool widens(Range after, Range before) {
  return after.lo < before.lo || after.hi > before.hi;
}

/// Applies one of these identities, if that leaves fewer divisions:
///   x % d + (x / d) * d      = x
///   x % d + (x / d % m) * d  = x % (d * m)
std::optional<Dim> joinOneDivision(const Dim &value) {
  llvm::SmallVector<DimAtomRef> atoms = indexDivisions(value);
  if (atoms.size() < 2)
    return std::nullopt;
  size_t divisions = countDivisions(value);
  for (const DimAtomRef &low : atoms) {
    if (low->kind != Kind::Mod)
      continue;
    const Dim &x = low->lhs, &d = low->rhs;
    auto [scale, rest] = value.factorOut(*low);
    Dim quotient = floorDiv(x, d);
    Dim joined = rest + scale * (x - quotient * d);
    // Unless the quotient cancels, this makes terms far larger than their sum,
    // and each view multiplies them again.
    if (countDivisions(joined) < divisions &&
        (fitsWord(joined) || !widens(joined.range(), value.range())))
      return joined;
    for (const DimAtomRef &high : atoms) {
      if (high->kind != Kind::Mod || high == low)
        continue;
      // Multiples of d that left x when it was simplified are put back.
      Dim whole = x + (high->lhs - quotient) * d;
      if (whole != x && !fitsWord(whole))
        continue;
      joined =
          rest + scale * (mod(whole, d * high->rhs) - Dim::fromAtom(high) * d);
      if (countDivisions(joined) < divisions)
        return joined;
    }
  }
  return std::nullopt;
}

} // namespace

Dim linearize(llvm::ArrayRef<Dim> index, llvm::ArrayRef<Dim> shape) {
  Dim offset = 0;
  for (auto [position, extent] : llvm::zip_equal(index, shape))
    offset = offset * extent + position;
  while (std::optional<Dim> joined = joinOneDivision(offset))
    offset = *joined;
  return offset;
}

Index delinearize(const Dim &offset, llvm::ArrayRef<Dim> shape) {
  Index index(shape.size());
  // The outermost axis that is not 1 needs no remainder.
  size_t first =
      llvm::find_if(shape, [](const Dim &d) { return d != 1; }) - shape.begin();
  Dim rest = offset;
  for (size_t axis = shape.size(); axis-- > first;) {
    index[axis] = axis == first ? rest : mod(rest, shape[axis]);
    if (axis != first)
      rest = floorDiv(rest, shape[axis]);
  }
  return index;
}

/// Cuts both shapes wherever their trailing products agree, so that an axis
/// which the reshape leaves alone keeps its expression.
Index reshapeIndex(llvm::ArrayRef<Dim> index, llvm::ArrayRef<Dim> from,
                   llvm::ArrayRef<Dim> to) {
  for (size_t i = 1; i < from.size(); ++i) {
    Dim inner = product(from.take_back(i));
    for (size_t j = 1; j < to.size(); ++j) {
      if (product(to.take_back(j)) != inner)
        continue;
      Index result =
          reshapeIndex(index.drop_back(i), from.drop_back(i), to.drop_back(j));
      result.append(delinearize(
          linearize(index.take_back(i), from.take_back(i)), to.take_back(j)));
      return result;
    }
  }
  return delinearize(linearize(index, from), to);
}

Index genericIndex(llvm::ArrayRef<Dim> shape, llvm::StringRef prefix) {
  Index index;
  for (auto [axis, extent] : llvm::enumerate(shape))
    index.push_back(Dim::index((prefix + llvm::Twine(axis)).str(), extent));
  return index;
}

} // namespace graphc
