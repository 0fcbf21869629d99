// ONNX files and modules as functions.
#include "graphc/compiler.h"
#include "test/jit/Fixture.h"

#include <fstream>
#include <protozero/pbf_writer.hpp>

namespace {

/// y = Log(x * [1, 2, 4]) for x of [batch, 3], by ONNX's field numbers.
std::string modelBytes() {
  using Message = protozero::pbf_writer;
  std::string bytes;
  Message model(bytes);
  model.add_int64(1, 8);
  Message(model, 8).add_int64(2, 17);
  Message graph(model, 7);
  auto addNode = [&](const char *type, std::vector<const char *> inputs,
                     const char *output) {
    Message node(graph, 1);
    for (const char *input : inputs)
      node.add_string(1, input);
    node.add_string(2, output);
    node.add_string(3, std::string("make_") + output);
    node.add_string(4, type);
  };
  addNode("Mul", {"x", "w"}, "scaled");
  addNode("Log", {"scaled"}, "y");
  {
    const float values[] = {1, 2, 4};
    Message weight(graph, 5);
    weight.add_int64(1, 3);
    weight.add_int32(2, 1);
    weight.add_packed_float(4, values, values + 3);
    weight.add_string(8, "w");
  }
  for (auto [field, name] : {std::pair(11, "x"), {12, "y"}}) {
    Message port(graph, field);
    port.add_string(1, name);
    Message type(port, 2), tensor(type, 1);
    tensor.add_int32(1, 1);
    Message shape(tensor, 2);
    Message(shape, 1).add_string(2, "batch");
    Message(shape, 1).add_int64(1, 3);
  }
  graph.commit();
  return bytes;
}

std::string save(const std::string &path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

TEST_F(Jit, TracedCodeCallsAnOnnxFile) {
  auto model = gc::Model::load(save(folder + "/m.onnx", modelBytes()));
  EXPECT_EQ(model.inputNames(), std::vector<std::string>{"x"});
  auto function = gc::jit([&](Tensor x) { return gc::exp(model({x + 1})[0]); });
  Tensor x = counting({1, 3});
  expectValues(gc::read(function(x)), {1, 3}, {1, 4, 12});
  gc::Stats spent = cost([&] {
    expectValues(gc::read(gc::exp(model({function(x)})[0])), {1, 3},
                 {1, 8, 48});
  });
  EXPECT_EQ(spent.waits, 1u);
  EXPECT_EQ(spent.submits, 1u);
  EXPECT_REFUSED(model({}), "the model's inputs are [x]");
  EXPECT_REFUSED(model({counting({2, 4})}), "axis 1 is given as 4");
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
  GraphcCompileOptions options{.size = sizeof options, .dims = dims};
  GraphcCompilation *compilation =
      graphc_compile_onnx(onnx.data(), onnx.size(), &options);
  size_t size = 0;
  auto *bytes =
      static_cast<const char *>(graphc_compilation_module(compilation, &size));
  auto model = gc::Model::load(save(folder + "/m.gcm", {bytes, size}));
  graphc_compilation_destroy(compilation);

  expectValues(gc::read(gc::exp(model({gc::ones({2, 3})})[0])), {2, 3},
               {1, 2, 4, 1, 2, 4});
  EXPECT_REFUSED(model({gc::ones({3, 3})}), "compiled for batch in 1..2");
  EXPECT_REFUSED(gc::Model::load(folder + "/missing.onnx"), "missing.onnx");
}

} // namespace
