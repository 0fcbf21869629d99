// ONNX files and modules as functions.
#include "graphc/compiler.h"
#include "lib/jit/DeviceState.h"
#include "test/jit/Fixture.h"
#include "test/jit/OnnxWriter.h"

#include <fstream>
#include <numeric>
#include <thread>

namespace {

constexpr int kF32 = OnnxWriter::kF32, kI64 = OnnxWriter::kI64;

/// y = Log(x * [1, 2, 4]).
std::string modelBytes() {
  return OnnxWriter()
      .input("x", kF32, {"batch", "3"})
      .weight("w", {3}, {1, 2, 4})
      .node("Mul", {"x", "w"}, "scaled")
      .node("Log", {"scaled"}, "y")
      .output("y", kF32, {"batch", "3"})
      .bytes();
}

gc::Model modelOf(const std::string &bytes,
                  const gc::ModelOptions &options = {}) {
  return gc::Model::fromBytes(bytes.data(), bytes.size(), options);
}

std::string save(const std::string &path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

TEST_F(Jit, TracedCodeCallsAnOnnxFile) {
  auto model = gc::Model::load(save(folder + "/m.onnx", modelBytes()));
  auto function = gc::jit([&](Tensor x) { return gc::exp(model({x + 1})[0]); });
  Tensor x = counting({1, 3});
  expectValues(gc::read(function(x)), {1, 3}, {1, 4, 12});
  gc::Stats spent = cost([&] {
    expectValues(gc::read(gc::exp(model({function(x)})[0])), {1, 3},
                 {1, 8, 48});
  });
  EXPECT_EQ(spent.waits, 1u);
  EXPECT_EQ(spent.submits, 1u);
  EXPECT_REFUSED(model({}), "the inputs are \"x\", but the number given is 0");
  EXPECT_REFUSED(model({counting({2, 4})}),
                 "input \"x\" is f32[2, 4], but the model takes f32[batch, 3]");
  EXPECT_REFUSED(model({gc::zeros({1, 3}, DType::I32)}), "is i32[1, 3]");

  gc::setValidation(true);
  EXPECT_REFUSED(gc::read(model({x})),
                 "an infinity in f32[1, 3], made by node \"make_y\" (Log)");
}

TEST_F(Jit, AModelServesARangeOfExtents) {
  std::string path = save(folder + "/m.onnx", modelBytes());
  for (uint64_t compiles : {4, 0}) {
    auto model = gc::Model::load(path);
    gc::Stats spent = cost([&] {
      for (int batch = 1; batch <= 16; ++batch)
        EXPECT_NEAR(gc::read(model({counting({batch, 3}, 1)}))[0]
                        .data<float>()[3 * batch - 1],
                    std::log(12.0 * batch), 1e-5);
    });
    EXPECT_EQ(spent.compiles, compiles);
  }
}

TEST_F(Jit, TracedCodeCallsAModule) {
  std::string onnx = modelBytes();
  const char *dims[] = {"batch=1..2", nullptr};
  graphc_compile_options options{.size = sizeof options, .dims = dims};
  graphc_compilation *compilation =
      graphc_compile_onnx(onnx.data(), onnx.size(), &options);
  size_t size = 0;
  auto *bytes =
      static_cast<const char *>(graphc_compilation_module(compilation, &size));
  auto model = gc::Model::load(save(folder + "/m.gcm", {bytes, size}));
  EXPECT_EQ(gc::Model::fromBytes(bytes, size).outputs()[0].shape->at(0).name,
            "batch");
  EXPECT_REFUSED(gc::Model::fromBytes(bytes, size, {.tune = true}),
                 "compiled already");
  graphc_compilation_destroy(compilation);
  save(folder + "/m.gcm", "");

  expectValues(gc::read(gc::exp(model({gc::ones({2, 3})})[0])), {2, 3},
               {1, 2, 4, 1, 2, 4});
  EXPECT_REFUSED(model({gc::ones({3, 3})}), "compiled for batch in 1..2");
  EXPECT_REFUSED(gc::Model::load(folder + "/missing.onnx"), "missing.onnx");
}

TEST_F(Jit, AModelDescribesItselfAndRunsByName) {
  gc::Model model = modelOf(OnnxWriter()
                                .input("w", kF32, {"2"})
                                .input("x", kF32, {"n", "2"})
                                .input("gain", kF32, {})
                                .weight("w", {2}, {10, 20})
                                .node("Add", {"x", "w"}, "sum")
                                .node("Mul", {"sum", "gain"}, "product")
                                .output("sum", kF32, {"n", "2"})
                                .output("product", kF32, {"n", "2"})
                                .bytes());
  EXPECT_FALSE(device.isOpen());
  ASSERT_EQ(model.inputs().size(), 2u);
  const auto &shape = *model.inputs()[0].shape;
  EXPECT_EQ(std::tie(shape[0].name, shape[0].value, shape[1].value),
            std::tuple("n", -1, 2));
  EXPECT_EQ(model.optionalInputs().at(0).name, "w");
  EXPECT_EQ(model.outputs().at(1).name, "product");
  const gc::Model::Metadata &about = model.metadata();
  EXPECT_EQ(
      std::tie(about.producer, about.domain, about.version, about.description,
               about.graphName),
      std::tuple("a test", "org.example", 3, "a description", "the graph"));
  EXPECT_EQ(about.custom.at("labels"), "cat,dog");

  Tensor x = counting({1, 2}, 1);
  expectValues(gc::read(model({x, 2})[1]), {1, 2}, {22, 44});
  auto chosen = model.run({{"x", x}, {"gain", 3.0}, {"w", gc::ones({2})}},
                          {"product", "sum"});
  expectValues(gc::read(chosen[0]), {1, 2}, {6, 9});
  expectValues(gc::read(chosen[1]), {1, 2}, {2, 3});
  EXPECT_REFUSED(model.run({{"x", x}}), "input \"gain\" is missing");
  EXPECT_REFUSED(model.run({{"x", x}, {"z", x}}), "there is no input \"z\"");
  EXPECT_REFUSED(model.run({{"x", x}, {"gain", 1}}, {"y"}),
                 "there is no output \"y\"");
  EXPECT_REFUSED(model({x, Tensor()}), "input \"gain\" is an undefined");
  EXPECT_REFUSED(modelOf(""), "the model: the file is empty");
}

TEST_F(Jit, ARangeInTheOptionsIsCompiledOnce) {
  gc::Model model = modelOf(modelBytes(), {.dims = {{"batch", {1, 40}}}});
  auto compilesFor = [&](int batch) {
    return cost([&] { gc::read(model({counting({batch, 3}, 1)})); }).compiles;
  };
  EXPECT_EQ(compilesFor(3) + compilesFor(1) + compilesFor(40), 1u);
  EXPECT_EQ(compilesFor(41), 1u);
  EXPECT_REFUSED(modelOf(modelBytes(), {.dims = {{"rows", {1, 4}}}}),
                 "no extent called \"rows\"");
  EXPECT_REFUSED(modelOf(modelBytes(), {.dims = {{"batch", {4, 1}}}}),
                 "4..1 is no range");
  EXPECT_REFUSED(modelOf(modelBytes(), {.bounds = {{"batch", 4}}}),
                 "belongs in dims");
}

TEST_F(Jit, AModelIsSpecialisedOnAValueThatDecidesAShape) {
  std::string bytes = OnnxWriter()
                          .input("x", kF32, {"2", "3"})
                          .input("axes", kI64, {"1"})
                          .node("ReduceSum", {"x", "axes"}, "y")
                          .output("y", kF32, {"a", "b"})
                          .bytes();
  Tensor x = counting({2, 3});
  auto axes = [](int64_t axis) { return gc::tensor({axis}); };
  for (uint64_t compiles : {2, 0}) {
    gc::Model model = modelOf(bytes);
    gc::Stats spent = cost([&] {
      expectValues(gc::read(model({x, axes(0)})[0]), {1, 3}, {3, 5, 7});
      expectValues(gc::read(model({x, axes(1)})[0]), {2, 1}, {3, 12});
      expectValues(gc::read(model({x, axes(0)})[0]), {1, 3}, {3, 5, 7});
    });
    EXPECT_EQ(spent.compiles, compiles);
    auto traced = gc::jit([&](Tensor given) { return model({x, given}); });
    EXPECT_REFUSED(traced(axes(0)), "input \"axes\" decides a shape");
  }
}

TEST_F(Jit, AModelsCacheMayStartEmpty) {
  gc::Model model = modelOf(OnnxWriter()
                                .input("past", kF32, {"n", "2"})
                                .input("x", kF32, {"1", "2"})
                                .node("Concat", {"past", "x"}, "present", 0)
                                .output("present", kF32, {"m", "2"})
                                .bytes());
  for (int sequence = 0; sequence < 2; ++sequence) {
    Tensor cache = counting({0, 2});
    for (int step = 0; step < 3; ++step)
      cache = model({cache, counting({1, 2}, 2.0f * step)})[0];
    expectValues(gc::read(cache), {3, 2}, {0, 1, 2, 3, 4, 5});
  }
}

TEST_F(Jit, AModelsProgramsShareItsWeights) {
  constexpr int kWidth = 1 << 18;
  std::vector<float> table(kWidth);
  std::iota(table.begin(), table.end(), 0.0f);
  auto model = std::optional(modelOf(OnnxWriter()
                                         .input("ids", kI64, {"n"})
                                         .weight("table", {kWidth}, table)
                                         .node("Gather", {"table", "ids"}, "y")
                                         .output("y", kF32, {"n"})
                                         .bytes()));
  for (int count : {1, 3, 7}) {
    Tensor ids = gc::tensor(std::vector<int64_t>(count, 1000 * count));
    expectValues(gc::read((*model)({ids})[0]), {count},
                 std::vector<double>(count, 1000 * count));
  }
  EXPECT_EQ(device.stats().compiles, 3u);
  EXPECT_NEAR(device.memoryUsage().inUse, 4 * kWidth, kWidth);
  model.reset();
  EXPECT_LT(device.memoryUsage().inUse, uint64_t{kWidth});
}

TEST_F(Jit, TheDiskCacheFollowsExternalData) {
  std::string path =
      save(folder + "/m.onnx", OnnxWriter()
                                   .input("x", kF32, {"2"})
                                   .weight("w", {2}, {}, "m.data")
                                   .node("Add", {"x", "w"}, "y")
                                   .output("y", kF32, {"2"})
                                   .bytes());
  for (auto [value, compiles] : {std::pair(5.0f, 1u), {5, 0}, {7, 1}}) {
    const float data[] = {value, value};
    save(folder + "/m.data",
         {reinterpret_cast<const char *>(data), sizeof data});
    uint64_t before = device.stats().compiles;
    expectValues(gc::read(gc::Model::load(path)({counting({2})})[0]), {2},
                 {value, value + 1});
    EXPECT_EQ(device.stats().compiles - before, compiles);
  }
}

TEST_F(Jit, FunctionsAndModelsLetTheirDevicesClose) {
  gc::Model model = modelOf(modelBytes());
  auto function = gc::jit([&](Tensor x) { return gc::exp(model({x + 1})[0]); });
  for (int round = 0; round < 2; ++round) {
    std::weak_ptr<void> context;
    {
      gc::DeviceScope other(gc::Device::create());
      expectValues(gc::read(function(counting({1, 3}))), {1, 3}, {1, 4, 12});
      context =
          gc::detail::Access::state(gc::Device())->stream().device().context();
    }
    EXPECT_TRUE(context.expired());
  }
}

/// Looks up a table that is full of `value`, or else is in `location`.
std::string tableBytes(float value, int64_t size,
                       const char *location = nullptr) {
  return OnnxWriter()
      .input("ids", kI64, {"n"})
      .weight("table", {size}, std::vector(location ? 0 : size, value),
              location)
      .node("Gather", {"table", "ids"}, "y")
      .output("y", kF32, {"n"})
      .bytes();
}

float lookUp(const gc::Model &model, int count) {
  return gc::read(model({gc::tensor(std::vector<int64_t>(count, 5000))}))[0]
      .data<float>()[0];
}

TEST_F(Jit, ASmallModelOutlivesItsFile) {
  std::string path = save(folder + "/m.onnx", tableBytes(1, 8192));
  auto model = gc::Model::load(path);
  save(path, tableBytes(2, 8192));
  EXPECT_EQ(lookUp(model, 1), 1);
  save(path, "");
  EXPECT_EQ(lookUp(model, 2), 1);
}

TEST_F(Jit, ALargeModelNoticesThatItsFileWasWrittenTo) {
  // An unknown field of 2^25 bytes makes the file large.
  std::string bytes = tableBytes(1, 8192) + "\xfa\x7f\x80\x80\x80\x10";
  std::string path = save(folder + "/m.onnx", bytes), moved = path + ".old";
  std::filesystem::resize_file(path, bytes.size() + (1 << 25));
  auto model = gc::Model::load(path);
  std::filesystem::rename(path, moved);
  save(path, tableBytes(2, 8192));
  EXPECT_EQ(lookUp(model, 1), 1);
  save(moved, "");
  EXPECT_REFUSED(lookUp(model, 2), "m.onnx has changed since");
  EXPECT_EQ(lookUp(model, 1), 1);
}

TEST_F(Jit, AModelNoticesThatItsExternalDataChanged) {
  std::string path = save(folder + "/m.onnx", tableBytes(0, 8192, "m.data"));
  std::string data = folder + "/m.data";
  auto fill = [&](float value) {
    std::vector<float> table(8192, value);
    save(data,
         {reinterpret_cast<const char *>(table.data()), 4 * table.size()});
  };
  fill(1);
  // Two writes within one tick of the clock would have the same time.
  std::filesystem::last_write_time(
      data, std::filesystem::last_write_time(data) - std::chrono::hours(1));
  auto model = gc::Model::load(path);
  EXPECT_EQ(lookUp(model, 1), 1);
  fill(2);
  EXPECT_REFUSED(lookUp(model, 2), "m.data has changed since");
  EXPECT_EQ(lookUp(model, 1), 1);
  EXPECT_EQ(lookUp(gc::Model::load(path), 2), 2);
}

TEST_F(Jit, ThreadsShareAModel) {
  gc::Model model = modelOf(modelBytes());
  gc::Device other = gc::Device::create();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread)
    threads.emplace_back([&, thread] {
      gc::DeviceScope own(thread % 2 ? other : device);
      for (int batch = 1; batch <= 4; ++batch)
        EXPECT_NEAR(gc::read(model({counting({batch, 3}, 1.0f + thread)}))[0]
                        .data<float>()[3 * batch - 1],
                    std::log(4.0 * (3 * batch + thread)), 1e-5);
    });
}

TEST_F(Jit, TheOptionsChoosePrecisionAndFusion) {
  for (bool fusion : {true, false}) {
    gc::Model model = modelOf(modelBytes(), {.fusion = fusion});
    Tensor y = model({counting({1, 3}, 1)})[0];
    EXPECT_EQ(cost([&] { gc::eval(y); }).dispatches > 1, !fusion);
    expectValues(gc::read(y), {1, 3}, {0, std::log(4), std::log(12)});
  }
  // The nearest f16 to 2049 is 2048.
  std::string bytes = OnnxWriter()
                          .input("x", kF32, {"1", "64"})
                          .weight("w", {64, 64}, std::vector(4096, 2049.0f))
                          .node("MatMul", {"x", "w"}, "y")
                          .output("y", kF32, {"1", "64"})
                          .bytes();
  Tensor x = gc::astype(counting({1, 64}) == 0, DType::F32);
  for (auto [precision, value] :
       {std::pair(DType::F32, 2049.0), {DType::F16, 2048.0}})
    expectValues(gc::read(modelOf(bytes, {precision})({x})[0]), {1, 64},
                 std::vector(64, value));
  EXPECT_REFUSED(modelOf(bytes, {DType::I8}), "the precision is f32 or f16");
}

} // namespace
