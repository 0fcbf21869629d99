// Trains a convolutional classifier on the files that digits_data.py writes.
//
//   digits [EPOCHS]
//
// It saves digits.safetensors after each epoch, and resumes from it.
#include <graphc/graphc.hpp>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>

namespace gc = graphc;

constexpr int kBatch = 32, kPlannedEpochs = 4;
constexpr const char *kCheckpoint = "digits.safetensors";

// A batch is all the images, all the labels, and the rows to use.
static std::vector<gc::Tensor> objective(gc::Layers net,
                                         std::vector<gc::Tensor> batch) {
  gc::Tensor x = gc::take(batch[0], batch[2], 0);
  gc::Tensor labels = gc::take(batch[1], batch[2], 0);
  gc::ConvOptions same;
  same.padding = {1};
  for (int i = 0; i < 2; ++i) {
    x = net[i].conv("conv", x, 16 << i, {3}, same, /*bias=*/false);
    x = gc::maxPool(gc::relu(net[i].batchNorm("norm", x)), {2});
  }
  gc::Tensor logits =
      net.linear("head", net.dropout(gc::flatten(x, 1), 0.1), 10);
  return {gc::crossEntropy(logits, labels),
          gc::mean(gc::argmax(logits, 1) == labels)};
}

static void train(int epochs) {
  gc::Tensor images = gc::tensor(gc::loadNpy("images.npy"));
  gc::Tensor labels = gc::tensor(gc::loadNpy("labels.npy"));
  std::vector<int> seen, heldOut;
  for (int row = 0; row < images.shape(0); ++row)
    (row % 5 == 0 ? heldOut : seen).push_back(row);
  std::vector<gc::Tensor> test{images, labels, gc::tensor(heldOut)};
  const int batches = static_cast<int>(seen.size()) / kBatch;

  gc::Trainer trainer(objective, gc::initialize(objective, test, /*seed=*/1),
                      gc::Optimizer(gc::AdamW()));
  gc::Schedule rate =
      gc::schedules::cosine(0.02, kPlannedEpochs * batches, 0.0005);
  if (std::filesystem::exists(kCheckpoint)) {
    trainer.load(kCheckpoint);
    std::printf("resuming at step %ld\n", trainer.steps());
  }

  for (long epoch = trainer.steps() / batches; epoch < epochs; ++epoch) {
    std::vector<int> order = seen;
    std::shuffle(order.begin(), order.end(), std::mt19937(epoch));
    std::optional<gc::Future<std::vector<gc::Array>>> metrics;
    int metricsBatch = 0;
    for (int i = 0; i < batches; ++i) {
      gc::Tensor rows = gc::tensor(&order[i * kBatch], {kBatch});
      // One submit, which does not wait: the step, its loss and its accuracy.
      auto next = gc::readAsync(
          trainer.step({images, labels, rows}, rate(trainer.steps())));
      if (metrics && metrics->ready()) {
        std::vector<gc::Array> values = metrics->get();
        std::fprintf(stderr, "\rbatch %2d of %d: loss %.3f, accuracy %3.0f%%",
                     metricsBatch + 1, batches, values[0].item<double>(),
                     100 * values[1].item<double>());
        metrics.reset();
      }
      if (!metrics) {
        metrics = next;
        metricsBatch = i;
      }
    }
    trainer.save(kCheckpoint);
    std::vector<gc::Array> values = gc::read(trainer.evaluate(test));
    std::fprintf(stderr, "\r%50s\r", "");
    std::printf("epoch %ld: held-out loss %.4f, accuracy %.1f%%\n", epoch + 1,
                values[0].item<double>(), 100 * values[1].item<double>());
  }
}

int main(int argc, char **argv) {
  int epochs = argc > 1 ? std::atoi(argv[1]) : kPlannedEpochs;
  if (argc > 2 || epochs < 1) {
    std::fprintf(stderr, "usage: digits [EPOCHS]\n");
    return 2;
  }
  try {
    train(epochs);
  } catch (const gc::Error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
