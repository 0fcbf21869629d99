// <graphc/compiler.h>, through the shared library.
#include "graphc/compiler.h"
#include "runtime/Program.h"
#include "test/runtime/Expect.h"

#include <gtest/gtest.h>
#include <protozero/pbf_writer.hpp>

#include <future>

using namespace graphc;
using protozero::pbf_writer;

namespace {

/// Adds a ValueInfoProto of f32[n] as field `tag` of a GraphProto.
void addVector(pbf_writer &graph, uint32_t tag, const char *name) {
  pbf_writer info(graph, tag);
  info.add_string(1, name);
  pbf_writer type(info, 2), tensor(type, 1);
  tensor.add_int32(1, 1);
  pbf_writer shape(tensor, 2), dim(shape, 1);
  dim.add_string(2, "n");
}

/// The ONNX model y = op(x).
std::string unaryModel(const char *op) {
  std::string bytes;
  {
    pbf_writer model(bytes);
    model.add_int64(1, 9);
    pbf_writer(model, 8).add_int64(2, 20);
    pbf_writer graph(model, 7);
    addVector(graph, 11, "x");
    addVector(graph, 12, "y");
    pbf_writer node(graph, 1);
    node.add_string(1, "x");
    node.add_string(2, "y");
    node.add_string(4, op);
  }
  return bytes;
}

struct Outcome {
  std::string module, error;
};

Outcome compile(const std::string &onnx,
                const graphc_compile_options *options) {
  graphc_compilation *result =
      graphc_compile_onnx(onnx.data(), onnx.size(), options);
  size_t size = 1;
  const void *module = graphc_compilation_module(result, &size);
  const char *error = graphc_compilation_error(result);
  EXPECT_NE(module == nullptr, error == nullptr);
  EXPECT_EQ(module == nullptr, size == 0);
  Outcome outcome{{static_cast<const char *>(module), size},
                  error ? error : ""};
  graphc_compilation_destroy(result);
  return outcome;
}

const char *const kDims[] = {"n=1..8", nullptr};
const graphc_compile_options kOptions{.size = sizeof(kOptions), .dims = kDims};

runtime::Result<runtime::ModuleRef> open(const Outcome &outcome) {
  return runtime::Module::fromBytes(std::as_bytes(std::span(outcome.module)),
                                    nullptr);
}

TEST(CompilerApi, MakesAModuleThatTheRuntimeRuns) {
  Outcome outcome = compile(unaryModel("Relu"), &kOptions);
  auto module = open(outcome);
  ASSERT_TRUE(module.ok()) << outcome.error << module.status().message();
  auto device = runtime::Device::open();
  ASSERT_TRUE(device.ok()) << device.status().message();
  auto program = runtime::Program::create(*device, *module);
  ASSERT_TRUE(program.ok()) << program.status().message();

  float x[] = {-1, 2, -3, 4, 5};
  runtime::TensorView inputs[] = {{{DType::F32, {5}}, x}};
  auto outputs = program->run(inputs);
  ASSERT_TRUE(outputs.ok()) << outputs.status().message();
  const auto *y = static_cast<const float *>(outputs->front().data);
  EXPECT_EQ(std::vector(y, y + 5), (std::vector<float>{0, 2, 0, 4, 5}));
}

TEST(CompilerApi, MakesAPlanForEachTarget) {
  const char *targets[] = {R"({"name": "wide", "max_workgroup_size": 1024})",
                           "portable", nullptr};
  const char *shapes[] = {"x=3", nullptr};
  graphc_compile_options options{
      .size = sizeof(options), .targets = targets, .shapes = shapes};
  Outcome outcome = compile(unaryModel("Relu"), &options);
  auto module = open(outcome);
  ASSERT_TRUE(module.ok()) << outcome.error;
  ASSERT_EQ((*module)->contents().plans.size(), 2u);
  EXPECT_EQ((*module)->contents().plans[0].required.name, "wide");
  EXPECT_EQ((*module)->contents().inputs[0].extents[0].asConstant(), 3);
}

using CompilerApiWithCache = runtime::CacheFolderTest;

TEST_F(CompilerApiWithCache, TuningAddsThePlanOfTheDevice) {
  graphc_compile_options options = kOptions;
  options.tune = 1;
  Outcome outcome = compile(unaryModel("Relu"), &options);
  auto module = open(outcome);
  ASSERT_TRUE(module.ok()) << outcome.error;
  EXPECT_EQ((*module)->contents().plans.at(0).required.name,
            runtime::findDevice("")->target.name);
  EXPECT_TRUE(std::filesystem::exists(folder / "tuning"));
  EXPECT_EQ((*module)->contents().plans.at(1).required.name, "portable");
}

TEST(CompilerApi, ThreadsGetTheSameBytes) {
  auto work = [] { return compile(unaryModel("Tanh"), &kOptions).module; };
  auto first = std::async(std::launch::async, work);
  std::string second = work();
  EXPECT_FALSE(second.empty());
  EXPECT_EQ(first.get(), second);
}

void expectError(const std::string &onnx, const graphc_compile_options *options,
                 const char *part) {
  std::string error = compile(onnx, options).error;
  EXPECT_NE(error.find(part), std::string::npos) << error;
}

TEST(CompilerApi, FailuresAreMessages) {
  std::string relu = unaryModel("Relu");
  expectError("", &kOptions, "no bytes");
  expectError("not a model", &kOptions, "ONNX");
  expectError(unaryModel("Frobnicate"), &kOptions, "Frobnicate");
  expectError(relu, nullptr, "no upper bound is known for \"n\"");

  graphc_compile_options options{};
  expectError(relu, &options, "options->size");
  const char *wrong[] = {"n=", nullptr};
  options = {.size = sizeof(options), .dims = wrong};
  expectError(relu, &options, "NAME=N");
  options = {.size = sizeof(options), .targets = wrong};
  expectError(relu, &options, "not JSON");
}

} // namespace
