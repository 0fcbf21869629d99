// Reads all the metrics of a classifier's batch in one transaction.
#include <graphc/graphc.hpp>

#include <iostream>

namespace gc = graphc;

int main() {
  constexpr int kClasses = 3;
  gc::Tensor logits =
      gc::tensor<float>({4, 1, 0, 0, 3, 1, 1, 2, 0, 0, 1, 5}, {4, kClasses});
  gc::Tensor labels = gc::tensor({0, 1, 2, 2});

  gc::Tensor isRight = gc::argmax(logits, 1) == labels;
  gc::Tensor logLikelihood =
      gc::takeAlongAxis(gc::logSoftmax(logits), gc::expandDims(labels, 1), 1);

  // Floats, integers and bools travel together. `isRight` is computed once.
  gc::Transaction metrics;
  std::size_t loss = metrics.add(-gc::mean(logLikelihood));
  std::size_t accuracy = metrics.add(gc::mean(isRight));
  std::size_t isHealthy = metrics.add(gc::all(gc::isfinite(logits)));
  std::size_t firstClass = metrics.size();
  for (int label = 0; label < kClasses; ++label) {
    metrics.add(gc::sum(isRight & (labels == label)));
    metrics.add(gc::sum(labels == label));
  }

  gc::Stats before = gc::stats();
  auto future = metrics.readAsync();
  // A program with other work to do would poll `future.ready()`.
  std::vector<gc::Array> values = future.get();
  gc::Stats after = gc::stats();

  std::cout << "loss " << values[loss].item<float>() << ", accuracy "
            << values[accuracy].item<float>() << ", finite "
            << values[isHealthy].item<bool>() << "\n";
  for (int label = 0; label < kClasses; ++label)
    std::cout << "class " << label << ": "
              << values[firstClass + 2 * label].item<int>() << " of "
              << values[firstClass + 2 * label + 1].item<int>() << "\n";
  std::cout << values.size() << " results, " << after.submits - before.submits
            << " submit, " << after.waits - before.waits << " wait\n";
}
