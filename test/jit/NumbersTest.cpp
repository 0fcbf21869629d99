// Plain numbers: as operands, as arguments of `jit`, and read back.
#include "test/jit/Fixture.h"

namespace {

template <typename... Arguments>
constexpr bool kHasArange = requires(Arguments... all) { gc::arange(all...); };
static_assert(kHasArange<int, int, int> && kHasArange<int, DType>);
static_assert(!kHasArange<int, int, double> && !kHasArange<float>);
static_assert(!std::is_convertible_v<bool, gc::Axes>);

TEST_F(Jit, BoolsAreReadOneByOne) {
  EXPECT_EQ(gc::read(counting({3}) > 1).toVector<bool>(),
            (std::vector{false, false, true}));
}

TEST_F(Jit, ANumberMeansTheSameAsAnArgumentOfJit) {
  auto scale = gc::jit([](Tensor x, Tensor by) { return x * by; });
  Tensor one = gc::tensor<double>({1.0});
  EXPECT_EQ(gc::read(scale(one, 0.1)).item<double>(), 0.1);
  EXPECT_EQ(gc::read(scale(one, 1e-60)).item<double>(), 1e-60);

  auto below = gc::jit([](Tensor x, Tensor bound) { return x < bound; });
  Tensor bytes = gc::tensor<uint8_t>({10, 200});
  expectValues(gc::read(below(bytes, 100)), {2}, {1, 0});
  EXPECT_REFUSED(below(bytes, 256), "256 does not fit u8");
}

TEST_F(Jit, ArithmeticOnNumbersNeedsNoDevice) {
  Tensor rate = 0.5, x = counting({2}).to(gc::Device::create());
  expectValues(gc::read(x * -(rate / 2 + 1)), {2}, {0, -1.25});
  EXPECT_REFUSED(gc::tensor<uint8_t>({1}) > -Tensor(1), "-1 does not fit u8");
}

TEST_F(Jit, AnyElementwiseOpOnNumbersGivesANumber) {
  gc::Device other = gc::Device::create();
  Tensor x = gc::tensor<double>({1.0}, {1}, other), two = 2;
  auto formula = [](Tensor n) {
    return gc::sqrt(n) + gc::maximum(n % 3, gc::pow(n, 3)) / 3;
  };
  double expected = std::sqrt(2.0) + 8.0 / 3;
  EXPECT_EQ(gc::read(x * formula(two)).item<double>(), expected);
  EXPECT_EQ(gc::read(x * gc::jit(formula)(2)).item<double>(), expected);
  EXPECT_EQ(
      gc::read(gc::where(two > 1, gc::astype(300.5, DType::U8), 0)).item<int>(),
      255);
  EXPECT_EQ(gc::read(Tensor(1) << 40).item<int64_t>(), int64_t{1} << 40);

  auto scale = gc::jit([&](Tensor by) { return x * by * (by * by + 1); });
  EXPECT_EQ(gc::read(scale(2)).item<double>(), 10);
  EXPECT_EQ(gc::read(scale(100000)).item<double>(), 1e15 + 1e5);
  EXPECT_FALSE(device.isOpen());
}

TEST_F(Jit, ANumberThatJitReturnsStaysWeak) {
  auto step = gc::jit(
      [](Tensor x, Tensor rate) { return std::pair(x * rate, rate * 0.5); });
  Tensor x = gc::astype(counting({1}, 8), DType::F16), rate = 2.0;
  for (int i = 0; i < 3; ++i)
    std::tie(x, rate) = step(x, rate);
  EXPECT_EQ((x * rate).dtype(), DType::F16);
  expectValues(gc::read(x * rate), {1}, {2});
}

TEST_F(Jit, ValidationSeesNumbers) {
  Tensor x = gc::ones({1}, DType::F16);
  auto scale = gc::jit([](Tensor value, Tensor by) { return value * by; });
  EXPECT_TRUE(std::isinf(gc::read(x * 70000).item<float>()));
  gc::setValidation(true);
  EXPECT_REFUSED(x * 70000,
                 "an infinity in f16, made by operator* of the number 70000");
  EXPECT_REFUSED(scale(x, 70000), "an infinity in f16");
  EXPECT_REFUSED(scale(gc::ones({1}), 1e60), "an infinity in f32");
  EXPECT_REFUSED(gc::sqrt(Tensor(-1)), "a NaN in a number, made by sqrt of -1");
  EXPECT_EQ(errorOf([&] { x + -Tensor(INFINITY); }), "no error");
}

TEST_F(Jit, ArraysConvertAsTensorsDo) {
  Tensor x = gc::tensor<float>({-1e10, -1.5, 300.7, NAN, INFINITY});
  gc::Array values = gc::read(x);
  EXPECT_EQ(values.toVector<uint8_t>(),
            (std::vector<uint8_t>{0, 0, 255, 0, 255}));
  EXPECT_EQ(values.toVector<int>(),
            gc::read(gc::astype(x, DType::I32)).toVector<int>());
}

TEST_F(Jit, FloorDivisionAgreesWithTheRemainder) {
  Tensor a = gc::tensor<float>({1, 6, -7}),
         b = gc::tensor<float>({.1F, .2F, 2});
  expectValues(gc::read(gc::floorDivide(a, b)), {3}, {9, 29, -4});
}

TEST_F(Jit, OverloadsHaveTracesOfTheirOwn) {
  struct Overloaded {
    Tensor operator()(std::vector<Tensor> a, Tensor b) { return a[0] + b; }
    Tensor operator()(Tensor a, std::vector<Tensor> b) { return a - b[0]; }
  };
  auto function = gc::jit(Overloaded());
  Tensor x = counting({1}, 3);
  expectValues(gc::read(function(std::vector{x}, x)), {1}, {6});
  expectValues(gc::read(function(x, std::vector{x})), {1}, {0});
}

TEST_F(Jit, ALoopThatNeverReadsLetsGoOfItsUploads) {
  device.setMemoryLimit(96 << 20);
  std::vector<float> frame(1 << 18, 1);
  Tensor total = gc::zeros({1 << 18});
  for (int i = 0; i < 150; ++i)
    total = total + gc::tensor(frame, {1 << 18});
  EXPECT_EQ(gc::read(gc::min(total)).item<float>(), 150);
}

TEST_F(Jit, ANumberIsCastFromAllOfItsDigits) {
  auto cast = [](Tensor n) { return gc::astype(std::move(n), DType::I32); };
  EXPECT_EQ(gc::read(cast(16777217.0)).item<int>(), 16777217);
  EXPECT_EQ(gc::read(gc::jit(cast)(16777217.0)).item<int>(), 16777217);
  EXPECT_EQ(gc::read(cast(Tensor(0.29) * 100)).item<int>(), 28);
}

TEST_F(Jit, EveryOpOnWeakNumbersGivesAWeakOne) {
  Tensor half = gc::ones({1}, DType::F16), two = 2;
  for (const Tensor &number :
       {gc::where(two > 1, .1, .2), gc::floorDivide(7.0, two),
        gc::floorDivide(7, two) * .5, gc::gelu(two), gc::silu(two),
        (!two) * .5})
    EXPECT_EQ((half * number).dtype(), DType::F16);
  EXPECT_EQ((half * gc::where(half > 0, .1, .2)).dtype(), DType::F32);
  EXPECT_EQ(gc::read(gc::floorDivide(16777217.0, 1) - 16777216.0).item<int>(),
            1);

  auto formula = [](Tensor n) {
    return gc::floorDivide(gc::where(n > 0, n * n, -n * n - 1), 2) + (n > 0);
  };
  auto traced = gc::jit(formula);
  for (auto [n, expected] : {std::pair<int, int64_t>(3, 5),
                             {100000, 5000000001},
                             {-100000, -5000000001}}) {
    EXPECT_EQ(gc::read(formula(n)).item<int64_t>(), expected);
    EXPECT_EQ(gc::read(traced(n)).item<int64_t>(), expected);
  }
}

} // namespace
