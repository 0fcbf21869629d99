#include "runtime/vulkan/MatrixProbe.h"

#include <gtest/gtest.h>

namespace graphc::runtime::vulkan {

TEST(MatrixProbe, AcceptsOnlyTheTrueLayout) {
  Result<PhysicalDevice> physical = PhysicalDevice::find("");
  ASSERT_TRUE(physical.ok());
  const MatrixLayout *listed = matrixLayoutOf(physical->info.target);
  if (!listed)
    GTEST_SKIP() << "the device has no matrices of a listed layout";
  Result<ContextRef> context = Context::open(*physical);
  ASSERT_TRUE(context.ok());
  EXPECT_EQ(matrixLayoutOf((*context)->physical.info.target), listed);

  for (auto role :
       {&MatrixLayout::left, &MatrixLayout::right, &MatrixLayout::sums}) {
    MatrixLayout wrong = *listed;
    std::swap((wrong.*role).elementBits[1], (wrong.*role).elementBits[2]);
    Result<bool> holds = hasMatrixLayout(*context, wrong);
    ASSERT_TRUE(holds.ok());
    EXPECT_FALSE(*holds);
  }
}

} // namespace graphc::runtime::vulkan
