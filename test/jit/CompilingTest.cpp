// Tuning and interrupts.
#include "lib/jit/BuildId.h"
#include "lib/tune/Store.h"
#include "test/jit/Fixture.h"

#include <fstream>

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

TEST(BuildId, IsTheNoteInThisProgram) {
  std::string id = gc::trace::buildId(), start(1 << 12, 0);
  ASSERT_EQ(id.size(), 20u);
  std::ifstream("/proc/self/exe").read(start.data(), std::ssize(start));
  EXPECT_NE(start.find(std::string("GNU", 4) + id), std::string::npos);
}

int countPrograms(const Tensor &result) {
  std::string text = gc::explain({result}, gc::Stage::Graph);
  int count = 0;
  for (size_t at = 0; (at = text.find("func.func", at)) != std::string::npos;
       ++at)
    ++count;
  return count;
}

TEST_F(Jit, ALongChainIsDividedWhateverItsOps) {
  auto deep = gc::jit([](Tensor x, Tensor w) {
    for (int i = 0; i < 2500; ++i)
      x = gc::tanh(gc::matmul(x, w));
    return x;
  });
  EXPECT_EQ(countPrograms(deep(counting({2}), counting({2, 2}))), 3);

  auto turn = gc::jit([](Tensor x) {
    for (int i = 0; i < 2101; ++i)
      x = gc::swapAxes(x, 0, 1);
    return x + 1;
  });
  Tensor turned = turn(counting({2, 2}));
  EXPECT_EQ(countPrograms(turned), 2);
  expectValues(gc::read(turned), {2, 2}, {1, 3, 2, 4});
}

TEST_F(Jit, ManyOpsInShortChainsStayOneProgram) {
  auto wide = gc::jit([](Tensor w) {
    Tensor total = w;
    for (int branch = 0; branch < 20; ++branch) {
      Tensor x = w;
      for (int i = 0; i < 500; ++i)
        x = gc::tanh(gc::matmul(x, w));
      total = total + x;
    }
    return total;
  });
  EXPECT_EQ(countPrograms(wide(counting({2, 2}))), 1);
}

} // namespace
