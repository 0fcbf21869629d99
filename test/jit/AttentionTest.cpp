#include "test/jit/Fixture.h"

#include <cfloat>

namespace {

Tensor noise(const Shape &shape, float seed) {
  Tensor values = gc::sin(gc::square(counting(shape, seed)) * 0.01f);
  gc::eval(values);
  return values;
}

/// `seen` is a bool mask, and the heads are repeated by index.
Tensor spelledOut(const Tensor &query, const Tensor &key, const Tensor &value,
                  const Tensor &seen, const Tensor &bias = 0) {
  int64_t heads = query.shape(1);
  Tensor owner = gc::floorDivide(gc::arange(heads), heads / key.shape(1));
  Tensor scores =
      gc::matmul(query, gc::swapAxes(gc::take(key, owner, 1), -1, -2)) /
      std::sqrt(double(query.shape(-1)));
  Tensor weights = gc::softmax(gc::where(seen, scores + bias, -INFINITY));
  return gc::matmul(gc::where(gc::isnan(weights), 0, weights),
                    gc::take(value, owner, 1));
}

void expectEqual(const Tensor &actual, const Tensor &expected) {
  auto [got, wanted] = gc::read(actual, expected);
  expectValues(got, wanted.shape(), wanted.toVector<double>());
}

TEST_F(Jit, CausalAttentionWithSharedHeadsIsOneKernel) {
  Tensor q = noise({2, 6, 3, 8}, 1), k = noise({2, 2, 7, 8}, 2),
         v = noise({2, 2, 7, 5}, 3);
  Tensor y = gc::attention(q, k, v, {.causal = true});
  EXPECT_EQ(cost([&] { gc::eval(y); }).dispatches, 1);
  expectEqual(y, spelledOut(q, k, v, gc::tril(gc::ones({3, 7}), 4) > 0));
}

TEST_F(Jit, AQueryThatSeesNoKeyGivesZeros) {
  Tensor q = noise({2, 2, 5, 4}, 1), k = noise({2, 1, 5, 4}, 2);
  // Padded on the left, so the first queries see nothing.
  Tensor kept =
      gc::reshape(gc::arange(5) >= gc::tensor({2, 5}, {2, 1}), {2, 1, 1, 5});
  Tensor bias = noise({5, 5}, 3), lower = gc::tril(gc::ones({5, 5})) > 0;
  expectEqual(
      gc::stack({gc::attention(q, k, k, {kept, true}),
                 gc::attention(q, k, k, {gc::where(kept, bias, -INFINITY)})}),
      gc::stack({spelledOut(q, k, k, kept & lower),
                 spelledOut(q, k, k, kept, bias)}));
  Tensor spoiled = gc::attention(q * NAN, k, k, {kept})[0];
  EXPECT_TRUE(gc::read(gc::all(gc::isnan(spoiled))).item<bool>());
}

TEST_F(Jit, AGrowingCacheSharesPrograms) {
  Tensor q = gc::tensor({1.0f, 0.0f}, {1, 2});
  gc::Stats stats = cost([&] {
    for (int64_t keys = 9; keys <= 16; ++keys) {
      Tensor k = counting({keys, 2});
      auto mean = double(keys - 1);
      expectValues(gc::read(gc::attention(q, k, k, {{}, true, 0.0})), {1, 2},
                   {mean, mean + 1});
    }
  });
  EXPECT_LE(stats.compiles, 2);
}

TEST_F(Jit, RotaryTurnsPairs) {
  Tensor x = counting({1, 4}, 1), at = gc::tensor({3});
  double c = std::cos(3), s = std::sin(3), C = std::cos(0.3), S = std::sin(0.3);
  Expectations expect;
  expect(gc::rotary(x, at, {100}), {1, 4},
         {c - 3 * s, 2 * C - 4 * S, s + 3 * c, 2 * S + 4 * C});
  expect(gc::rotary(x, 3, {100, true}), {1, 4},
         {c - 2 * s, s + 2 * c, 3 * C - 4 * S, 3 * S + 4 * C});
  expect(gc::rotary(x, at, {.size = 2}), {1, 4}, {c - 2 * s, s + 2 * c, 3, 4});
  expect.verify();
}

TEST_F(Jit, AttentionRefusesWhatDoesNotFit) {
  Tensor q = gc::ones({4, 3, 8}), k = gc::ones({3, 2, 8});
  EXPECT_REFUSED(gc::attention(q, k, k), "cannot share the 3 heads");
  EXPECT_REFUSED(gc::attention(q, q, k), "must have the same length");
  EXPECT_REFUSED(gc::attention(q, gc::ones({3, 7}), q), "the same size");
  EXPECT_REFUSED(gc::attention(q, k[0], k[0], {.causal = true}),
                 "a key for each query");
  EXPECT_REFUSED(gc::attention(q, q, q, {gc::arange(3)}), "bool or float");
  EXPECT_REFUSED(gc::attention(q, q, q, {gc::ones({2, 1, 1, 3})}),
                 "must broadcast to the scores [4, 3, 3]");
  EXPECT_REFUSED(gc::rotary(q, 0, {.size = 3}), "cannot turn 3 elements");
  EXPECT_REFUSED(gc::rotary(q, gc::ones({2, 4, 3})), "the positions [2, 4, 3]");
}

TEST_F(Jit, OnlyMinusInfinityHidesAKey) {
  Tensor q = gc::ones({4, 4}), k = gc::ones({2, 4});
  Tensor v = gc::tensor<float>({1, 100}, {2, 1});
  Tensor mask = gc::tensor<float>({-FLT_MAX, -INFINITY, -INFINITY, -FLT_MAX,
                                   -FLT_MAX, -FLT_MAX, -INFINITY, -INFINITY},
                                  {4, 2});
  expectValues(gc::read(gc::attention(q, k, v, {mask})), {4, 1},
               {1, 100, 50.5, 0});
}

TEST_F(Jit, APaddingMaskIsNotStoredForEachQuery) {
  constexpr int64_t kLength = 1024;
  Tensor x = counting({kLength, 1}), kept = gc::arange(kLength) >= 1000;
  gc::Array y = gc::read(gc::attention(x, x, x, {kept, true, 0.0}));
  EXPECT_EQ(y.data<float>()[999], 0);
  EXPECT_NEAR(y.data<float>()[1002], 1001, 1e-2);
  EXPECT_LT(device.memoryUsage().peak, uint64_t{kLength * kLength});
}

} // namespace
