// Quantised tensors in the tensor API.
#include "test/jit/Fixture.h"

#include <random>

namespace {

Tensor noise(const Shape &shape, unsigned seed = 1) {
  size_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  std::mt19937 generator(seed);
  std::vector<float> values(count);
  for (float &value : values)
    value = float(generator() % 2001) / 500 - 1;
  return gc::tensor(values, shape);
}

TEST_F(Jit, QuantizeGivesKnownCodes) {
  Tensor x = gc::tensor({-1.0f, 0.0f, 6.5f, 3.0f, 30.0f, 0.0f}, {2, 3});
  gc::QuantizedArray q = gc::read(gc::quantize(x, {4, 0}));
  expectValues(q.scales, {2, 1}, {0.5, 2});
  expectValues(q.zeroPoints, {2, 1}, {2, 0});
  expectValues(q.codes, {2, 2}, {0x20, 0x0f, 0xf2, 0x00});
  expectValues(gc::dequantize(q), {2, 3}, {-1, 0, 6.5, 4, 30, 0});
}

TEST_F(Jit, QuantizedValuesAreWithinHalfAStep) {
  // The values span 4, and both the last block and the last byte are ragged.
  Tensor x = noise({5, 37});
  std::vector<double> exact = gc::read(x).toVector<double>();
  struct Case {
    gc::QuantizeOptions options;
    Shape groups;
  };
  for (const Case &c : {Case{{8}, {1, 1}}, Case{{8, -1}, {1, 37}},
                        Case{{4, 1, 8}, {5, 5}}, Case{{4, 0, 2}, {3, 37}}}) {
    gc::QuantizedTensor q = gc::quantize(x, c.options);
    auto [packed, values] = gc::read(q, gc::dequantize(q));
    EXPECT_EQ(packed.scales.shape(), c.groups);
    expectValues(gc::dequantize(packed), {5, 37}, values.toVector<double>());
    double halfStep = 2.0 / ((1 << c.options.bits) - 1);
    for (size_t i = 0; i < exact.size(); ++i)
      ASSERT_NEAR(values.data<float>()[i], exact[i], halfStep * 1.001);
  }
}

TEST_F(Jit, QuantizeKeepsZerosAndNan) {
  Tensor x =
      gc::astype(gc::tensor({0.0f, 0.0f, NAN, 1.0f}, {2, 2}), DType::F16);
  gc::Array values = gc::read(gc::dequantize(gc::quantize(x, {8, 0})));
  EXPECT_EQ(values.dtype(), DType::F16);
  EXPECT_EQ(values.toVector<float>()[1], 0);
  EXPECT_TRUE(std::isnan(values.toVector<float>()[2]));
}

TEST_F(Jit, AProductReadsItsWeightsPacked) {
  gc::QuantizedArray host =
      gc::read(gc::quantize(noise({200, 96}), {4, 1, 32}));
  gc::QuantizedTensor w = gc::tensor(host);
  Tensor floats = gc::tensor(gc::dequantize(host));
  for (int64_t rows : {1, 300}) {
    Tensor x = noise({rows, 96}, 2);
    gc::Array want = gc::read(gc::matmul(x, gc::transpose(floats)));
    Tensor y = gc::matmul(x, w, /*transposed=*/true);
    EXPECT_EQ(cost([&] { gc::eval(y); }).dispatches, 1);
    expectValues(gc::read(y), {rows, 200}, want.toVector<double>(), 1e-4);
  }
}

TEST_F(Jit, OneSubmitReadsQuantizedTensorsBesideOthers) {
  Tensor x = noise({6, 16});
  gc::eval(x);
  gc::QuantizedTensor q = gc::quantize(x, {4, -1, 8});
  gc::Transaction transaction;
  size_t best = transaction.add(gc::argmax(x, -1));
  gc::Quantized<size_t> packed = transaction.add(q);
  std::vector<gc::Array> results;
  gc::Stats stats = cost([&] { results = transaction.read(); });
  EXPECT_EQ(stats.submits, 1);
  EXPECT_EQ(stats.waits, 1);
  EXPECT_EQ(results[best].shape(), Shape{6});

  auto future = gc::readAsync(gc::sum(x), q, x > 0);
  auto [sum, again, positive] = future.get();
  EXPECT_TRUE(future.ready());
  EXPECT_EQ(sum.size(), 1);
  EXPECT_EQ(positive.dtype(), DType::Bool);
  expectValues(gc::dequantize(gc::resultAt(results, packed)), {6, 16},
               gc::dequantize(again).toVector<double>());
}

TEST_F(Jit, QuantizeRefusesWhatDoesNotFit) {
  Tensor x = noise({4, 6});
  EXPECT_REFUSED(gc::quantize(x, {3}), "bits is 3, but must be 4 or 8");
  EXPECT_REFUSED(gc::quantize(x, {4, {}, 2}), "blocks need an axis");
  EXPECT_REFUSED(gc::quantize(x, {4, 2}), "quantize: ");
  EXPECT_REFUSED(gc::quantize(gc::arange(4)), "it takes floats, not i32");
  gc::QuantizedTensor q = gc::quantize(x, {4, 1, 2});
  q.bits = 8;
  EXPECT_REFUSED(gc::dequantize(q), "the codes are u8[4, 3], but [4, 6] in 8 "
                                    "bits needs u8[4, 6]");
}

} // namespace
