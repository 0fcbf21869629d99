// The code that lib/scalar emits; test/kernels checks the numbers.
#include "dialects/kernel/KernelOps.h"
#include "lib/scalar/Register.h"
#include "lib/scalar/ScalarOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <gtest/gtest.h>

namespace graphc::scalar {
namespace {

using mlir::Value;
using Values = llvm::SmallVector<Value>;

class ScalarTest : public testing::Test {
protected:
  ScalarTest() {
    context.loadDialect<kernel::KernelDialect, mlir::arith::ArithDialect,
                        mlir::math::MathDialect>();
    b.setInsertionPointToEnd(&block);
  }

  Value unknown(DType dtype) {
    return block.addArgument(getRegisterType(b, dtype), b.getLoc());
  }

  Values selectEach(Value condition, const Values &onTrue,
                    const Values &onFalse) {
    Values selected;
    for (auto [x, y] : llvm::zip_equal(onTrue, onFalse))
      selected.push_back(mlir::arith::SelectOp::create(b, condition, x, y));
    return selected;
  }

  /// The ops emitted so far, without constants.
  std::vector<std::string> getOps() {
    std::vector<std::string> names;
    for (mlir::Operation &op : block)
      if (!llvm::isa<mlir::arith::ConstantOp>(op))
        names.push_back(op.getName().stripDialect().str());
    return names;
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::Block block;
  Builder b{mlir::UnknownLoc::get(&context), &context};
};

TEST_F(ScalarTest, MovingDataCostsNoConversion) {
  using enum DType;
  for (DType dtype : {I8, I16, I32, I64, U8, U16, F16, BF16, F32, F64}) {
    Values words = {unknown(U32), unknown(U32)};
    EXPECT_EQ(pack(b, dtype, unpack(b, dtype, words)), words)
        << toString(dtype);
  }
}

TEST_F(ScalarTest, PaddingSelectsWholeWords) {
  Value word = unknown(DType::U32), inside = unknown(DType::Bool);
  Value one = emitConstant(b, DType::F16, 0x3c00);
  Values padded = selectEach(inside, unpack(b, DType::F16, word), {one, one});
  auto choice =
      pack(b, DType::F16, padded)[0].getDefiningOp<mlir::arith::SelectOp>();
  ASSERT_TRUE(choice);
  EXPECT_EQ(choice.getTrueValue(), word);
  EXPECT_EQ(getConstantBits(choice.getFalseValue()), 0x3c003c00u);
}

TEST_F(ScalarTest, DifferentConditionsSelectElements) {
  Values x = unpack(b, DType::F16, unknown(DType::U32));
  Values mixed = {selectEach(unknown(DType::Bool), {x[0]}, {x[1]})[0],
                  selectEach(unknown(DType::Bool), {x[1]}, {x[0]})[0]};
  Value word = pack(b, DType::F16, mixed)[0];
  EXPECT_TRUE(word.getDefiningOp<kernel::PackHalvesOp>());
}

TEST_F(ScalarTest, ACastThatIsStoredRoundsOnce) {
  Value x = unknown(DType::F32), y = unknown(DType::F32);
  Values halves = {emitCast(b, DType::F32, DType::F16, x),
                   emitCast(b, DType::F32, DType::F16, y)};
  auto rounding =
      pack(b, DType::F16, halves)[0].getDefiningOp<kernel::PackHalvesOp>();
  ASSERT_TRUE(rounding);
  EXPECT_EQ(Values(rounding.getOperands()), Values({x, y}));
}

TEST_F(ScalarTest, UnusedBitsOfTheLastWordAreZero) {
  Value minusTwo = emitConstant(b, DType::I8, 0xfe);
  EXPECT_EQ(getConstantBits(minusTwo), 0xfffffffeu);
  Values words = pack(b, DType::I8, Values(5, minusTwo));
  ASSERT_EQ(words.size(), 2u);
  EXPECT_EQ(getConstantBits(words[0]), 0xfefefefeu);
  EXPECT_EQ(getConstantBits(words[1]), 0xfeu);
}

TEST_F(ScalarTest, ReluIsOneCompareAndOneSelect) {
  emitBinary(b, graph::BinaryKind::Max, DType::F32,
             emitConstant(b, DType::F32, 0), unknown(DType::F32));
  EXPECT_EQ(getOps(), (std::vector<std::string>{"cmpf", "select"}));
}

TEST_F(ScalarTest, ActivationsTakeOneExponential) {
  using enum graph::UnaryKind;
  for (graph::UnaryKind kind : {Sigmoid, Tanh, Erf}) {
    block.clear();
    b.setInsertionPointToEnd(&block);
    emitUnary(b, kind, DType::F32, unknown(DType::F32));
    std::vector<std::string> ops = getOps();
    EXPECT_EQ(llvm::count(ops, "exp2"), 1);
    EXPECT_LE(llvm::count(ops, "divf"), 1);
    EXPECT_LE(ops.size(), 24u);
  }
}

} // namespace
} // namespace graphc::scalar
