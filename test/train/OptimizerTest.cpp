// test_pytorch.py compares the arithmetic with PyTorch's over many steps.
#include "graphc/optimizer.hpp"

#include "test/jit/Fixture.h"

namespace {

using Optimizers = Jit;

gc::TrainingState started(const gc::Optimizer &optimizer,
                          gc::NamedTensors parameters) {
  gc::TrainingState state{std::move(parameters)};
  optimizer.start(state);
  return state;
}

TEST_F(Optimizers, GroupsSetRatesAndDecayAndFreeze) {
  gc::Optimizer optimizer(
      gc::Sgd{.weightDecay = 0.5},
      {.groups = {{"frozen", 0}, {"*.bias", 10, 0.0}, {"*", 1}}});
  gc::TrainingState state = started(optimizer, {{"a.weight", counting({2}, 2)},
                                                {"a.bias", counting({2}, 2)},
                                                {"frozen", counting({2}, 2)}});
  optimizer.update(
      state, {{"a.weight", gc::ones({2})}, {"a.bias", gc::ones({2})}}, 0.1);
  Expectations expect;
  expect(state.parameters["a.weight"], {2}, {1.8, 2.75});
  expect(state.parameters["a.bias"], {2}, {1, 2});
  expect(state.parameters["frozen"], {2}, {2, 3});
  expect.verify();
}

TEST_F(Optimizers, ClippingTakesTheNormOfAllGradientsAndThenEachValue) {
  gc::Optimizer optimizer(gc::Sgd{}, {.clipNorm = 6.5, .clipValue = 1.75});
  gc::TrainingState state =
      started(optimizer, {{"a", gc::zeros({2})}, {"b", gc::zeros({})}});
  optimizer.update(
      state, {{"a", gc::tensor({3.0f, -4.0f})}, {"b", gc::full({}, 12)}}, 1);
  Expectations expect;
  expect(state.optimizer["gradient_norm"], {}, {13});
  expect(state.parameters["a"], {2}, {-1.5, 1.75});
  expect(state.parameters["b"], {}, {-1.75});
  expect.verify();
}

TEST_F(Optimizers, AnOverflowSkipsTheStepAndLowersTheScale) {
  gc::Optimizer optimizer(gc::Adam{}, {.lossScaling = gc::LossScaling{
                                           .initial = 8, .interval = 2}});
  gc::TrainingState state =
      started(optimizer, {{"a", gc::zeros({2})}, {"b", gc::zeros({1})}});
  auto step = [&](float last, double scale, double steps, double mean) {
    Tensor a = optimizer.scaled(state, gc::tensor({1.0f, -1.0f}));
    Tensor b = optimizer.scaled(state, gc::tensor({last}));
    optimizer.update(state, {{"a", a}, {"b", b}}, 0.5);
    Expectations expect;
    expect(state.optimizer["loss_scale"], {}, {scale});
    expect(state.optimizer["step"], {}, {steps});
    expect(state.optimizer["exp_avg.a"], {2}, {mean, -mean});
    // With a constant gradient, Adam moves by the rate.
    expect(state.parameters["a"], {2}, {-0.5 * steps, 0.5 * steps});
    expect.verify();
  };
  step(INFINITY, 4, 0, 0);
  step(1, 4, 1, 0.1);
  step(NAN, 2, 1, 0.1);
  step(1, 2, 2, 0.19);
  step(1, 4, 3, 0.271);
}

TEST_F(Optimizers, RowsComeAndGoWithTheirMoments) {
  gc::Optimizer optimizer(gc::Adam{});
  gc::TrainingState state =
      started(optimizer, {{"w", gc::zeros({2, 1})}, {"x.w", gc::zeros({1})}});
  optimizer.update(state, {{"w", counting({2, 1}, 1)}, {"x.w", gc::ones({1})}},
                   1);
  gc::appendRows(state, "w", counting({2, 1}, 7));
  gc::keepRows(state, "w", gc::tensor({3, 1, 1}));
  Expectations expect;
  expect(state.parameters["w"], {3, 1}, {8, -1, -1});
  expect(state.optimizer["exp_avg.w"], {3, 1}, {0, 0.2, 0.2});
  expect(state.optimizer["exp_avg_sq.w"] * 1000, {3, 1}, {0, 4, 4});
  expect(state.optimizer["exp_avg.x.w"], {1}, {0.1});
  expect.verify();

  EXPECT_REFUSED(gc::appendRows(state, "w", gc::zeros({2, 2})),
                 "[2, 2] are not rows of the parameter \"w\", which is [3, 1]");
  EXPECT_REFUSED(gc::keepRows(state, "w", gc::zeros({3}, DType::Bool)),
                 "a vector of integers, not bool[3]");
  EXPECT_REFUSED(gc::keepRows(state, "x.v", gc::arange(1)),
                 "the closest name is \"x.w\"");
}

TEST_F(Optimizers, MistakesAreNamedAndChangeNothing) {
  gc::Optimizer optimizer(gc::Adam{});
  gc::TrainingState state{{{"a", gc::ones({2})}, {"b", gc::ones({2})}}};
  gc::NamedTensors gradients = state.parameters;
  EXPECT_REFUSED(optimizer.update(state, gradients, 1), "call start first");
  optimizer.start(state);
  EXPECT_REFUSED(optimizer.update(state, {{"a", gc::ones({2})}}, 1),
                 "there is no gradient for \"b\"");
  EXPECT_REFUSED(optimizer.update(state, gradients, gc::ones({2})),
                 "must be a scalar");
  state.parameters["b"] = gc::ones({1});
  EXPECT_REFUSED(optimizer.update(state, gradients, 1), "its gradient is [2]");
  gradients["b"] = gc::ones({1});
  EXPECT_REFUSED(optimizer.update(state, gradients, 1), "its state is [2]");
  expectValues(gc::read(state.parameters["a"]), {2}, {1, 1});

  EXPECT_REFUSED(gc::Optimizer(gc::Adam{.beta2 = 1}), "below 1, not 1");
  EXPECT_REFUSED(gc::Optimizer(gc::Sgd{.nesterov = true}), "needs a momentum");
  EXPECT_REFUSED(gc::Optimizer(gc::Sgd{}, {.clipNorm = 0}), "clipped to 0");
  EXPECT_REFUSED(gc::Optimizer(gc::Sgd{}, {.groups = {{"c*"}}}).start(state),
                 "\"c*\" matches no parameter");
  EXPECT_REFUSED(started(optimizer, {{"h", gc::ones({1}, DType::F16)}}),
                 "\"h\" is f16");
}

TEST(Schedules, ReachTheirEndsAndStay) {
  gc::Schedule cosine =
      gc::schedules::warmUp(4, gc::schedules::cosine(2, 6, 1));
  EXPECT_DOUBLE_EQ(cosine(0), 0.5);
  EXPECT_DOUBLE_EQ(cosine(4), 2);
  EXPECT_DOUBLE_EQ(cosine(6), 1.75);
  EXPECT_DOUBLE_EQ(cosine(99), 1);
  EXPECT_DOUBLE_EQ(gc::schedules::linear(2, 8)(2), 1.5);
  EXPECT_DOUBLE_EQ(gc::schedules::exponential(8, 0.5, 3)(8), 2);
  EXPECT_REFUSED(gc::schedules::linear(1, 0), "steps must be");
}

} // namespace
