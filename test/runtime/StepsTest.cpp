#include "runtime/Steps.h"
#include "test/runtime/Expect.h"

namespace graphc::runtime {
namespace {

using Kind = Step::Kind;
using Op = Expression::Op;

/// Runs dispatch 0 `n` times, reads `count`, and writes f32[count, i].
ModuleContents sample() {
  Expression n = Expression::symbol(0), i = Expression::symbol(1),
             count = Expression::symbol(2), one = Expression::constant(1);
  Expression left = Expression::binary(
      Op::Add, n, Expression::binary(Op::Mul, i, Expression::constant(-1)));
  Plan plan{.arenaBytes = 256};
  plan.kernels = {{"kernel", {0x07230203, 1, 2, 3, 4, 5}, 64}};
  plan.dispatches = {
      {.tabled = {{Parameter::Kind::Arena, 0, i}}, .tableCount = 9},
      {.tabled = {{Parameter::Kind::Output}}}};
  plan.checks = {{false, count, n, "too many"}};
  plan.steps = {
      {Kind::Assign, 0, 0, {1}, {Expression()}},
      {Kind::Jump, 5, 0, {}, {left}},
      {Kind::Run, 0, 1},
      {Kind::Assign, 0, 0, {1}, {Expression::binary(Op::Add, i, one)}},
      {Kind::Jump, 1, 0, {}, {Expression()}, {"again", "Loop"}},
      {Kind::Read, 248, 0, {2}, {}, {"found", "NonZero"}},
      {Kind::Check},
      {Kind::Run, 1, 1}};
  return {{{"n", 0, 9}, {"i", 0, 9}, {"count", 0, 8}},
          {{"x", DType::F32, {n}}},
          {{"y", DType::F32, {count, i, n}}},
          {plan}};
}

/// The output's type if the device computes `count`.
Result<std::string> run(const ModuleContents &module, int64_t n,
                        int64_t count) {
  TensorType input{DType::F32, {n}};
  GRAPHC_TRY_VALUE(shapes, bindShapes(module, module.plans[0], {&input, 1}));
  EXPECT_EQ(shapes.outputs[0].shape, (std::vector<int64_t>{-1, -1, n}));
  auto device = [&](const Cursor &, const Step &) -> Result<const std::byte *> {
    return reinterpret_cast<const std::byte *>(&count);
  };
  GRAPHC_TRY(passWaits(module, module.plans[0], shapes, device).status());
  return shapes.outputs[0].str();
}

TEST(Steps, SurviveTheRoundTrip) {
  std::vector<std::byte> file =
      fileOf(*valueOf(Module::create(sample(), nullptr)));
  ModuleRef module = valueOf(Module::fromBytes(file, nullptr));
  EXPECT_EQ(fileOf(*module), file);
  const Dispatch &first = module->contents().plans[0].dispatches[0];
  EXPECT_EQ(first.tableCount, 9U);
  EXPECT_EQ(first.tabled[0].extent, Expression::symbol(1));
  EXPECT_EQ(valueOf(run(module->contents(), 4, 3)), "f32[3, 4, 4]");
}

TEST(Steps, RefusalsNameTheCause) {
  ModuleContents module = sample();
  EXPECT_TRUE(failsWith(run(module, 4, 5), "too many (with n = 4, count = 5)"));
  EXPECT_TRUE(
      failsWith(run(module, 9, 9), "\"found\" (NonZero) makes count 9"));
  EXPECT_TRUE(failsWith(run(module, 9, -1), "makes count -1"));
  module.plans[0].steps[4].index = 4;
  EXPECT_TRUE(failsWith(run(module, 1, 0), "(Loop) repeats too often"));
}

TEST(Steps, EachBrokenRuleIsNamed) {
  using Edit = void (*)(Plan &);
  const std::pair<Edit, const char *> cases[] = {
      {[](Plan &p) { p.steps[0].kind = Kind{5}; }, "out of range"},
      {[](Plan &p) { p.steps[0].values.clear(); }, "out of range"},
      {[](Plan &p) { p.steps[0].symbols = {0}; }, "may not"},
      {[](Plan &p) { p.steps[0].symbols = {3}; }, "may not"},
      {[](Plan &p) { p.steps[0].values[0].steps.clear(); }, "malformed"},
      {[](Plan &p) { p.steps[1].index = 9; }, "out of range"},
      {[](Plan &p) { p.steps[1].values.clear(); }, "out of range"},
      {[](Plan &p) { p.steps[2].count = 3; }, "out of range"},
      {[](Plan &p) { p.steps[2].index = UINT64_MAX; }, "out of range"},
      {[](Plan &p) { p.steps[2].count = 2; }, "before the last step"},
      {[](Plan &p) { p.steps[5].index = 249; }, "out of range"},
      {[](Plan &p) { p.steps[5].symbols = {1}; }, "no step sets it"},
      {[](Plan &p) { p.steps[6].index = 1; }, "out of range"},
      {[](Plan &p) { p.checks[0].lhs = Expression::symbol(3); }, "malformed"},
      {[](Plan &p) { p.dispatches[0].tableCount = 0; }, "no table"},
      {[](Plan &p) { p.dispatches[0].tabled[0].extent.steps.clear(); },
       "out of range"}};
  for (auto [edit, message] : cases) {
    ModuleContents contents = sample();
    edit(contents.plans[0]);
    EXPECT_TRUE(failsWith(Module::create(contents, nullptr), message))
        << message;
  }
}

} // namespace
} // namespace graphc::runtime
