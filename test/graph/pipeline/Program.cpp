#include "test/graph/pipeline/Program.h"

#include "lib/reference/Interpreter.h"
#include "passes/graph/Passes.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace graphc::graph {
namespace {

double relativeError(const HostTensor &actual, const HostTensor &expected) {
  double error = 0, norm = 0;
  for (int64_t i = 0; i < expected.elementCount(); ++i) {
    double a = actual.getFloat(i), e = expected.getFloat(i);
    if (a == e && std::isinf(e))
      continue;
    error += (a - e) * (a - e);
    norm += e * e;
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

std::string textOf(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().elideLargeElementsAttrs(4));
  return text;
}

} // namespace

Program::Program(unsigned seed) : random(seed) {
  context.loadDialect<GraphDialect, func::FuncDialect>();
  module = ModuleOp::create(builder.location);
  opBuilder.setInsertionPointToStart(module->getBody());
  function = func::FuncOp::create(opBuilder, builder.location, "main",
                                  opBuilder.getFunctionType({}, {}));
  opBuilder.setInsertionPointToStart(function.addEntryBlock());
}

HostTensor Program::randomTensor(DType dtype, const Ints &shape, double lo,
                                 double hi) {
  HostTensor tensor(dtype, shape);
  for (int64_t i = 0; i < tensor.elementCount(); ++i)
    tensor.setFloat(i, lo + (hi - lo) * random() / random.max());
  return tensor;
}

Formula Program::input(const Dims &shape, DType dtype) {
  return {builder,
          function.front().addArgument(getTensorType(&context, shape, dtype),
                                       builder.location)};
}

Formula Program::weights(const Ints &shape, double lo, double hi) {
  return {builder, builder.constant(randomTensor(DType::F32, shape, lo, hi))};
}

Formula Program::conv(Value x, int64_t channels, int64_t taps,
                      ConvOptions options) {
  size_t rank = rankOf(x) - 2;
  Ints shape{channels, shapeOf(x)[1].value() / options.groups};
  shape.append(rank, taps);
  double bound = std::sqrt(3.0 * channels / llvm::product_of(shape));
  Value filter = weights(shape, -bound, bound);
  Ints strides(rank, options.stride), dilations(rank, options.dilation);
  Dims low(rank, options.low), high(rank, options.high);
  return options.transposed
             ? create<ConvTransposeOp>(x, filter, strides, dilations, low, high,
                                       options.groups)
             : create<ConvOp>(x, filter, strides, dilations, low, high,
                              options.groups);
}

Formula Program::linear(Value x, int64_t channels) {
  Dims shape = shapeOf(x);
  int64_t inner = shape.back().value();
  shape.pop_back_n(2);
  shape.append({inner, channels});
  double bound = std::sqrt(3.0 / inner);
  Value matrix = transpose(weights({channels, inner}, -bound, bound), {1, 0});
  Formula y = create<MatmulOp>(x, builder.broadcast(matrix, shape));
  return y + weights({channels});
}

Formula Program::transpose(Value x, const Ints &order) {
  return {builder, builder.transpose(x, order)};
}

void Program::finish(ArrayRef<Value> results) {
  func::ReturnOp::create(opBuilder, builder.location, results);
  function.setType(opBuilder.getFunctionType(
      function.front().getArgumentTypes(), ValueRange(results)));
}

void Program::expectSameResults(bool f16, ArrayRef<SymbolValues> runs) {
  ASSERT_TRUE(succeeded(verify(*module)));
  optimized = module->clone();
  PassManager pm(&context);
  buildGraphPipeline(pm, {f16});
  ASSERT_TRUE(succeeded(pm.run(*optimized))) << textOf(*module);
  auto copy = optimized->lookupSymbol<func::FuncOp>("main");
  ASSERT_EQ(copy.getFunctionType(), function.getFunctionType());
  copy.walk([](Operation *op) { EXPECT_FALSE(op->hasTrait<Composite>()); });

  for (const SymbolValues &symbols : runs) {
    std::vector<HostTensor> inputs;
    for (Type type : function.getArgumentTypes()) {
      Ints shape;
      for (const Dim &dim : shapeOf(type))
        shape.push_back(dim.evaluate(symbols).value());
      DType dtype = dtypeOf(type);
      inputs.push_back(isFloat(dtype) ? randomTensor(dtype, shape, -2, 2)
                                      : randomTensor(dtype, shape, 0, 100));
    }
    auto expected = reference::run(function, inputs);
    ASSERT_TRUE(bool(expected)) << llvm::toString(expected.takeError());
    auto actual = reference::run(copy, inputs);
    ASSERT_TRUE(bool(actual)) << llvm::toString(actual.takeError());
    for (auto [a, e] : llvm::zip_equal(*actual, *expected)) {
      ASSERT_EQ(a.shape(), e.shape());
      ASSERT_LE(relativeError(a, e), f16 ? 1e-2 : 1e-5)
          << "at the shape " << pretty(toDims(inputs[0].shape())) << "\n"
          << textOf(*module) << "\n"
          << textOf(*optimized);
    }
  }
}

} // namespace graphc::graph
