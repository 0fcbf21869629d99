// Users' kernels as operations: their numbers, and what they cost.
#include "test/jit/Fixture.h"
#include "test/shader/Kernels.h"

#include <fstream>

namespace {

using Kernels = Jit;

TEST_F(Kernels, ReadConstantsAndTrueLengths) {
  gc::Kernel kernel = gc::Kernel::fromGlsl(R"(
    layout(local_size_x = 4, local_size_y = 2) in;
    struct Pair { vec2 first; int second, third; };
    layout(binding = 7) readonly buffer A { vec4 quads[]; };
    layout(binding = 0) writeonly buffer Out { float out_[]; };
    layout(binding = 2) readonly buffer B { float head[3]; float tail[]; } b;
    layout(binding = 8) uniform C { vec4 fixed_; };
    layout(binding = 9) readonly buffer D { Pair pairs[]; };
    layout(push_constant) uniform P {
      int whole; uint count; bool flag; vec3 point; mat2 matrix; float real;
    };
    float last() { return quads[quads.length() - 1].w * real; }
    void main() {
      if (gl_GlobalInvocationID != uvec3(7, 1, 2)) return;
      Pair pair = pairs[1];
      float all[] = {quads.length(), b.tail.length(), out_.length(), last(),
        b.head[2], b.tail[1], fixed_.z, whole, count, float(flag), point.z,
        matrix[1][0], pair.first.y, gl_NumWorkGroups.x};
      for (int i = 0; i < all.length(); ++i) out_[i] = all[i];
    })");
  Tensor out = kernel(
      {counting({8}), counting({3, 4}, 1), counting({4}, 20), counting({2, 4})},
      {{{{14}}},
       {5, 1, 3},
       {{"whole", -7},
        {"count", 9},
        {"flag", true},
        {"point", counting({3}, 40)},
        {"matrix", counting({2, 2}, 50)},
        {"real", gc::sum(counting({2}, 1))}}})[0];
  expectValues(gc::read(out), {14},
               {3, 5, 14, 36, 2, 4, 22, -7, 9, 1, 42, 52, 5, 2});
}

TEST_F(Kernels, AreOneDispatchBetweenFusedNeighbours) {
  Tensor x = counting({3, 5});
  gc::eval(x);
  gc::Array result;
  gc::Stats spent = cost([&] {
    Tensor y =
        gc::abs(gc::reshape(scale(gc::flatten(x * 2 + 1), 3), {5, 3})) - 1;
    result = gc::read(y);
  });
  EXPECT_EQ(spent.dispatches, 3u);
  EXPECT_EQ(spent.submits, 1u);
  EXPECT_EQ(spent.compiles, 1u);
  expectValues(result, {5, 3},
               {2, 8, 14, 20, 26, 32, 38, 44, 50, 56, 62, 68, 74, 80, 86});
  EXPECT_EQ(cost([&] { gc::read(scale(x, 2)); }).dispatches, 1u);
}

TEST_F(Kernels, CompileOncePerPowerOfTwo) {
  auto step = gc::jit(
      [](Tensor x, Tensor factor) { return gc::sum(scale(x + 1, factor)); });
  gc::Stats spent = cost([&] {
    for (int n = 65; n <= 256; n += 7)
      ASSERT_EQ(gc::read(step(counting({n}), n)).item<float>(),
                n * n * (n + 1) / 2);
  });
  EXPECT_EQ(spent.compiles, 3u);
}

TEST_F(Kernels, AddAtomicallyIntoZeros) {
  gc::Kernel kernel = gc::Kernel::fromGlsl(kHistogram);
  // More than one run, so that the later ones find used memory.
  for (int n : {1001, 1001, 700, 0}) {
    auto out =
        kernel({counting({n})},
               {{{{3}, DType::U32, true}, {{3}, DType::F32, true}}, {n}});
    Tensor doubled = out[1] * 2;
    out.pop_back();
    std::vector<double> counts(3), sums(3);
    for (int i = 0; i < n; ++i) {
      counts[i % 3] += 1;
      sums[i % 3] += 2 * i;
    }
    auto [left, right] = gc::read(out[0], doubled);
    expectValues(left, {3}, counts, 0);
    expectValues(right, {3}, sums, 0);
  }
}

TEST_F(Kernels, RunOnceHoweverTheirResultsAreRead) {
  gc::Kernel kernel = gc::Kernel::fromGlsl(kHistogram);
  auto run = [&] {
    return kernel({counting({5})},
                  {{{{3}, DType::U32, true}, {{3}, DType::F32, true}}, {5}});
  };
  std::vector<Tensor> out = run();
  expectValues(gc::read(out[1]), {3}, {3, 5, 2});
  gc::Array counts;
  EXPECT_EQ(cost([&] { counts = gc::read(out[0]); }).dispatches, 0u);
  expectValues(counts, {3}, {2, 2, 1});

  // One result is needed before a call, and the other after it.
  auto twice = gc::jit([](Tensor x) { return x * 2; });
  out = run();
  Tensor both = twice(out[0]) + out[1];
  out.clear();
  EXPECT_EQ(
      cost([&] { expectValues(gc::read(both), {3}, {7, 9, 4}); }).dispatches,
      5u);
}

TEST_F(Kernels, SeeTheDeclaredLayoutBetweenConvolutions) {
  gc::Kernel positions = gc::Kernel::fromGlsl(R"(
    layout(local_size_x = 32) in;
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) writeonly buffer Y { float y[]; };
    void main() {
      uint i = gl_GlobalInvocationID.x;
      if (i < y.length()) y[i] = x[i] + i;
    })");
  Tensor x = counting({2, 3, 4, 5}), w = counting({3, 3, 1, 1}, -4);
  Tensor mine =
      gc::conv(positions({gc::conv(x, w)}, {{{x.shape()}}, {120}})[0], w);
  auto [actual, expected] = gc::read(mine, gc::conv(gc::conv(x, w) + x, w));
  expectValues(actual, x.shape(), expected.toVector<double>());
}

