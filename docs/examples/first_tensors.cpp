// Tensors, a read, and a function that is traced once.
#include <graphc/graphc.hpp>

#include <cstdio>
#include <iostream>

namespace gc = graphc;

int main() {
  // The default device opens here.
  gc::Tensor matrix = gc::tensor({1.0f, 2.0f, 3.0f, 4.0f, 5.0f, 6.0f}, {2, 3});
  // This only traces. Printing reads the tensor, which compiles and runs it.
  gc::Tensor halves = matrix / 2;
  std::cout << halves << "\n";

  // Fits a line to noisy points by gradient descent.
  auto [first, second] = gc::random::split(gc::random::key(42));
  gc::Tensor x = gc::random::normal(first, {1000});
  gc::Tensor y = 2 * x - 1 + 0.01 * gc::random::normal(second, {1000});
  auto step =
      gc::jit([&](gc::Tensor slope, gc::Tensor offset, gc::Tensor rate) {
        gc::Tensor error = slope * x + offset - y;
        return std::pair(slope - rate * gc::mean(error * x),
                         offset - rate * gc::mean(error));
      });
  gc::Tensor slope = gc::zeros({}), offset = gc::zeros({});
  for (int i = 0; i < 50; ++i)
    std::tie(slope, offset) = step(slope, offset, 0.5 - 0.005 * i);
  auto [a, b] = gc::read(slope, offset);
  std::printf("slope %.2f, offset %.2f\n", a.item<float>(), b.item<float>());

  // A mistake is thrown by the call that makes it.
  try {
    gc::matmul(matrix, matrix);
  } catch (const gc::Error &error) {
    std::cout << error.what() << "\n";
  }
}
