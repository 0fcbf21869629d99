#include "lib/support/IndexMap.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace graphc {

void PrintTo(const Dim &dim, std::ostream *out) { *out << dim.str(); }

namespace {

Dim parse(llvm::StringRef text) { return llvm::cantFail(Dim::parse(text)); }

TEST(Dim, EqualValuesShareASpelling) {
  Dim a = Dim::symbol("a"), b = Dim::symbol("b");
  EXPECT_EQ((a + 1) * (b + 2) - 2, b * a + b + a * 2);
  EXPECT_EQ(floorDiv(floorDiv(a, 2), 4), floorDiv(a, 8));
  EXPECT_EQ(min(a, b), min(b, a));
  EXPECT_EQ(min(a, INT64_MAX), a);
  EXPECT_EQ(exactDiv((a - 2) * b * 6, (a - 2) * 3), b * 2);
  EXPECT_FALSE(exactDiv(a * 6, 4));
}

TEST(Dim, RangesRemoveDivisions) {
  Dim width = Dim::symbol("width", {3, 99}) - 2;
  Dim h = Dim::index("h", 5), w = Dim::index("w", width);
  EXPECT_EQ(floorDiv(h * width + w, width), h);
  EXPECT_EQ(mod(h * width + w, width), w);
  EXPECT_EQ(floorDiv(h * 8 + 7, 16), floorDiv(h, 2));
  EXPECT_EQ(mod(h * 8 + 7, 16), mod(h, 2) * 8 + 7);
}

TEST(Dim, AQuotientAndItsDivisorAreNotLargeAtOnce) {
  Dim m = Dim::symbol("m", {1, 300000}), n = Dim::symbol("n", {1, 1101});
  EXPECT_EQ((floorDiv(m, n) * n).range().hi, 300000);
  EXPECT_EQ(((floorDiv(m - 1, n) + 1) * n).range().hi, 301100);
  Dim other = Dim::symbol("other", {1, 1101});
  EXPECT_EQ((floorDiv(m, n) * other).range().hi, 300000 * 1101);
}

TEST(Dim, TheRangeOfAQuotientByAFactorHoldsEveryValue) {
  Dim m = Dim::symbol("m", {0, 40}), n = Dim::symbol("n", {3, 12});
  for (const Dim &dividend : {m, m - 9, m * n + 1})
    for (const Dim &divisor : {n, n + 5, n - 2, n * 3 - 8, 13 - n, n * n})
      for (const Dim &factor : {n, n * -2, n * n, n * floorDiv(m, n)}) {
        Dim product = floorDiv(dividend, divisor) * factor;
        for (int64_t i = 0; i <= 40; ++i)
          for (int64_t j = 3; j <= 12; ++j) {
            int64_t value =
                product.evaluate({{"m", i}, {"n", j}}).value_or(kUnbounded);
            ASSERT_GE(value, product.range().lo) << product.str();
            ASSERT_LE(value, product.range().hi) << product.str();
          }
      }
}

TEST(Dim, ProvesOnlyWhatHolds) {
  Dim n = Dim::symbol("n", {1, kUnbounded}), m = Dim::symbol("m");
  EXPECT_TRUE(provablyLessEqual(floorDiv(n, 2) * 2, n));
  EXPECT_TRUE(provablyLessEqual(min(n, m), m));
  EXPECT_TRUE(provablyLessEqual(m, n * m));
  EXPECT_FALSE(provablyLessEqual(n, floorDiv(n, 2) * 2));
  EXPECT_FALSE(provablyLessEqual(n, n * m));
  EXPECT_FALSE(provablyDifferent(n, m));
}

TEST(Dim, ReadsAndWritesText) {
  for (const char *text : {"batch[1..32]*4 + 1", "-(n/2) + 3", "'it''s'[2..]",
                           "(n + 1)/2", "min(n, 7)", "n%m"})
    EXPECT_EQ(parse(text).str(), text);
  EXPECT_EQ(parse("batch[1..32] * 2").pretty(), "batch*2");
  for (const char *text : {"", "n +", "n[3..1]", "(n", "n/0", "'n", "n m"})
    EXPECT_TRUE(llvm::errorToBool(Dim::parse(text).takeError())) << text;
}

/// An expression beside a plain way to compute it.
struct Sample {
  Dim dim;
  std::function<int64_t(const SymbolValues &)> compute;
};

Sample randomSample(std::mt19937 &random, int depth) {
  Dim n = Dim::symbol("n", {1, 6});
  Dim leaves[] = {n, Dim::symbol("m", {2, 5}), Dim::index("i", n),
                  Dim::index("j", 4), int64_t(random() % 25) - 8};
  if (depth == 0) {
    Dim leaf = leaves[random() % 5];
    return {leaf, [=](auto &values) { return leaf.evaluate(values).value(); }};
  }
  Sample a = randomSample(random, depth - 1);
  Sample b = randomSample(random, int(random() % depth));
  Dim divisors[] = {2, 4, 6, 8, n, n + 1, n * 2, leaves[1] * n};
  Dim d = divisors[random() % 8];
  auto combine = [&](const Dim &dim, auto apply) {
    return Sample{dim, [=](auto &values) -> int64_t {
                    return apply(a.compute(values), b.compute(values),
                                 d.evaluate(values).value());
                  }};
  };
  auto modulo = [](auto x, auto, auto z) { return (x % z + z) % z; };
  switch (random() % 7) {
  case 0:
    return combine(a.dim - b.dim, [](auto x, auto y, auto) { return x - y; });
  case 1:
    return combine(a.dim * b.dim, [](auto x, auto y, auto) { return x * y; });
  case 2:
    return combine(a.dim * d + b.dim,
                   [](auto x, auto y, auto z) { return x * z + y; });
  case 3:
    return combine(floorDiv(a.dim, d), [=](auto x, auto y, auto z) {
      return (x - modulo(x, y, z)) / z;
    });
  case 4:
    return combine(mod(a.dim, d), modulo);
  case 5:
    return combine(min(a.dim, b.dim),
                   [](auto x, auto y, auto) { return std::min(x, y); });
  default:
    return combine(max(a.dim, b.dim),
                   [](auto x, auto y, auto) { return std::max(x, y); });
  }
}

TEST(Dim, SimplifyingKeepsValuesAndProofsHold) {
  std::mt19937 random(7);
  for (int round = 0; round < 4000; ++round) {
    Sample a = randomSample(random, 4), b = randomSample(random, 2);
    bool ordered = provablyLessEqual(a.dim, b.dim);
    for (int point = 0; point < 12; ++point) {
      int64_t n = random() % 6 + 1;
      SymbolValues values{{"n", n},
                          {"m", random() % 4 + 2},
                          {"i", random() % n},
                          {"j", random() % 4}};
      int64_t want = a.compute(values);
      ASSERT_EQ(a.dim.evaluate(values), want) << a.dim.str();
      ASSERT_LE(a.dim.range().lo, want) << a.dim.str();
      ASSERT_GE(a.dim.range().hi, want) << a.dim.str();
      ASSERT_TRUE(!ordered || want <= b.compute(values)) << a.dim.str();
    }
  }
}

TEST(IndexMap, LinearizeUndoesDelinearize) {
  Dim n = Dim::symbol("n", {1, 9}), h = Dim::symbol("h", {4, 50});
  for (const Dims &shape : {Dims{3, 5, 7, 8}, Dims{n, h - 2, 1, 8},
                            Dims{1, ceilDiv(h, 2), h, n * 3}}) {
    Dim offset = Dim::index("i", product(shape));
    EXPECT_EQ(linearize(delinearize(offset, shape), shape), offset);
  }
}

TEST(IndexMap, ReshapeKeepsUntouchedAxes) {
  Dims from{Dim::symbol("n"), 6, 35}, to{from[0], 2, 3, 1, 35};
  Index index = genericIndex(from);
  EXPECT_EQ(
      reshapeIndex(index, from, to),
      (Index{index[0], floorDiv(index[1], 3), mod(index[1], 3), 0, index[2]}));
}

} // namespace
} // namespace graphc
