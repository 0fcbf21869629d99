// What is wrong with a kernel or its call is said in the user's terms.
#include "test/jit/Fixture.h"
#include "test/shader/Kernels.h"

namespace {

using Refusals = Jit;

/// A kernel with these declarations, and an output `y`.
gc::Kernel declaring(const std::string &text, const std::string &code = "") {
  return gc::Kernel::fromGlsl(
      text +
          "\nlayout(binding = 9) buffer Y { float y[]; };\n"
          "void main() { y[0] = 1; " +
          code + " }",
      "mine");
}

TEST_F(Refusals, QuoteTheLineOfGlsl) {
  EXPECT_EQ(errorOf([] {
              gc::Kernel::fromGlsl("#version 450\nvoid main() {\n  x = 1;\n}",
                                   "mine", {{"A", "1"}});
            }),
            "mine:3: 'x' : undeclared identifier\n    3 | x = 1;");
  EXPECT_REFUSED(gc::Kernel::fromGlsl(""), "entry point");
  EXPECT_REFUSED(gc::Kernel::fromGlsl("#include \"none.glsl\"\n"), "none.glsl");
}

TEST_F(Refusals, NameWhatAKernelCannotHave) {
  EXPECT_REFUSED(gc::Kernel::fromSpirv({}), "it is not SPIR-V");
  EXPECT_REFUSED(gc::Kernel::fromSpirv({0x07230203, 0x10000, 0, 9, 0, 7}),
                 "it is not valid SPIR-V");
  EXPECT_REFUSED(gc::Kernel::fromGlsl("void main() {}"), "it has no output");
  EXPECT_REFUSED(declaring("layout(binding = 0) uniform sampler2D photo;"),
                 "kernel \"mine\": \"photo\" is an image or a sampler");
  EXPECT_REFUSED(declaring("layout(binding = 0) buffer P { vec3 points[]; };"),
                 "\"points\" (binding 0) has 4 bytes of padding");
  EXPECT_REFUSED(declaring("layout(binding = 0) buffer B { float x; } b[2];"),
                 "\"b\" (binding 0) must be one block");
  EXPECT_REFUSED(declaring("layout(push_constant) uniform P { int list[2]; };"),
                 "the push constant \"list\" must be a scalar");
}

TEST_F(Refusals, CompareOperandsWithBindings) {
  gc::Kernel kernel = gc::Kernel::fromGlsl(kScale, "scale");
  Tensor x = counting({6});
  auto with = [&](std::map<std::string, Tensor> constants) {
    return kernel({x}, {{{{6}}}, {6}, std::move(constants)});
  };
  EXPECT_REFUSED(kernel({x, x}, {{{{6}}}, {6}}),
                 "kernel \"scale\": it was given 2 inputs, but has 1: \"x\" "
                 "(binding 0)");
  EXPECT_REFUSED(kernel({x}, {{}, {6}}), "it was given 0 outputs, but has 1");
  EXPECT_REFUSED(kernel({gc::arange(6)}, {{{{6}}}, {6}}),
                 "input 0 is i32[6], but \"x\" (binding 0) holds f32");
  EXPECT_REFUSED(kernel({x}, {{{{6}, DType::F16}}, {6}}),
                 "output 0 is f16[6], but \"y\" (binding 1) holds f32");
  EXPECT_REFUSED(kernel({x}, {{{{-1}}}, {6}}), "negative extent");
  EXPECT_REFUSED(kernel({x}, {{{{6}}}, {}}), "the grid is []");
  EXPECT_REFUSED(kernel({x}, {{{{6}}}, {6, -1}}), "the grid is [6, -1]");
  EXPECT_REFUSED(with({}), "the push constant \"factor\" needs a value");
  EXPECT_REFUSED(with({{"scale", 1}}),
                 "no push constant \"scale\", only factor");
  EXPECT_REFUSED(with({{"factor", x}}), "is 1 of f32, but was given f32[6]");
  EXPECT_REFUSED(
      with({{"factor", gc::ones({}, DType::F32, gc::Device::create())}}),
      "different devices");

  gc::Kernel counted =
      declaring("layout(push_constant) uniform P { uint n; };");
  EXPECT_REFUSED(counted({}, {{{{1}}}, {1}, {{"n", 1.5}}}), "is 1 of u32");
  EXPECT_REFUSED(counted({}, {{{{1}}}, {1}, {{"n", -1}}}), "does not fit u32");
  EXPECT_REFUSED(
      declaring("layout(binding = 0) readonly buffer X { vec4 x[]; };")(
          {x}, {{{{1}}}, {1}}),
      "takes a multiple of 16 bytes, not 24");
  EXPECT_REFUSED(declaring("layout(binding = 0) uniform X { mat4 view; };")(
                     {x}, {{{{1}}}, {1}}),
                 "takes 64 bytes, not 24");
  EXPECT_REFUSED(declaring("layout(binding = 0) buffer X { float x[]; };")(
                     {}, {{{{1}}, {{1}}}, {1}}),
                 "\"x\" (binding 0) is never written");
  EXPECT_REFUSED(gc::Kernel::fromGlsl(kHistogram)(
                     {x}, {{{{3}, DType::U32, true}, {{3}}}, {6}}),
                 "\"sums\" (binding 2) is changed atomically");
}

TEST_F(Refusals, CompareNeedsWithTheDevice) {
  auto run = [](const gc::Kernel &kernel, Shape grid = {1}) {
    return gc::read(kernel({}, {{{{1}}}, std::move(grid)})[0]);
  };
  EXPECT_REFUSED(
      run(declaring("layout(local_size_x = 64, local_size_y = 64) in;")),
      "kernel \"mine\" needs 4096 invocations in a workgroup");
  EXPECT_REFUSED(run(declaring("shared vec3 all[100000];")),
                 "needs 1600000 bytes of shared memory");
  EXPECT_REFUSED(run(declaring(""), {1, 70000}), "needs 70000 workgroups");
  EXPECT_REFUSED(
      run(declaring("#extension GL_KHR_shader_subgroup_quad : require",
                    "y[0] = subgroupQuadSwapDiagonal(y[0]);")),
      "needs GroupNonUniformQuad");
  expectValues(run(declaring("")), {1}, {1});
}

} // namespace
