// Elements in the two forms that the interpreter computes with: floats as
// double, and integers and bool as int64_t, in which u64 keeps its bits.
#pragma once

#include "lib/support/HostTensor.h"

#include <cmath>
#include <limits>
#include <vector>

namespace graphc::reference {

/// Reads the elements from `start` on. Any type can be read as double.
void load(const HostTensor &tensor, int64_t start,
          llvm::MutableArrayRef<double> values);
void load(const HostTensor &tensor, int64_t start,
          llvm::MutableArrayRef<int64_t> values);

/// Writes the elements from `start` on, converted as `graph.cast` does.
void store(HostTensor &tensor, int64_t start, llvm::ArrayRef<double> values);
/// The tensor does not hold floats.
void store(HostTensor &tensor, int64_t start, llvm::ArrayRef<int64_t> values);

template <typename Number>
std::vector<Number> loadAll(const HostTensor &tensor) {
  std::vector<Number> values(tensor.elementCount());
  load(tensor, 0, llvm::MutableArrayRef<Number>(values));
  return values;
}

template <typename Number>
HostTensor storeAll(DType dtype, llvm::ArrayRef<int64_t> shape,
                    const std::vector<Number> &values) {
  HostTensor tensor(dtype, shape);
  store(tensor, 0, llvm::ArrayRef<Number>(values));
  return tensor;
}

struct FloatMath {
  using Number = double;
  static double add(double a, double b) { return a + b; }
  static double mul(double a, double b) { return a * b; }
  static bool isNan(double a) { return std::isnan(a); }
  static bool less(double a, double b) { return a < b; }
  static double min(double a, double b) { return a < b || isNan(a) ? a : b; }
  static double max(double a, double b) { return a > b || isNan(a) ? a : b; }
  static double greatest() { return std::numeric_limits<double>::infinity(); }
  static double least() { return -greatest(); }
};

struct IntegerMath {
  using Number = int64_t;
  DType dtype;

  static int64_t add(uint64_t a, uint64_t b) { return a + b; }
  static int64_t mul(uint64_t a, uint64_t b) { return a * b; }
  static bool isNan(int64_t) { return false; }
  bool less(int64_t a, int64_t b) const {
    return dtype == DType::U64 ? uint64_t(a) < uint64_t(b) : a < b;
  }
  int64_t min(int64_t a, int64_t b) const { return less(a, b) ? a : b; }
  int64_t max(int64_t a, int64_t b) const { return less(a, b) ? b : a; }
  int64_t greatest() const {
    if (dtype == DType::Bool)
      return 1;
    return UINT64_MAX >> (64 - 8 * byteSize(dtype) + isSignedInteger(dtype));
  }
  int64_t least() const { return isSignedInteger(dtype) ? ~greatest() : 0; }
};

/// Calls `body` with the arithmetic of `dtype`.
template <typename Body>
auto withMath(DType dtype, Body body) {
  return isFloat(dtype) ? body(FloatMath()) : body(IntegerMath{dtype});
}

} // namespace graphc::reference
