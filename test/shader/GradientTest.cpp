// Kernels under grad, and the check of a backward function.
#include "test/jit/Fixture.h"
#include "test/shader/Kernels.h"

namespace {

using Gradients = Jit;
using Tensors = std::vector<Tensor>;

/// Times 3, with a backward function that has `flaw` applied to its result.
gc::TensorFunction tripling(std::function<Tensor(Tensor)> flaw) {
  return [flaw](Tensors in) -> Tensors {
    return {scale(gc::sin(in.back()), 3, [&](Tensors, Tensors, Tensors slopes) {
      return Tensors{flaw(scale(slopes[0], 3))};
    })};
  };
}

TEST_F(Gradients, FlowThroughABackwardKernel) {
  gc::TensorFunction triple = tripling([](Tensor x) { return x; });
  auto step = gc::jit(
      gc::grad([&](Tensor x) { return gc::sum(gc::square(triple({x})[0])); }));
  gc::Array slope;
  EXPECT_EQ(cost([&] { slope = gc::read(step(counting({3}))); }).submits, 1u);
  expectValues(slope, {3}, {0, 9 * std::sin(2.0), 9 * std::sin(4.0)});
  EXPECT_LT(gc::gradCheck(triple, {gc::arange(2), counting({3, 5}) / 8}), 1e-3);
}

TEST_F(Gradients, AreNeverSilentlyZero) {
  Tensor x = counting({3});
  auto bare = gc::grad([](Tensor x) { return gc::sum(scale(x, 2)); });
  EXPECT_REFUSED(gc::read(bare(x)),
                 "node \"scale\" (kernel): cannot differentiate");
  auto byConstant = gc::grad([](Tensor x) {
    auto backward = [](Tensors, Tensors, Tensors slopes) { return slopes; };
    return gc::sum(scale(x, x[1], backward));
  });
  EXPECT_REFUSED(gc::read(byConstant(x)), "pass it as an input");
}

TEST_F(Gradients, CheckCatchesAWrongBackward) {
  auto check = [](std::function<Tensor(Tensor)> flaw, Shape shape = {3, 5}) {
    return gc::gradCheck(tripling(std::move(flaw)),
                         {gc::arange(2), counting(shape) / 512},
                         {.samples = 15});
  };
  EXPECT_REFUSED(check([](Tensor x) { return x * 1.05; }),
                 "of input 1, the gradient is");
  EXPECT_REFUSED(check([](Tensor x) { return gc::flip(x); }), "gradCheck: at");
  EXPECT_REFUSED(check([](Tensor x) { return x * NAN; }), "nan");
  // As after a bound that is off by one, among more elements than are sampled.
  auto dropLast = [](Tensor x) { return gc::sliceUpdate(x, {{-1}, {-1}}, 0); };
  EXPECT_REFUSED(check(dropLast, {9, 31}),
                 "at [8, 30] of input 1, the gradient is 0,");
  EXPECT_REFUSED(gc::gradCheck(tripling({}), {gc::arange(2)}), "no input");
}

} // namespace
