// The interpreter against values that follow from each op's description.
#include "lib/reference/Interpreter.h"

#include "dialects/graph/GraphOps.h"

#include "mlir/Parser/Parser.h"

#include <cmath>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <numeric>

using namespace mlir;

namespace graphc::reference {
namespace {

constexpr double kInf = INFINITY, kNan = NAN;

/// An operand: its type between `tensor<` and `>`, and its elements.
struct Operand {
  std::string type;
  std::vector<double> values;
};

struct Interpreter : testing::Test {
  Interpreter() {
    context.loadDialect<graph::GraphDialect, func::FuncDialect>();
  }

  func::FuncOp parse(const std::string &text) {
    module = parseSourceString<ModuleOp>(text, &context);
    return module ? cast<func::FuncOp>(module->getBody()->front()) : nullptr;
  }

  /// `op` reads %a and %b, whose types are written {0} and {1}.
  void expect(const std::string &op, const std::vector<Operand> &operands,
              const std::vector<double> &expected) {
    SCOPED_TRACE(op);
    std::string a = "tensor<" + operands.front().type + ">";
    std::string b = "tensor<" + operands.back().type + ">";
    func::FuncOp function = parse(
        fmt::format("func.func @f(%a: {}, %b: {}) {{ %r = graph.{}\n return }}",
                    a, b, fmt::format(fmt::runtime(op), a, b)));
    ASSERT_TRUE(function);
    std::vector<HostTensor> inputs;
    for (auto [operand, type] :
         llvm::zip(operands, function.getArgumentTypes())) {
      inputs.emplace_back(graph::dtypeOf(type),
                          cast<ShapedType>(type).getShape());
      for (auto [i, value] : llvm::enumerate(operand.values))
        inputs.back().setFloat(i, value);
    }
    HostTensor result =
        llvm::cantFail(evaluate(&function.front().front(), inputs)).front();
    ASSERT_EQ(result.elementCount(), int64_t(expected.size()));
    for (auto [i, value] : llvm::enumerate(expected)) {
      double actual = result.getFloat(i);
      bool isNear = isFloat(result.dtype()) && std::isfinite(value) &&
                    std::abs(actual - value) <= 1e-6 * std::abs(value);
      EXPECT_TRUE(actual == value || isNear ||
                  (std::isnan(actual) && std::isnan(value)))
          << "element " << i << " is " << actual << ", not " << value;
    }
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
};

TEST_F(Interpreter, Unary) {
  expect("unary round %a : {0}", {{"4xf32", {0.5, 1.5, 2.5, -3.5}}},
         {0, 2, 2, -4});
  expect("unary sign %a : {0}", {{"4xf16", {-3, 0, 2, kNan}}},
         {-1, 0, 1, kNan});
  expect("unary softplus %a : {0}", {{"3xf32", {0, 1000, -kInf}}},
         {0.69314718, 1000, 0});
  expect("unary sigmoid %a : {0}", {{"3xf32", {0, 1000, -1000}}}, {0.5, 1, 0});
  expect("unary abs %a : {0}", {{"2xi8", {-128, -5}}}, {-128, 5});
  expect("unary not %a : {0}", {{"2xui8", {0, 5}}}, {255, 250});
  expect("unary not %a : {0}", {{"2xi1", {0, 1}}}, {1, 0});
}

TEST_F(Interpreter, IntegerArithmetic) {
  Operand a{"5xi64", {7, -7, 7, 7, -0x1p63}}, b{"5xi64", {2, 2, -2, 0, -1}};
  expect("binary div %a, %b : {0}", {a, b}, {3, -3, -3, 0, -0x1p63});
  expect("binary rem %a, %b : {0}", {a, b}, {1, -1, 1, 0, 0});
  expect("binary mod %a, %b : {0}", {a, b}, {1, 1, -1, 0, 0});
  expect("binary pow %a, %b : {0}",
         {{"5xi8", {3, 2, -1, -1, 0}}, {"5xi8", {5, -1, -3, -2, 0}}},
         {-13, 0, -1, 1, 1});
  Operand bits{"3xi8", {-65, -65, -65}}, counts{"3xi8", {1, 8, -1}};
  expect("binary shift_left %a, %b : {0}", {bits, counts}, {126, 0, 0});
  expect("binary shift_right %a, %b : {0}", {bits, counts}, {-33, -1, -1});
  Operand huge{"1xui64", {0x1p63}}, two{"1xui64", {2}};
  expect("binary div %a, %b : {0}", {huge, two}, {0x1p62});
  expect("compare gt %a, %b : {0}", {huge, two}, {1});
}

TEST_F(Interpreter, FloatArithmetic) {
  Operand a{"4xf32", {kNan, 1, -7, 7}}, b{"4xf32", {1, kNan, 2, -2}};
  expect("binary max %a, %b : {0}", {a, b}, {kNan, kNan, 2, 7});
  expect("binary min %a, %b : {0}", {a, b}, {kNan, kNan, -7, -2});
  expect("binary mod %a, %b : {0}", {a, b}, {kNan, kNan, 1, -1});
  expect("compare ne %a, %b : {0}", {a, a}, {1, 0, 0, 0});
  expect("compare le %a, %b : {0}", {a, b}, {0, 0, 1, 0});
}

TEST_F(Interpreter, Casts) {
  Operand x{"5xf32", {-1.9, 1.9, 1e10, -kInf, kNan}};
  expect("cast %a to i8 : {0}", {x}, {-1, 1, 127, -128, 0});
  expect("cast %a to ui16 : {0}", {x}, {0, 1, 65535, 0, 0});
  expect("cast %a to i1 : {0}", {{"3xf32", {-0.0, 0.1, kNan}}}, {0, 1, 1});
  expect("cast %a to ui8 : {0}", {{"2xi32", {-1, 300}}}, {255, 44});
  // Halves from 2048 are 2 apart. The third would be a tie once it was an f32.
  expect("cast %a to f16 : {0}", {{"4xf64", {2049, 2051, 2049.00001, 65520}}},
         {2048, 2052, 2050, kInf});
}

TEST_F(Interpreter, Movement) {
  Operand x{"2x3xi16", {1, 2, 3, 4, 5, 6}};
  expect("transpose %a [2, 0, 1] : {0}", {{"2x1x3xi8", x.values}},
         {1, 4, 2, 5, 3, 6});
  expect("broadcast %a [2, 3] : {0}", {{"2x1xf64", {1, 2}}},
         {1, 1, 1, 2, 2, 2});
  expect("slice %a starts [1, 2] sizes [2, 2] steps [-1, -2] : {0}", {x},
         {6, 4, 3, 1});
  expect("concat %a, %b axis 1 : {0}, {1}", {x, {"2x1xi16", {7, 8}}},
         {1, 2, 3, 7, 4, 5, 6, 8});
  expect("gather %a, %b axis 1 : {0}, {1}", {x, {"2x2xi64", {-1, 1, 9, -9}}},
         {3, 2, 3, 1, 6, 5, 6, 4});
}

TEST_F(Interpreter, Padding) {
  std::vector<Operand> in{{"3xf32", {1, 2, 3}}, {"f32", {9}}};
  std::string rest = " %a, %b low [4] high [1] : {0}, {1}";
  expect("pad constant" + rest, in, {9, 9, 9, 9, 1, 2, 3, 9});
  expect("pad edge" + rest, in, {1, 1, 1, 1, 1, 2, 3, 3});
  expect("pad reflect" + rest, in, {1, 2, 3, 2, 1, 2, 3, 2});
  expect("pad wrap" + rest, in, {3, 1, 2, 3, 1, 2, 3, 1});
}

TEST_F(Interpreter, Reductions) {
  Operand x{"2x2x2xf32", {1, 2, 3, 4, 5, 6, 7, 8}};
  expect("reduce mean %a [0, 2] : {0}", {x}, {3.5, 5.5});
  expect("reduce prod %a [1] : {0}", {x}, {3, 8, 35, 48});
  expect("reduce sum %a [0] : {0}", {{"3xf32", {1e10, 1, -1e10}}}, {1});
  expect("reduce max %a [0] : {0}", {{"0x2xf32", {}}}, {-kInf, -kInf});
  expect("reduce min %a [0] : {0}", {{"0xi8", {}}}, {127});
  expect("reduce mean %a [0] : {0}", {{"0xf32", {}}}, {kNan});
  Operand ties{"2x4xf32", {5, 1, 5, 1, 1, kNan, 9, kNan}};
  expect("arg_reduce max %a axis 1 : {0}", {ties}, {0, 1});
  expect("arg_reduce min %a axis 1 {{last}} : {0}", {ties}, {3, 3});
}

TEST_F(Interpreter, Pools) {
  // The taps are at (-1, 0, 1), (1, 2, 3) and (3, 4, 5); the padding ends at 4.
  Operand x{"4xf32", {-1, -2, -3, -7}};
  std::string rest =
      " %a window [3] strides [2] dilations [1] low [1] high [1] "
      "sizes [3] : {0}";
  expect("pool max" + rest, {x}, {-1, -2, -7});
  expect("pool mean" + rest, {x}, {-1.5, -4, -7});
  expect("pool mean_with_pads" + rest, {x}, {-1, -4, -3.5});
  expect("pool sum %a window [2, 2] strides [1, 1] dilations [1, 2] low [0, 0] "
         "high [0, 0] sizes [1, 1] : {0}",
         {{"2x3xi32", {1, 2, 4, 8, 16, 32}}}, {45});
}

TEST_F(Interpreter, Contractions) {
  expect("matmul %a, %b : {0}, {1}",
         {{"2x1x2xf32", {1, 2, 3, 4}}, {"2x2x2xf32", {1, 2, 3, 4, 5, 6, 7, 8}}},
         {7, 10, 43, 50});
  expect("conv %a, %b strides [1, 2] dilations [1, 1] low [0, 1] high [0, 0] : "
         "{0}, {1}",
         {{"1x1x2x3xf32", {1, 2, 3, 4, 5, 6}},
          {"1x1x2x2xf32", {1, 10, 100, 1000}}},
         {4010, 6532});
  expect("conv %a, %b strides [1] dilations [2] low [0] high [0] {{groups = "
         "2}} : {0}, {1}",
         {{"1x2x3xi32", {1, 2, 3, 4, 5, 6}}, {"2x1x2xi32", {1, 10, 100, 1000}}},
         {31, 6400});
  expect("conv %a, %b strides [1] dilations [1] low [0] high [0] "
         "{{channels_last}} : {0}, {1}",
         {{"1x2x2xf32", {1, 2, 3, 4}}, {"2x1x2xf32", {1, 10, 100, 1000}}},
         {21, 2100, 43, 4300});
  expect("conv_transpose %a, %b strides [2] dilations [1] low [1] high [-1] : "
         "{0}, {1}",
         {{"1x1x2xf32", {1, 2}}, {"1x1x3xf32", {1, 10, 100}}},
         {10, 102, 20, 200, 0});
}

TEST_F(Interpreter, Composites) {
  Operand x{"2x2xf64", {1000, 0, 1000 + std::log(3), -kInf}};
  expect("softmax %a [0] : {0}", {x}, {0.25, 1, 0.75, 0});
  expect("softmax %a [0] {{log}} : {0}", {x},
         {std::log(0.25), 0, std::log(0.75), -kInf});
  expect("normalize %a [0] epsilon 16.0 : {0}", {{"2xf32", {1, 7}}},
         {-0.6, 0.6});
  expect("normalize %a [0] epsilon 0.0 {{rms}} : {0}", {{"2xf32", {1, 7}}},
         {0.2, 1.4});
  expect("gelu %a : {0}", {{"2xf32", {1, -1}}}, {0.84134475, -0.15865525});
  expect("gelu %a {{approximate}} : {0}", {{"2xf32", {1, 20}}},
         {0.84119199, 20});
}

TEST_F(Interpreter, Resize) {
  Operand x{"4xf32", {0, 8, 16, 48}};
  expect("resize floor half_pixel %a axis 0 size [8] : {0}", {x},
         {0, 0, 0, 8, 8, 16, 16, 48});
  expect("resize round_prefer_floor half_pixel %a axis 0 size [2] : {0}", {x},
         {0, 16});
  expect("resize round_prefer_ceil half_pixel %a axis 0 size [2] : {0}", {x},
         {8, 48});
  expect("resize linear align_corners %a axis 0 size [3] : {0}", {x},
         {0, 12, 48});
  // In f32, the only coordinate of 26 -> 1 is just below its true 12.5.
  Operand ramp{"26xf32", std::vector<double>(26)};
  std::iota(ramp.values.begin(), ramp.values.end(), 0);
  expect("resize round_prefer_ceil half_pixel %a axis 0 size [1] : {0}", {ramp},
         {13});
  // At a half, the cubic's weights are -3/32, 19/32, 19/32 and -3/32.
  expect("resize cubic half_pixel %a axis 0 size [1] : {0}", {x}, {9.75});
  // The widened triangle's are 1/8, 3/8, 3/8 and 1/8.
  expect("resize linear half_pixel %a axis 0 size [2] {{antialias}} : {0}", {x},
         {5, 31});
  expect("resize linear half_pixel %a axis 0 size [2] {{antialias, "
         "exclude_outside}} : {0}",
         {x}, {40.0 / 7, 200.0 / 7});
}

TEST_F(Interpreter, BindsSymbolsAndRunsFusions) {
  func::FuncOp program = parse(R"(
    !v = tensor<?xi32, #graph.dims<"n[2..6]">>
    func.func @f(%x: !v {graph.name = "x"}, %y: !v {graph.name = "y"}) -> !v {
      graph.guard eq ["n[2..6]%2", 0] "n must be even"
      %r = graph.fusion "loop"(%x) : (!v) -> !v {
      ^bb0(%a: !v):
        %i = graph.iota ["n[2..6]"]
        %b = graph.binary sub %a, %i : !v
        graph.yield %b : !v
      }
      return %r : !v
    })");
  ASSERT_TRUE(program);
  auto outcome = [&](int64_t x, int64_t y, DType dtype = DType::I32) {
    auto results = run(program, {HostTensor(dtype, x), HostTensor(dtype, y)});
    return results ? std::to_string(results->front().getInteger(x - 1))
                   : llvm::toString(results.takeError());
  };
  EXPECT_EQ(outcome(4, 4), "-3");
  EXPECT_EQ(outcome(8, 8), "input \"x\" makes n 8, but it must be at most 6");
  EXPECT_EQ(outcome(4, 2), "input \"y\" has the shape [2], but [4] is needed");
  EXPECT_EQ(outcome(4, 4, DType::F32),
            "input \"x\" has f32 elements, but i32 are needed");
  EXPECT_TRUE(outcome(3, 3).ends_with("n must be even (1 is not 0)"));
}

} // namespace
} // namespace graphc::reference
