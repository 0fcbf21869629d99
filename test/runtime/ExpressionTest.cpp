#include "runtime/Expression.h"

#include <gtest/gtest.h>

namespace graphc::runtime {
namespace {

using Op = Expression::Op;

std::optional<int64_t> apply(Op op, int64_t a, int64_t b) {
  return Expression::binary(op, Expression::symbol(0), Expression::constant(b))
      .evaluate({&a, 1});
}

TEST(Expression, Arithmetic) {
  EXPECT_EQ(apply(Op::Add, 7, -3), 4);
  EXPECT_EQ(apply(Op::Mul, 7, -3), -21);
  EXPECT_EQ(apply(Op::Min, 7, -3), -3);
  EXPECT_EQ(apply(Op::Max, 7, -3), 7);
}

TEST(Expression, DivisionRoundsDown) {
  EXPECT_EQ(apply(Op::FloorDiv, 7, 3), 2);
  EXPECT_EQ(apply(Op::FloorDiv, -7, 3), -3);
  EXPECT_EQ(apply(Op::FloorDiv, -6, 3), -2);
  EXPECT_EQ(apply(Op::Mod, 7, 3), 1);
  EXPECT_EQ(apply(Op::Mod, -7, 3), 2);
  EXPECT_EQ(apply(Op::Mod, -6, 3), 0);
}

TEST(Expression, OverflowAndBadDivisorsHaveNoValue) {
  EXPECT_FALSE(apply(Op::Add, INT64_MAX, 1));
  EXPECT_FALSE(apply(Op::Mul, int64_t{1} << 32, int64_t{1} << 31));
  EXPECT_FALSE(apply(Op::FloorDiv, 1, 0));
  EXPECT_FALSE(apply(Op::FloorDiv, INT64_MIN, -1));
  EXPECT_FALSE(apply(Op::Mod, 1, 0));
}

TEST(Expression, MalformedStepsAreRecognised) {
  Expression::Step one{Op::Constant, 1}, add{Op::Add};
  EXPECT_TRUE((Expression{{one, one, add}}.isWellFormed(0)));
  EXPECT_FALSE(Expression{std::vector<Expression::Step>()}.isWellFormed(0));
  EXPECT_FALSE((Expression{{one, one}}.isWellFormed(0)));
  EXPECT_FALSE((Expression{{one, add, one}}.isWellFormed(0)));
  EXPECT_FALSE((Expression{{one, one, {Op{99}}}}.isWellFormed(0)));
  EXPECT_FALSE(Expression::symbol(2).isWellFormed(2));
  EXPECT_FALSE(Expression::symbol(-1).isWellFormed(2));
}

TEST(Expression, DepthIsLimited) {
  Expression one = Expression::constant(1), deep = one;
  for (size_t depth = 1; depth < Expression::kMaxDepth; ++depth)
    deep = Expression::binary(Op::Add, one, deep);
  ASSERT_TRUE(deep.isWellFormed(0));
  EXPECT_EQ(deep.evaluate({}), Expression::kMaxDepth);
  EXPECT_FALSE(Expression::binary(Op::Add, one, deep).isWellFormed(0));
}

TEST(Expression, PrintsOnlyTheParenthesesThatItNeeds) {
  auto with = [](Op op, const Expression &lhs, int64_t rhs) {
    return Expression::binary(op, lhs, Expression::constant(rhs));
  };
  Expression sum = with(Op::Add, with(Op::Mul, Expression::symbol(0), 4), -1);
  Symbol side{"side"};
  EXPECT_EQ(with(Op::Max, with(Op::FloorDiv, sum, 2), 0).str({&side, 1}),
            "max((side*4 - 1)/2, 0)");
}

} // namespace
} // namespace graphc::runtime
