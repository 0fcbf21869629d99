#include "lib/spirv/CrossCompile.h"
#include "runtime/vulkan/FloatControls.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Parser/Parser.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace graphc {
namespace {

class SpirvTest : public testing::Test {
protected:
  SpirvTest() {
    context.loadDialect<kernel::KernelDialect, mlir::arith::ArithDialect>();
  }

  SpirvKernel compile(const std::string &source, const KernelBinding &binding) {
    auto module = mlir::parseSourceString<mlir::ModuleOp>(source, &context);
    if (!module)
      throw std::runtime_error("the kernel does not parse");
    return compileToSpirv(*module->getOps<kernel::FuncOp>().begin(), binding)
        .value();
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
};

/// A kernel that uses each of its buffers and extents.
std::string makeKernel(unsigned buffers, unsigned extents) {
  std::string arguments, body = "%id = kernel.local_id\n";
  for (unsigned i = 0; i < buffers; ++i) {
    arguments += fmt::format("{}%b{}: !kernel.buffer", i ? ", " : "", i);
    body += fmt::format("kernel.store %id, %b{}[%id] : i32\n", i);
  }
  for (unsigned i = 0; i < extents; ++i)
    body += fmt::format("%e{0} = kernel.extent [\"n{0}[1..9]\"]\n"
                        "kernel.store %e{0}, %b0[%id] : i32\n",
                        i);
  return fmt::format("kernel.func @fill_all inputs 0 workgroup 1 grid [1, 1, 1]"
                     " {{\n^bb0({}):\n{}}}",
                     arguments, body);
}

/// One letter for each parameter.
std::string spell(const std::vector<KernelParameter> &parameters) {
  std::string kinds;
  for (const KernelParameter &parameter : parameters)
    kinds += "TBE"[static_cast<int>(parameter.kind)];
  return kinds;
}

TEST_F(SpirvTest, NeedsNoTableUpTo128Bytes) {
  SpirvKernel kernel = compile(makeKernel(15, 2), {});
  EXPECT_EQ(spell(kernel.pushed), std::string(15, 'B') + "EE");
  EXPECT_TRUE(kernel.tabled.empty());
}

TEST_F(SpirvTest, AddressesOverflowIntoTheTable) {
  SpirvKernel kernel = compile(makeKernel(15, 3), {});
  EXPECT_EQ(spell(kernel.pushed), "T" + std::string(13, 'B') + "EEE");
  EXPECT_EQ(spell(kernel.tabled), "BB");
}

TEST_F(SpirvTest, ExtentsOverflowAfterAllAddresses) {
  SpirvKernel kernel = compile(makeKernel(2, 33), {});
  EXPECT_EQ(spell(kernel.pushed), "T" + std::string(30, 'E'));
  EXPECT_EQ(spell(kernel.tabled), "BBEEE");
}

TEST_F(SpirvTest, ChangingAddressesComeFromTheTable) {
  SpirvKernel kernel = compile(makeKernel(3, 0), {.tabled = {false, true}});
  ASSERT_EQ(spell(kernel.pushed), "TBB");
  ASSERT_EQ(spell(kernel.tabled), "B");
  EXPECT_EQ(kernel.pushed[2].buffer, 2u);
  EXPECT_EQ(kernel.tabled[0].buffer, 1u);
}

TEST_F(SpirvTest, NamesTheFunctionButNotTheEntryPoint) {
  std::vector<uint32_t> words = compile(makeKernel(1, 0), {}).words;
  llvm::StringRef bytes(reinterpret_cast<const char *>(words.data()),
                        words.size() * sizeof(uint32_t));
  EXPECT_EQ(bytes.count("main"), 1u);
  EXPECT_LT(bytes.find("main"), bytes.find("fill_all"));
  EXPECT_EQ(bytes.count("fill_all"), 1u);
}

TEST_F(SpirvTest, CrossCompilesEveryKindOfAccess) {
  const char *source = R"(
    kernel.func @accesses inputs 1 workgroup 16 grid [1, 1, 1] {
    ^bb0(%in: !kernel.buffer, %out: !kernel.buffer):
      %staged = kernel.shared 256
      %id = kernel.local_id
      %n = kernel.extent ["n[1..9]"]
      %inside = arith.cmpi ult, %id, %n : i32
      %chunk = kernel.load %in[%id] if %inside : vector<4xi32>
      %word = kernel.load %in[%n] : i32
      kernel.store %chunk, %staged[%id] : vector<4xi32>
      kernel.store %word, %staged[%n] : i32
      kernel.barrier
      %pair = kernel.load %staged[%n] : vector<2xi32>
      kernel.store %pair, %out[%id] : vector<2xi32>
      %low, %high = kernel.unpack_halves %word
      %halves = kernel.pack_halves %high, %low
      kernel.store_narrow %halves, %out[%n] bits 16
    })";
  for (auto [language, atomicOr] :
       {std::pair(ShadingLanguage::Glsl, "atomicOr("),
        std::pair(ShadingLanguage::Hlsl, ".InterlockedOr("),
        std::pair(ShadingLanguage::Msl, "atomic_fetch_or_explicit(")}) {
    llvm::Expected<std::string> text =
        crossCompile(compile(source, getBindingFor(language)), language);
    ASSERT_TRUE(bool(text)) << llvm::toString(text.takeError());
    EXPECT_TRUE(llvm::StringRef(*text).contains(atomicOr)) << *text;
  }
}

TEST_F(SpirvTest, PreservesNanWhereTheDeviceOffersIt) {
  using runtime::vulkan::addFloatControls;
  std::vector<uint32_t> floats = compile(R"(
    kernel.func @floats inputs 0 workgroup 1 grid [1, 1, 1] {
      %one = arith.constant 1.0 : f32
    })",
                                         {})
                                     .words;
  std::vector<uint32_t> integers = compile(makeKernel(1, 0), {}).words;
  VkPhysicalDeviceFloatControlsProperties controls{
      .shaderSignedZeroInfNanPreserveFloat16 = true};
  EXPECT_EQ(addFloatControls(floats, controls), floats);

