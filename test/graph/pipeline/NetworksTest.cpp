// The blocks of real networks keep their results, and lose their transposes.
#include "test/graph/pipeline/Program.h"

namespace graphc::graph {
namespace {

Formula relu(Formula x) { return x.apply(BinaryKind::Max, x.number(0)); }

/// Runs each test on static and symbolic extents, in f32 and f16.
struct Networks : testing::TestWithParam<std::tuple<bool, bool>> {
  Formula image(int64_t channels) { return p.input({n, channels, h, w}); }

  Formula batchNorm(Formula x) {
    int64_t channels = shapeOf(mlir::Value(x))[1].value();
    x = x * p.weights({channels, 1, 1}, 0.5, 2);
    return x + p.weights({channels, 1, 1});
  }

  void check(llvm::ArrayRef<mlir::Value> results, int transposes) {
    p.finish(results);
    p.expectSameResults(
        f16, {{{"n", 1}, {"h", 3}, {"w", 9}}, {{"n", 3}, {"h", 8}, {"w", 5}}});
    EXPECT_EQ(p.count<TransposeOp>(), transposes);
  }

  bool isSymbolic = std::get<0>(GetParam()), f16 = std::get<1>(GetParam());
  Dim n = isSymbolic ? Dim::symbol("n", {1, 4}) : 2;
  Dim h = isSymbolic ? Dim::symbol("h", {3, 64}) : 7;
  Dim w = isSymbolic ? Dim::symbol("w", {3, 64}) : 5;
  Program p;
};

INSTANTIATE_TEST_SUITE_P(, Networks,
                         testing::Combine(testing::Bool(), testing::Bool()));

constexpr ConvOptions kSame{.low = 1, .high = 1};

TEST_P(Networks, ResidualClassifier) {
  Formula x = relu(batchNorm(p.conv(image(3), 6, 3, kSame)));
  x = p.create<PoolOp>(PoolKind::Max, x, Ints{1, 1, 3, 3}, Ints{1, 1, 2, 2},
                       Ints{1, 1, 1, 1}, Dims{0, 0, 1, 1}, Dims{0, 0, 1, 1},
                       Dims{n, 6, ceilDiv(h, 2), ceilDiv(w, 2)});
  x = relu(batchNorm(p.conv(x, 6, 3, kSame)) + x);
  x = p.linear(x.reduce(ReduceKind::Mean, {2, 3}).reshape({n, 6}), 5);
  check({p.create<SoftmaxOp>(x, Ints{1})}, 1);
  EXPECT_EQ(p.count<MatmulOp>(), 1);
}

TEST_P(Networks, SqueezeAndExcite) {
  Formula x = p.conv(image(4), 8, 1);
  Formula gate = relu(p.conv(x.reduce(ReduceKind::Mean, {2, 3}), 2, 1));
  gate = p.conv(gate, 8, 1).apply(UnaryKind::Sigmoid);
  check({p.conv(gate * x, 3, 1)}, 2);
}

TEST_P(Networks, ConvNextPermutesVanish) {
  Formula x = p.conv(image(3), 6, 1);
  for (int block = 0; block < 2; ++block) {
    Formula y = p.conv(x, 6, 3, {.low = 1, .high = 1, .groups = 6});
    y = p.create<NormalizeOp>(p.transpose(y, {0, 2, 3, 1}), Ints{3},
                              llvm::APFloat(1e-6));
    y = p.linear(p.create<GeluOp>(p.linear(y, 10), block == 0), 6);
    x = p.transpose(y * p.weights({6}), {0, 3, 1, 2}) + x;
  }
  check({x.reduce(ReduceKind::Mean, {2, 3})}, 1);
}

TEST_P(Networks, ExportedGroupNorm) {
  Formula x = p.conv(image(3), 6, 1).reshape({n, 2, h * w * 3});
  x = p.create<NormalizeOp>(x, Ints{2}, llvm::APFloat(1e-5));
  x = x * p.weights({2, 1}, 1, 1);
  x = x + p.weights({2, 1}, 0, 0);
  check({p.conv(batchNorm(x.reshape({n, 6, h, w})), 4, 1)}, 2);
}

TEST_P(Networks, ChannelShuffleMovesOnlyChannels) {
  Formula x = p.conv(image(4), 6, 1).reshape({n, 2, 3, h, w});
  x = p.transpose(x, {0, 2, 1, 3, 4}).reshape({n, 6, h, w});
  check({p.conv(x, 4, 1)}, 3);
}

TEST_P(Networks, EncoderDecoder) {
  Formula skip = p.conv(image(3), 4, 3, kSame);
  Formula down = p.conv(skip, 5, 3, {.stride = 2, .low = 1, .high = 1});
  Formula up = p.create<ResizeOp>(ResizeMode::Linear, ResizeGrid::HalfPixel,
                                  down, 2, Dims{h}, llvm::APFloat(0.0),
                                  llvm::APFloat(-0.75), false, false, nullptr);
  up = p.create<ResizeOp>(ResizeMode::Linear, ResizeGrid::HalfPixel, up, 3,
                          Dims{w}, llvm::APFloat(0.0), llvm::APFloat(-0.75),
                          false, false, nullptr);
  Formula joined = p.create<ConcatOp>(mlir::ValueRange{up, skip}, 1);
  check({p.conv(joined, 2, 1)}, 2);
}

TEST_P(Networks, AttentionOverPixels) {
  Formula x = p.conv(image(3), 4, 1).reshape({n, 4, h * w});
  Formula tokens = p.transpose(x, {0, 2, 1});
  Formula scores = p.create<MatmulOp>(p.linear(tokens, 4), x) / 2;
  scores = p.create<SoftmaxOp>(scores, Ints{2});
  check({p.create<MatmulOp>(scores, tokens)}, 1);
}

TEST_P(Networks, ValuesBeyondHalfRangeSurvive) {
  Formula x = p.conv(image(3), 4, 1);
  Formula large = x * 1e6, powers = (x.apply(UnaryKind::Tanh) + 12);
  powers = powers.apply(UnaryKind::Exp);
  check({(large * large).reduce(ReduceKind::Sum, {1, 2, 3}),
         powers.reduce(ReduceKind::Max, {1, 2, 3}),
         (x * 1e-9).reduce(ReduceKind::Min, {1, 2, 3})},
        1);
}

TEST_P(Networks, TransposedConvolutions) {
  Formula x = image(3);
  llvm::SmallVector<mlir::Value> results;
  for (auto [taps, stride] : {std::pair(2, 2), {4, 2}, {6, 3}, {3, 1}})
    for (auto [low, high] :
         {std::pair(0, 0), {1, 1}, {2, -1}, {-3, 0}, {0, 4}, {3, -4}})
      results.push_back(batchNorm(p.conv(
          x, 2, taps,
          {.stride = stride, .low = low, .high = high, .transposed = true})));
  p.finish(results);
  p.expectSameResults(f16, {{{"n", 2}, {"h", 3}, {"w", 4}}});
  EXPECT_EQ(p.count<ConvTransposeOp>(), 0);
}

} // namespace
} // namespace graphc::graph
