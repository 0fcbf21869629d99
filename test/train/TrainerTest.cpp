#include "test/jit/Fixture.h"

namespace {

using Tensors = std::vector<Tensor>;
using Training = Jit;

Tensors regression(gc::Layers net, Tensors batch) {
  Tensor hidden = gc::relu(net.linear("a", batch[0], 256));
  Tensor y = net.linear("c", net.linear("b", hidden, 256, false), 3);
  return {gc::mseLoss(net.dropout(y, 0.1), batch[0])};
}

Tensors distance(gc::Layers net, Tensors batch) {
  return {gc::mseLoss(net.parameter("points"), batch[0])};
}

TEST_F(Training, ASteadyStepIsOneSubmitAndUpdatesInPlace) {
  for (DType precision : {DType::F32, DType::F16}) {
    Tensors batch{counting({5, 3}) / 15};
    gc::eval(batch);
    gc::Trainer trainer(regression, gc::initialize(regression, batch),
                        gc::Optimizer(gc::Adam()), precision);
    auto step = [&](double rate) {
      return gc::read(trainer.step(batch, rate)[0]).item<float>();
    };
    float first = step(1e-3), last = 0;
    device.trimMemory();
    uint64_t state = device.memoryUsage().inUse;
    for (int i = 0; i < 3; ++i)
      step(1e-3);
    for (int i = 1; i <= 8; ++i) {
      trainer.state().random["key"] = gc::random::key(i);
      gc::Stats used = cost([&] { last = step(1e-3 / i); });
      EXPECT_EQ(used.submits, 1u);
      EXPECT_EQ(used.waits, 1u);
      EXPECT_EQ(used.compiles, 0u);
      // The first new key needs memory beside the old one.
      EXPECT_TRUE(i == 1 || used.allocations == 0);
    }
    EXPECT_LT(last, first);
    // A second copy of the state would double it.
    EXPECT_LT(device.memoryUsage().peak, state * 7 / 4);
  }
}

TEST_F(Training, SmallTensorsAndPlainSgdUpdateInPlaceToo) {
  auto objective = [](gc::Layers net, Tensors batch) {
    Tensor x = net.batchNorm("norm", net.conv("first", batch[0], 8, {2, 2}));
    return Tensors{gc::mean(
        net.linear("head", net.conv("second", gc::relu(x), 4, {2, 2}), 3))};
  };
  Tensors batch{counting({2, 8, 5, 4}) / 100};
  gc::eval(batch);
  gc::TrainingState initial = gc::initialize(objective, batch);
  for (gc::Optimizer::Rule rule :
       {gc::Optimizer::Rule(gc::Sgd()), {gc::Adam()}}) {
    gc::Trainer trainer(objective, initial, rule);
    auto step = [&] { gc::read(trainer.step(batch, 1e-3)); };
    step();
    const gc::TrainingState &state = trainer.state();
    EXPECT_EQ(cost(step).reuses, state.parameters.size() +
                                     state.buffers.size() +
                                     state.optimizer.size());
  }
}

TEST_F(Training, MemoryIsFlatOverTenThousandSteps) {
  gc::Trainer trainer(distance, {{{"points", gc::zeros({4})}}},
                      gc::Optimizer(gc::Adam()));
  auto run = [&](int steps) {
    for (int i = 0; i < steps; ++i) {
      Tensors results = trainer.step({counting({4})}, 0.01);
      if (i % 50 == 49)
        gc::read(results);
    }
    return device.memoryUsage();
  };
  gc::MemoryUsage early = run(500), late = run(10000);
  EXPECT_EQ(late.inUse, early.inUse);
  EXPECT_EQ(late.reserved, early.reserved);
  expectValues(gc::read(trainer.state().parameters["points"]), {4},
               {0, 1, 2, 3}, 0.02);
}

TEST_F(Training, GrownRowsTrainAndResume) {
  auto make = [](int64_t columns, gc::Optimizer::Rule rule) {
    return gc::Trainer(distance, {{{"points", gc::zeros({1, columns})}}}, rule);
  };
  std::string path = folder + "/run.safetensors";
  gc::Trainer trainer = make(2, gc::Sgd{0.5}), resumed = make(2, gc::Sgd{0.5});
  trainer.step({gc::ones({})}, 0.5);
  gc::appendRows(trainer.state(), "points", gc::zeros({1, 2}));
  trainer.save(path, {{"note", "grown"}});
  EXPECT_EQ(resumed.load(path).at("note"), "grown");
  EXPECT_REFUSED(resumed.step({gc::ones({3})}, 1), "mseLoss: the target");
  EXPECT_EQ(resumed.steps(), 1);
  resumed.step({gc::ones({})}, 0.5);
  expectValues(gc::read(resumed.state().parameters["points"]), {2, 2},
               {0.875, 0.875, 0.25, 0.25});

  EXPECT_REFUSED(make(3, gc::Sgd{0.5}).load(path),
                 "is f32[2, 2] in the checkpoint, but f32[1, 3]");
  EXPECT_REFUSED(make(2, gc::Adam()).load(path),
                 "the checkpoint lacks \"exp_avg.points\"");
}

TEST_F(Training, LayersStartAsPyTorchsDo) {
  auto objective = [](gc::Layers net, Tensors batch) {
    net.linear("a", batch[0], 100), net.linear("b", batch[0], 100);
    net.attention("c", batch[0], 4);
    return batch;
  };
  gc::NamedTensors made =
      gc::initialize(objective, {gc::zeros({1, 2, 100})}).parameters;
  expectValues(
      gc::read(gc::stack({gc::max(made["a.weight"]), gc::min(made["a.weight"]),
                          gc::mean(made["a.weight"] == made["b.weight"]),
                          gc::max(made["c.in_proj_weight"]),
                          gc::max(gc::abs(made["c.in_proj_bias"]))})),
      {5}, {0.1, -0.1, 0, std::sqrt(6.0 / 400), 0}, 1e-3);

  gc::Layers net({made}, gc::Mode::Train);
  EXPECT_REFUSED(net.linear("a", gc::zeros({7}), 100),
                 "\"a.weight\" is [100, 100], but here it must be [100, 7]");
  EXPECT_REFUSED(net.linear("aa", gc::zeros({100}), 100),
                 "the closest name is \"a.weight\"");
}

TEST_F(Training, DropoutDrawsAnewAndOnlyInTraining) {
  gc::TrainingState state{.random = {{"key", gc::random::key(1)}}};
  gc::Layers net(state, gc::Mode::Train);
  Tensor x = gc::ones({20000});
  Tensor a = net.dropout(x, 0.75), b = net.dropout(x, 0.75);
  Tensor next = gc::Layers(net.state(), gc::Mode::Train).dropout(x, 0.75);
  Tensor kept = gc::Layers(state, gc::Mode::Evaluate).dropout(x, 0.75);
  // Independent masks agree in 1/16 + 9/16 of their elements.
  expectValues(
      gc::read(gc::stack({gc::max(a), gc::mean(a > 0), gc::mean(a == b),
                          gc::mean(a == next), gc::min(kept)})),
      {5}, {4, 0.25, 0.625, 0.625, 1}, 0.015);
}

TEST_F(Training, BatchNormKeepsItsDigitsFarFromZero) {
  auto objective = [](gc::Layers net, Tensors batch) {
    return Tensors{net.batchNorm("n", batch[0], 0.5, 0)};
  };
  Tensor x = counting({3, 1}, 1e6);
  gc::Layers net(gc::initialize(objective, {x}), gc::Mode::Train);
  Expectations expect;
  expect(objective(net, {x})[0], {3, 1}, {-std::sqrt(1.5), 0, std::sqrt(1.5)});
  expect(net.state().buffers.at("n.running_mean"), {1}, {500000.5});
  expect(net.state().buffers.at("n.running_var"), {1}, {1});
  expect.verify();
  EXPECT_REFUSED(objective(net, {counting({1, 1})}), "more than one value");
}

TEST_F(Training, LossesSurviveExtremesAndShowWrongLabels) {
  Tensor logits = gc::tensor<float>(
      {1000, 1000, -INFINITY, 1, 2, 3, 1, 2, 3, 1, 2, 3}, {4, 3});
  Tensor labels = gc::tensor<int64_t>({1, -100, 3, (int64_t{1} << 32) + 1});
  auto [losses, bce] = gc::read(
      gc::crossEntropy(logits, labels, {.reduction = gc::Reduction::Keep}),
      gc::bceWithLogits(gc::tensor({-200.0f, 200.0f}), 1, gc::Reduction::Keep));
  std::vector<float> values = losses.toVector<float>();
  EXPECT_NEAR(values[0], std::log(2), 1e-6);
  EXPECT_EQ(values[1], 0);
  EXPECT_TRUE(std::isnan(values[2]) && std::isnan(values[3]));
  expectValues(bce, {2}, {200, 0});

  EXPECT_REFUSED(gc::crossEntropy(logits, logits),
                 "integers of the shape [4], not f32[4, 3]");
  EXPECT_REFUSED(gc::l1Loss(gc::ones({4, 1}), gc::ones({4})),
                 "the target must have the shape [4, 1], not [4]");
}

} // namespace
