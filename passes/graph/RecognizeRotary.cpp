// Rotary embeddings turn pairs (a, b) of a head's elements, which lie half a
// head apart or side by side. Exporters cut the head and join it again:
//
//   x * cos + concat(-b, a) * sin
//   concat(a * cos - b * sin, a * sin + b * cos)
//
// A kernel that reads a concat evaluates every part for every element. So both
// become x * cos + partners * (sin * signs), with the same roundings, where the
// partners are a view of x and the signs go into the small table of sines.
#include "passes/graph/Matching.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"

using namespace mlir;

namespace graphc::graph {
namespace {

Value beforeReshape(Value value) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  return reshape ? reshape.getInput() : value;
}

/// The `x` of -x or x * -1, or null.
Value underMinus(Value value) {
  Scaled scaled = withoutFactor(value);
  return scaled.factor == -1 ? scaled.value : operandOf(UnaryKind::Neg, value);
}

/// Two slices whose concat has the elements of one slice, in their order.
struct Pairs {
  SliceOp first;
  size_t axis;
  /// How many elements in a row are firsts, and then as many seconds.
  int64_t run;

  /// As `shape`, in which `pairAxis` has the extent 2.
  Value whole(ArrayRef<Dim> shape, GraphBuilder &builder) {
    Dims sizes(first.getSizes());
    SmallVector<int64_t> steps(first.getSteps());
    sizes[axis] = sizes[axis] * 2;
    steps[axis] = 1;
    return builder.reshape(builder.create<SliceOp>(first.getInput(),
                                                   first.getStarts(), sizes,
                                                   steps),
                           shape);
  }
};

Dim runOf(ArrayRef<Dim> shape, size_t axis) {
  return product(shape.drop_front(axis));
}

std::optional<Pairs> matchPairs(Value a, Value b, ConcatOp concat) {
  auto first = beforeReshape(a).getDefiningOp<SliceOp>(),
       second = beforeReshape(b).getDefiningOp<SliceOp>();
  Dims part = shapeOf(concat.getInputs()[0]);
  if (!first || !second || first.getInput() != second.getInput() ||
      first.getSizes() != second.getSizes() ||
      first.getSteps() != second.getSteps() ||
      part != shapeOf(concat.getInputs()[1]))
    return std::nullopt;
  Dim run = runOf(part, concat.getAxis());
  if (!run.isConstant() || run == 0)
    return std::nullopt;
  for (auto [axis, size, step] :
       llvm::enumerate(first.getSizes(), first.getSteps())) {
    bool alternates = step == 2;
    Dims next(first.getStarts());
    next[axis] = next[axis] + (alternates ? Dim(1) : size);
    if ((alternates || step == 1) && second.getStarts() == ArrayRef(next) &&
        runOf(first.getSizes(), axis + alternates) == run)
      return Pairs{first, axis, run.value()};
  }
  return std::nullopt;
}

/// `count` elements, in runs of -1 and of 1.
Value signs(int64_t count, int64_t run, DType dtype, GraphBuilder &builder) {
  HostTensor tensor(dtype, {count});
  for (int64_t i : llvm::seq(count))
    tensor.setFloat(i, i / run % 2 ? 1 : -1);
  return builder.constant(tensor);
}

/// concat(-b, a) * sin -> partners * (sin * signs)
Value recognizeRotatedHalves(BinaryOp op, GraphBuilder &builder) {
  for (auto [rotated, sine] : operandsOf(BinaryKind::Mul, op)) {
    auto concat = beforeReshape(rotated).getDefiningOp<ConcatOp>();
    if (!concat || concat.getInputs().size() != 2 || !isFloat(dtypeOf(op)))
      continue;
    Value b = underMinus(beforeReshape(concat.getInputs()[0]));
    std::optional<Pairs> pairs =
        b ? matchPairs(concat.getInputs()[1], b, concat) : std::nullopt;
    Dims shape = shapeOf(op);
    if (!pairs || !shape.back().isConstant() ||
        shape.back().value() % (2 * pairs->run) != 0)
      continue;

    inheritLocation(builder, concat);
    int64_t size = shape.back().value();
    Dims split(ArrayRef(shape).drop_back());
    split.append({size / (2 * pairs->run), 2, pairs->run});
    Value partners = builder.slice(pairs->whole(split, builder),
                                   std::ssize(shape), 1, 2, -1);
    return builder.binary(
        BinaryKind::Mul, builder.reshape(partners, shape),
        builder.binary(BinaryKind::Mul, beforeBroadcast(sine),
                       signs(size, pairs->run, dtypeOf(op), builder)));
  }
  return {};
}

bool isProduct(Value value, Value x, Value y) {
  return llvm::is_contained(operandsOf(BinaryKind::Mul, value),
                            std::pair(x, y));
}

/// Computes with an axis of extent 2 for the pairs. Null if none fits.
Value turn(Pairs pairs, Value cosine, Value sine, GraphBuilder &builder) {
  Dims shape = shapeOf(cosine);
  size_t axis = shape.size();
  while (axis > 0 && runOf(shape, axis) != pairs.run)
    --axis;
  if (runOf(shape, axis) != pairs.run)
    return {};
  auto withPairAxis = [&](Dims dims, int64_t extent) {
    dims.insert(dims.begin() + axis, extent);
    return dims;
  };
  auto spread = [&](Value table) {
    table = beforeBroadcast(table);
    return builder.reshape(table, withPairAxis(shapeOf(table), 1));
  };
  Value x = pairs.whole(withPairAxis(shape, 2), builder);
  Value sign = builder.reshape(signs(2, 1, dtypeOf(x), builder),
                               withPairAxis(Dims(shape.size(), 1), 2));
  Value straight = builder.binary(BinaryKind::Mul, x, spread(cosine));
  Value signedSine = builder.binary(BinaryKind::Mul, spread(sine), sign);
  Value partners = builder.slice(x, int64_t(axis), 1, 2, -1);
  return builder.binary(BinaryKind::Add, straight,
                        builder.binary(BinaryKind::Mul, partners, signedSine));
}

/// concat(a * cos - b * sin, a * sin + b * cos)
Value recognizeComplexProduct(ConcatOp op, GraphBuilder &builder) {
  if (op.getInputs().size() != 2 || !isFloat(dtypeOf(op)))
    return {};
  auto real = operandsOf(BinaryKind::Sub, beforeReshape(op.getInputs()[0]));
  auto sums = operandsOf(BinaryKind::Add, beforeReshape(op.getInputs()[1]));
  if (real.empty())
    return {};
  for (auto [a, cosine] : operandsOf(BinaryKind::Mul, real[0].first))
    for (auto [b, sine] : operandsOf(BinaryKind::Mul, real[0].second))
      for (auto [left, right] : sums)
        if (isProduct(left, a, sine) && isProduct(right, b, cosine))
          if (std::optional<Pairs> pairs = matchPairs(a, b, op))
            return builder.reshape(turn(*pairs, cosine, sine, builder),
                                   shapeOf(op));
  return {};
}

struct RecognizeRotary : FunctionPass<RecognizeRotary> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RecognizeRotary)
  StringRef getArgument() const override { return "recognize-rotary"; }
  StringRef getDescription() const override {
    return "Write rotary embeddings with a view in place of a concat";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(recognizeRotatedHalves);
    rules.add(recognizeComplexProduct);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createRecognizeRotaryPass() {
  return std::make_unique<graph::RecognizeRotary>();
}
