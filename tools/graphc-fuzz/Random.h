// Choices that a seed decides, the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace graphc::fuzz {

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  uint64_t bits() { return engine(); }
  /// Both ends are included.
  int64_t between(int64_t lo, int64_t hi) {
    return lo + int64_t(bits() % uint64_t(hi - lo + 1));
  }
  double real(double lo, double hi) {
    return lo + (hi - lo) * double(bits() >> 11) * 0x1p-53;
  }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <typename Range>
  auto from(const Range &range) {
    return std::begin(range)[between(0, int64_t(std::size(range)) - 1)];
  }
  template <typename T>
  T oneOf(std::initializer_list<T> list) {
    return from(list);
  }
  template <typename Iterator>
  void shuffle(Iterator first, Iterator last) {
    for (int64_t i = 1; i < last - first; ++i)
      std::iter_swap(first + i, first + between(0, i));
  }

private:
  std::mt19937_64 engine;
};

} // namespace graphc::fuzz
