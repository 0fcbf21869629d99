#include "graphc/compiler.h"
#include "test/jit/Fixture.h"
#include "test/jit/OnnxWriter.h"

namespace {

using ModelGrad = Jit;
using Named = std::map<std::string, Tensor>;

/// y = (x * w + b) * half, and z = y * y.
std::string modelBytes() {
  return OnnxWriter()
      .input("x", OnnxWriter::kF32, {"batch", "2"})
      .weight("w", {2, 2}, {1, 2, 3, 4})
      .weight("b", {2}, {10, 20})
      .weight("half", {}, {0.5})
      .node("MatMul", {"x", "w"}, "product")
      .node("Add", {"product", "b"}, "sum")
      .node("Mul", {"sum", "half"}, "y")
      .node("Mul", {"y", "y"}, "z")
      .output("y", OnnxWriter::kF32, {"batch", "2"})
      .output("z", OnnxWriter::kF32, {"batch", "2"})
      .bytes();
}

gc::Model load(const gc::ModelOptions &options = {}) {
  std::string bytes = modelBytes();
  return gc::Model::fromBytes(bytes.data(), bytes.size(), options);
}

TEST_F(ModelGrad, OfParametersAndInputs) {
  for (DType precision : {DType::F32, DType::F16}) {
    gc::Model model = load({.precision = precision});
    Named weights = model.parameters();
    ASSERT_EQ(weights.size(), 2u);
    Tensor x = counting({1, 2}, 1);
    auto loss = [&](const Named &own) {
      std::vector<Tensor> outputs = model({x}, own);
      return gc::sum(outputs[1]) - gc::sum(outputs[0]);
    };
    auto [value, slopes] = gc::jit(gc::valueAndGrad(loss))(weights);
    auto ofInput = gc::grad([&](Tensor v) { return gc::sum(model({v})[0]); });
    Expectations expect;
    expect(value, {}, {273.75});
    expect(slopes.at("b"), {2}, {8, 14.5});
    expect(slopes.at("w"), {2, 2}, {8, 14.5, 16, 29});
    expect(gc::grad(loss)(Named{{"half", 0.5}}).at("half"), {}, {1142});
    expect(ofInput(x), {1, 2}, {1.5, 3.5});
    expect(model({x}, {{"b", gc::zeros({2})}})[0], {1, 2}, {3.5, 5});
    expect.verify();
    bool isHalf =
        gc::explain({loss(weights)}).find("xf16>") != std::string::npos;
    EXPECT_EQ(isHalf, precision == DType::F16);
  }
}

TEST_F(ModelGrad, BatchSizesShareAProgramThatOutlivesTheModel) {
  std::vector<Tensor> slopes;
  {
    gc::Model model = load();
    for (int64_t batch = 9; batch <= 15; ++batch)
      slopes.push_back(gc::grad([&](const Named &own) {
                         return gc::sum(model({counting({batch, 2})}, own)[0]);
                       })(model.parameters())
                           .at("b"));
  }
  gc::Stats all = cost([&] {
    for (size_t i = 0; i < slopes.size(); ++i)
      expectValues(gc::read(slopes[i]), {2}, {(9.0 + i) / 2, (9.0 + i) / 2});
  });
  EXPECT_LE(all.compiles, 2u);
}

TEST_F(ModelGrad, Refusals) {
  gc::Model model = load();
  Tensor x = counting({1, 2});
  EXPECT_REFUSED(model({x}, {{"c", x}}), "there is no float initialiser \"c\"");
  EXPECT_REFUSED(model({x}, {{"b", x}}),
                 "parameter \"b\" is f32[1, 2], but the model has f32[2]");

  std::string onnx = modelBytes();
  const char *dims[] = {"batch=1", nullptr};
  graphc_compile_options options{.size = sizeof options, .dims = dims};
  graphc_compilation *compilation =
      graphc_compile_onnx(onnx.data(), onnx.size(), &options);
  size_t size = 0;
  const void *bytes = graphc_compilation_module(compilation, &size);
  gc::Model module = gc::Model::fromBytes(bytes, size);
  graphc_compilation_destroy(compilation);
  EXPECT_REFUSED(module.parameters(), "a compiled module has no parameters");
  EXPECT_REFUSED(gc::grad([&](Tensor v) { return gc::sum(module({v})[0]); })(x),
                 "cannot be differentiated");
  // What does not depend on the argument may come from a module.
  expectValues(gc::read(gc::grad(
                   [&](Tensor v) { return gc::sum(module({x})[0] * v); })(x)),
               {1, 2}, {6.5, 12});
}

} // namespace
