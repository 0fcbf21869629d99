#include "lib/jit/Widening.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>
#include <numeric>

namespace graphc::trace {

/// The most elements in one of a kernel's vectors.
constexpr int64_t kLargestUnit = 8;

int64_t widenedBound(int64_t value) {
  return int64_t(std::bit_ceil(uint64_t(std::max<int64_t>(value, 4))));
}

Widening::Widening(llvm::ArrayRef<Sample> samples)
    : last(samples.back()), classAt(last.size(), kConstant) {
  std::map<std::vector<int64_t>, int64_t> numbers;
  for (size_t position = 0; position < last.size(); ++position) {
    Class own{{}, position, kLargestUnit};
    for (const Sample &sample : samples) {
      own.values.push_back(sample[position]);
      own.unit = std::gcd(own.unit, sample[position]);
    }
    if (llvm::all_equal(own.values))
      continue;
    auto [entry, isNew] = numbers.try_emplace(own.values, classes.size());
    classAt[position] = entry->second;
    if (isNew)
      classes.push_back(std::move(own));
  }
}

std::optional<runtime::SymbolBindings>
Widening::bind(const runtime::ModuleContents &module, const runtime::Plan &plan,
               llvm::ArrayRef<int64_t> extents) const {
  for (auto [extent, index, fixed] : llvm::zip_equal(extents, classAt, last))
    if (extent !=
        (index == kConstant ? fixed : extents[classes[index].firstPosition]))
      return std::nullopt;

  runtime::SymbolBindings symbols;
  for (const runtime::Symbol &symbol : module.symbols) {
    const Class &source = classes[std::stoul(symbol.name.substr(1))];
    symbols.push_back(extents[source.firstPosition] / source.unit);
    if (symbols.back() < symbol.lo || symbols.back() > symbol.hi)
      return std::nullopt;
  }
  for (auto [index, own] : llvm::enumerate(classes))
    if (module.inputs.back().extents[1 + index].evaluate(symbols) !=
        extents[own.firstPosition])
      return std::nullopt;
  for (const runtime::Guard &guard : plan.guards)
    if (!guard.holds(symbols))
      return std::nullopt;
  return symbols;
}

std::vector<int64_t> Spelling::valuesOf(const Dim &dim) const {
  std::vector<int64_t> values;
  for (const SymbolValues &sample : symbolValues)
    values.push_back(dim.evaluate(sample).value_or(-1));
  return values;
}

void Spelling::learn(llvm::ArrayRef<Dim> shape) {
  for (const Dim &dim : shape)
    if (!dim.isConstant())
      known.try_emplace(valuesOf(dim), dim);
}

bool Spelling::knows(size_t position) const {
  int64_t index = widening.classAt[position];
  return index == Widening::kConstant ||
         known.contains(widening.classes[index].values);
}

/// A known extent that is shifted, mirrored or multiplied, or else a symbol.
Dim Spelling::guess(size_t index) {
  const auto &[values, position, unit] = widening.classes[index];
  int64_t value = values.back();
  for (const auto &[others, dim] : known) {
    int64_t other = others.back();
    for (const Dim &candidate : {dim * (other > 0 ? value / other : 0),
                                 dim + (value - other), value + other - dim})
      if (valuesOf(candidate) == values)
        return candidate;
  }

  std::string name = "n" + std::to_string(index);
  int64_t lo = llvm::is_contained(values, 0) ? 0 : 1;
  symbols.push_back(
      Dim::symbol(name, {lo, std::max(widenedBound(value) / unit, lo + 1)}));
  symbolValues.resize(values.size());
  for (auto [sample, own] : llvm::zip(symbolValues, values))
    sample[name] = own / unit;
  return symbols.back() * unit;
}

Dim Spelling::at(size_t position, std::optional<Dim> hint) {
  int64_t index = widening.classAt[position];
  if (index == Widening::kConstant)
    return widening.last[position];
  if (hint)
    learn(*hint);
  if (!knows(position))
    learn(guess(index));
  return *(chosen[index] = known.at(widening.classes[index].values));
}

Dims Spelling::summary() const {
  Dims shape{0};
  for (const std::optional<Dim> &dim : chosen)
    shape.push_back(*dim);
  shape.append(symbols);
  return shape;
}

} // namespace graphc::trace
