#include "runtime/Checksum.h"
#include "runtime/ModuleFormat.h"
#include "runtime/Shapes.h"
#include "test/runtime/Expect.h"

#include <cstring>

namespace graphc::runtime {
namespace {

using Kind = Parameter::Kind;
using Op = Expression::Op;

/// Uses every field: (f32[n, 3], i32[n], u8[n*2]) -> f16[n*2], for even n.
ModuleContents sample() {
  static constexpr char weight[] = "five";
  Expression n = Expression::symbol(0), two = Expression::constant(2);
  Expression twice = Expression::binary(Op::Mul, n, two);
  Plan plan;
  plan.guards = {{true, Expression::binary(Op::Mod, n, two), {}, "n is odd"}};
  plan.kernels = {{"scale", {0x07230203, 1, 2, 3, 4, 5}, 64}};
  plan.dispatches = {{0,
                      {n, two, twice},
                      {{Kind::Table}, {Kind::Weight, 1}, {Kind::Extent, 0, n}},
                      {{Kind::Input, 2}, {Kind::Output, 0}, {Kind::Arena, 256}},
                      true,
                      {{"layer", "Mul"}},
                      n,
                      twice,
                      true}};
  plan.arenaBytes = 512;
  plan.peakLiveBytes = 256;
  return {{{"n", 1, 32}},
          {{"x", DType::F32, {n, Expression::constant(3)}},
           {"ids", DType::I32, {n}},
           {"mask", DType::U8, {twice}}},
          {{"y", DType::F16, {twice}}},
          {plan},
          {bytesOf(weight).first(3), bytesOf(weight)}};
}

std::vector<std::byte> sampleFile() {
  return fileOf(*valueOf(Module::create(sample(), nullptr)));
}

Result<ModuleRef> load(Bytes file) { return Module::fromBytes(file, nullptr); }

template <typename Edit>
void editHeader(std::vector<std::byte> &file, Edit edit) {
  FileHeader header;
  std::memcpy(&header, file.data(), sizeof header);
  edit(header);
  std::memcpy(file.data(), &header, sizeof header);
}

TEST(ModuleFile, SurvivesTheRoundTripAtAnyAlignment) {
  std::vector<std::byte> file = sampleFile(), shifted = file;
  shifted.insert(shifted.begin(), std::byte{});
  ModuleRef module = valueOf(load(Bytes(shifted).subspan(1)));
  EXPECT_EQ(fileOf(*module), file);

  const ModuleContents &contents = module->contents();
  EXPECT_EQ(contents.inputs, sample().inputs);
  EXPECT_EQ(contents.plans[0].required, Target());
  EXPECT_TRUE(contents.plans[0].dispatches[0].barrierBefore);
  EXPECT_STREQ(reinterpret_cast<const char *>(contents.weights[1].data()),
               "five");
  EXPECT_EQ((contents.weights[1].data() - &shifted[1]) % kTensorAlignment, 0U);
  EXPECT_EQ(module->weightBytes(contents.plans[0]), 5U);
}

TEST(ModuleFile, EveryTruncationIsCalledThat) {
  std::vector<std::byte> file = sampleFile();
  for (size_t size = 1; size < file.size(); ++size)
    ASSERT_TRUE(failsWith(load(Bytes(file).first(size)), "cut short")) << size;
  EXPECT_TRUE(failsWith(load({}), "empty"));
}

TEST(ModuleFile, EveryChangedByteBeforeTheWeightsIsNoticed) {
  std::vector<std::byte> file = sampleFile();
  size_t end = 0;
  editHeader(file, [&](FileHeader &h) { end = sizeof h + h.descriptionBytes; });
  for (size_t at = 0; at < end; ++at) {
    file[at] ^= std::byte{0x10};
    ASSERT_EQ(load(file).status().code(), Code::InvalidModule) << at;
    file[at] ^= std::byte{0x10};
  }
}

TEST(ModuleFile, DamageBehindAValidChecksumIsRefusedOrHarmless) {
  const std::vector<std::byte> intact = sampleFile();
  size_t refused = 0;
  for (size_t at = sizeof(FileHeader); at < intact.size(); ++at) {
    std::vector<std::byte> file = intact;
    file[at] ^= std::byte{0x84};
    editHeader(file, [&](FileHeader &h) {
      h.descriptionChecksum =
          checksum(Bytes(file).subspan(sizeof h, h.descriptionBytes));
    });
    Result<ModuleRef> module = load(file);
    if (module.ok())
      EXPECT_TRUE(load(fileOf(**module)).ok()) << at;
    else
      ++refused;
  }
  EXPECT_GT(refused, 0U);
}

TEST(ModuleFile, OneStringCannotBeCopiedWithoutEnd) {
  ModuleContents contents = sample();
  contents.plans[0].dispatches[0].nodes.assign(300,
                                               {std::string(1 << 17, 'a')});
  std::vector<std::byte> file =
      fileOf(*valueOf(Module::create(contents, nullptr)));
  ASSERT_LT(file.size(), 1U << 18);
  EXPECT_TRUE(failsWith(load(file), "repeats itself too often"));
}

TEST(ModuleFile, ForeignNewerAndMissingFilesAreToldApart) {
  EXPECT_TRUE(failsWith(load(bytesOf("PK\3\4")), "not a graphc module"));
  std::vector<std::byte> file = sampleFile();
  editHeader(file, [](FileHeader &header) { ++header.version; });
  EXPECT_TRUE(failsWith(load(file), "newer than this runtime"));
  EXPECT_TRUE(
      failsWith(Module::open("absent.gcm"), "absent.gcm: No such file"));
  EXPECT_TRUE(failsWith(Module::open("."), "not a regular file"));
}

TEST(ModuleContents, EachBrokenRuleIsNamed) {
  using Edit = void (*)(ModuleContents &, Dispatch &);
  const std::pair<Edit, const char *> cases[] = {
      {[](auto &m, auto &) { m.plans.clear(); }, "no plan"},
      {[](auto &m, auto &) { m.symbols[0].lo = 33; }, "range is empty"},
      {[](auto &m, auto &) { m.symbols.push_back({"m"}); }, "of any input"},
      {[](auto &m, auto &) { m.outputs[0].dtype = DType{13}; }, "element type"},
      {[](auto &m, auto &) { m.plans[0].kernels[0].spirv[0] = 0; }, "SPIR-V"},
      {[](auto &m, auto &) { m.plans[0].kernels[0].workgroupSize = 129; },
       "workgroup size"},
      {[](auto &m, auto &) { m.plans[0].kernels[0].subgroupSize = 8; },
       "subgroup size"},
      {[](auto &, auto &d) { d.kernel = 1; }, "does not exist"},
      {[](auto &, auto &d) { d.grid[2] = Expression::symbol(1); }, "malformed"},
      {[](auto &, auto &d) { d.pushed[1].index = 2; }, "out of range"},
      {[](auto &, auto &d) { d.pushed[1].kind = Kind::Input; }, "out of range"},
      {[](auto &, auto &d) { d.tabled[0].index = 3; }, "out of range"},
      {[](auto &, auto &d) { d.tabled[1].index = 1; }, "out of range"},
      {[](auto &, auto &d) { d.tabled[2].index = 768; }, "out of range"},
      {[](auto &, auto &d) { d.pushed.push_back({}); }, "not aligned"},
      {[](auto &, auto &d) { d.pushed.assign(17, {}); }, "push constants"}};
  for (auto [edit, message] : cases) {
    ModuleContents contents = sample();
    edit(contents, contents.plans[0].dispatches[0]);
    EXPECT_TRUE(failsWith(Module::create(contents, nullptr), message))
        << message;
  }
}

Result<std::string> choose(const std::vector<Target> &plans,
                           const Target &device) {
  ModuleContents contents;
  for (const Target &required : plans)
    contents.plans.push_back({required});
  ModuleRef module = valueOf(Module::create(contents, nullptr));
  GRAPHC_TRY_VALUE(plan, module->choosePlan(device));
  return plan->required.name;
}

TEST(PlanChoice, TakesTheBestThatTheDeviceSupports) {
  Target subgroups{.name = "subgroups", .subgroupSize = 32};
  Target matrices = subgroups;
  matrices.name = "matrices";
  matrices.matrixM = matrices.matrixN = matrices.matrixK = 8;
  std::vector<Target> plans{Target(), matrices, subgroups};

  Target device = matrices;
  device.name = "device";
  EXPECT_EQ(valueOf(choose(plans, device)), "matrices");
  device.matrixK = 16;
  EXPECT_EQ(valueOf(choose(plans, device)), "subgroups");
  device.subgroupSize = 64;
  EXPECT_EQ(valueOf(choose(plans, device)), "portable");
  plans.push_back({.name = "device", .computeUnits = 100});
  EXPECT_EQ(valueOf(choose(plans, device)), "device");
}

TEST(PlanChoice, SaysWhatEachPlanLacks) {
  EXPECT_TRUE(
      failsWith(choose({{.name = "a", .float64 = true},
                        {.name = "b", .sharedMemoryBytes = 49152}},
                       {.name = "Phone"}),
                "cannot run on Phone: its plan for \"a\" needs float64; "
                "its plan for \"b\" needs shared_memory_bytes of 49152"));
}

Result<CallShapes> call(TensorType x, int64_t ids, int64_t mask) {
  ModuleContents module = sample();
  TensorType inputs[] = {x, {DType::I32, {ids}}, {DType::U8, {mask}}};
  return bindShapes(module, module.plans[0], inputs);
}

TEST(Shapes, InputsDetermineOutputs) {
  CallShapes shapes = valueOf(call({DType::F32, {32, 3}}, 32, 64));
  EXPECT_EQ(shapes.symbols, SymbolBindings{32});
  EXPECT_EQ(shapes.outputs[0].str(), "f16[64]");
}

TEST(Shapes, RefusalsNameTheCause) {
  EXPECT_TRUE(failsWith(call({DType::F32, {33, 3}}, 33, 66),
                        "input \"x\" is f32[33, 3], so n is 33, but the module "
                        "was compiled for n in 1..32"));
  EXPECT_TRUE(failsWith(call({DType::F32, {0, 3}}, 0, 0), "--dim n=0..32"));
  for (const TensorType &x :
       {TensorType{DType::F64, {2, 3}}, TensorType{DType::F32, {2, 4}},
        TensorType{DType::F32, {2}}})
    EXPECT_TRUE(failsWith(call(x, 2, 4), "but the module takes f32[n, 3]"));
  EXPECT_TRUE(failsWith(call({DType::F32, {2, 3}}, 4, 4),
                        "n is 4, but input \"x\" makes it 2"));
  EXPECT_TRUE(failsWith(call({DType::F32, {2, 3}}, 2, 5),
                        "takes u8[n*2] (with n = 2)"));
  EXPECT_TRUE(
      failsWith(call({DType::F32, {3, 3}}, 3, 6), "n is odd (with n = 3)"));
  ModuleContents module = sample();
  EXPECT_TRUE(
      failsWith(bindShapes(module, module.plans[0], {}), "[x, ids, mask]"));
}

TEST(Shapes, SizesCannotOverflow) {
  int64_t huge = int64_t{1} << 40;
  EXPECT_FALSE((TensorType{DType::F32, {huge, huge}}.byteCount()));
  EXPECT_FALSE((TensorType{DType::F32, {-1, -1}}.byteCount()));
  EXPECT_EQ((TensorType{DType::F32, {huge, huge, 0}}.byteCount()), 0U);
}

} // namespace
} // namespace graphc::runtime
