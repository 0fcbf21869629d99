// The polynomial form of a Dim.
#include "lib/support/Dim.h"

#include "lib/support/Saturating.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace graphc {

/// Terms are distinct, not zero, and in the order of `compare`.
struct DimSum {
  llvm::SmallVector<DimTerm, 4> terms;
  Range range;
  llvm::hash_code hash;
  bool usesIndices = false, usesExtents = false;
};

namespace {

using Kind = DimAtom::Kind;

std::strong_ordering compare(const Dim &a, const Dim &b);

std::strong_ordering compare(const DimAtom &a, const DimAtom &b) {
  if (&a == &b)
    return std::strong_ordering::equal;
  if (auto order = std::tie(a.kind, a.name, a.range.lo, a.range.hi) <=>
                   std::tie(b.kind, b.name, b.range.lo, b.range.hi);
      order != 0)
    return order;
  if (auto order = compare(a.lhs, b.lhs); order != 0)
    return order;
  return compare(a.rhs, b.rhs);
}

/// Orders by degree, highest first, so that polynomial division terminates.
std::strong_ordering compareFactors(const DimTerm &a, const DimTerm &b) {
  if (auto order = b.factors.size() <=> a.factors.size(); order != 0)
    return order;
  for (auto [x, y] : llvm::zip(a.factors, b.factors))
    if (auto order = compare(*x, *y); order != 0)
      return order;
  return std::strong_ordering::equal;
}

std::strong_ordering compare(const Dim &a, const Dim &b) {
  if (auto order = std::pair(a.terms().size(), a.constantTerm()) <=>
                   std::pair(b.terms().size(), b.constantTerm());
      order != 0 || a.terms().data() == b.terms().data())
    return order;
  for (auto [x, y] : llvm::zip(a.terms(), b.terms())) {
    if (auto order = x.coefficient <=> y.coefficient; order != 0)
      return order;
    if (auto order = compareFactors(x, y); order != 0)
      return order;
  }
  return std::strong_ordering::equal;
}

int64_t divideBound(int64_t bound, int64_t divisor) {
  return isUnbounded(bound) ? bound : floorQuotient(bound, divisor);
}

Range computeRange(Kind kind, Range a, Range b) {
  if (kind == Kind::Min)
    return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
  if (kind == Kind::Max)
    return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
  b = {std::max<int64_t>(b.lo, 1), std::max<int64_t>(b.hi, 1)};
  if (kind == Kind::FloorDiv)
    return {divideBound(a.lo, a.lo < 0 ? b.lo : b.hi),
            divideBound(a.hi, a.hi < 0 ? b.hi : b.lo)};
  int64_t hi = isUnbounded(b.hi) ? b.hi : b.hi - 1;
  return {0, a.lo >= 0 ? std::min(a.hi, hi) : hi};
}

/// The range of `quotient * factor`. If the divisor grows with the factor, the
/// two are not large at once: (a / n) * n is at most a.
Range productRange(const DimAtom &quotient, const DimAtom &factor) {
  Range range = quotient.range * factor.range;
  const Dim &divisor = quotient.rhs;
  if (quotient.kind != Kind::FloorDiv || divisor.terms().size() != 1 ||
      quotient.lhs.range().lo < 0 || factor.range.lo < 0)
    return range;
  const DimTerm &term = divisor.terms().front();
  if (term.coefficient < 1 || term.factors.size() != 1 ||
      compare(*term.factors.front(), factor) != 0)
    return range;
  // The factor exceeds the divisor by at most this much.
  Range excess{0, -std::clamp(divisor.constantTerm(), -kUnbounded, int64_t(0))};
  int64_t hi = (quotient.lhs.range() + quotient.range * excess).hi;
  return {range.lo, std::clamp(hi, range.lo, range.hi)};
}

Range termRange(const DimTerm &term) {
  Range range{term.coefficient, term.coefficient};
  llvm::SmallVector<const DimAtom *, 4> left;
  for (const DimAtomRef &factor : term.factors)
    left.push_back(factor.get());
  // Factors are in order of kind, so quotients are met before symbols.
  while (!left.empty()) {
    const DimAtom &last = *left.pop_back_val();
    auto *partner = llvm::find_if(left, [&](const DimAtom *other) {
      return productRange(last, *other) != last.range * other->range;
    });
    if (partner == left.end()) {
      range = range * last.range;
    } else {
      range = range * productRange(last, **partner);
      left.erase(partner);
    }
  }
  return range;
}

Dim apply(Kind kind, const Dim &lhs, const Dim &rhs) {
  switch (kind) {
  case Kind::FloorDiv:
    return floorDiv(lhs, rhs);
  case Kind::Mod:
    return mod(lhs, rhs);
  case Kind::Min:
    return min(lhs, rhs);
  default:
    return max(lhs, rhs);
  }
}

std::optional<int64_t> evaluateAtom(const DimAtom &atom,
                                    const SymbolValues &values) {
  if (atom.kind == Kind::Symbol) {
    auto found = values.find(atom.name);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }
  auto lhs = atom.lhs.evaluate(values), rhs = atom.rhs.evaluate(values);
  bool divides = atom.kind == Kind::FloorDiv || atom.kind == Kind::Mod;
  if (!lhs || !rhs || (divides && *rhs <= 0))
    return std::nullopt;
  return apply(atom.kind, *lhs, *rhs).value();
}

Dim makeSymbol(llvm::StringRef name, Range range, const Dim *extent) {
  if (range.lo >= range.hi)
    return range.lo;
  auto atom = std::make_shared<DimAtom>();
  atom->kind = Kind::Symbol;
  atom->name = name.str();
  atom->range = range;
  atom->isIndex = atom->usesIndices = extent != nullptr;
  atom->usesExtents = !extent || extent->usesExtents();
  if (extent)
    atom->lhs = *extent;
  atom->hash = llvm::hash_combine(name, range.lo, range.hi);
  return Dim::fromAtom(std::move(atom));
}

} // namespace

