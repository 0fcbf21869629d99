// What a process may leave behind when it exits.
#include "test/jit/Fixture.h"

namespace {

Tensor kept;

TEST(JitDeathTest, AStaticTensorMayHaveWorkInFlight) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto leaveBusy = [] {
    {
      gc::DeviceScope scope(gc::Device::create());
      Tensor square = counting({256, 256});
      kept = gc::matmul(square, square);
      gc::eval(kept);
    }
    std::exit(0);
  };
  EXPECT_EXIT(leaveBusy(), testing::ExitedWithCode(0), "");
}

} // namespace
