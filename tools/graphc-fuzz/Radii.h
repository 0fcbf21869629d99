// The rules behind `bound`, and their arithmetic on f64 tensors.
#pragma once

#include "lib/reference/Ops.h"
#include "tools/graphc-fuzz/Bounds.h"

namespace graphc::fuzz {

/// `function` of the elements at each place of f64 tensors.
template <typename Function, typename... Others>
HostTensor zip(Function function, const HostTensor &first,
               const Others &...others) {
  HostTensor result(DType::F64, first.shape());
  auto loop = [&](double *out, const auto *...in) {
    for (int64_t i = 0, count = first.elementCount(); i < count; ++i)
      out[i] = function(in[i]...);
  };
  loop(result.mutableData<double>(), first.data<double>(),
       others.template data<double>()...);
  return result;
}

inline HostTensor filled(llvm::ArrayRef<int64_t> shape, double value) {
  return zip([&](double) { return value; }, HostTensor(DType::F64, shape));
}

inline bool isKnown(double radius) { return radius < kUnknown; }

inline llvm::ArrayRef<double> elementsOf(const HostTensor &tensor) {
  return {tensor.data<double>(), size_t(tensor.elementCount())};
}

inline bool hasUnknown(const Bounded &x) {
  return !llvm::all_of(elementsOf(x.radius), isKnown);
}

/// The value's end on one `side`, -1 or 1. An unknown element stays as it is.
inline HostTensor endOf(const Bounded &x, double side) {
  return zip([&](double v, double r) { return isKnown(r) ? v + side * r : v; },
             x.value, x.radius);
}

/// A float type's relative rounding error, the error of its smallest numbers,
/// and its largest.
struct Format {
  double unit, floor, largest;
};
Format formatOf(DType dtype);

/// One op that is being bounded. Each rule gives the radius before the result
/// is rounded to its type; NaN there means unknown.
struct Rule {
  mlir::Operation *op;
  const SymbolValues &symbols;
  std::vector<Bounded> in;
  /// The result's value.
  HostTensor value;
  /// That of the result in memory, and that of arithmetic.
  Format stored, computed;

  /// The op on other operands of the same shapes.
  HostTensor evaluate(llvm::ArrayRef<HostTensor> operands) const;
  HostTensor unknown() const { return filled(value.shape(), kUnknown); }
  /// The error of a sum of `terms`, as a share of the sum of their magnitudes.
  double summing(double terms) const {
    return (std::min(terms, 8 * std::sqrt(terms)) + 8) * computed.unit;
  }
};

/// How far `other` is from `value`, or unknown if only one is finite.
inline double distance(double value, double other) {
  if (value == other || (std::isnan(value) && std::isnan(other)))
    return 0;
  return std::isfinite(value - other) ? std::fabs(value - other) : kUnknown;
}

HostTensor elementwiseRadius(const Rule &rule);
/// For contractions, attention, softmax and norms on floats.
HostTensor layerRadius(const Rule &rule);

} // namespace graphc::fuzz