DimAtomRef DimAtom::get(Kind kind, const Dim &lhs, const Dim &rhs) {
  auto atom = std::make_shared<DimAtom>();
  bool swap = (kind == Kind::Min || kind == Kind::Max) && compare(lhs, rhs) < 0;
  atom->kind = kind;
  atom->lhs = swap ? rhs : lhs;
  atom->rhs = swap ? lhs : rhs;
  atom->usesIndices = lhs.usesIndices() || rhs.usesIndices();
  atom->usesExtents = lhs.usesExtents() || rhs.usesExtents();
  atom->range = computeRange(kind, lhs.range(), rhs.range());
  atom->hash = llvm::hash_combine(kind, atom->lhs, atom->rhs);
  return atom;
}

Dim Dim::symbol(llvm::StringRef name, Range range) {
  return makeSymbol(name, range, nullptr);
}

Dim Dim::index(llvm::StringRef name, const Dim &extent) {
  int64_t hi = extent.range().hi;
  return makeSymbol(name, {0, isUnbounded(hi) ? hi : hi - 1}, &extent);
}

Dim Dim::fromAtom(DimAtomRef atom) {
  if (atom->range.lo == atom->range.hi)
    return atom->range.lo;
  return fromTerms({DimTerm{1, {std::move(atom)}}}, 0);
}

Dim Dim::fromTerms(llvm::SmallVector<DimTerm, 4> terms, int64_t constant) {
  for (DimTerm &term : terms)
    std::sort(term.factors.begin(), term.factors.end(),
              [](const auto &a, const auto &b) { return compare(*a, *b) < 0; });
  std::sort(terms.begin(), terms.end(), [](const auto &a, const auto &b) {
    return compareFactors(a, b) < 0;
  });

  DimSum sum{{}, {0, 0}, llvm::hash_code(0)};
  for (DimTerm &term : terms) {
    if (term.factors.empty())
      constant = saturatingAdd(constant, term.coefficient);
    else if (sum.terms.empty() || compareFactors(sum.terms.back(), term) != 0)
      sum.terms.push_back(std::move(term));
    else
      sum.terms.back().coefficient =
          saturatingAdd(sum.terms.back().coefficient, term.coefficient);
  }
  llvm::erase_if(sum.terms, [](const DimTerm &t) { return !t.coefficient; });

  for (const DimTerm &term : sum.terms) {
    sum.hash = llvm::hash_combine(sum.hash, term.coefficient);
    for (const DimAtomRef &factor : term.factors) {
      sum.hash = llvm::hash_combine(sum.hash, factor->hash);
      sum.usesIndices |= factor->usesIndices;
      sum.usesExtents |= factor->usesExtents;
    }
    sum.range = sum.range + termRange(term);
  }
  Dim result(constant);
  if (!sum.terms.empty())
    result.sum = std::make_shared<DimSum>(std::move(sum));
  return result;
}

llvm::ArrayRef<DimTerm> Dim::terms() const {
  return sum ? llvm::ArrayRef(sum->terms) : llvm::ArrayRef<DimTerm>();
}

int64_t Dim::value() const {
  assert(isConstant() && "the extent is symbolic");
  return offset;
}

Range Dim::range() const {
  return sum ? sum->range + Range{offset, offset} : Range{offset, offset};
}

bool Dim::usesIndices() const { return sum && sum->usesIndices; }
bool Dim::usesExtents() const { return sum && sum->usesExtents; }

int64_t Dim::knownDivisor() const {
  int64_t divisor = std::abs(std::max(offset, -kUnbounded));
  for (const DimTerm &term : terms())
    divisor = std::gcd(divisor, term.coefficient);
  return divisor;
}

