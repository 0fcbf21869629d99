// Attention and its gradients, one query at a time.
#include "lib/reference/AttentionGradient.h"
#include "lib/reference/Elements.h"
#include "lib/reference/Ops.h"

#include <numeric>

namespace graphc::reference {
namespace {

using Doubles = std::vector<double>;

/// A tensor as rows along its last axis.
struct Rows {
  explicit Rows(const HostTensor &tensor)
      : elements(loadAll<double>(tensor)), width(tensor.shape().back()) {}
  explicit Rows(Ints shape) : elements(countOf(shape)), width(shape.back()) {}

  llvm::MutableArrayRef<double> operator[](int64_t row) {
    return llvm::MutableArrayRef(elements).slice(row * width, width);
  }

  Doubles elements;
  int64_t width;
};

double dot(llvm::ArrayRef<double> a, llvm::ArrayRef<double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void addScaled(llvm::MutableArrayRef<double> sum, double factor,
               llvm::ArrayRef<double> term) {
  for (auto [to, from] : llvm::zip_equal(sum, term))
    to += factor * from;
}

/// The query and the key come first among the operands, and a mask last.
class Scorer {
public:
  template <typename Op>
  Scorer(Op op, llvm::ArrayRef<HostTensor> operands, Ints causal)
      : query(operands[0]), key(operands[1]),
        rows(countOf(operands[0].shape().drop_back())),
        keys(operands[1].shape().end()[-2]),
        scale(op.getScale().convertToDouble()), mask(keys),
        queries(operands[0].shape().end()[-2]), causal(causal),
        masks(op.getMask() ? &operands.back() : nullptr),
        rounds(masks && operands[0].dtype() != DType::F64) {}

  int64_t firstKey(int64_t row) const { return row / queries * keys; }
  bool sees(int64_t row, int64_t j) const {
    return causal.empty() || j <= row % queries + causal.front();
  }
  /// Also leaves the row's mask in `mask`.
  Doubles scoresOf(int64_t row) {
    if (masks)
      load(*masks, row * keys, mask);
    Doubles scores = mask;
    for (int64_t j : llvm::seq(keys)) {
      double &score = scores[j];
      if (score > graph::AttentionOp::kHidden)
        score += scale * dot(query[row], key[firstKey(row) + j]);
      // In f32, a large mask absorbs the score.
      if (rounds)
        score = float(score);
      if (!sees(row, j))
        score = FloatMath::least();
    }
    return scores;
  }

  Rows query, key;
  int64_t rows, keys;
  double scale;
  Doubles mask;

private:
  int64_t queries;
  Ints causal;
  const HostTensor *masks;
  bool rounds;
};

/// Turns scores into exp(score - peak), and gives the peak and their sum.
std::pair<double, double> exponentiate(Doubles &scores, double peak) {
  double sum = 0;
  for (double score : scores)
    peak = FloatMath::max(peak, score);
  for (double &score : scores)
    sum += score = std::exp(score - peak);
  return {peak, sum};
}

} // namespace

HostTensor attention(graph::AttentionOp op, llvm::ArrayRef<HostTensor> operands,
                     Ints causal, Ints shape) {
  Scorer scorer(op, operands, causal);
  Rows value(operands[2]), result(shape);
  for (int64_t row : llvm::seq(scorer.rows)) {
    Doubles weights = scorer.scoresOf(row);
    double sum = exponentiate(weights, FloatMath::least()).second;
    if (std::isnan(sum) && op.getGuarded())
      continue;
    for (int64_t j : llvm::seq(scorer.keys))
      addScaled(result[row], weights[j] / sum, value[scorer.firstKey(row) + j]);
  }
  return storeAll(operands[0].dtype(), shape, result.elements);
}

HostTensor attentionStatistics(graph::AttentionStatisticsOp op,
                               llvm::ArrayRef<HostTensor> operands, Ints causal,
                               Ints shape) {
  Scorer scorer(op, operands, causal);
  Doubles result;
  for (int64_t row : llvm::seq(scorer.rows)) {
    Doubles scores = scorer.scoresOf(row);
    auto [peak, sum] =
        exponentiate(scores, std::numeric_limits<float>::lowest());
    result.insert(result.end(), {peak, sum == 0 ? INFINITY : std::log(sum)});
  }
  return storeAll(graph::dtypeOf(op), shape, result);
}

HostTensor attentionGradient(graph::AttentionGradientOp op,
                             llvm::ArrayRef<HostTensor> operands, Ints causal,
                             Ints shape) {
  using graph::AttentionOperand;
  Scorer scorer(op, operands, causal);
  Rows value(operands[2]), cotangent(operands[3]), statistics(operands[4]),
      delta(operands[5]), result(shape);
  for (int64_t row : llvm::seq(scorer.rows)) {
    Doubles scores = scorer.scoresOf(row);
    for (int64_t j = 0; j < scorer.keys && scorer.sees(row, j); ++j) {
      int64_t key = scorer.firstKey(row) + j;
      double weight =
          std::exp(scores[j] - statistics[row][0] - statistics[row][1]);
      double slope = scorer.scale * weight *
                     (dot(cotangent[row], value[key]) - delta[row][0]);
      if (op.getTarget() == AttentionOperand::Value)
        addScaled(result[key], weight, cotangent[row]);
      else if (scorer.mask[j] <= graph::AttentionOp::kHidden)
        continue;
      else if (op.getTarget() == AttentionOperand::Query)
        addScaled(result[row], slope, scorer.key[key]);
      else
        addScaled(result[key], slope, scorer.query[row]);
    }
  }
  return storeAll(operands[0].dtype(), shape, result.elements);
}

} // namespace graphc::reference
