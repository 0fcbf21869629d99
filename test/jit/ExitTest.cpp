// What a process may leave behind when it exits.
#include "test/jit/Fixture.h"

#include <sys/wait.h>
#include <unistd.h>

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

TEST_F(Jit, AChildOfForkIsRefusedAndCanExit) {
  kept = gc::matmul(counting({256, 256}), counting({256, 256}));
  auto future = gc::readAsync(kept);
  std::fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    int refusals = 0;
    auto count = [&](auto work) {
      refusals += errorOf(work).find("after fork") != std::string::npos;
    };
    count([&] { gc::read(kept + 1); });
    count([&] { future.get(); });
    count([&] { device.synchronize(); });
    count([&] { gc::Device::create().name(); });
    std::exit(refusals);
  }
  int status = 0;
  waitpid(child, &status, 0);
  ASSERT_TRUE(WIFEXITED(status));
  EXPECT_EQ(WEXITSTATUS(status), 4);
  EXPECT_EQ(future.get().size(), 256 * 256);
  kept = {};
}

} // namespace
