// The parts of the splat example: its kernels, and what its steps cost.
#include "docs/examples/splats/Fitter.h"
#include "test/jit/Fixture.h"

namespace {

using Splats = Jit;

/// Tilted ellipses in and around an image of 21 x 37, which has ragged tiles.
Tensor scattered(int64_t count) {
  std::mt19937 random;
  std::uniform_real_distribution<float> unit;
  std::vector<float> rows;
  for (int64_t i = 0; i < count; ++i)
    for (auto [low, high] : {std::pair(-4., 41.),
                             {-4, 25},
                             {0.15, 0.6},
                             {-0.1, 0.1},
                             {0.15, 0.6},
                             {-1, 1},
                             {0, 1},
                             {0, 1}})
      rows.push_back(float(low + (high - low) * unit(random)));
  return gc::tensor(rows, {count, 8});
}

/// The formula of Rasterizer.h, for every pixel and splat.
Tensor drawDensely(Tensor splats) {
  Tensor field = gc::transpose(splats);
  Tensor dx = gc::reshape(gc::arange(37) + 0.5, {37, 1}) - field[0];
  Tensor dy = gc::reshape(gc::arange(21) + 0.5, {21, 1, 1}) - field[1];
  Tensor q = field[2] * dx * dx + 2 * field[3] * dx * dy + field[4] * dy * dy;
  return gc::matmul(gc::maximum(gc::exp(q / -2) - std::exp(-4.5), 0),
                    gc::slice(splats, {{}, {5}}));
}

TEST_F(Splats, KernelsMatchTheFormulaAndItsGradient) {
  Tensor splats = scattered(301), weights = gc::sin(counting({21, 37, 3}));
  auto both = [&](auto draw) {
    auto [slope, image] = gc::grad([&](Tensor x) {
      Tensor drawn = draw(x);
      return std::pair(gc::sum(drawn * weights), drawn);
    })(splats);
    return gc::read(image, slope);
  };
  auto actual = both([](Tensor x) { return rasterize(x, 21, 37); });
  auto expected = both(drawDensely);
  expectValues(actual[0], {21, 37, 3}, expected[0].toVector<double>(), 1e-4);
  expectValues(actual[1], {301, 8}, expected[1].toVector<double>(), 1e-4);
}

TEST_F(Splats, BackwardPassesTheCheck) {
  auto draw = [](std::vector<Tensor> in) {
    return std::vector{rasterize(in[0], 21, 37)};
  };
  EXPECT_LT(gc::gradCheck(draw, {scattered(7)}, {.step = 3e-4}), 1e-2);
}

TEST_F(Splats, GrowingCompilesRarelyAndSteadyStepsNever) {
  Fitter fitter(gc::sin(counting({5, 7, 3}) / 9) / 2 + 0.5, 1000);
  auto step = [&] {
    fitter.step(0.001);
    gc::read(fitter.loss);
  };
  uint64_t compiles = 0;
  for (int64_t count = 1000; count <= 16000; count += 1000) {
    fitter.growTo(count);
    compiles += cost(step).compiles;
  }
  EXPECT_EQ(fitter.count(), 16000);
  EXPECT_LE(compiles, 6u);
  // New splats must not overshoot, however many crowd onto a pixel.
  EXPECT_LT(gc::read(fitter.loss).item<float>(), 0.05);

  step();
  uint64_t reserved = device.memoryUsage().reserved;
  for (int i = 0; i < 4; ++i) {
    gc::Stats spent = cost(step);
    EXPECT_EQ(spent.submits, 1u);
    EXPECT_EQ(spent.compiles, 0u);
    EXPECT_EQ(spent.allocations, 0u);
  }
  EXPECT_EQ(device.memoryUsage().reserved, reserved);
}

} // namespace
