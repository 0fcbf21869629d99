// Kernels compute positions in 32 bits. Simplifying must not make a division
// whose operands need more.
#include "lib/support/IndexMap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace graphc {
namespace {

/// The value as a kernel computes it.
int32_t inWords(const Dim &dim, const SymbolValues &values) {
  auto total = uint32_t(dim.constantTerm());
  for (const DimTerm &term : dim.terms()) {
    auto part = uint32_t(term.coefficient);
    for (const DimAtomRef &atom : term.factors) {
      if (atom->kind == DimAtom::Kind::Symbol || !atom->usesIndices) {
        part *= uint32_t(Dim::fromAtom(atom).evaluate(values).value());
        continue;
      }
      Dim a = inWords(atom->lhs, values);
      Dim d = std::max(inWords(atom->rhs, values), 1);
      bool isMod = atom->kind == DimAtom::Kind::Mod;
      part *= uint32_t((isMod ? mod(a, d) : floorDiv(a, d)).value());
    }
    total += part;
  }
  return int32_t(total);
}

/// Follows an element of a large tensor back through random views. The draws
/// depend on the seed alone, so it takes the same way with symbols as without.
class Walk {
public:
  static constexpr int64_t kMostN = 601;

  Walk(unsigned seed, const Dim &n) : random(seed) {
    if (draw(2))
      axes.push_back({{n, kMostN}});
    constexpr int64_t kExtents[] = {2, 3, 4, 7, 8, 13, 24, 64, 769, 10007};
    for (int64_t count = 3 + draw(6); count > 0; --count)
      if (int64_t extent = kExtents[draw(10)]; hasRoom(extent))
        axes.insert(axes.begin() + draw(axes.size() + 1), {{extent, extent}});
  }

  Dims shape() const {
    Dims extents(axes.size(), 1);
    for (size_t i = 0; i < axes.size(); ++i)
      for (const Factor &factor : axes[i])
        extents[i] = extents[i] * factor.extent;
    return extents;
  }

  /// The offset that is read for the element at `offset`, or nothing where a
  /// constant one lies in padding.
  std::optional<Dim> follow(const Dim &offset) {
    index = delinearize(offset, shape());
    for (int64_t steps = 1 + draw(6); steps > 0; --steps) {
      size_t axis = draw(axes.size()), other = draw(axes.size());
      if (int64_t kind = draw(5); kind < 2) {
        std::swap(axes[axis], axes[other]);
        std::swap(index[axis], index[other]);
      } else if (kind < 4) {
        reshape();
      } else if (!resize(axis)) {
        return std::nullopt;
      }
    }
    return linearize(index, shape());
  }

private:
  struct Factor {
    Dim extent;
    int64_t most;
  };
  using Axis = std::vector<Factor>;

  int64_t draw(size_t count) { return int64_t(random() % count); }
  bool hasRoom(int64_t growth) const {
    for (const Axis &axis : axes)
      for (const Factor &factor : axis)
        growth *= factor.most;
    return growth <= INT32_MAX;
  }

  void reshape() {
    Dims from = shape();
    Axis factors;
    for (const Axis &axis : axes)
      factors.insert(factors.end(), axis.begin(), axis.end());
    if (draw(2))
      std::shuffle(factors.begin(), factors.end(), random);
    axes.clear();
    for (const Factor &factor : factors) {
      if (axes.empty() || draw(3))
        axes.emplace_back();
      axes.back().push_back(factor);
    }
    index = reshapeIndex(index, from, shape());
  }

  /// A reversal, a slice with a step or a padding.
  bool resize(size_t axis) {
    Dim extent = shape()[axis], &position = index[axis];
    int64_t most = 1, step = 2 + draw(2), kind = draw(3);
    for (const Factor &factor : axes[axis])
      most *= factor.most;
    if (kind == 0) {
      position = extent - 1 - position;
    } else if (kind == 1 && hasRoom(step + 1)) {
      position = position * step + 1;
      axes[axis] = {{extent * step + 1, most * step + 1}};
    } else if (most > 2) {
      position = position - 1;
      axes[axis] = {{extent - 2, most - 2}};
      return !position.isConstant() || !extent.isConstant() ||
             (position.value() >= 0 && position.value() < extent.value() - 2);
    }
    return true;
  }

  std::mt19937 random;
  std::vector<Axis> axes;
  Index index;
};

TEST(Word, ViewsOfLargeTensorsNeedNoMoreThan32Bits) {
  std::mt19937 random(11);
  Dim n = Dim::symbol("n", {20, Walk::kMostN});
  int compared = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Walk walk(seed, n);
    Dim total = product(walk.shape());
    int64_t lanes =
        std::min<int64_t>(total.knownDivisor() & -total.knownDivisor(),
                          int64_t(1) << random() % 4);
    Dim vectors = floorDiv(total, lanes);
    Dim start = Dim::index("i", vectors) * lanes + int64_t(random() % lanes);
    std::optional<Dim> offset = walk.follow(start);
    for (int point = 0; offset && point < 6; ++point) {
      SymbolValues values{{"n", Walk::kMostN - random() % 3 * 200}};
      values["i"] = int64_t(random() % vectors.evaluate(values).value());
      std::optional<Dim> want =
          Walk(seed, values["n"]).follow(start.evaluate(values).value());
      if (!want)
        continue;
      ++compared;
      // The words that hold an element of 32, 16 and 8 bits.
      for (int64_t width : {1, 2, 4})
        ASSERT_EQ(inWords(floorDiv(*offset, width), values),
                  want->value() / width)
            << seed << ": " << floorDiv(*offset, width).str();
    }
  }
  EXPECT_GT(compared, 12000);
}

TEST(Word, TermsThatCancelStayInOneDivision) {
  Dim i = Dim::index("i", 29991);
  Dim offset = i * 79976 - floorDiv(i, 3) * 239927;
  EXPECT_EQ(inWords(floorDiv(offset, 2), {{"i", 29990}}),
            (79976 * 2 + 29990 / 3) / 2);
}

TEST(Word, JoiningMakesNoLargeTermsThatCancel) {
  Dim i = Dim::index("i", 29991);
  Dim offset = linearize({mod(i, 3), floorDiv(i, 3)}, {3, 79976});
  EXPECT_EQ(offset.range(), (Range{0, 2 * 79976 + 29990 / 3}));
}

TEST(Word, DivisionsMergeOnlyWithin32Bits) {
  Dim i = Dim::index("i", 2'000'000'000);
  EXPECT_EQ(inWords(floorDiv(floorDiv(i, 100'000'000) + 6, 7),
                    {{"i", 1'999'999'999}}),
            3);
  Dim n = Dim::symbol("n", {1, 1 << 20});
  EXPECT_EQ(
      inWords(floorDiv(floorDiv(i, n), 4097), {{"i", 1 << 30}, {"n", 1 << 20}}),
      0);
}

} // namespace
} // namespace graphc
