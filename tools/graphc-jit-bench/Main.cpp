// Measures the JIT through its public API: graphc-jit-bench [DEVICE [MIB]]
#include "graphc/graphc.hpp"
#include "test/jit/OnnxWriter.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <malloc.h>

namespace gc = graphc;
using gc::Tensor;

namespace {

using Clock = std::chrono::steady_clock;

template <typename Work>
double microseconds(Work work) {
  Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double, std::micro>(Clock::now() - start)
      .count();
}

/// The median of what `sample` returns, after one call to warm up.
template <typename Sample>
double median(int count, Sample sample) {
  sample();
  std::vector<double> samples(count);
  std::ranges::generate(samples, sample);
  std::ranges::sort(samples);
  return samples[count / 2];
}

template <typename Work>
double medianTime(int count, Work work) {
  return median(count, [&] { return microseconds(work); });
}

void report(const char *what, double value, const char *unit) {
  std::printf("%-58s %10.2f %s\n", what, value, unit);
  std::fflush(stdout);
}

constexpr int kChainOps = 20;

Tensor chain(Tensor x) {
  for (int i = 0; i < kChainOps / 4; ++i)
    x = gc::maximum(gc::abs(x * 0.75 + 0.125), 0.25);
  return x;
}

Tensor filled(int64_t count) {
  return gc::tensor(std::vector<float>(count, 1));
}

void measureFirstResults() {
  // The drivers' own caches must not have seen these kernels either.
  int64_t count = 1000 + Clock::now().time_since_epoch().count() % 9000;
  Tensor x = filled(count);
  report("first result of the first program",
         microseconds([&] { gc::read(gc::tanh(x) * 2 + 1); }) / 1e3, "ms");
  report("first result of another, with a reduction",
         microseconds([&] { gc::read(gc::sum(gc::exp(x) - x)); }) / 1e3, "ms");
}

void measureBandwidth(int64_t mebibytes) {
  constexpr int kBurst = 10;
  Tensor x = filled(mebibytes << 18);
  // Each run stores to new memory, since `x` is held.
  auto gigabytesPerSecond = [&](auto kernel) {
    double time = medianTime(11, [&] {
      for (int i = 0; i < kBurst; ++i)
        gc::eval(kernel(x));
      gc::Device().synchronize();
    });
    return 2.0 * double(mebibytes << 20) * kBurst / time / 1e3;
  };
  auto copy = [](const Tensor &source) { return gc::slice(source, {{}}); };
  // Heavy work first, which raises an idle GPU's clocks.
  for (auto end = Clock::now() + std::chrono::seconds(1); Clock::now() < end;)
    gigabytesPerSecond(copy);
  double baseline = gigabytesPerSecond(copy), fused = gigabytesPerSecond(chain);
  std::printf("on %lld MiB of f32:\n", static_cast<long long>(mebibytes));
  report("  copy kernel", baseline, "GB/s");
  report("  chain of 20 elementwise ops", fused, "GB/s");
  report("  the chain, of the copy", 100 * fused / baseline, "%");
}

void measureReadbacks() {
  constexpr int kCount = 100;
  Tensor x = filled(16);
  auto results = [&] {
    std::vector<Tensor> tensors;
    for (int i = 0; i < kCount; ++i)
      tensors.push_back(x * i);
    return tensors;
  };
  auto compare = [](const char *what, auto source) {
    double apart = median(21, [&] {
      std::vector<Tensor> tensors = source();
      return microseconds([&] {
        for (const Tensor &tensor : tensors)
          gc::read(tensor);
      });
    });
    double together = median(21, [&] {
      std::vector<Tensor> tensors = source();
      return microseconds([&] { gc::read(tensors); });
    });
    std::printf("100 small tensors that are %s:\n", what);
    report("  read one by one", apart, "us");
    report("  read in one transaction", together, "us");
    report("  speed-up", apart / together, "times");
  };
  std::vector<Tensor> stored = results();
  gc::eval(stored);
  compare("computed already", [&] { return stored; });
  compare("still to be computed", results);
}

void measureHostTime() {
  Tensor x = filled(1024);
  report("tracing and freeing, for each op",
         medianTime(2001, [&] { chain(x); }) / kChainOps, "us");

  auto function = gc::jit(chain);
  Tensor y;
  report("cached jit call", medianTime(2001, [&] { y = function(x); }), "us");
  report("cached jit call and its submit, with the driver's time",
         median(2001,
                [&] {
                  gc::Device().synchronize();
                  return microseconds([&] { gc::eval(y = function(x)); });
                }),
         "us");
  // Calls that share a submit show what each costs without it.
  constexpr int kCalls = 7;
  report("cached jit call and a seventh of a submit",
         median(501,
                [&] {
                  gc::Device().synchronize();
                  return microseconds([&] {
                    for (int i = 0; i < kCalls; ++i)
                      y = function(y);
                    gc::eval(y);
                  });
                }) /
             kCalls,
         "us");
  report("cached jit call, read back",
         medianTime(2001, [&] { gc::read(function(x)); }), "us");
  report("the same chain traced again, read back",
         medianTime(2001, [&] { gc::read(chain(x)); }), "us");

  std::string bytes = OnnxWriter()
                          .input("x", OnnxWriter::kF32, {"n"})
                          .node("Relu", {"x"}, "y")
                          .output("y", OnnxWriter::kF32, {"n"})
                          .bytes();
  gc::Model model = gc::Model::fromBytes(bytes.data(), bytes.size());
  if (gc::read(model({x - 3})[0] + model({x})[0]).toVector<float>() !=
      std::vector<float>(x.size(), 1))
    throw gc::Error("the model's result is wrong");
  report("cached model call", medianTime(2001, [&] { y = model({x})[0]; }),
         "us");
  report("cached model call, read back",
         medianTime(2001, [&] { gc::read(model({x})); }), "us");
}

void measureGrowth() {
  auto step = gc::jit([](Tensor a, Tensor b) { return a * 0.5 + b; });
  Tensor x = filled(256);
  auto iterate = [&](int count) {
    for (int i = 0; i < count; ++i)
      gc::read(gc::sum(x = step(x, filled(256))));
    return std::pair(double(mallinfo2().uordblks),
                     double(gc::memoryUsage().reserved));
  };
  auto [hostBefore, deviceBefore] = iterate(1000);
  auto [hostAfter, deviceAfter] = iterate(100000);
  std::printf("growth over 100,000 uploads, calls and reads:\n");
  report("  host heap", (hostAfter - hostBefore) / 1024, "KiB");
  report("  device memory", (deviceAfter - deviceBefore) / 1024, "KiB");
}

} // namespace

int main(int argc, char **argv) try {
  int64_t mebibytes = argc > 2 ? std::atoll(argv[2]) : 256;
  if (argc > 3 || mebibytes < 1 || (argc > 1 && argv[1][0] == '-')) {
    std::fputs("Usage: graphc-jit-bench [DEVICE [MIB]]\n", stderr);
    return 2;
  }
  // Nothing can be stored under this, so every program is new.
  setenv("GRAPHC_CACHE_DIR", "/dev/null", 1);
  gc::DeviceScope scope(gc::Device::create(argc > 1 ? argv[1] : ""));
  std::printf("device: %s\n", gc::Device().name().c_str());
  measureFirstResults();
  measureBandwidth(mebibytes);
  measureReadbacks();
  measureHostTime();
  measureGrowth();
  return 0;
} catch (const gc::Error &error) {
  std::fprintf(stderr, "graphc-jit-bench: %s\n", error.what());
  return 1;
}
