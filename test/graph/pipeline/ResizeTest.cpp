// The expansion of every kind of resize agrees with the interpreter's loops.
#include "test/graph/pipeline/Program.h"

namespace graphc::graph {
namespace {

struct Resize : testing::TestWithParam<std::tuple<int, int>> {
  mlir::Value resize(mlir::Value x, const Dim &size, double scale,
                     bool excludeOutside = false, bool antialias = false) {
    mlir::DenseF64ArrayAttr crop;
    if (grid == ResizeGrid::Crop)
      crop = p.builder.builder.getDenseF64ArrayAttr({0.1137, 0.8713});
    return p.create<ResizeOp>(mode, grid, x, 1, Dims{size},
                              llvm::APFloat(scale), llvm::APFloat(-0.75),
                              excludeOutside, antialias, crop);
  }

  /// Resizes by sizes and by scales, up and down, with every option.
  void addVariants(const Dim &from, llvm::ArrayRef<Dim> sizes) {
    mlir::Value x = p.input({2, from, 3});
    for (const Dim &size : sizes)
      results.push_back(resize(x, size, 0));
    results.push_back(resize(x, from * 2, 2));
    results.push_back(resize(x, floorDiv(from * 3, 5), 0.6f));
    if (mode != ResizeMode::Linear && mode != ResizeMode::Cubic)
      return;
    results.push_back(resize(x, from * 3, 0, true));
    results.push_back(resize(x, sizes[0], 0, false, true));
    results.push_back(resize(x, floorDiv(from * 3, 5), 0.6f, true, true));
  }

  ResizeMode mode = ResizeMode(std::get<0>(GetParam()));
  ResizeGrid grid = ResizeGrid(std::get<1>(GetParam()));
  Program p;
  llvm::SmallVector<mlir::Value> results;
};

INSTANTIATE_TEST_SUITE_P(
    , Resize,
    testing::Combine(testing::Range<int>(0, getMaxEnumValForResizeMode() + 1),
                     testing::Range<int>(0, getMaxEnumValForResizeGrid() + 1)));

TEST_P(Resize, StaticExtents) {
  addVariants(20, {3, 1, 6, 20, 41});
  addVariants(7, {2, 14, 23});
  addVariants(26, {1, 46});
  p.finish(results);
  p.expectSameResults(false);
  EXPECT_EQ(p.count<CompareOp>(), 0) << "the tables must fold";
}

TEST_P(Resize, SymbolicExtents) {
  Dim from = Dim::symbol("from", {2, 64}), to = Dim::symbol("to", {1, 64});
  p.input({to});
  addVariants(from, {to, 6, from + 3});
  p.finish(results);
  p.expectSameResults(false, {{{"from", 20}, {"to", 6}},
                              {{"from", 2}, {"to", 1}},
                              {{"from", 7}, {"to", 41}},
                              {{"from", 25}, {"to", 3}}});
}

} // namespace
} // namespace graphc::graph
