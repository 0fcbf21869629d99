// graphc-run-bench MODEL: the C++ side of tools/benchmark/python_overhead.py.
//
// For each count on standard input, it makes that many calls of a model from
// f32[1, 16] "x", each with an upload and a read. It prints the first element
// of the result, and the median time in microseconds.
#include "graphc/model.hpp"
#include "graphc/read.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>

namespace gc = graphc;

int main(int argc, char **argv) try {
  using Clock = std::chrono::steady_clock;
  if (argc != 2) {
    std::cerr << "Usage: graphc-run-bench MODEL\n";
    return 2;
  }
  gc::Model model = gc::Model::load(argv[1]);
  const std::vector<float> x(16, 1);
  for (size_t count = 0; std::cin >> count && count > 0;) {
    std::vector<double> times(count);
    float first = 0;
    for (double &time : times) {
      Clock::time_point start = Clock::now();
      std::map<std::string, gc::Tensor> inputs;
      inputs["x"] = gc::tensor(x, {1, 16});
      first = *gc::read(model.run(std::move(inputs)))[0].data<float>();
      time = std::chrono::duration<double, std::micro>(Clock::now() - start)
                 .count();
    }
    std::ranges::sort(times);
    std::cout << first << ' ' << times[count / 2] << std::endl;
  }
} catch (const gc::Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