TEST_F(Kernels, ShareMemoryAndUseSubgroups) {
  gc::Kernel kernel = gc::Kernel::fromGlsl(R"(
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_EXT_scalar_block_layout : require
    layout(constant_id = 0) const uint kThreads = THREADS;
    layout(local_size_x = THREADS) in;
    layout(scalar, binding = 0) readonly buffer X { vec3 points[]; };
    layout(binding = 1) writeonly buffer Y { float total[3]; };
    shared vec3 parts[kThreads / 2 * 2];
    void main() {
      uint i = gl_LocalInvocationIndex;
      parts[gl_SubgroupID] = subgroupAdd(i < points.length() ? points[i] : vec3(0));
      barrier();
      if (i >= 3) return;
      float sum = 0;
      for (uint j = 0; j < gl_NumSubgroups; ++j) sum += parts[j][i];
      total[i] = sum;
    })",
                                           "total", {{"THREADS", "64"}});
  expectValues(gc::read(kernel({counting({37, 3})}, {{{{3}}}, {1}})[0]), {3},
               {1998, 2035, 2072});
}

TEST_F(Kernels, TakeNarrowTypesAndNoInputs) {
  gc::Kernel narrow = gc::Kernel::fromGlsl(R"(
    #extension GL_EXT_shader_8bit_storage : require
    #extension GL_EXT_shader_16bit_storage : require
    layout(binding = 0) readonly buffer M { uint8_t mask[]; };
    layout(binding = 1) buffer Y { float16_t y[]; };
    void main() {
      uint i = gl_GlobalInvocationID.x;
      if (uint(mask[i]) != 0) y[i] = float16_t(i + 0.5);
    })");
  expectValues(gc::read(narrow({counting({5}) > 2},
                               {{{{5}, DType::F16, true}}, {5}})[0]),
               {5}, {0, 0, 0, 3.5, 4.5});
  gc::Kernel source = gc::Kernel::fromGlsl(R"(
    layout(binding = 0) buffer I { int whole[]; };
    layout(binding = 0) buffer F { float real[]; };
    void main() { whole[0] = 0x40000000; real[1] = 3; })");
  expectValues(gc::read(source({}, {{{{2}}}, {1}})[0] + 1), {2}, {3, 4});
}

TEST_F(Kernels, LoadFilesWithIncludes) {
  std::ofstream(folder + "/twice.glsl") << "float twice(float x) {\n"
                                           "  return TWO * x;\n}\n";
  std::ofstream(folder + "/double.comp") << R"(#version 450
    #include "twice.glsl"
    layout(binding = 0) readonly buffer X { float x; };
    layout(binding = 1) writeonly buffer Y { float y; };
    void main() { y = twice(x); })";
  gc::Kernel kernel = gc::Kernel::load(folder + "/double.comp", {{"TWO", "2"}});
  EXPECT_EQ(kernel.name(), "double");
  expectValues(gc::read(kernel({21.0f}, {{{Shape{}}}, {1}})[0]), {}, {42});
  EXPECT_REFUSED(gc::Kernel::load(folder + "/double.comp"),
                 "twice.glsl:2: 'TWO' : undeclared identifier\n"
                 "    2 | return TWO * x;");
  EXPECT_REFUSED(gc::Kernel::load(folder + "/none.comp"), "none.comp");
}

// Before 1.3, SPIR-V declares buffers in another way. From 1.4 on, entry points
// list them.
TEST_F(Kernels, LoadSpirvOfEachVersion) {
  std::string source = folder + "/scale.comp", binary = folder + "/scale.spv";
  std::ofstream(source) << "#version 450\n" << kScale;
  for (std::string flags : {"vulkan1.0", "vulkan1.1 -g", "vulkan1.2 -Os",
                            "vulkan1.0 -e entry --source-entrypoint main"}) {
    ASSERT_EQ(std::system(("glslangValidator --quiet --target-env " + flags +
                           " " + source + " -o " + binary)
                              .c_str()),
              0);
    Tensor y = gc::Kernel::load(binary)({counting({3})},
                                        {{{{3}}}, {3}, {{"factor", 1.5}}})[0];
    expectValues(gc::read(y), {3}, {0, 1.5, 3});
  }
}

} // namespace
