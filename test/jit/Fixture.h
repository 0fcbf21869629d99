// What the tests of the tensor API share.
#pragma once

#include "graphc/graphc.hpp"

#include <cmath>
#include <filesystem>
#include <gtest/gtest.h>

namespace gc = graphc;
using gc::DType;
using gc::Shape;
using gc::Tensor;

/// Each test has a device and a disk cache of its own, so that it can count.
class Jit : public testing::Test {
protected:
  void SetUp() override {
    folder = testing::TempDir() + "graphc-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    setenv("GRAPHC_CACHE_DIR", folder.c_str(), 1);
  }
  void TearDown() override {
    gc::setValidation(false);
    gc::setTuning(false);
    std::filesystem::remove_all(folder);
  }

  /// What `work` adds to the device's counters.
  template <typename Work>
  gc::Stats cost(Work work) {
    gc::Stats before = device.stats();
    work();
    gc::Stats after = device.stats();
    return {after.submits - before.submits,
            after.waits - before.waits,
            after.dispatches - before.dispatches,
            after.readbacks - before.readbacks,
            after.compiles - before.compiles,
            after.allocations - before.allocations,
            after.reuses - before.reuses};
  }

  std::string folder;
  gc::Device device = gc::Device::create();
  gc::DeviceScope scope{device};
};

/// `first`, `first` + 1, and so on, from the host.
inline Tensor counting(const Shape &shape, float first = 0) {
  size_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  std::vector<float> values(count);
  for (float &value : values)
    value = first++;
  return gc::tensor(values, shape);
}

inline void expectValues(const gc::Array &actual, const Shape &shape,
                         const std::vector<double> &expected,
                         double tolerance = 1e-5) {
  ASSERT_EQ(actual.shape(), shape);
  std::vector<double> values = actual.toVector<double>();
  ASSERT_EQ(values.size(), expected.size());
  for (size_t i = 0; i < values.size(); ++i)
    ASSERT_NEAR(values[i], expected[i],
                tolerance * std::max(1.0, std::abs(expected[i])))
        << "at " << i << " of " << actual;
}

/// Collects expectations, and reads them all in one transaction.
class Expectations {
public:
  void operator()(Tensor tensor, Shape shape, std::vector<double> values,
                  int line = __builtin_LINE()) {
    transaction.add(std::move(tensor));
    cases.push_back({std::move(shape), std::move(values), line});
  }

  void verify() {
    std::vector<gc::Array> results = transaction.read();
    for (size_t i = 0; i < cases.size(); ++i) {
      SCOPED_TRACE("line " + std::to_string(cases[i].line));
      expectValues(results[i], cases[i].shape, cases[i].values);
    }
  }

private:
  struct Case {
    Shape shape;
    std::vector<double> values;
    int line;
  };
  gc::Transaction transaction;
  std::vector<Case> cases;
};

template <typename Work>
std::string errorOf(Work work) {
  try {
    work();
  } catch (const gc::Error &error) {
    return error.what();
  }
  return "no error";
}

#define EXPECT_REFUSED(expression, message)                                    \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, message,                           \
                      errorOf([&] { (void)(expression); }))
