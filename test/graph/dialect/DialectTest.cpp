// The dialect's C++ interface: the builder, constants, index maps and targets.
#include "dialects/graph/Blobs.h"
#include "dialects/graph/GraphBuilder.h"
#include "dialects/graph/SourceNodes.h"

#include <gtest/gtest.h>

using namespace mlir;

namespace graphc::graph {
namespace {

struct GraphDialectTest : testing::Test {
  GraphDialectTest() {
    context.loadDialect<GraphDialect>();
    opBuilder.setInsertionPointToStart(&block);
    context.getDiagEngine().registerHandler(
        [&](Diagnostic &error) { errors.push_back(error.str()); });
  }

  Value input(const Dims &shape) {
    return block.addArgument(getTensorType(&context, shape, DType::F32),
                             builder.location);
  }

  size_t guards() { return llvm::range_size(block.getOps<GuardOp>()); }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  Block block;
  OpBuilder opBuilder{&context};
  GraphBuilder builder{opBuilder, opBuilder.getUnknownLoc()};
  std::vector<std::string> errors;
  Dim n = Dim::symbol("n", {1, 8}), m = Dim::symbol("m", {1, 8});
};

TEST_F(GraphDialectTest, BroadcastsAsNumpyDoes) {
  Value sum = builder.binary(BinaryKind::Add, input({n, 1, 3}), input({5, 1}));
  EXPECT_EQ(shapeOf(sum), (Dims{n, 5, 3}));
  EXPECT_EQ(guards(), 0u);
}

TEST_F(GraphDialectTest, GuardsWhatItCannotProve) {
  Value sum = builder.binary(BinaryKind::Add, input({n, m}), input({m, 3}));
  EXPECT_EQ(shapeOf(sum), (Dims{n, 3}));
  EXPECT_EQ(guards(), 2u);
  EXPECT_TRUE(builder.reshape(sum, {3, n}));
  EXPECT_TRUE(succeeded(builder.require(GuardKind::Le, n, 8, "proved")));
  EXPECT_EQ(guards(), 2u);
  EXPECT_TRUE(builder.reshape(sum, {6}));
  EXPECT_EQ(guards(), 3u);
  EXPECT_TRUE(failed(builder.require(GuardKind::Eq, n, 9, "disproved")));
  EXPECT_EQ(errors, std::vector<std::string>{"disproved"});
}

TEST_F(GraphDialectTest, ReportsAFailureOnce) {
  Value sum = builder.binary(BinaryKind::Add, input({2, 3}), input({4}));
  Value scaled = builder.binary(BinaryKind::Mul, sum, builder.splat(2, sum));
  EXPECT_FALSE(builder.reshape(builder.unary(UnaryKind::Neg, scaled), {6}));
  EXPECT_EQ(errors, std::vector<std::string>{
                        "cannot broadcast [2, 3] with [4]: the extents 3 and 4 "
                        "must be equal, or one of them 1"});
}

TEST_F(GraphDialectTest, ConstantsKeepTheirElements) {
  for (int type = 0; type <= int(DType::F64); ++type)
    for (int64_t count : {0, 1, 2, 8, 9, 100})
      for (int64_t period : {1, 3}) {
        HostTensor tensor(DType(type), {count});
        for (int64_t i = 0; i < count; ++i)
          tensor.setInteger(i, i % period == 0);
        HostTensor read =
            builder.constant(tensor).getDefiningOp<ConstantOp>().getTensor();
        ASSERT_EQ(read.dtype(), tensor.dtype());
        ASSERT_EQ(StringRef(read.data(), read.byteCount()),
                  StringRef(tensor.data(), tensor.byteCount()))
            << count << " of " << toString(tensor.dtype());
      }
}

TEST_F(GraphDialectTest, OnlyDerivedBlobsAreReleased) {
  auto bytes = std::make_shared<std::array<float, 100>>();
  BlobStore &store = BlobStore::get(&context);
  auto blob = store.insert(HostTensor(DType::F32, {100}, bytes->data(), bytes));
  store.release(blob);
  EXPECT_EQ(store.lookup(blob).data<float>(), bytes->data());
  EXPECT_EQ(bytes.use_count(), 2);
  store.markDerived(blob);
  store.release(blob);
  EXPECT_EQ(bytes.use_count(), 1);
}

TEST_F(GraphDialectTest, ViewsMapIndices) {
  auto map = [](Value view, const Dims &index) {
    return view.getDefiningOp<ViewOpInterface>().mapIndex(index);
  };
  Value x = input({5, 1, 7});
  EXPECT_EQ(map(builder.transpose(x, {2, 0, 1}), {6, 4, 0}), (Dims{4, 0, 6}));
  EXPECT_EQ(map(builder.broadcast(x, {5, n, 7}), {4, m, 6}), (Dims{4, 0, 6}));
  EXPECT_EQ(map(builder.reshape(x, {7, 5}), {3, 1}), (Dims{2, 0, 2}));
  EXPECT_EQ(map(builder.slice(x, 2, 6, 3, -2), {1, 0, 2}), (Dims{1, 0, 2}));
}

TEST_F(GraphDialectTest, TargetsAreKeptOnTheModule) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder.location);
  EXPECT_EQ(getTarget(*module), Target());
  Target target{.name = "big", .maxGridWidth = UINT32_MAX, .int64 = true};
  setTarget(*module, target);
  EXPECT_EQ(getTarget(*module), target);
}

TEST_F(GraphDialectTest, LocationsListTheirNodes) {
  SourceNode conv{"stem", "Conv"}, relu{"act", "Relu"};
  Location first = getNodeLocation(&context, conv);
  Location both =
      opBuilder.getFusedLoc({first, getNodeLocation(&context, relu)});
  EXPECT_EQ(getSourceNodes(CallSiteLoc::get(both, first)),
            (std::vector{conv, relu}));
  EXPECT_EQ(describeLocation(both), "node \"stem\" (Conv)");
  EXPECT_EQ(describeLocation(FileLineColLoc::get(&context, "a.mlir", 3, 7)),
            "a.mlir:3:7");
}

} // namespace
} // namespace graphc::graph
