// Tuning and interrupts.
#include "lib/tune/Store.h"
#include "test/jit/Fixture.h"

#include <thread>

namespace {

Tensor rowSums() { return gc::sum(counting({2, 3}), 1); }

TEST_F(Jit, AnInterruptedCompileCanBeRepeated) {
  Tensor x = counting({67, 33}), y = x;
  for (int i = 0; i < 8; ++i)
    y = gc::softmax(gc::concatenate({y, x}));
  for (int allowed : {0, 1}) {
    int polls = 0;
    std::thread::id caller = std::this_thread::get_id();
    gc::InterruptScope scope([&] {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      return polls++ == allowed;
    });
    EXPECT_THROW(gc::read(y), gc::Interrupted);
    EXPECT_EQ(polls, allowed + 1);
  }
  EXPECT_EQ(device.stats().compiles, 0u);
  gc::InterruptScope scope([] { return false; });
  EXPECT_NEAR(gc::read(gc::sum(y)).item<float>(), 9 * 67, 0.1);
}

TEST_F(Jit, TuningIsStoredAndUsedWhenItIsOff) {
  auto compilesOnANewDevice = [] {
    gc::DeviceScope scope(gc::Device::create());
    expectValues(gc::read(rowSums()), {2}, {3, 12});
    return gc::Device().stats().compiles;
  };
  gc::setTuning(true, 0);
  EXPECT_EQ(compilesOnANewDevice(), 1u);
  EXPECT_TRUE(gc::tune::loadAllRecords().empty());
  gc::setTuning(true);
  EXPECT_EQ(compilesOnANewDevice(), 1u);
  EXPECT_EQ(compilesOnANewDevice(), 0u);
  gc::setTuning(false);
  EXPECT_EQ(compilesOnANewDevice(), 0u);
  ASSERT_EQ(gc::tune::loadAllRecords().size(), 1u);

  std::string tuned = gc::explain({rowSums()}, gc::Stage::Optimized);
  EXPECT_NE(tuned.find("config"), std::string::npos) << tuned;
  EXPECT_REFUSED(gc::setTuning(true, -1), "0 seconds or more");
}

} // namespace
