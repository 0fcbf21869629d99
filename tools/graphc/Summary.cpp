#include "tools/graphc/Summary.h"

#include "lib/support/Dim.h"
#include "tools/graphc/Console.h"

#include <numeric>

namespace graphc::cli {
namespace {

constexpr int64_t kMostValues = 16;
constexpr int64_t kMostRows = 8;
constexpr int64_t kTop = 5;

std::string element(const HostTensor &tensor, int64_t offset) {
  if (isFloat(tensor.dtype()))
    return fmt::format("{:.6g}", tensor.getFloat(offset));
  if (tensor.dtype() == DType::U64)
    return std::to_string(tensor.data<uint64_t>()[offset]);
  return std::to_string(tensor.getInteger(offset));
}

void printValues(const HostTensor &tensor) {
  print("  values");
  for (int64_t i = 0; i < tensor.elementCount(); ++i)
    print(" {}", element(tensor, i));
  print("\n");
}

/// The statistics are those of the finite elements.
void printStatistics(const HostTensor &tensor) {
  int64_t count = 0, nans = 0, infinities = 0;
  double least = INFINITY, greatest = -INFINITY, mean = 0, squares = 0;
  for (int64_t i = 0, size = tensor.elementCount(); i < size; ++i) {
    double value = tensor.getFloat(i);
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? nans : infinities);
      continue;
    }
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    // Welford's method.
    double step = value - mean;
    mean += step / double(++count);
    squares += step * (value - mean);
  }
  if (count > 0)
    print("  min {:.6g}  max {:.6g}  mean {:.6g}  std {:.6g}\n", least,
          greatest, mean, std::sqrt(squares / double(count)));
  if (nans + infinities > 0)
    print("  not finite: {} NaN, {} infinite\n", nans, infinities);
}

/// The classes of [classes], [rows, classes] or [rows, classes, 1, 1], else 0.
int64_t classesOf(const HostTensor &tensor) {
  if (!isFloat(tensor.dtype()) || tensor.rank() == 0)
    return 0;
  llvm::ArrayRef<int64_t> row = tensor.shape().drop_front(tensor.rank() > 1);
  bool flat = llvm::all_of(row.drop_front(), [](int64_t n) { return n == 1; });
  return flat ? row.front() : 0;
}

void printTop(const HostTensor &tensor, int64_t classes) {
  int64_t rows = tensor.elementCount() / classes;
  for (int64_t row = 0; row < std::min(rows, kMostRows); ++row) {
    auto rank = [&](int64_t index) {
      double score = tensor.getFloat(row * classes + index);
      return std::pair(std::isnan(score) ? INFINITY : -score, index);
    };
    std::vector<int64_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + kTop, {}, rank);
    print("  top five{}:", rows > 1 ? fmt::format(" of row {}", row) : "");
    for (int64_t index : llvm::ArrayRef(order).take_front(kTop))
      print(" {} ({:.4g})", index, tensor.getFloat(row * classes + index));
    print("\n");
  }
  if (rows > kMostRows)
    print("  and {} more rows\n", rows - kMostRows);
}

} // namespace

void printSummary(const NamedTensor &output) {
  const HostTensor &tensor = output.tensor;
  print("{}: {}{}\n", output.name, toString(tensor.dtype()),
        pretty(toDims(tensor.shape())));
  if (tensor.elementCount() == 0)
    return;
  if (tensor.elementCount() <= kMostValues)
    printValues(tensor);
  if (tensor.elementCount() > 1)
    printStatistics(tensor);
  if (int64_t classes = classesOf(tensor); classes > kTop)
    printTop(tensor, classes);
}

} // namespace graphc::cli
