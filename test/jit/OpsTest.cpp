// The values, types and errors of each operation.
#include "test/jit/Fixture.h"

#include <fstream>
#include <sstream>

namespace {

TEST_F(Jit, Creates) {
  Expectations expect;
  expect(gc::zeros({2, 1}), {2, 1}, {0, 0});
  expect(gc::ones({}, DType::I8), {}, {1});
  expect(gc::full({3}, 2.5, DType::BF16), {3}, {2.5, 2.5, 2.5});
  expect(gc::arange(3), {3}, {0, 1, 2});
  expect(gc::arange(7, 0, -3, DType::F32), {3}, {7, 4, 1});
  expect(gc::arange(3, 3), {0}, {});
  expect(gc::linspace(-1, 1, 5), {5}, {-1, -0.5, 0, 0.5, 1});
  expect(gc::linspace(4, 9, 1), {1}, {4});
  expect(gc::eye(2), {2, 2}, {1, 0, 0, 1});
  expect(gc::tensor({true, false}), {2}, {1, 0});
  expect(Tensor(3) + 0.5, {}, {3.5});
  expect(7, {}, {7});
  expect.verify();
}

TEST_F(Jit, ComputesElementwise) {
  Tensor x = gc::tensor({-1.5f, 0.0f, 2.5f}), n = gc::tensor({-7, 0, 7});
  Expectations expect;
  expect(counting({2, 1}) * 10 + x, {2, 3}, {-1.5, 0, 2.5, 8.5, 10, 12.5});
  expect(1 - x / 2, {3}, {1.75, 1, -0.25});
  expect(n / 2, {3}, {-3.5, 0, 3.5});
  expect(gc::floorDivide(n, 2), {3}, {-4, 0, 3});
  expect(gc::floorDivide(n, -2), {3}, {3, 0, -4});
  expect(gc::floorDivide(x, 2), {3}, {-1, 0, 1});
  expect(n % 3, {3}, {2, 0, 1});
  expect(gc::pow(x, 2), {3}, {2.25, 0, 6.25});
  expect(gc::round(x), {3}, {-2, 0, 2});
  expect(gc::floor(n), {3}, {-7, 0, 7});
  expect(gc::clip(x, -1, 1), {3}, {-1, 0, 1});
  expect(gc::where(x > 0, x, -9), {3}, {-9, -9, 2.5});
  expect((x < 0) | (n == 7), {3}, {1, 0, 1});
  expect(!x, {3}, {0, 1, 0});
  expect(~n ^ (n << 1), {3}, {6 ^ -14, -1, -8 ^ 14});
  expect(gc::isnan(x / x), {3}, {0, 1, 0});
  expect(gc::isinf(1 / x), {3}, {0, 1, 0});
  expect(gc::isfinite(gc::log(x)), {3}, {0, 0, 1});
  expect(gc::relu(n), {3}, {0, 0, 7});
  expect(gc::silu(x), {3}, {-0.2736383, 0, 2.3103545});
  expect(gc::gelu(x), {3}, {-0.1002108, 0, 2.4844758});
  expect(gc::astype(x, DType::I8), {3}, {-1, 0, 2});
  expect(gc::bitcast(gc::ones({1}), DType::U32) >> 23, {1}, {127});
  expect.verify();
}

TEST_F(Jit, NamesEachFunctionAsCDoes) {
  using Pair = std::pair<Tensor (*)(Tensor), double (*)(double)>;
  Tensor x = gc::tensor({0.3f});
  Expectations expect;
  for (auto [ours, theirs] : std::initializer_list<Pair>{{gc::sqrt, sqrt},
                                                         {gc::exp, exp},
                                                         {gc::expm1, expm1},
                                                         {gc::log, log},
                                                         {gc::log1p, log1p},
                                                         {gc::sin, sin},
                                                         {gc::cos, cos},
                                                         {gc::tan, tan},
                                                         {gc::asin, asin},
                                                         {gc::acos, acos},
                                                         {gc::atan, atan},
                                                         {gc::sinh, sinh},
                                                         {gc::cosh, cosh},
                                                         {gc::tanh, tanh},
                                                         {gc::asinh, asinh},
                                                         {gc::atanh, atanh},
                                                         {gc::erf, erf},
                                                         {gc::ceil, ceil}})
    expect(ours(x), {1}, {theirs(0.3)});
  expect.verify();
}

TEST_F(Jit, PromotesTypes) {
  auto of = [](DType dtype) { return gc::zeros({1}, dtype); };
  EXPECT_EQ((of(DType::F16) * 0.1).dtype(), DType::F16);
  EXPECT_EQ((of(DType::U8) + 1).dtype(), DType::U8);
  EXPECT_EQ((of(DType::U8) + 1.0).dtype(), DType::F32);
  EXPECT_EQ((of(DType::Bool) + 1).dtype(), DType::I32);
  EXPECT_EQ((of(DType::Bool) + of(DType::Bool)).dtype(), DType::Bool);
  EXPECT_EQ((of(DType::U8) + of(DType::I8)).dtype(), DType::I16);
  EXPECT_EQ((of(DType::I16) + of(DType::U32)).dtype(), DType::I64);
  EXPECT_EQ((of(DType::I64) + of(DType::U32)).dtype(), DType::I64);
  EXPECT_EQ((of(DType::U64) + of(DType::I8)).dtype(), DType::F32);
  EXPECT_EQ((of(DType::I64) + of(DType::F16)).dtype(), DType::F16);
  EXPECT_EQ((of(DType::BF16) + of(DType::F16)).dtype(), DType::F32);
  EXPECT_EQ((of(DType::F16) * (Tensor(2) * 0.5)).dtype(), DType::F16);
  EXPECT_EQ(gc::sum(of(DType::Bool)).dtype(), DType::I32);
  EXPECT_FALSE(device.isOpen());
}

TEST_F(Jit, ComputesInEveryType) {
  Expectations expect;
  for (int type = int(DType::I8); type <= int(DType::F32); ++type)
    expect(gc::astype(counting({5}), DType(type)) * 3 + 2, {5},
           {2, 5, 8, 11, 14});
  expect.verify();
  int64_t big = (int64_t{1} << 60) + 1;
  EXPECT_EQ(gc::read(gc::tensor({big}) + big).item<int64_t>(), 2 * big);
}

TEST_F(Jit, ComparesWidenedIntegersWithConstants) {
  Tensor one = gc::ones({}, DType::I64);
  Expectations expect;
  for (DType dtype : {DType::I8, DType::I32, DType::U32}) {
    Tensor x = gc::astype(gc::tensor({0, 1, 2}), dtype);
    expect(x < one, {3}, {1, 0, 0});
    expect(x <= one, {3}, {1, 1, 0});
    expect(x > one, {3}, {0, 0, 1});
    expect(x >= one, {3}, {0, 1, 1});
    expect(x == one, {3}, {0, 1, 0});
  }
  expect(gc::tensor({-5}) + one, {1}, {-4});
  expect.verify();
}

TEST_F(Jit, Rearranges) {
  Tensor x = counting({2, 3});
  Expectations expect;
  expect(gc::reshape(x, {-1, 2}), {3, 2}, {0, 1, 2, 3, 4, 5});
  expect(gc::transpose(x), {3, 2}, {0, 3, 1, 4, 2, 5});
  expect(gc::transpose(counting({1, 2, 3}), {2, 0, -2}), {3, 1, 2},
         {0, 3, 1, 4, 2, 5});
  expect(gc::flip(x, 1), {2, 3}, {2, 1, 0, 5, 4, 3});
  expect(gc::slice(x, {{}, {1}}), {2, 2}, {1, 2, 4, 5});
  expect(gc::slice(x, {{-1}, {{}, {}, -2}}), {1, 2}, {5, 3});
  expect(gc::slice(x, {{5, 9}}), {0, 3}, {});
  expect(x[-1][1], {}, {4});
  expect(gc::split(x, 3, 1)[2], {2, 1}, {2, 5});
  expect(gc::concatenate({x, gc::ones({2, 1}, DType::I32)}, 1), {2, 4},
         {0, 1, 2, 1, 3, 4, 5, 1});
  expect(gc::stack({x[0], x[1]}, -1), {3, 2}, {0, 3, 1, 4, 2, 5});
  expect(gc::broadcastTo(x[1], {2, 3}), {2, 3}, {3, 4, 5, 3, 4, 5});
  expect(gc::pad(x[1], {1}, {2}, gc::PadMode::Reflect), {6},
         {4, 3, 4, 5, 4, 3});
  expect(gc::pad(x[1], {1}, {0}, gc::PadMode::Constant, -1), {4},
         {-1, 3, 4, 5});
  expect(gc::sliceUpdate(x, {{1}, {0, 2}}, 9), {2, 3}, {0, 1, 2, 9, 9, 5});
  expect(gc::sliceUpdate(counting({7}), {{5, 0, -2}}, gc::tensor({10, 20, 30})),
         {7}, {0, 30, 2, 20, 4, 10, 6});
  expect(gc::take(x, gc::tensor({-1, 0, 99}), 1), {2, 3}, {2, 0, 2, 5, 3, 5});
  expect(gc::takeAlongAxis(x, gc::tensor({1, 0, -1}, {1, 3}), 0), {1, 3},
         {3, 1, 5});
  expect.verify();
}

TEST_F(Jit, ScattersSortsAndScans) {
  Tensor x = gc::tensor({3.0f, 1.0f, 2.0f, 0.0f, 5.0f, 5.0f}, {2, 3});
  Tensor at = gc::tensor({2, 0, 2, 9});
  Expectations expect;
  expect(gc::scatter(gc::zeros({3}), at, counting({4}, 1), 0), {3}, {2, 0, 3});
  expect(gc::scatter(gc::ones({3}), at, 1, 0, gc::ScatterMode::Add), {3},
         {2, 1, 3});
  expect(gc::sort(x), {2, 3}, {1, 2, 3, 0, 5, 5});
  expect(gc::sort(x, 0, true), {2, 3}, {3, 5, 5, 0, 1, 2});
  expect(gc::argsort(x, -1, true), {2, 3}, {0, 2, 1, 1, 2, 0});
  expect(gc::cumsum(x, -1), {2, 3}, {3, 4, 6, 0, 5, 10});
  expect(gc::cumprod(x, 0), {2, 3}, {3, 1, 2, 0, 5, 10});
  expect.verify();
}

TEST_F(Jit, Reduces) {
  Tensor x = counting({2, 3}, 1);
  Expectations expect;
  expect(gc::sum(x), {}, {21});
  expect(gc::sum(x, 0), {3}, {5, 7, 9});
  expect(gc::sum(gc::zeros({0, 2}), 0), {2}, {0, 0});
  expect(gc::sum(x > 2), {}, {4});
  expect(gc::prod(x, -1, true), {2, 1}, {6, 120});
  expect(gc::mean(x, {0, 1}), {}, {3.5});
  expect(gc::var(x, 1, false, 1), {2}, {1, 1});
  expect(gc::min(x, 1), {2}, {1, 4});
  expect(gc::max(x), {}, {6});
  expect(gc::all(x > 1, 1), {2}, {0, 1});
  expect(gc::any(x > 5, 1), {2}, {0, 1});
  expect(gc::argmax(x), {}, {5});
  expect(gc::argmin(-x, 0), {3}, {1, 1, 1});
  expect.verify();
}

TEST_F(Jit, MultipliesMatrices) {
  Tensor a = counting({2, 3}), v = counting({3}, 1);
  Expectations expect;
  expect(gc::matmul(a, gc::transpose(a)), {2, 2}, {5, 14, 14, 50});
  expect(gc::matmul(v, v), {}, {14});
  expect(gc::matmul(counting({2, 1, 3}), v), {2, 1}, {8, 26});
  expect(gc::matmul(v, counting({2, 3, 1})), {2, 1}, {8, 26});
  expect(gc::matmul(a, counting({2, 3, 1})), {2, 2, 1}, {5, 14, 14, 50});
  expect.verify();
}

// The expected values are PyTorch's conventions, worked out by hand.
TEST_F(Jit, SlidesWindows) {
  Tensor line = counting({1, 1, 4}, 1), image = counting({1, 1, 3, 4});
  Tensor taps = gc::tensor({1.0f, 10.0f}, {1, 1, 2});
  Expectations expect;
  expect(gc::conv(line, taps, gc::ones({1})), {1, 1, 3}, {22, 33, 44});
  expect(gc::conv(line, taps, {}, {.stride = {2}, .padding = {1, 0}}),
         {1, 1, 2}, {10, 32});
  expect(gc::conv(image, gc::ones({1, 1, 2, 2}), {}, {.dilation = {2}}),
         {1, 1, 1, 2}, {20, 24});
  expect(gc::convTranspose(counting({1, 1, 2}, 1), taps, {},
                           {.stride = {3}, .outputPadding = {1}}),
         {1, 1, 6}, {1, 10, 0, 2, 20, 0});
  expect(gc::convTranspose(counting({1, 4, 1}, 1), counting({4, 3, 1}), {},
                           {.groups = 2}),
         {1, 6, 1}, {6, 9, 12, 54, 61, 68});
  expect(gc::maxPool(image, {2}), {1, 1, 1, 2}, {5, 7});
  expect(gc::avgPool(line, {2}, {.padding = {1}}), {1, 1, 3}, {0.5, 2.5, 2});
  expect(gc::avgPool(line, {2}, {.padding = {1}, .countPadding = false}),
         {1, 1, 3}, {1, 2.5, 4});
  expect(gc::resize(counting({2}), {4}), {4}, {0, 0.25, 0.75, 1});
  expect(gc::resize(counting({2}), {3}, gc::Interpolation::Linear, true), {3},
         {0, 0.5, 1});
  expect(gc::resize(counting({1, 2}), {2, 3}, gc::Interpolation::Nearest),
         {2, 3}, {0, 0, 1, 0, 0, 1});
  expect.verify();
}

TEST_F(Jit, Normalises) {
  Tensor x = gc::tensor({1.0f, 3.0f, 0.0f, 4.0f}, {2, 2});
  Tensor w = gc::tensor({2.0f, 3.0f}), b = gc::tensor({10.0f, 20.0f});
  Expectations expect;
  expect(gc::softmax(gc::log(x + 1)), {2, 2}, {1. / 3, 2. / 3, 1. / 6, 5. / 6});
  expect(gc::exp(gc::logSoftmax(gc::log(x + 1), 0)), {2, 2},
         {2. / 3, 4. / 9, 1. / 3, 5. / 9});
  expect(gc::layerNorm(x, w, b, 0), {2, 2}, {8, 23, 8, 23});
  expect(gc::rmsNorm(x, w, 4), {2, 2}, {2. / 3, 3, 0, 12 / std::sqrt(12)});
  expect(gc::groupNorm(gc::reshape(x, {1, 2, 2}), 2, w, b, 0), {1, 2, 2},
         {8, 12, 17, 23});
  expect(gc::batchNorm(x, w, w * w, w, b, 0), {2, 2}, {9, 20, 8, 21});
  expect.verify();
}

TEST_F(Jit, RandomBitsAreThreefry) {
  // Random123's known answer for a key and a counter of zeros.
  EXPECT_EQ(
      gc::read(gc::random::bits(gc::random::key(0), {1})).item<uint32_t>(),
      0x6b200159u ^ 0x99ba4efeu);
}

TEST_F(Jit, RandomNumbersHaveTheirDistributions) {
  Shape shape{20000};
  auto [first, second] = gc::random::split(gc::random::key(7));
  Tensor u = gc::random::uniform(first, shape),
         n = gc::random::normal(second, shape);
  Tensor dice = gc::random::integers(first, shape, -2, 4);
  Tensor coins = gc::random::bernoulli(second, shape, 0.25);
  gc::eval(u, n, dice, coins);
  // Each tolerance is at least four standard errors.
  expectValues(gc::read(gc::stack({gc::mean(u), gc::var(u) * 3, gc::mean(coins),
                                   gc::mean(dice == 3), gc::mean(n) / 2,
                                   gc::var(n) / 4, gc::mean(n * (u - 0.5))})),
               {7}, {0.5, 0.25, 0.25, 1. / 6, 0, 0.25, 0}, 0.015);
  auto [low, high, top] =
      gc::read(gc::min(dice), gc::max(dice),
               gc::max(gc::random::uniform(first, shape, DType::BF16)));
  EXPECT_EQ(low.item<int>(), -2);
  EXPECT_EQ(high.item<int>(), 3);
  EXPECT_EQ(top.item<float>(), 255.0f / 256);
}

TEST_F(Jit, ErrorsComeFromTheCallAndQuoteShapes) {
  Tensor x = gc::zeros({2, 3}), image = gc::zeros({1, 3, 4, 4});
  EXPECT_REFUSED(x + gc::zeros({4}),
                 "operator+: cannot broadcast [2, 3] with [4]");
  EXPECT_REFUSED(gc::matmul(x, x), "matmul: cannot multiply [2, 3] by [2, 3]: "
                                   "the inner dimensions, 3 and 2");
  EXPECT_REFUSED(gc::reshape(x, {4, -1}),
                 "[2, 3] cannot take the shape [4, -1]");
  EXPECT_REFUSED(gc::reshape(x, {-1, -1}), "cannot take the shape [-1, -1]");
  EXPECT_REFUSED(gc::sum(x, 2),
                 "sum: axis 2 is out of range for the shape [2, 3]");
  EXPECT_REFUSED(gc::sum(x, {1, -1}), "twice");
  EXPECT_REFUSED(gc::max(gc::zeros({0})), "max: axis 0 of [0] is empty");
  EXPECT_REFUSED(gc::transpose(x, {0}), "must name every axis of [2, 3]");
  EXPECT_REFUSED(gc::concatenate({x, image}),
                 "cannot join [2, 3] and [1, 3, 4, 4]");
  EXPECT_REFUSED(gc::sliceUpdate(x, {{1}}, x),
                 "cannot broadcast [2, 3] to [1, 3]");
  EXPECT_REFUSED(x[2], "position 2 is out of range");
  EXPECT_REFUSED(gc::take(x, x, 0), "indices must be integers, not f32");
  EXPECT_REFUSED(gc::conv(image, gc::zeros({8, 2, 3, 3})),
                 "the input has 3 channels, but 2 are needed");
  EXPECT_REFUSED(gc::maxPool(image, {5}), "the window spans 5");
  EXPECT_REFUSED(gc::layerNorm(x, gc::zeros({2})),
                 "last extents of [2, 3], not [2]");
  EXPECT_REFUSED(gc::zeros({-1}),
                 "zeros: the shape [-1] has a negative extent");
  EXPECT_REFUSED(gc::zeros({1 << 30, 1 << 30, 1 << 30}), "too large");
  EXPECT_REFUSED(gc::tensor({1, 2, 3}, {2, 2}),
                 "has 4 elements, but the data has 3");
  EXPECT_REFUSED(gc::zeros({1}, DType::U8) + 300, "300 does not fit u8");
  EXPECT_REFUSED(x & x, "it takes integers and bool");
  EXPECT_REFUSED(x + Tensor(), "undefined");
  EXPECT_FALSE(device.isOpen());
}

TEST_F(Jit, Prints) {
  std::ostringstream text;
  text << counting({2, 2}, 8) / 2;
  EXPECT_EQ(text.str(), "[[  4, 4.5],\n [  5, 5.5]] f32");
  EXPECT_EQ(gc::toString(gc::read(gc::arange(2000))),
            "[   0,    1,    2, ..., 1997, 1998, 1999] i32");
  EXPECT_EQ(gc::toString(gc::read(Tensor(true))), "true bool");
  EXPECT_EQ(gc::toString(gc::Array()), "[] f32");
}

TEST_F(Jit, SavesAndLoadsNpy) {
  std::string path = folder + "/x.npy";
  gc::saveNpy(path, gc::read(gc::tensor<int16_t>({1, -2, 3}, {3, 1})));
  gc::Array loaded = gc::loadNpy(path);
  EXPECT_EQ(loaded.data<int16_t>()[1], -2);
  expectValues(gc::read(gc::tensor(loaded)), {3, 1}, {1, -2, 3});
  EXPECT_REFUSED(loaded.data<float>(), "the elements are i16, not f32");
  EXPECT_REFUSED(loaded.item<int>(), "3 elements, not one");
  EXPECT_REFUSED(gc::loadNpy(folder + "/missing.npy"), "missing.npy");
  std::ofstream(path) << "version https://git-lfs.github.com/spec/v1\n";
  EXPECT_REFUSED(gc::loadNpy(path), "x.npy: the file is a Git LFS pointer");
}

} // namespace
