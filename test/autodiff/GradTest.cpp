#include "test/jit/Fixture.h"

namespace {

using Grad = Jit;
using Tensors = std::vector<Tensor>;

Tensor sumOfCubes(Tensor x) { return gc::sum(x * x * x); }

TEST_F(Grad, NestsOtherArgumentsAndAuxiliaryResults) {
  auto loss = [](const std::tuple<Tensor, Tensors> &weights, Tensor x, int n) {
    const auto &[scale, rest] = weights;
    Tensor y = x * scale + rest[0];
    return std::tuple(gc::sum(y * y) * n, y, x);
  };
  std::tuple weights(gc::tensor({2.0f, 3.0f}),
                     Tensors{gc::tensor({1.0f}), gc::zeros({2, 1})});
  auto [result, gradients] = gc::valueAndGrad(loss)(weights, counting({2}), 2);
  auto [again, y, x] = gc::grad(loss)(weights, counting({2}), 1);
  Expectations expect;
  expect(std::get<0>(result), {}, {34});
  expect(std::get<0>(gradients), {2}, {0, 16});
  expect(std::get<1>(gradients)[0], {1}, {20});
  expect(std::get<1>(gradients)[1], {2, 1}, {0, 0});
  expect(std::get<0>(again), {2}, {0, 8});
  expect(y, {2}, {1, 4});
  expect(x, {2}, {0, 1});
  expect.verify();
}

TEST_F(Grad, OnlyTheArgumentVaries) {
  Tensor w = counting({2}, 2);
  auto both =
      gc::grad([&](Tensors v) { return gc::sum(v[0] * v[0] * v[1] * w); });
  Tensors gradients = both(Tensors{w, w});
  Expectations expect;
  expect(gradients[0], {2}, {16, 54});
  expect(gradients[1], {2}, {8, 27});
  expect(gc::grad([](Tensor x) { return gc::sum(x * gc::stopGradient(x)); })(w),
         {2}, {2, 3});
  expect(gc::grad([&](Tensor) { return gc::sum(w); })(w), {2}, {0, 0});
  expect(gc::grad(sumOfCubes)(gc::arange(3, DType::F32)), {3}, {0, 3, 12});
  expect.verify();
}

TEST_F(Grad, HigherOrders) {
  auto first = gc::grad(sumOfCubes);
  // The inner gradient treats the outer variable as a constant.
  auto confused = [](Tensor x) {
    return x * gc::grad([&](Tensor y) { return x + y; })(x);
  };
  auto mixed = [](Tensor x) {
    return gc::grad([&](Tensor y) { return x * x * y * y; })(3.0);
  };
  Expectations expect;
  expect(first(2.0), {}, {12});
  expect(gc::grad(first)(5.0), {}, {30});
  expect(gc::grad(gc::grad(first))(5.0), {}, {6});
  expect(gc::grad(confused)(4.0), {}, {1});
  expect(gc::grad(mixed)(2.0), {}, {24});
  expect.verify();
}

TEST_F(Grad, ReadingOneResultStoresTheOthers) {
  auto loss = [](Tensors v) { return gc::sum(gc::exp(v[0]) * v[1]); };
  auto [value, gradients] =
      gc::valueAndGrad(loss)(Tensors{counting({1}), counting({1}, 3)});
  expectValues(gc::read(value), {}, {3});
  gc::Stats later = cost([&, &gradients = gradients] {
    expectValues(gc::read(gradients[1]), {1}, {1});
    expectValues(gc::read(gradients[0]), {1}, {3});
  });
  EXPECT_EQ(later.compiles, 0u);
}

TEST_F(Grad, ADeepFunctionIsNotCut) {
  auto deep = [](Tensor x) {
    for (int i = 0; i < 1200; ++i)
      x = i % 400 == 0 ? x * 2 : -x;
    return gc::sum(x);
  };
  expectValues(gc::read(gc::grad(deep)(counting({2}))), {2}, {-8, -8});
}

TEST_F(Grad, AStepIsOneProgramInsideAndOutsideJit) {
  auto loss = gc::jit([](Tensor w) { return gc::sum(w * w); });
  auto step = [&](Tensor w, Tensor rate) {
    return w - rate * gc::grad(loss)(w);
  };
  auto jitted = gc::jit(step);
  Tensor w = counting({3});
  gc::eval(loss(w));
  for (auto next : {std::function<Tensor()>([&] { return step(w, 0.25); }),
                    std::function<Tensor()>([&] { return jitted(w, 0.25); })}) {
    gc::eval(w = next());
    gc::Stats steady = cost([&] { gc::eval(w = next()); });
    EXPECT_EQ(steady.dispatches, 1u);
    EXPECT_EQ(steady.compiles, 0u);
  }
  expectValues(gc::read(w), {3}, {0, 0.0625, 0.125});
}

TEST_F(Grad, ManyShapesShareAProgram) {
  auto slope = gc::grad(
      [](Tensor x) { return gc::mean(gc::square(gc::slice(x, {{1}}))); });
  gc::Stats all = cost([&] {
    for (int64_t n = 9; n <= 16; ++n) {
      std::vector<double> expected;
      for (int64_t i = 0; i < n; ++i)
        expected.push_back(2.0 * double(i) / double(n - 1));
      expectValues(gc::read(slope(counting({n}))), {n}, expected);
    }
  });
  EXPECT_LE(all.compiles, 3u);
}

TEST_F(Grad, CustomGradients) {
  // Rounds, and lets the gradient through ten times over.
  auto straight = gc::customGradient(
      [](Tensors x) { return Tensors{gc::round(x[0]), x[0] * x[1]}; },
      [](Tensors, Tensors y, Tensors dy) {
        return Tensors{dy[0] * 10 + dy[1] + y[0], Tensor()};
      });
  // Its backward function calls it again.
  gc::TensorFunction power =
      gc::customGradient([](Tensors x) { return Tensors{gc::exp(x[0])}; },
                         [&](Tensors x, Tensors, Tensors dy) {
                           return Tensors{dy[0] * power(x)[0] * 2};
                         });
  auto exponential = [&](Tensor x) { return power({x})[0]; };
  Tensors x{gc::tensor({1.25f}), gc::tensor({3.0f})};
  auto loss = [&](Tensors v) { return gc::sum(straight(v)[0] * 2); };
  auto [value, gradients] = gc::jit(gc::valueAndGrad(loss))(x);
  Expectations expect;
  expect(straight(x)[1], {1}, {3.75});
  expect(value, {}, {2});
  expect(gradients[0], {1}, {21});
  expect(gradients[1], {1}, {0});
  expect(gc::grad(exponential)(0.0), {}, {2});
  expect(gc::grad(gc::grad(exponential))(0.0), {}, {4});
  expect.verify();
}

TEST_F(Grad, ValidationNamesTheNodeOfAGradient) {
  gc::setValidation(true);
  auto pooled = gc::grad(
      [](Tensor x) { return gc::sum(gc::maxPool(x, {2}, {{2}, {1}})); });
  expectValues(gc::read(pooled(counting({1, 1, 3}))), {1, 1, 3}, {1, 0, 1});
  auto root = gc::grad([](Tensor x) { return gc::sum(gc::sqrt(x)); });
  EXPECT_REFUSED(gc::read(root(counting({2}))), "(gradient of sqrt)");
}

TEST_F(Grad, Refusals) {
  Tensor x = counting({2}), escaped;
  EXPECT_REFUSED(gc::grad([](Tensor v) { return v; })(x),
                 "a float without axes first, but returned f32 [2]");
  EXPECT_REFUSED(gc::grad(sumOfCubes)(gc::arange(2)),
                 "is i32, but only floats");
  EXPECT_REFUSED(gc::grad([](Tensor v) {
                   gc::read(v * 2);
                   return gc::sum(v);
                 })(x),
                 "under jit or grad, so it has no value");
  gc::grad([&](Tensor v) { return gc::sum(escaped = v * 2); })(x);
  EXPECT_REFUSED(gc::read(escaped), "has no value");
  EXPECT_REFUSED(gc::read(gc::grad([](Tensor v) {
                   return gc::sum(
                       gc::bitcast(gc::bitcast(v, DType::I32) + 1, DType::F32));
                 })(x)),
                 "cannot differentiate through `bitcast`");

  auto through = [&](auto forward, Tensors gradients) {
    return gc::read(gc::grad([&](Tensor v) {
      return gc::sum(gc::customGradient(
          [&](Tensors own) { return Tensors{forward(own[0], v)}; },
          [&](Tensors, Tensors, Tensors) { return gradients; })({v})[0]);
    })(x));
  };
  auto own = [](Tensor input, Tensor) { return input; };
  EXPECT_REFUSED(through(own, {}), "each of the 1 inputs, but returned 0");
  EXPECT_REFUSED(through(own, {gc::zeros({3})}), "gradient for it is [3]");
  EXPECT_REFUSED(through(std::multiplies<>(), {x}), "captures a tensor");
  expectValues(through(own, {x}), {2}, {0, 1});
}

} // namespace