  controls.shaderSignedZeroInfNanPreserveFloat32 = true;
  EXPECT_EQ(addFloatControls(integers, controls), integers);
  std::vector<uint32_t> asked = addFloatControls(floats, controls);
  auto mode = llvm::find(asked, /*SignedZeroInfNanPreserve*/ 4461u);
  ASSERT_NE(mode, asked.end());
  EXPECT_EQ(mode[1], 32u);
}

/// The widths for which `words` have an execution mode.
std::vector<uint32_t> widthsWith(uint32_t mode,
                                 llvm::ArrayRef<uint32_t> words) {
  std::vector<uint32_t> widths;
  for (words = words.drop_front(5); !words.empty();
       words = words.drop_front(words[0] >> 16))
    if (words[0] == (4 << 16 | /*OpExecutionMode*/ 16) && words[2] == mode)
      widths.push_back(words[3]);
  llvm::sort(widths);
  return widths;
}

TEST_F(SpirvTest, ModesGoToAllWidthsThatAreTiedOrToNone) {
  using runtime::vulkan::addFloatControls;
  using Widths = std::vector<uint32_t>;
  constexpr uint32_t kSubnormals = 4459, kNearestEven = 4462;
  std::string body = R"(
    kernel.func @halves inputs 0 workgroup 1 grid [1, 1, 1] {
      %one = arith.constant 1.0 : f32
      %word = kernel.pack_halves %one, %one
      %id = kernel.local_id
      %low, %high = kernel.unpack_halves %id
    })";
  std::vector<uint32_t> portable = compile(body, {}).words;
  std::vector<uint32_t> native =
      compile("module attributes {graph.target = {float16 = true}} {" + body +
                  "}",
              {})
          .words;
  VkPhysicalDeviceFloatControlsProperties controls{
      .denormBehaviorIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
      .roundingModeIndependence =
          VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY,
      .shaderDenormPreserveFloat16 = true,
      .shaderRoundingModeRTEFloat16 = true,
      .shaderRoundingModeRTEFloat32 = true};
  auto widths = [&](uint32_t mode, const std::vector<uint32_t> &words) {
    return widthsWith(mode, addFloatControls(words, controls));
  };
  EXPECT_EQ(widths(kSubnormals, portable), Widths{16});
  EXPECT_EQ(widths(kSubnormals, native), Widths{16});
  EXPECT_EQ(widths(kNearestEven, native), (Widths{16, 32}));
  EXPECT_EQ(widths(kNearestEven, portable), Widths{32});

  controls.denormBehaviorIndependence = controls.roundingModeIndependence =
      VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  EXPECT_EQ(widths(kNearestEven, native), (Widths{16, 32}));
  EXPECT_EQ(widths(kNearestEven, portable), Widths{32});
  EXPECT_EQ(widths(kSubnormals, native), Widths{});
  controls.shaderDenormPreserveFloat32 = true;
  EXPECT_EQ(widths(kSubnormals, native), (Widths{16, 32}));
  controls.shaderRoundingModeRTEFloat32 = false;
  EXPECT_EQ(widths(kNearestEven, portable), Widths{});
}

TEST_F(SpirvTest, ReportsWhatCannotBeCrossCompiled) {
  SpirvKernel cut = compile(makeKernel(1, 0), {});
  cut.words.resize(3);
  llvm::Expected<std::string> text = crossCompile(cut, ShadingLanguage::Msl);
  ASSERT_FALSE(bool(text));
  EXPECT_TRUE(llvm::toString(text.takeError())
                  .starts_with("cannot write a kernel as MSL"));
}

} // namespace
} // namespace graphc
