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

} // namespace
