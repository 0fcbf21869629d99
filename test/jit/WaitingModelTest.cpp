// Models whose shapes depend on data.
#include "test/jit/Fixture.h"
#include "test/jit/OnnxWriter.h"

namespace {

constexpr int kF32 = OnnxWriter::kF32, kI64 = OnnxWriter::kI64;

/// The positive elements of `x`.
gc::Model positives() {
  std::string bytes = OnnxWriter()
                          .input("x", kF32, {"n"})
                          .weight("zero", {1}, {0})
                          .node("Greater", {"x", "zero"}, "keep")
                          .node("Compress", {"x", "keep"}, "y")
                          .output("y", kF32, {"count"})
                          .bytes();
  return gc::Model::fromBytes(bytes.data(), bytes.size());
}

TEST_F(Jit, AModelThatWaitsGivesTheTrueShapes) {
  gc::Model model = positives();
  Tensor x = counting({5});
  expectValues(gc::read(model({x - 2})[0] * 2), {2}, {2, 4});
  gc::Stats spent =
      cost([&] { expectValues(gc::read(model({x})[0]), {4}, {1, 2, 3, 4}); });
  EXPECT_EQ(spent.compiles, 0u);
  EXPECT_EQ(model({x - 9})[0].shape(), gc::Shape{0});
  expectValues(gc::read(model({counting({3})})[0]), {2}, {1, 2});
}

TEST_F(Jit, AModelThatWaitsIsRefusedUnderJit) {
  gc::Model model = positives();
  auto function = gc::jit([&](Tensor x) { return model({std::move(x)})[0]; });
  EXPECT_REFUSED(function(counting({5})), "(Compress) makes the program wait");
}

TEST_F(Jit, TheOptionsBoundAComputedSize) {
  std::string bytes = OnnxWriter()
                          .input("x", kI64, {"300"})
                          .node("ReduceMax", {"x"}, "n")
                          .node("ConstantOfShape", {"n"}, "y")
                          .output("y", kF32, {"size"})
                          .bytes();
  gc::ModelOptions options;
  options.bounds["make_y.size"] = 299;
  auto model = gc::Model::fromBytes(bytes.data(), bytes.size(), options);
  Tensor x = gc::astype(counting({300}), gc::DType::I64);
  EXPECT_REFUSED(model({x + 1}), "makes make_y.size 300");
  EXPECT_EQ(model({x})[0].shape(), gc::Shape{299});

  options.bounds["make_y.size"] = -1;
  EXPECT_REFUSED(gc::Model::fromBytes(bytes.data(), bytes.size(), options),
                 "-1 is no bound");
  EXPECT_REFUSED(gc::Model::fromBytes(bytes.data(), bytes.size(),
                                      {.dims = {{"make_y.size", {0, 299}}}}),
                 "no extent called");
}

TEST_F(Jit, AModelThatWaitsMayRunOutOfMemory) {
  gc::Model model = positives();
  Tensor x = gc::ones({1 << 20});
  gc::eval(x);
  device.trimMemory();
  device.setMemoryLimit(device.memoryUsage().reserved + (1 << 20));
  EXPECT_THROW(model({x}), gc::OutOfMemory);
  device.setMemoryLimit(1 << 30);
  EXPECT_EQ(model({x})[0].shape(), gc::Shape{1 << 20});
}

} // namespace
