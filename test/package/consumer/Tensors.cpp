// Prints x * x + x for x = (1, 2, 3), through the tensor API.
#include <graphc/graphc.hpp>

#include <cstdio>

int main() try {
  graphc::Tensor x = graphc::tensor({1.0f, 2.0f, 3.0f});
  auto [y, total] = graphc::read(x * x + x, graphc::sum(x));
  const float *values = y.data<float>();
  std::printf("%g %g %g\n", values[0], values[1], values[2]);
  return total.item<float>() == 6 ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
