// Uses the templates and conversions of the C++ API, which a list of its
// declarations cannot hold. Usage: program MODEL, where MODEL is y = 2x + 1.
#include <graphc/graphc.hpp>

#include <iostream>

namespace gc = graphc;

namespace {

struct Line {
  gc::Tensor slope, offset;
  template <typename F>
  void visit(F &&f) {
    f("slope", slope), f("offset", offset);
  }
};

void expect(const gc::Array &got, const std::vector<float> &want) {
  if (got.toVector<float>() != want)
    std::cout << "wrong: " << got << "\n";
}

} // namespace

int main(int, char **argv) {
  gc::Tensor x = gc::tensor({0.0f, 1.0f, -2.0f});
  gc::Tensor y = gc::Model::load(argv[1]).run({{"x", x}}, {"y"})[0];
  auto [values, total] = gc::read(y, gc::sum(y));
  expect(values, {1, 3, -3});
  expect(total, {1});

  gc::Tensor image = gc::reshape(x, {1, 1, -1});
  gc::Tensor sums = gc::conv(image, gc::ones({1, 1, 2}), {}, {{2}, {1}});
  expect(gc::read(gc::slice(sums[0], {{}, {1}})), {-1});

  auto loss = [&](const Line &line) {
    return gc::sum(gc::square(line.slope * x + line.offset - y));
  };
  auto step = gc::jit([&](const Line &line, const gc::Tensor &rate) {
    Line slopes = gc::grad(loss)(line);
    return Line{line.slope - rate * slopes.slope,
                line.offset - rate * slopes.offset};
  });
  Line line = step(Line{gc::zeros({}), gc::zeros({})}, 0.5);
  expect(gc::read(gc::stack({line.slope, line.offset})), {9, 1});

  try {
    gc::matmul(x, gc::ones({2}));
  } catch (const gc::Error &) {
    std::cout << "passed\n";
  }
}
