// graphc's side of tools/benchmark/training.py, which writes its input: a
// safetensors file of the weights and a batch, with the settings as metadata.
#include <graphc/graphc.hpp>

#include <chrono>
#include <fstream>
#include <iostream>

namespace gc = graphc;
using gc::Tensor;

namespace {

struct Settings {
  double number(const std::string &key) const { return std::stod(all.at(key)); }
  int64_t count(const std::string &key) const { return int64_t(number(key)); }
  gc::Metadata all;
};

Tensor bottleneck(const gc::Layers &net, const Tensor &x, int64_t width,
                  int64_t stride) {
  auto unit = [&](const char *conv, const char *norm, Tensor input,
                  int64_t channels, int64_t taps, int64_t step) {
    return net.batchNorm(norm, net.conv(conv, std::move(input), channels,
                                        {taps}, {{step}, {taps / 2}}, false));
  };
  Tensor y = gc::relu(unit("conv1", "bn1", x, width, 1, 1));
  y = gc::relu(unit("conv2", "bn2", y, width, 3, stride));
  y = unit("conv3", "bn3", y, 4 * width, 1, 1);
  if (y.shape() == x.shape())
    return gc::relu(y + x);
  return gc::relu(
      y + unit("downsample.0", "downsample.1", x, 4 * width, 1, stride));
}

Tensor resnet(const gc::Layers &net, Tensor x, const Settings &settings) {
  int64_t width = settings.count("width");
  x = net.conv("conv1", x, width, {7}, {{2}, {3}}, false);
  x = gc::maxPool(gc::relu(net.batchNorm("bn1", x)), {3}, {{2}, {1}});
  for (int64_t stage = 0; stage < 4; ++stage) {
    std::string name = "layer" + std::to_string(stage + 1);
    for (int64_t block = 0; block < settings.count(name); ++block)
      x = bottleneck(net[name][block], x, width << stage,
                     stage > 0 && block == 0 ? 2 : 1);
  }
  return net.linear("fc", gc::mean(x, {2, 3}), settings.count("classes"));
}

Tensor gpt(const gc::Layers &net, const Tensor &tokens,
           const Settings &settings) {
  int64_t width = settings.count("width");
  Tensor x = net.embedding("wte", tokens, settings.count("classes"), width) +
             net.embedding("wpe", gc::arange(tokens.shape(1)),
                           settings.count("positions"), width);
  for (int64_t i = 0; i < settings.count("layers"); ++i) {
    gc::Layers block = net["h"][i];
    x += block.attention("attn", block.layerNorm("ln_1", x),
                         settings.count("heads"), {.causal = true});
    Tensor hidden = block.linear("fc", block.layerNorm("ln_2", x), 4 * width);
    x += block.linear("proj", gc::gelu(hidden, true), width);
  }
  return net.linear("wte", net.layerNorm("ln_f", x), settings.count("classes"),
                    false);
}

gc::Optimizer optimizerFor(bool isResnet, const Settings &settings) {
  gc::OptimizerOptions options{
      .lossScaling = gc::LossScaling{settings.number("loss_scale")}};
  double decay = settings.number("weight_decay");
  if (isResnet)
    return {gc::Sgd{.momentum = 0.9, .weightDecay = decay}, options};
  options.clipNorm = 1;
  return {gc::AdamW{.weightDecay = decay}, options};
}

template <typename Work>
double millisecondsOf(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now() - start)
      .count();
}

void printList(const char *name, const std::vector<double> &values) {
  std::cout << ", \"" << name << "\": [";
  for (size_t i = 0; i < values.size(); ++i)
    std::cout << (i > 0 ? ", \"" : "\"") << values[i] << "\"";
  std::cout << "]";
}

/// With an `irPath`, the step's graph is written there and nothing is timed.
void run(const std::string &path, const char *irPath) {
  gc::Safetensors file = gc::loadSafetensors(path);
  Settings settings{file.metadata};
  bool isResnet = settings.all.at("network") == "resnet50";
  auto objective = [&](gc::Layers net, std::vector<Tensor> batch) {
    Tensor logits = isResnet ? resnet(net, batch[0], settings)
                             : gpt(net, batch[0], settings);
    return std::vector{gc::crossEntropy(logits, batch[1], {.axis = -1})};
  };
  std::vector batch{gc::tensor(file.arrays.at("inputs")),
                    gc::tensor(file.arrays.at("labels"))};
  gc::TrainingState state = gc::initialize(objective, batch);
  gc::loadWeights(path, state);
  gc::Trainer trainer(objective, std::move(state),
                      optimizerFor(isResnet, settings), gc::DType::F16);
  double rate = settings.number("rate");
  if (irPath) {
    // Otherwise the program that makes these would come first.
    std::vector<Tensor> pending{trainer.state().random["key"]};
    for (const auto &[name, tensor] : trainer.state().optimizer)
      pending.push_back(tensor);
    gc::eval(std::exchange(pending, {}));
    std::ofstream(irPath) << gc::explain(trainer.step(batch, rate));
    return;
  }

  gc::Device device;
  std::vector<double> losses, times;
  auto checkedStep = [&] {
    losses.push_back(gc::read(trainer.step(batch, rate)[0]).item<double>());
  };
  double first = millisecondsOf(checkedStep);
  while (std::ssize(losses) < settings.count("checked_steps"))
    checkedStep();
  gc::Stats before = gc::stats();
  int64_t rounds = settings.count("rounds"), steps = settings.count("steps");
  for (int64_t round = 0; round < rounds; ++round)
    times.push_back(millisecondsOf([&] {
                      for (int64_t step = 0; step < steps; ++step)
                        gc::readAsync(trainer.step(batch, rate));
                      device.synchronize();
                    }) /
                    double(steps));
  gc::Stats after = gc::stats();

  std::cout << "{\"device\": \"" << device.name()
            << "\", \"first_ms\": " << first << ", \"dispatches\": "
            << (after.dispatches - before.dispatches) / (rounds * steps)
            << ", \"submits\": "
            << (after.submits - before.submits) / (rounds * steps)
            << ", \"peak_bytes\": " << device.memoryUsage().peak;
  // As strings, since JSON has no NaN.
  printList("losses", losses);
  printList("times", times);
  std::cout << "}\n";
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 2 || argc > 3) {
    std::cerr << "usage: graphc-train-bench INPUT.safetensors [STEP.mlir]\n";
    return 2;
  }
  try {
    run(argv[1], argv[2]);
  } catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
