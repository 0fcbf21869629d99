// Transactions, devices, memory and threads.
#include "lib/jit/DeviceState.h"
#include "runtime/vulkan/Context.h"
#include "test/jit/Fixture.h"

#include <latch>
#include <thread>

namespace {

namespace vulkan = gc::runtime::vulkan;

TEST_F(Jit, AHundredResultsCostOneSubmitAndOneCopy) {
  Tensor x = counting({8});
  gc::Transaction transaction;
  for (int i = 0; i < 100; ++i) {
    Tensor scaled = x * i;
    transaction.add(i % 3 == 0   ? scaled
                    : i % 3 == 1 ? gc::astype(scaled, DType::I64)
                                 : scaled > 100);
  }
  std::vector<gc::Array> results;
  gc::Stats spent = cost([&] { results = transaction.read(); });
  EXPECT_EQ(spent.submits, 1u);
  EXPECT_EQ(spent.waits, 1u);
  EXPECT_EQ(spent.readbacks, 1u);
  ASSERT_EQ(results.size(), 100u);
  for (int i = 0; i < 100; i += 3)
    EXPECT_EQ(results[i].data<float>()[7], 7 * i);
  EXPECT_EQ(results[97].data<int64_t>()[2], 194);
  EXPECT_EQ(results[20].toVector<int>(), (std::vector{0, 0, 0, 0, 0, 0, 1, 1}));
}

TEST_F(Jit, SharedWorkIsDoneOnce) {
  auto product = [] { return gc::matmul(counting({5, 3}), counting({3, 4})); };
  Tensor shared = product();
  std::vector<Tensor> results{shared + 1, gc::relu(shared)};
  shared = {};
  EXPECT_EQ(cost([&] { gc::read(results); }).dispatches, 1u);
}

TEST_F(Jit, TransactionsTakeNothingEmptyTensorsViewsAndRepeats) {
  EXPECT_TRUE(gc::Transaction().read().empty());
  EXPECT_TRUE(gc::readAsync().ready());
  EXPECT_FALSE(device.isOpen());
  Tensor x = counting({2, 2}), y = x + 1;
  Expectations expect;
  expect(y, {2, 2}, {1, 2, 3, 4});
  expect(counting({0, 3}) * 2, {0, 3}, {});
  expect(y, {2, 2}, {1, 2, 3, 4});
  expect(gc::flatten(x), {4}, {0, 1, 2, 3});
  expect(gc::flatten(y), {4}, {1, 2, 3, 4});
  expect(x, {2, 2}, {0, 1, 2, 3});
  expect(gc::transpose(y), {2, 2}, {1, 3, 2, 4});
  expect.verify();
  expectValues(gc::read(counting({0})), {0}, {});
}

TEST_F(Jit, LargeTensorsTravelInParts) {
  std::vector<int32_t> values((40 << 20) / 4);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = int32_t(i);
  EXPECT_TRUE(gc::read(gc::tensor(values)).toVector<int32_t>() == values);
}

TEST_F(Jit, FuturesOutliveTheirTensorsAndOrder) {
  std::vector<gc::Future<gc::Array>> futures;
  Tensor x = counting({3});
  for (int i = 0; i < 50; ++i)
    futures.push_back(gc::readAsync(x = x + 1));
  x = {};
  for (int i = 49; i >= 0; --i)
    expectValues(futures[i].get(), {3}, {i + 1.0, i + 2.0, i + 3.0});
  EXPECT_TRUE(futures[0].ready());

  auto orphan = gc::readAsync(gc::tensor({4}, {1}, gc::Device::create()));
  EXPECT_EQ(orphan.get().item<int>(), 4);
}

TEST_F(Jit, DevicesAreIndependent) {
  gc::Device other = gc::Device::create();
  Tensor here = counting({2}) + 1, there = here.to(other) * 2;
  EXPECT_EQ(there.device(), other);
  EXPECT_REFUSED(here + there,
                 "operator+: the tensors are on different devices");

  uint64_t waitsThere = other.stats().waits;
  gc::Stats spent = cost([&] {
    auto [a, b, c, d] = gc::read(here, there, here * 3, there + 1);
    expectValues(b, {2}, {2, 4});
    expectValues(c, {2}, {3, 6});
    expectValues(d, {2}, {3, 5});
  });
  EXPECT_EQ(spent.waits, 1u);
  EXPECT_EQ(other.stats().waits, waitsThere + 1);
  EXPECT_REFUSED(
      gc::read(gc::zeros({1}, DType::F32, gc::Device::create("no such GPU"))),
      "no such GPU");
}

/// Holds up a device's queue until it is opened.
class Gate {
public:
  explicit Gate(const gc::Device &device)
      : context(
            gc::detail::Access::state(device)->stream().device().context()) {
    const VolkDeviceTable &api = context->api;
    VkSemaphoreTypeCreateInfo type{
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    EXPECT_EQ(semaphore.create(
                  *context, api.vkCreateSemaphore, api.vkDestroySemaphore,
                  VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        &type}),
              VK_SUCCESS);
    VkSemaphore handle = semaphore.get();
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, &kOpen};
    VkSubmitInfo submit{VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &handle,
                        &stages};
    api.vkGetDeviceQueue(context->device, context->queueFamily, 0, &queue);
    EXPECT_EQ(api.vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE), VK_SUCCESS);
  }
  ~Gate() { context->api.vkQueueWaitIdle(queue); }

  void open() {
    VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                 nullptr, semaphore.get(), kOpen};
    EXPECT_EQ(context->api.vkSignalSemaphore(context->device, &signal),
              VK_SUCCESS);
  }

