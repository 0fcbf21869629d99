// Attention, one query at a time.
#include "lib/reference/Elements.h"
#include "lib/reference/Ops.h"

#include <numeric>

namespace graphc::reference {
namespace {

/// Turns scores into their softmax, and says whether that is a number.
bool normalizeScores(std::vector<double> &scores) {
  double peak = FloatMath::least(), sum = 0;
  for (double score : scores)
    peak = FloatMath::max(peak, score);
  for (double &score : scores)
    sum += score = std::exp(score - peak);
  for (double &score : scores)
    score /= sum;
  return !std::isnan(sum);
}

} // namespace

HostTensor attention(graph::AttentionOp op, llvm::ArrayRef<HostTensor> operands,
                     Ints causal, Ints shape) {
  std::vector<double> query = loadAll<double>(operands[0]),
                      key = loadAll<double>(operands[1]),
                      value = loadAll<double>(operands[2]);
  DType dtype = operands[0].dtype();
  int64_t queries = shape.end()[-2], width = shape.back();
  int64_t keys = operands[1].shape().end()[-2],
          depth = operands[1].shape().back();
  double scale = op.getScale().convertToDouble();

  std::vector<double> result(countOf(shape)), mask(keys), scores(keys);
  for (int64_t row : llvm::seq(countOf(shape.drop_back()))) {
    if (op.getMask())
      load(operands[3], row * keys, mask);
    int64_t firstKey = row / queries * keys;
    const double *asked = query.data() + row * depth;
    for (int64_t j : llvm::seq(keys)) {
      double score = mask[j];
      if (score > graph::AttentionOp::kHidden)
        score += scale * std::inner_product(asked, asked + depth,
                                            key.data() + (firstKey + j) * depth,
                                            0.0);
      // In f32, a large mask absorbs the score.
      if (op.getMask() && dtype != DType::F64)
        score = float(score);
      bool seen = causal.empty() || j <= row % queries + causal.front();
      scores[j] = seen ? score : FloatMath::least();
    }
    if (!normalizeScores(scores) && op.getGuarded())
      continue;
    for (int64_t j : llvm::seq(keys))
      for (int64_t column : llvm::seq(width))
        result[row * width + column] +=
            scores[j] * value[(firstKey + j) * width + column];
  }
  return storeAll(dtype, shape, result);
}

} // namespace graphc::reference
