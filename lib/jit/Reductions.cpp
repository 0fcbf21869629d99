// Operations along axes: reductions, scans, sorts, norms and matmul.
#include "graphc/nn.hpp"
#include "lib/jit/Operands.h"

#include <bit>

using namespace graphc::trace;
using graphc::graph::ReduceKind;

namespace graphc {
namespace {

/// Narrow integers would soon overflow, but a count of elements fits i32. Any
/// sum of u32 fits i64, which unlike u64 stays an integer beside signed ones.
Tensor toSummable(const char *name, Tensor x) {
  DType dtype = x.dtype();
  if (dtype == DType::Bool)
    dtype = DType::I32;
  else if (isInteger(dtype) && dtype != DType::U64)
    dtype = DType::I64;
  return convert(name, std::move(x), dtype);
}

void requireElements(const char *name, const Tensor &x,
                     llvm::ArrayRef<int64_t> axes) {
  for (int64_t axis : axes)
    if (x.shape(axis) == 0)
      fail("{}: axis {} of {} is empty", name, axis, quote(x.shape()));
}

Tensor reduce(const char *name, Op op, ReduceKind kind, Tensor x,
              const Axes &axes, bool keepDims) {
  Words resolved = resolveAxes(name, axes, x);
  if (kind >= ReduceKind::Min && (x.dtype() != DType::Bool || op != Op::Reduce))
    requireElements(name, x, resolved);
  Shape shape = x.shape();
  for (int64_t axis : resolved)
    shape[axis] = 1;
  DType dtype = op == Op::Reduce ? x.dtype() : DType::I64;
  Tensor result =
      make(name, {op, uint8_t(kind), dtype, std::move(shape), resolved},
           std::move(x));
  if (keepDims)
    return result;
  return squeeze(std::move(result), Shape(resolved.begin(), resolved.end()));
}

Tensor argReduce(const char *name, ReduceKind kind, Tensor x,
                 std::optional<int64_t> axis, bool keepDims) {
  if (axis)
    return reduce(name, Op::ArgReduce, kind, std::move(x), *axis, keepDims);
  Shape shape(keepDims ? x.ndim() : 0, 1);
  return reshape(
      reduce(name, Op::ArgReduce, kind, flatten(std::move(x)), 0, true), shape);
}

Tensor scan(const char *name, ReduceKind kind, Tensor x, int64_t axis) {
  axis = resolveAxis(name, axis, x);
  return makeLike(name, Op::Scan, uint8_t(kind), toSummable(name, std::move(x)),
                  {axis});
}

Tensor softmaxOver(const char *name, bool log, Tensor x, const Axes &axes) {
  Words resolved = resolveAxes(name, axes, x);
  return makeLike(name, Op::Softmax, log, toFloat(name, std::move(x)),
                  resolved);
}

/// Over the last `count` axes.
Tensor normalize(const char *name, bool rms, Tensor x, int64_t count,
                 double epsilon) {
  resolveAxis(name, -count, x);
  Words attributes = llvm::to_vector(llvm::seq(x.ndim() - count, x.ndim()));
  attributes.push_back(std::bit_cast<int64_t>(epsilon));
  return makeLike(name, Op::Normalize, rms, toFloat(name, std::move(x)),
                  attributes);
}

Tensor scaleAndShift(Tensor x, Tensor weight, Tensor bias) {
  if (weight.isDefined())
    x = std::move(x) * std::move(weight);
  return bias.isDefined() ? std::move(x) + std::move(bias) : std::move(x);
}

Tensor normalizeLast(const char *name, bool rms, Tensor x, Tensor weight,
                     Tensor bias, double epsilon) {
  for (const Tensor *parameter : {&weight, &bias})
    if (parameter->isDefined() &&
        llvm::ArrayRef(x.shape()).take_back(parameter->ndim()) !=
            llvm::ArrayRef(parameter->shape()))
      fail("{}: the weight and bias must have the last extents of {}, not {}",
           name, quote(x.shape()), quote(parameter->shape()));
  int64_t count = std::max<int64_t>(weight.isDefined() ? weight.ndim() : 1, 1);
  return scaleAndShift(normalize(name, rms, std::move(x), count, epsilon),
                       std::move(weight), std::move(bias));
}

/// Shapes a vector, if it is given, to broadcast along the channels of `image`.
Tensor perChannel(const char *name, Tensor vector, const Shape &image) {
  if (image.size() < 2)
    fail("{}: the shape {} has no channels", name, quote(image));
  if (!vector.isDefined())
    return vector;
  if (vector.shape() != Shape{image[1]})
    fail("{}: {} has {} channels, but a parameter has the shape {}", name,
         quote(image), image[1], quote(vector.shape()));
  Shape shape(image.size() - 1, 1);
  shape[0] = image[1];
  return reshape(std::move(vector), shape);
}

} // namespace

Tensor sum(Tensor x, const Axes &axes, bool keepDims) {
  return reduce("sum", Op::Reduce, ReduceKind::Sum,
                toSummable("sum", std::move(x)), axes, keepDims);
}

Tensor prod(Tensor x, const Axes &axes, bool keepDims) {
  return reduce("prod", Op::Reduce, ReduceKind::Prod,
                toSummable("prod", std::move(x)), axes, keepDims);
}

Tensor mean(Tensor x, const Axes &axes, bool keepDims) {
  return reduce("mean", Op::Reduce, ReduceKind::Mean,
                toFloat("mean", std::move(x)), axes, keepDims);
}

Tensor min(Tensor x, const Axes &axes, bool keepDims) {
  return reduce("min", Op::Reduce, ReduceKind::Min, std::move(x), axes,
                keepDims);
}

Tensor max(Tensor x, const Axes &axes, bool keepDims) {
  return reduce("max", Op::Reduce, ReduceKind::Max, std::move(x), axes,
                keepDims);
}

Tensor all(Tensor x, const Axes &axes, bool keepDims) {
  return reduce("all", Op::Reduce, ReduceKind::Min,
                astype(std::move(x), DType::Bool), axes, keepDims);
}

Tensor any(Tensor x, const Axes &axes, bool keepDims) {
  return reduce("any", Op::Reduce, ReduceKind::Max,
                astype(std::move(x), DType::Bool), axes, keepDims);
}

Tensor var(Tensor x, const Axes &axes, bool keepDims, int64_t ddof) {
  double count = 1;
  for (int64_t axis : resolveAxes("var", axes, x))
    count *= double(x.shape(axis));
  DType dtype = floatOf(x.dtype());
  // Squares overflow f16 early.
  Tensor wide = astype(std::move(x), promote(dtype, DType::F32));
  Tensor result = mean(square(wide - mean(wide, axes, true)), axes, keepDims);
  if (ddof != 0)
    result = std::move(result) * (count / std::max(count - double(ddof), 0.0));
  return astype(std::move(result), dtype);
}

Tensor argmin(Tensor x, std::optional<int64_t> axis, bool keepDims) {
  return argReduce("argmin", ReduceKind::Min, std::move(x), axis, keepDims);
}

Tensor argmax(Tensor x, std::optional<int64_t> axis, bool keepDims) {
  return argReduce("argmax", ReduceKind::Max, std::move(x), axis, keepDims);
}

Tensor cumsum(Tensor x, int64_t axis) {
  return scan("cumsum", ReduceKind::Sum, std::move(x), axis);
}

Tensor cumprod(Tensor x, int64_t axis) {
  return scan("cumprod", ReduceKind::Prod, std::move(x), axis);
}

Tensor argsort(Tensor x, int64_t axis, bool descending) {
  axis = resolveAxis("argsort", axis, x);
  return make("argsort", {Op::Sort, descending, DType::I32, x.shape(), {axis}},
              std::move(x));
}

Tensor sort(Tensor x, int64_t axis, bool descending) {
  Tensor order = argsort(x, resolveAxis("sort", axis, x), descending);
  return takeAlongAxis(std::move(x), std::move(order), axis);
}

Tensor softmax(Tensor x, const Axes &axes) {
  return softmaxOver("softmax", false, std::move(x), axes);
}

Tensor logSoftmax(Tensor x, const Axes &axes) {
  return softmaxOver("logSoftmax", true, std::move(x), axes);
}

Tensor layerNorm(Tensor x, Tensor weight, Tensor bias, double epsilon) {
  return normalizeLast("layerNorm", false, std::move(x), std::move(weight),
                       std::move(bias), epsilon);
}

Tensor rmsNorm(Tensor x, Tensor weight, double epsilon) {
  return normalizeLast("rmsNorm", true, std::move(x), std::move(weight), {},
                       epsilon);
}

Tensor groupNorm(Tensor x, int64_t groups, Tensor weight, Tensor bias,
                 double epsilon) {
  constexpr const char *name = "groupNorm";
  Shape shape = x.shape(), grouped = shape;
  Tensor scale = perChannel(name, std::move(weight), shape);
  if (groups < 1 || shape[1] % groups != 0)
    fail("{}: the {} channels of {} cannot form {} groups", name, shape[1],
         quote(shape), groups);
  grouped[1] /= groups;
  grouped.insert(grouped.begin() + 1, groups);
  Tensor normal = normalize(name, false, reshape(std::move(x), grouped),
                            std::ssize(shape) - 1, epsilon);
  return scaleAndShift(reshape(std::move(normal), shape), std::move(scale),
                       perChannel(name, std::move(bias), shape));
}

Tensor batchNorm(Tensor x, Tensor mean, Tensor variance, Tensor weight,
                 Tensor bias, double epsilon) {
  Shape shape = x.shape();
  auto spread = [&](Tensor &vector) {
    return perChannel("batchNorm", std::move(vector), shape);
  };
  Tensor scale =
      scaleAndShift(rsqrt(spread(variance) + epsilon), spread(weight), {});
  return scaleAndShift(std::move(x) - spread(mean), std::move(scale),
                       spread(bias));
}

Tensor matmul(Tensor a, Tensor b) {
  constexpr const char *name = "matmul";
  Shape left = a.shape(), right = b.shape();
  auto refuse = [&](const std::string &reason) {
    fail("{}: cannot multiply {} by {}: {}", name, quote(a.shape()),
         quote(b.shape()), reason);
  };
  if (left.empty() || right.empty())
    refuse("both need at least one axis");
  // The result's axes that stand for vectors are dropped in the end.
  Shape own;
  if (left.size() > 1)
    own.push_back(left.end()[-2]);
  else
    left.insert(left.begin(), 1);
  if (right.size() > 1)
    own.push_back(right.back());
  else
    right.push_back(1);
  int64_t rows = left.end()[-2], inner = left.back(), columns = right.back();
  if (int64_t other = right.end()[-2]; inner != other)
    refuse(fmt::format("the inner dimensions, {} and {}, must be equal{}",
                       inner, other,
                       inner == columns ? "\nnote: the shapes would match if "
                                          "the second operand were transposed"
                                        : ""));
  llvm::ArrayRef leading = llvm::ArrayRef(left).drop_back(2);
  llvm::ArrayRef others = llvm::ArrayRef(right).drop_back(2);
  for (auto [x, y] : llvm::zip(llvm::reverse(leading), llvm::reverse(others)))
    if (x != y && x != 1 && y != 1)
      refuse("the leading dimensions must broadcast");
  Shape batch = broadcastShapes(name, leading, others);
  own.insert(own.begin(), batch.begin(), batch.end());
  // Against one matrix, a batch is just more rows.
  if (others.empty()) {
    rows *= checkShape(name, batch);
    left = {rows, inner};
    batch.clear();
  }

  DType dtype = promote(a, b);
  if (dtype == DType::Bool)
    dtype = DType::I32;
  auto batched = [&](int64_t height, int64_t width) {
    Shape shape = batch;
    shape.insert(shape.end(), {height, width});
    return shape;
  };
  auto prepare = [&](Tensor &x, const Shape &shape) {
    Tensor matrix = reshape(convert(name, std::move(x), dtype), shape);
    return broadcast(name, std::move(matrix),
                     batched(shape.end()[-2], shape.back()));
  };
  return reshape(make(name, {Op::Matmul, 0, dtype, batched(rows, columns)},
                      prepare(a, left), prepare(b, right)),
                 own);
}

} // namespace graphc
