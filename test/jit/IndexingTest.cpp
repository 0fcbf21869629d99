#include "test/jit/Fixture.h"

namespace {

TEST_F(Jit, TrianglesAndOneHot) {
  Tensor x = counting({2, 3}, 1);
  Expectations expect;
  expect(gc::tril(x), {2, 3}, {1, 0, 0, 4, 5, 0});
  expect(gc::triu(x, 1), {2, 3}, {0, 2, 3, 0, 0, 6});
  expect(gc::tril(x, INT64_MIN), {2, 3}, {0, 0, 0, 0, 0, 0});
  expect(gc::oneHot(gc::tensor({2, -1, 0, 3}), 3), {4, 3},
         {0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0});
  expect.verify();
  EXPECT_REFUSED(gc::tril(x[0]), "has no matrices");
  EXPECT_REFUSED(gc::oneHot(x, 3), "must be integers");
}

TEST_F(Jit, TopKKeepsTheOrderOfEquals) {
  Tensor x = gc::tensor({1.0f, 5.0f, 5.0f, 2.0f, 7.0f, 0.0f}, {2, 3});
  auto [values, indices] = gc::topK(x, 2);
  Expectations expect;
  expect(values, {2, 2}, {5, 5, 7, 2});
  expect(indices, {2, 2}, {1, 2, 1, 0});
  expect(gc::topK(x, 1, 0, false).values, {1, 3}, {1, 5, 0});
  expect.verify();
  EXPECT_REFUSED(gc::topK(x, 4), "axis 1 of [2, 3] has no 4 elements");
}

TEST_F(Jit, WritesGoWhereReadsComeFrom) {
  Tensor x = counting({2, 3}), at = gc::tensor({1, 2, 0, -3, 1, 2}, {3, 2});
  Expectations expect;
  expect(gc::scatterAlongAxis(x, gc::tensor({-1, 7}, {2, 1}), 9, 1), {2, 3},
         {0, 1, 9, 3, 4, 5});
  expect(gc::scatterAlongAxis(x, gc::tensor({1, 1}, {1, 2}), counting({2, 2}),
                              1, gc::ScatterMode::Add),
         {2, 3}, {0, 2, 2, 3, 9, 5});
  expect(gc::takeAt(x, at), {3}, {5, 0, 5});
  expect(gc::takeAt(x, gc::tensor({1})), {3}, {3, 4, 5});
  expect(gc::scatterAt(x, at, counting({3}, 7)), {2, 3}, {8, 1, 2, 3, 4, 9});
  expect.verify();
  EXPECT_REFUSED(gc::takeAt(x, gc::arange(3)), "must count axes of [2, 3]");
  EXPECT_REFUSED(gc::scatterAlongAxis(x, at, 0, 1), "cannot broadcast");
}

TEST_F(Jit, GridSampleTakesTheLastAxisFirst) {
  Tensor x = counting({1, 1, 2, 3}, 1);
  Tensor grid = gc::tensor({0.6f, -1.0f, 2.0f, 1.0f}, {1, 1, 2, 2});
  using enum gc::Interpolation;
  Expectations expect;
  expect(gc::gridSample(x, grid), {1, 1, 1, 2}, {1.45, 0});
  expect(gc::gridSample(x, grid, {Linear, gc::PadMode::Reflect, true}),
         {1, 1, 1, 2}, {2.6, 5});
  expect(gc::gridSample(x, grid, {Nearest, gc::PadMode::Edge, true}),
         {1, 1, 1, 2}, {3, 6});
  expect.verify();
  EXPECT_REFUSED(gc::gridSample(x, x), "the grid must have 4 axes");
}

TEST_F(Jit, Einsum) {
  Tensor a = counting({2, 3}), b = counting({3, 2});
  Expectations expect;
  expect(gc::einsum("ij,jk", {a, b}), {2, 2}, {10, 13, 28, 40});
  expect(gc::einsum("ii->", {counting({3, 3})}), {}, {12});
  expect(gc::einsum("...j,...j->...", {a, gc::reshape(gc::arange(3), {1, 3})}),
         {2}, {5, 14});
  expect(gc::einsum("ij, jk, k -> i", {a, b, gc::ones({2})}), {2}, {23, 68});
  expect.verify();
  EXPECT_REFUSED(gc::einsum("ij,jk", {a, a}),
                 "named j have the extents 3 and 2");
  EXPECT_REFUSED(gc::einsum("ii", {counting({1, 3})}), "extents 1 and 3");
  EXPECT_REFUSED(gc::einsum("i", {a}), "does not fit the shape [2, 3]");
  EXPECT_REFUSED(gc::einsum("i", {}), "there are 0 inputs");
}

TEST_F(Jit, CompositesServeARangeOfExtents) {
  gc::Stats stats = cost([&] {
    for (int64_t n = 9; n <= 16; ++n) {
      Tensor x = counting({n});
      Tensor best = gc::topK(gc::einsum("i,i->i", {x, x}), 1).values;
      expectValues(gc::read(best), {1}, {double((n - 1) * (n - 1))});
    }
  });
  EXPECT_LE(stats.compiles, 2);
}

} // namespace