private:
  static constexpr uint64_t kOpen = 1;
  vulkan::ContextRef context;
  vulkan::Owned<VkSemaphore> semaphore;
  VkQueue queue = VK_NULL_HANDLE;
};

TEST_F(Jit, ABusyQueueHoldsUpNoOtherDevice) {
  Tensor x = counting({2});
  gc::read(x + 1);

  Gate gate(device);
  auto blocked = gc::readAsync(x + 2);
  EXPECT_FALSE(blocked.ready());
  // Validation layer 1.3.239 records a host's signal after the driver has acted
  // on it, and times out if another thread's wait returns in between. The test
  // therefore runs again without the layer, with a thread that waits.
  std::jthread reader;
  if (!graphc::runtime::vulkanValidationRequested())
    reader = std::jthread([&] { expectValues(gc::read(x + 3), {2}, {3, 4}); });
  EXPECT_EQ(
      gc::read(gc::tensor({20}, {}, gc::Device::create()) + 1).item<int>(), 21);
  EXPECT_FALSE(blocked.ready());

  gate.open();
  expectValues(blocked.get(), {2}, {2, 3});
}

TEST_F(Jit, MemoryUsageFollowsTensors) {
  constexpr uint64_t kBytes = 8 << 20;
  EXPECT_EQ(device.memoryUsage().reserved, 0u);
  Tensor x = counting({kBytes / 4});
  gc::eval(x);
  EXPECT_EQ(device.memoryUsage().inUse, kBytes);
  x = {};
  gc::MemoryUsage usage = device.memoryUsage();
  EXPECT_EQ(usage.inUse, 0u);
  EXPECT_GE(usage.reserved, kBytes);
  EXPECT_EQ(usage.peak, kBytes);
  device.trimMemory();
  EXPECT_EQ(device.memoryUsage().reserved, 0u);
}

TEST_F(Jit, RunningOutOfMemoryFreesThePoolsAndThenThrows) {
  constexpr int64_t kMiB = (1 << 20) / 4;
  device.setMemoryLimit(20 << 20);
  gc::eval(counting({18 * kMiB}));
  // Only the pool's idle 18 MiB stand in the way of this.
  Tensor x = counting({8 * kMiB});
  gc::eval(x);
  EXPECT_THROW(counting({16 * kMiB}), gc::OutOfMemory);

  // The first step would work in place before the second fails.
  auto step = gc::jit([](Tensor v) { return v + 1; });
  x = step(x);
  Tensor large = gc::concatenate({x, x});
  EXPECT_THROW(gc::read(large), gc::OutOfMemory);
  device.setMemoryLimit(UINT64_MAX);
  EXPECT_EQ(gc::read(large).data<float>()[8 * kMiB + 5], 6);
}

TEST_F(Jit, ThreadsShareDevicesTensorsAndFunctions) {
  constexpr int kThreads = 4;
  // The device is still closed, and `shared` pending.
  Tensor shared = gc::arange(4) * 2;
  auto add = gc::jit([](Tensor a, Tensor b) { return a + b; });
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  for (int id = 0; id < kThreads; ++id)
    threads.emplace_back([&, id] {
      EXPECT_NE(gc::Device(), device);
      start.arrive_and_wait();
      Tensor own = shared;
      for (int i = 1; i <= 50; ++i) {
        own = add(own, id);
        EXPECT_EQ(gc::read(own + shared).data<int>()[3], 12 + i * id);
      }
    });
}

TEST_F(Jit, TheDefaultDeviceOpensForAnyThread) {
  std::vector<std::jthread> threads;
  for (int id = 0; id < 3; ++id)
    threads.emplace_back([id] {
      EXPECT_EQ(gc::read(gc::tensor({id})).item<int>(), id);
      EXPECT_TRUE(gc::Device().isOpen());
    });
}

} // namespace