const DimAtom *Dim::asSymbol() const {
  if (offset != 0 || terms().size() != 1)
    return nullptr;
  const DimTerm &term = terms().front();
  bool plain = term.coefficient == 1 && term.factors.size() == 1 &&
               term.factors[0]->kind == Kind::Symbol;
  return plain ? term.factors[0].get() : nullptr;
}

std::pair<Dim, Dim> Dim::factorOut(const DimAtom &atom) const {
  llvm::SmallVector<DimTerm, 4> with, without;
  for (DimTerm term : terms()) {
    auto *found = llvm::find_if(term.factors, [&](const DimAtomRef &factor) {
      return compare(*factor, atom) == 0;
    });
    bool has = found != term.factors.end();
    if (has)
      term.factors.erase(found);
    (has ? with : without).push_back(std::move(term));
  }
  return {fromTerms(std::move(with), 0), fromTerms(std::move(without), offset)};
}

std::optional<int64_t> Dim::evaluate(const SymbolValues &values) const {
  int64_t total = offset;
  for (const DimTerm &term : terms()) {
    int64_t part = term.coefficient;
    for (const DimAtomRef &factor : term.factors) {
      std::optional<int64_t> value = evaluateAtom(*factor, values);
      if (!value)
        return std::nullopt;
      part = saturatingMul(part, *value);
    }
    total = saturatingAdd(total, part);
  }
  return total;
}

Dim Dim::substitute(
    llvm::function_ref<std::optional<Dim>(const DimAtom &)> replacement) const {
  Dim total = offset;
  for (const DimTerm &term : terms()) {
    Dim part = term.coefficient;
    for (const DimAtomRef &factor : term.factors)
      part =
          part * (factor->kind == Kind::Symbol
                      ? replacement(*factor).value_or(fromAtom(factor))
                      : apply(factor->kind, factor->lhs.substitute(replacement),
                              factor->rhs.substitute(replacement)));
    total = total + part;
  }
  return total;
}

void Dim::forEachSymbol(llvm::function_ref<void(const DimAtom &)> visit) const {
  for (const DimTerm &term : terms()) {
    for (const DimAtomRef &factor : term.factors) {
      if (factor->kind == Kind::Symbol) {
        visit(*factor);
        continue;
      }
      factor->lhs.forEachSymbol(visit);
      factor->rhs.forEachSymbol(visit);
    }
  }
}

bool Dim::operator==(const Dim &other) const {
  if (offset != other.offset || sum == other.sum)
    return offset == other.offset;
  return sum && other.sum && sum->hash == other.sum->hash &&
         compare(*this, other) == 0;
}

llvm::hash_code hash_value(const Dim &dim) {
  return llvm::hash_combine(dim.offset,
                            dim.sum ? dim.sum->hash : llvm::hash_code(0));
}

Dim operator+(const Dim &a, const Dim &b) {
  int64_t constant = saturatingAdd(a.offset, b.offset);
  if (a.isConstant() || b.isConstant()) {
    Dim result = a.isConstant() ? b : a;
    result.offset = constant;
    return result;
  }
  llvm::SmallVector<DimTerm, 4> terms(a.terms());
  llvm::append_range(terms, b.terms());
  return Dim::fromTerms(std::move(terms), constant);
}

Dim operator-(const Dim &a) { return a * -1; }
Dim operator-(const Dim &a, const Dim &b) { return a + -b; }

Dim operator*(const Dim &a, const Dim &b) {
  int64_t constant = saturatingMul(a.constantTerm(), b.constantTerm());
  if (a.isConstant() && b.isConstant())
    return constant;
  if (a == 1 || b == 1)
    return a == 1 ? b : a;
  llvm::SmallVector<DimTerm, 4> terms;
  auto scale = [&](llvm::ArrayRef<DimTerm> others, const DimTerm &by) {
    if (by.coefficient == 0)
      return;
    for (DimTerm term : others) {
      term.coefficient = saturatingMul(term.coefficient, by.coefficient);
      term.factors.append(by.factors);
      terms.push_back(std::move(term));
    }
  };
  scale(a.terms(), {b.constantTerm(), {}});
  scale(b.terms(), {a.constantTerm(), {}});
  for (const DimTerm &term : a.terms())
    scale(b.terms(), term);
  return Dim::fromTerms(std::move(terms), constant);
}

Dim product(llvm::ArrayRef<Dim> dims) {
  Dim total = 1;
  for (const Dim &dim : dims)
    total = total * dim;
  return total;
}

Dims toDims(llvm::ArrayRef<int64_t> values) {
  return Dims(values.begin(), values.end());
}

std::optional<llvm::SmallVector<int64_t>>
toConstants(llvm::ArrayRef<Dim> dims) {
  llvm::SmallVector<int64_t> values;
  for (const Dim &dim : dims) {
    if (!dim.isConstant())
      return std::nullopt;
    values.push_back(dim.value());
  }
  return values;
}

} // namespace graphc
