// What is compiled, what is stored, and what is replayed.
#include "test/jit/Fixture.h"

#include <malloc.h>

namespace {

TEST_F(Jit, TwentyElementwiseOpsAreOneDispatch) {
  Tensor x = counting({1000});
  float expected = 999;
  for (int i = 0; i < 10; ++i) {
    x = x * 0.5 + i;
    expected = expected * 0.5f + float(i);
  }
  gc::Stats spent =
      cost([&] { EXPECT_FLOAT_EQ(gc::read(x).data<float>()[999], expected); });
  EXPECT_EQ(spent.dispatches, 1u);
  EXPECT_EQ(spent.submits, 1u);
  EXPECT_EQ(spent.compiles, 1u);
}

TEST_F(Jit, ScalarsAndSeedsCompileNothing) {
  auto draw = [](int seed) {
    Tensor noise = gc::random::uniform(gc::random::key(seed), {});
    return gc::read(std::move(noise) * 0.5 + seed).item<float>();
  };
  float first = draw(0);
  gc::Stats spent = cost([&] {
    for (int seed = 1; seed < 4; ++seed) {
      float noise = draw(seed) - float(seed);
      EXPECT_NEAR(noise, 0.25, 0.25);
      EXPECT_GT(std::abs(noise - first), 1e-4);
    }
  });
  EXPECT_EQ(spent.compiles, 0u);
}

TEST_F(Jit, EqualLayersWithNumbersShareAKernel) {
  Tensor x = counting({3, 3}), w = counting({3, 3});
  for (int layer = 1; layer <= 3; ++layer)
    x = gc::matmul(x, w) * layer + 1;
  std::string kernels = gc::explain({x}, gc::Stage::Kernel);
  EXPECT_NE(kernels.find("kernel.func"), std::string::npos);
  EXPECT_EQ(kernels.find("kernel.func"), kernels.rfind("kernel.func"));
}

TEST_F(Jit, StoresHeldTensorsButNotTemporaries) {
  Tensor x = counting({4});
  EXPECT_EQ(gc::explain({gc::exp(x + 1) * 2}).find("output1"),
            std::string::npos);
  Tensor held = x + 1;
  EXPECT_NE(gc::explain({gc::exp(held)}).find("output1"), std::string::npos);
  gc::read(gc::exp(held));
  EXPECT_EQ(
      cost([&] { expectValues(gc::read(held), {4}, {1, 2, 3, 4}); }).dispatches,
      0u);
}

TEST_F(Jit, ExplainsEachStage) {
  Tensor y = gc::tanh(counting({4}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "graph.unary tanh",
                      gc::explain({y}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "graph.fusion",
                      gc::explain({y}, gc::Stage::Optimized));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "kernel.func",
                      gc::explain({y}, gc::Stage::Kernel));
  EXPECT_EQ(device.stats().dispatches, 0u);
}

TEST_F(Jit, ASecondProcessCompilesNothing) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // A child runs this test from its start, and inherits the parent's folder.
  setenv("GRAPHC_TEST_SHARED_CACHE", folder.c_str(), /*overwrite=*/0);
  std::string shared = getenv("GRAPHC_TEST_SHARED_CACHE");
  auto child = [&] {
    std::filesystem::remove(folder);
    setenv("GRAPHC_CACHE_DIR", shared.c_str(), 1);
    bool isRight = true;
    for (int n : {3, 5, 7})
      isRight &=
          gc::read(gc::sum(counting({n}) * 2)).item<int>() == n * (n - 1);
    _exit(isRight ? int(gc::stats().compiles) : 99);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(2), "");
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");

  for (const auto &file :
       std::filesystem::directory_iterator(shared + "/programs"))
    std::filesystem::resize_file(file, 100);
  EXPECT_EXIT(child(), testing::ExitedWithCode(2), "");
  unsetenv("GRAPHC_TEST_SHARED_CACHE");
}

TEST_F(Jit, LengthsUpTo256CompileAtMostNineTimes) {
  for (int n = 1; n <= 256; ++n) {
    // The extents n, 4 * n and n + 1 all occur.
    Tensor rows = gc::reshape(counting({4 * n}), {n, 4});
    Tensor column =
        gc::concatenate({gc::reshape(rows, {n, 2, 2}), gc::ones({1, 2, 2})});
    rows = {};
    Tensor total = gc::mean(std::move(column) +
                            gc::reshape(gc::arange(n + 1), {-1, 1, 1}));
    double expected = (2.0 * n * (4 * n - 1) + 4) / (4 * (n + 1)) + n / 2.0;
    ASSERT_NEAR(gc::read(total).item<double>(), expected, expected * 1e-5) << n;
  }
  EXPECT_LE(device.stats().compiles, 9u);
}

TEST_F(Jit, AWrongGuessAboutExtentsOnlyCompilesAgain) {
  // The first two calls suggest that the axes are equal, the next that they
  // differ by one, and the last that nothing broadcasts.
  for (auto [rows, columns, other] : {std::array{2, 2, 2},
                                      {3, 3, 3},
                                      {3, 4, 4},
                                      {2, 4, 4},
                                      {4, 3, 1},
                                      {0, 3, 3}}) {
    std::vector<double> expected;
    for (int i = 0; i < rows * columns; ++i)
      expected.push_back(i + i % other);
    expectValues(gc::read(counting({rows, columns}) + counting({other})),
                 {rows, columns}, expected);
  }
}

TEST_F(Jit, WidenedProgramsAgreeWithExactOnes) {
  auto compute = [](int64_t n, int64_t m) {
    Tensor x = gc::sin(counting({n, m})),
           image = gc::sin(counting({1, 2, n + 2, m + 2}));
    Tensor noise = gc::random::uniform(gc::random::key(1), {m, n});
    gc::Transaction all;
    all.add(gc::softmax(gc::matmul(x, noise)));
    all.add(gc::cumsum(gc::sort(x), 0));
    all.add(gc::sliceUpdate(x, {{n / 2}, {{}, {}, -2}}, gc::var(x)));
    all.add(gc::maxPool(gc::conv(image, counting({3, 2, 2, 2})), {2}));
    all.add(gc::resize(x, {m + 1, 2 * n}));
    all.add(gc::scatter(x, gc::argmax(x, 0), gc::layerNorm(x)[-1], 0));
    return all.read();
  };
  // After two sizes, programs are symbolic.
  for (auto [n, m] : {std::pair(9, 6), {7, 13}})
    compute(n, m);
  for (auto [n, m] : {std::pair(5, 11), {1, 3}}) {
    std::vector<gc::Array> widened = compute(n, m);
    gc::DeviceScope fresh(gc::Device::create());
    std::vector<gc::Array> exact = compute(n, m);
    for (size_t i = 0; i < exact.size(); ++i)
      expectValues(widened[i], exact[i].shape(), exact[i].toVector<double>(),
                   1e-4);
  }
  EXPECT_LE(device.stats().compiles, 3u);
}

TEST_F(Jit, MovingSlicesSharePrograms) {
  Tensor table = counting({64, 2});
  for (int i = 0; i < 64; ++i)
    expectValues(gc::read(table[i]), {2}, {2.0 * i, 2.0 * i + 1});
  EXPECT_LE(device.stats().compiles, 6u);
}

TEST_F(Jit, ExtentsThatCannotBeSymbolsStayExact) {
  for (int taps : {2, 3})
    expectValues(gc::read(gc::conv(counting({1, 1, taps}, 1),
                                   counting({1, 1, taps}, 1))),
                 {1, 1, 1}, {taps == 2 ? 5.0 : 14.0});
}

TEST_F(Jit, ATraceMayBe100000OpsDeep) {
  Tensor one = gc::tensor({1}), x = gc::tensor({0});
  for (int i = 0; i < 100000 / 7; ++i)
    x = gc::abs(-(-(x + one) - one) - one) + one - one;
  EXPECT_GT(device.stats().submits, 0u);
  EXPECT_EQ(gc::read(x).item<int>(), 100000 / 7);
  EXPECT_LE(device.stats().compiles, 4u);
}

TEST_F(Jit, AFunctionMayBe100000OpsDeep) {
  auto deep = gc::jit([](Tensor x, Tensor one) {
    for (int i = 0; i < 100000; ++i)
      x = x + one;
    return x;
  });
  expectValues(gc::read(deep(counting({2}), counting({1}, 1))), {2},
               {100000, 100001}, 0);
  EXPECT_LE(device.stats().compiles, 3u);
}

TEST_F(Jit, AThousandScalarsStack) {
  Tensor x = counting({});
  std::vector<Tensor> parts;
  std::vector<double> expected;
  for (int i = 0; i < 1025; ++i) {
    parts.push_back(x + i);
    expected.push_back(i);
  }
  expectValues(gc::read(gc::stack(std::move(parts))), {1025}, expected);
}

TEST_F(Jit, MemoryIsFlatOver100000Iterations) {
  auto step = gc::jit([](Tensor x) { return x + 1; });
  Tensor x = gc::tensor({0}), one = gc::tensor({1});
  auto iterate = [&](int count) {
    for (int i = 1; i <= count; ++i) {
      x = x + one;
      if (i % 50 == 0)
        gc::read(x = step(x) * gc::tensor({1}));
    }
    return std::pair(device.memoryUsage().reserved, mallinfo2().uordblks);
  };
  auto [deviceBefore, hostBefore] = iterate(5000);
  auto [deviceAfter, hostAfter] = iterate(95000);
  EXPECT_EQ(deviceAfter, deviceBefore);
  // One leaked allocation for each read would be 60,000 bytes.
  EXPECT_LT(hostAfter, hostBefore + 50000);
  EXPECT_EQ(gc::read(x).item<int>(), 102000);
}

TEST_F(Jit, JitTracesOnceForEachShape) {
  int traces = 0;
  Tensor bias = counting({}, 50) * 2;
  auto affine = gc::jit([&](Tensor x, Tensor scale) {
    ++traces;
    return x * scale + bias;
  });
  expectValues(gc::read(affine(counting({2}), 2.0)), {2}, {100, 102});
  bias = 0;
  gc::Stats spent = cost([&] {
    expectValues(gc::read(affine(counting({2}, 1), 3.0)), {2}, {103, 106});
  });
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(spent.compiles, 0u);
  EXPECT_EQ(spent.submits, 1u);
  EXPECT_EQ(spent.dispatches, 1u);
  expectValues(gc::read(affine(counting({3}), 2.0)), {3}, {0, 2, 4});
  EXPECT_EQ(traces, 2);
}

TEST_F(Jit, JitTakesAndReturnsNestedTensors) {
  auto twice = gc::jit([](Tensor x) { return x * 2; });
  auto function =
      gc::jit([&](std::vector<Tensor> list, std::pair<Tensor, Tensor> pair) {
        Tensor total = twice(list[0] + list[1]);
        return std::tuple(std::vector{total, total, pair.first},
                          total + pair.second, Tensor(5));
      });
  Tensor x = counting({2}, 1);
  for (int round = 0; round < 2; ++round) {
    auto [list, sum, five] =
        function(std::vector{x, x + 1}, std::pair(x, x * 10));
    // The call's other results are taken after it has run.
    expectValues(gc::read(sum), {2}, {16, 30});
    Expectations expect;
    expect(list[0], {2}, {6, 10});
    expect(list[1], {2}, {6, 10});
    expect(list[2], {2}, {1, 2});
    expect(five, {}, {5});
    EXPECT_EQ(cost([&] { expect.verify(); }).dispatches, 0u);
  }
}

TEST_F(Jit, ArgumentsOfJitHaveNoValue) {
  Tensor escaped;
  auto reads = gc::jit([&](Tensor x) {
    escaped = x + 1;
    return gc::tensor(gc::read(x));
  });
  EXPECT_REFUSED(reads(counting({2})),
                 "read: the tensor depends on an argument");
  EXPECT_REFUSED(gc::eval(escaped * 2),
                 "eval: the tensor depends on an argument");
  expectValues(gc::read(counting({2}) + 1), {2}, {1, 2});
}

TEST_F(Jit, ABufferThatNobodyHoldsIsReusedInPlace) {
  constexpr int64_t kCount = 1 << 16, kBytes = kCount * 4;
  auto step = gc::jit([](Tensor w, Tensor rate) { return w - rate * w; });
  Tensor w = counting({kCount});
  gc::eval(w);
  for (int i = 0; i < 3; ++i)
    w = step(w, 0.5);
  EXPECT_EQ(gc::read(w).data<float>()[800], 100);
  gc::eval(w = w + 1);
  device.trimMemory();
  w = step(w, 0.5);
  gc::eval(w);
  EXPECT_LT(device.memoryUsage().peak, kBytes * 3 / 2);

  // Neither a handle nor a view may see its value change.
  Tensor held = w, view = gc::reshape(w = step(w, 0.5), {2, -1});
  gc::eval(w);
  gc::eval(view);
  auto [now, before, viewed] = gc::read(w = step(w, 0.5), held, view);
  EXPECT_EQ(before.data<float>()[800], 50.5);
  EXPECT_EQ(viewed.data<float>()[800], 25.25);
  EXPECT_EQ(now.data<float>()[800], 12.625);
}

TEST_F(Jit, OnlyBuffersThatMayShareAnAddressAreAliased) {
  auto aliases = [](const Tensor &result, const std::string &buffers) {
    return gc::explain({result}, gc::Stage::Kernel)
               .find("kernel.aliased = array<i64: " + buffers) !=
           std::string::npos;
  };
  Tensor x = counting({6, 6}), row = counting({6});
  Tensor bytes = gc::astype(counting({7}), gc::DType::I8);
  gc::eval(x, row, bytes);
  EXPECT_TRUE(aliases(x + row, "0, 2>") || aliases(x + row, "1, 2>"));
  EXPECT_FALSE(aliases(gc::transpose(x) + x, ""));
  EXPECT_FALSE(aliases(gc::matmul(x, x), ""));
  // Two threads would read and write one word.
  EXPECT_FALSE(aliases(bytes + bytes, ""));
}

TEST_F(Jit, AKernelThatReadsElsewhereDoesNotWorkInPlace) {
  constexpr int kSide = 96;
  Tensor x = counting({kSide, kSide});
  gc::eval(x);
  x = gc::flip(x) + gc::transpose(x) - x;
  std::vector<double> expected;
  for (int i = 0; i < kSide * kSide; ++i) {
    int transposed = i % kSide * kSide + i / kSide;
    expected.push_back(kSide * kSide - 1 - i + transposed - i);
  }
  expectValues(gc::read(x), {kSide, kSide}, expected);
}

TEST_F(Jit, ASteadyStepIsOneSubmitAndAllocatesNothing) {
  auto step = gc::jit([](Tensor w, Tensor x) {
    Tensor error = gc::matmul(x, w) - 1;
    return std::pair(w - 0.01 * gc::matmul(error, x),
                     gc::mean(gc::square(error)));
  });
  Tensor w = gc::tensor({0.0f, 0.0f}), loss;
  auto train = [&] {
    std::tie(w, loss) = step(w, counting({3, 2}));
    return gc::read(loss).item<float>();
  };
  EXPECT_EQ(train(), 1);
  gc::Stats spent = cost([&] {
    for (int i = 0; i < 20; ++i)
      EXPECT_LT(train(), 0.5);
  });
  EXPECT_EQ(spent.submits, 20u);
  EXPECT_EQ(spent.compiles, 0u);
  EXPECT_EQ(spent.allocations, 0u);
}

TEST_F(Jit, ValidationNamesTheOpThatMadeANaN) {
  Tensor x = gc::tensor({-1.0f, 0.0f});
  auto function =
      gc::jit([](Tensor v) { return gc::isnan(gc::sqrt(v + 0.5)); });
  EXPECT_FALSE(gc::validation());
  expectValues(gc::read(function(x)), {2}, {1, 0});

  gc::setValidation(true);
  EXPECT_REFUSED(gc::read(function(x)),
                 "a NaN in f32[2], made by node \"sqrt.");
  EXPECT_REFUSED(gc::read(gc::tanh(1 / x)),
                 "an infinity in f32[2], made by node \"div.");
  EXPECT_REFUSED(gc::read(x + NAN), "which the program was given");
  expectValues(gc::read(gc::softmax(gc::where(x < 0, -INFINITY, x))), {2},
               {0, 1});

  int calls = 0;
  gc::Timing timing = gc::benchmark(
      [&] {
        ++calls;
        return std::vector{function(x)};
      },
      3);
  EXPECT_EQ(calls, 4);
  EXPECT_LE(timing.minMs, timing.medianMs);
  EXPECT_REFUSED(gc::benchmark([&] { return std::vector{x[5]}; }),
                 "out of range");
  EXPECT_TRUE(gc::validation());
}

TEST_F(Jit, ValidationWarnsOnce) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto child = [&] {
    gc::setValidation(true);
    for (int i = 0; i < 2; ++i)
      gc::read(counting({2}) + i);
    std::filesystem::remove_all(folder);
    _exit(0);
  };
  EXPECT_EXIT(
      child(), testing::ExitedWithCode(0),
      "^graphc: validation is on, so timings are not representative\n$");
}

} // namespace
