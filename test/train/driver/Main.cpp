// Trains small networks for test_training.py, in the current folder.
//
//   train-driver NETWORK   follows PyTorch from start.safetensors
//   train-driver resume    saves after each step, until it is killed or done
#include <graphc/graphc.hpp>

#include <cstdio>
#include <filesystem>

namespace gc = graphc;
using gc::Tensor;
using Tensors = std::vector<Tensor>;

namespace {

Tensors cnn(gc::Layers net, Tensors batch) {
  Tensor x = net.conv("conv", batch[0], 6, {3, 2}, {{2, 1}, {1}}, false);
  x = gc::relu(net.batchNorm("norm", x));
  x = net.convTranspose("up", x, 4, {3}, {{2}, {}, {}, 2});
  x = gc::maxPool(x, {3});
  return {gc::crossEntropy(net.linear("head", gc::flatten(x, 1), 5), batch[1])};
}

Tensors transformer(gc::Layers net, Tensors batch) {
  Tensor x = net.embedding("tokens", batch[0], 13, 16);
  x += net.attention("attention", net.layerNorm("norm1", x), 2, {true});
  x += net["mlp"].linear(
      "2", gc::gelu(net["mlp"].linear("0", net.layerNorm("norm2", x), 24)), 16);
  return {gc::crossEntropy(net.linear("head", x, 13), batch[1],
                           {0.1, 3, gc::Reduction::Mean, -1})};
}

/// Attention to a memory, and the other losses.
Tensors regression(gc::Layers net, Tensors batch) {
  Tensor memory = gc::slice(batch[0], {{}, {2}});
  Tensor y =
      net.attention("attention", batch[0], 2, {false, {}, memory, false});
  const Tensor &target = batch[1];
  return {gc::bceWithLogits(y, target) + gc::mseLoss(y, target) +
          gc::l1Loss(y, target) +
          gc::huberLoss(y, target, 0.3, gc::Reduction::Sum) * 0.01};
}

/// Prints each step's loss, and then the first batch's in evaluation.
void follow(const std::string &network) {
  const std::map<std::string, std::pair<gc::Objective, gc::Optimizer>> runs{
      {"cnn", {cnn, {gc::Sgd{0.9, 0.01, true}, {{}, 0.2}}}},
      {"transformer", {transformer, {gc::AdamW{0.8, 0.95, 1e-6, 0.3}, {0.5}}}},
      {"regression", {regression, {gc::Adam{0.9, 0.999, 1e-8, 0.05}}}}};
  const auto &[objective, optimizer] = runs.at(network);
  gc::Safetensors data = gc::loadSafetensors("batches.safetensors");
  auto batch = [&](size_t step) {
    std::string suffix = std::to_string(step);
    return Tensors{gc::tensor(data.arrays.at("x" + suffix)),
                   gc::tensor(data.arrays.at("y" + suffix))};
  };
  gc::TrainingState state = gc::initialize(objective, batch(0));
  gc::loadWeights("start.safetensors", state);
  gc::Trainer trainer(objective, std::move(state), optimizer);
  size_t steps = data.arrays.size() / 2;
  gc::Schedule rate = gc::schedules::cosine(0.02, std::int64_t(steps), 0.002);
  for (size_t step = 0; step <= steps; ++step) {
    Tensors results = step < steps
                          ? trainer.step(batch(step), rate(trainer.steps()))
                          : trainer.evaluate(batch(0));
    std::printf("%.9g\n", gc::read(results[0]).item<double>());
  }
  trainer.save("end.safetensors");
}

/// Every part of the state bears on the next loss. The data is drawn too.
void resume() {
  constexpr const char *kPath = "run.safetensors";
  auto objective = [](gc::Layers net, Tensors) {
    Tensor x = gc::random::uniform(net.key(), {8, 4});
    Tensor y = net.dropout(net.linear("a", x, 4), 0.25);
    return Tensors{gc::mseLoss(y, x)};
  };
  gc::TrainingState state = gc::initialize(objective, {}, 7);
  // It makes a save last long enough to be interrupted.
  state.buffers["ballast"] = gc::zeros({1 << 18});
  gc::OptimizerOptions options;
  options.lossScaling = gc::LossScaling{0x1p20, 4, 0.25, 3};
  gc::Trainer trainer(objective, std::move(state), {gc::Adam(), options},
                      gc::DType::F16);
  if (std::filesystem::exists(kPath))
    trainer.load(kPath);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  while (trainer.steps() < 40) {
    double loss = gc::read(trainer.step({}, 0.05)[0]).item<double>();
    std::printf("%ld %a\n", trainer.steps(), loss);
    trainer.save(kPath);
    std::printf("saved\n");
  }
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  if (std::string(argv[1]) == "resume")
    resume();
  else
    follow(argv[1]);
}
