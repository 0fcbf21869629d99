// Seeded random programs, which put every op under every layout.
#include "passes/graph/Permutation.h"
#include "test/graph/pipeline/Program.h"

using mlir::Value;

namespace graphc::graph {
namespace {

class Generator {
public:
  explicit Generator(Program &p) : p(p), b(p.builder) {}

  /// An op, or a few, of `x`; or `x` if the op that was drawn does not fit.
  Value step(Value x) {
    shape = shapeOf(x);
    rank = shape.size();
    axis = pick(0, rank - 1);
    using Step = Value (Generator::*)(Value);
    constexpr Step steps[] = {
        &Generator::transpose, &Generator::transpose, &Generator::reshape,
        &Generator::reshape,   &Generator::convolve,  &Generator::affine,
        &Generator::slice,     &Generator::pad,       &Generator::gather,
        &Generator::statistic, &Generator::pool,      &Generator::branch,
        &Generator::repeat,    &Generator::linear};
    return (this->*steps[pick(0, std::size(steps) - 1)])(x);
  }

private:
  int64_t pick(int64_t lo, int64_t hi) { return p.randomInteger(lo, hi); }

  Value transpose(Value x) {
    Permutation order = identityOrder(rank);
    for (int64_t i = 1; i < rank; ++i)
      std::swap(order[i], order[pick(0, i)]);
    return b.transpose(x, order);
  }

  /// Joins two axes, and then may split a factor or a unit axis off one.
  Value reshape(Value x) {
    if (axis + 1 < rank && pick(0, 1)) {
      shape[axis] = shape[axis] * shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    }
    Dim factor = pick(1, 3);
    if (auto rest = exactDiv(shape[axis], factor); rest && rank < 6) {
      shape[axis] = *rest;
      shape.insert(shape.begin() + axis + pick(0, 1), factor);
    }
    return b.reshape(x, shape);
  }

  Value convolve(Value x) {
    if (rank < 3 || rank > 5 || !shape[1].isConstant())
      return x;
    int64_t groups = shape[1].value() % 2 == 0 ? pick(1, 2) : 1;
    ConvOptions options{pick(1, 2), pick(1, 2), pick(0, 1), 0, groups};
    options.transposed = rank < 5 && pick(0, 2) == 0;
    options.high = options.transposed ? -1 : 2;
    return p.conv(x, groups * pick(1, 3), 2, options);
  }

  Value linear(Value x) {
    return rank >= 2 && shape.back().isConstant() ? p.linear(x, pick(1, 4)) : x;
  }

  Value affine(Value x) {
    Ints along(rank, 1);
    along[axis] = shape[axis].isConstant() ? shape[axis].value() : 1;
    Value constant = p.weights(along, 0.5, 1.5);
    auto kind = BinaryKind(pick(0, int(BinaryKind::Div)));
    return kind != BinaryKind::Div && pick(0, 1) ? b.binary(kind, constant, x)
                                                 : b.binary(kind, x, constant);
  }

  Value slice(Value x) {
    return pick(0, 1) ? b.slice(x, axis, shape[axis] - 1, shape[axis], -1)
                      : b.slice(x, axis, 0, ceilDiv(shape[axis], 2), 2);
  }

  Value pad(Value x) {
    Dims low(rank), high(rank);
    low[axis] = pick(0, 2);
    high[pick(0, rank - 1)] = 1;
    Value fill = b.scalar(pick(0, 1), DType::F32);
    return p.create<PadOp>(PadMode(pick(0, 3)), x, fill, low, high);
  }

  Value gather(Value x) {
    const Ints shapes[] = {{3}, {2, 2}, {}};
    Ints own = shapes[pick(0, rank > 1 ? 2 : 1)], values{-1, 0, 1, 0};
    values.resize(llvm::product_of(own));
    return p.create<GatherOp>(x, p.indices(own, values), axis);
  }

  Value statistic(Value x) {
    Ints axes{axis};
    if (axis + 2 < rank)
      axes.push_back(axis + 2);
    if (pick(0, 1))
      return b.reduce(pick(0, 1) ? ReduceKind::Max : ReduceKind::Mean, x, axes);
    // Without the offset, a later mean could leave only rounding errors.
    return (pick(0, 1) ? p.create<SoftmaxOp>(x, axes, pick(0, 1))
                       : p.create<NormalizeOp>(x, axes, llvm::APFloat(0.5))) +
           0.25;
  }

  Value pool(Value x) {
    Ints window(rank, 1), strides(rank, 1), dilations(rank, 1);
    Dims low(rank), high(rank);
    window[axis] = 3;
    strides[axis] = 2;
    low[axis] = 1;
    shape[axis] = ceilDiv(shape[axis], 2);
    return p.create<PoolOp>(PoolKind(pick(0, 3)), x, window, strides, dilations,
                            low, high, shape);
  }

  /// Meets a second input, which arrives in another layout.
  Value branch(Value x) {
    if (!toConstants(shape))
      return p.create<ConcatOp>(mlir::ValueRange{x, affine(x)}, axis);
    Permutation order = identityOrder(rank);
    std::swap(order[0], order[axis]);
    Value other = b.transpose(p.input(Dims(permute(shape, order))), order);
    return pick(0, 1) ? b.binary(BinaryKind::Max, other, x)
                      : p.create<ConcatOp>(mlir::ValueRange{x, other}, axis);
  }

  Value repeat(Value x) {
    shape.insert(shape.begin() + axis, 1);
    x = b.reshape(x, shape);
    shape[axis] = 2;
    return b.broadcast(x, shape);
  }

  Program &p;
  GraphBuilder &b;
  Dims shape;
  int64_t rank = 0, axis = 0;
};

TEST(RandomPrograms, KeepTheirResults) {
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Program p(seed);
    Dim n = seed % 3 == 0 ? Dim::symbol("n", {1, 4}) : seed % 3;
    Dim h = seed % 2 == 0 ? Dim::symbol("h", {1, 16}) : 3;
    Generator generator(p);
    Value middle = p.conv(p.input({n, 3, h, 4}), 6, 1), x = middle;
    for (int step = 0; step < 10; ++step) {
      x = generator.step(x);
      middle = step == 4 ? x : middle;
    }
    p.finish({middle, x});
    p.expectSameResults(false, {{{"n", 2}, {"h", 5}}, {{"n", 1}, {"h", 1}}});
  }
}

} // namespace
} // namespace graphc::graph
