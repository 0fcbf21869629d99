// Binds symbols, and hands each op to its loops.
#include "lib/reference/Interpreter.h"

#include "dialects/graph/ControlOps.h"
#include "dialects/graph/GradientOps.h"
#include "dialects/graph/ShaderOp.h"
#include "lib/reference/AttentionGradient.h"
#include "lib/reference/Control.h"
#include "lib/reference/Elements.h"
#include "lib/reference/Ops.h"
#include "lib/support/Error.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace graphc::graph;
using llvm::Error;
using llvm::Expected;

namespace graphc::reference {
namespace {

using Tensors = std::vector<HostTensor>;

/// No host can hold a result of more bytes, and counts below it cannot wrap.
constexpr double kMostBytes = 0x1p38;

Error checkGuard(GuardOp guard, const SymbolValues &symbols) {
  Expected<Extents> sides = valuesOf(guard.getSides(), symbols);
  if (!sides)
    return sides.takeError();
  int64_t lhs = sides->front(), rhs = sides->back();
  bool isEquality = guard.getKind() == GuardKind::Eq;
  if (isEquality ? lhs == rhs : lhs <= rhs)
    return Error::success();
  return makeError("{} ({} is {} {})", guard.getMessage().str(), lhs,
                   isEquality ? "not" : "more than", rhs);
}

Error checkShape(Ints shape, DType dtype) {
  double bytes = byteSize(dtype);
  for (int64_t extent : shape)
    bytes *= extent;
  if (llvm::any_of(shape, [](int64_t extent) { return extent < 0; }))
    return makeError("the result's shape, {}, must not be negative",
                     pretty(toDims(shape)));
  if (bytes > kMostBytes)
    return makeError("the result, {}, is too large for the host's memory",
                     pretty(toDims(shape)));
  return Error::success();
}

/// The values of an op's lists of extents, by attribute name.
using Lists = llvm::StringMap<Extents>;

Expected<Lists> listsOf(Operation *op, const SymbolValues &symbols) {
  Lists lists;
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (auto dims = dyn_cast<DimsAttr>(attribute.getValue()))
      if (Error error = valuesOf(dims.getValues(), symbols)
                            .moveInto(lists[attribute.getName()]))
        return error;
  return lists;
}

template <typename Op>
Window windowOf(Op op, Lists &lists) {
  return {op.getStrides(), op.getDilations(), lists["low"], lists["high"]};
}

/// Computes a result of `shape`, which is not empty.
Expected<HostTensor> compute(Operation *any, ArrayRef<HostTensor> in,
                             Lists &lists, Ints shape) {
  using Result = Expected<HostTensor>;
  if (isa<GatherOp, ResizeOp, UnfoldOp>(any) && in[0].elementCount() == 0)
    return makeError("cannot take elements from the empty {}",
                     pretty(toDims(in[0].shape())));
  return llvm::TypeSwitch<Operation *, Result>(any)
      .Case([&](ConstantOp op) { return op.getTensor(); })
      .Case([&](IotaOp) {
        std::vector<int64_t> values(shape[0]);
        std::iota(values.begin(), values.end(), 0);
        return storeAll(DType::I32, shape, values);
      })
      .Case([&](ExtentOp) {
        return storeAll(DType::I64, {}, std::vector{lists["value"][0]});
      })
      .Case([&](UnaryOp op) { return unary(op.getKind(), in[0]); })
      .Case([&](BinaryOp op) { return binary(op.getKind(), in[0], in[1]); })
      .Case([&](CompareOp op) { return compare(op.getKind(), in[0], in[1]); })
      .Case([&](SelectOp) { return select(in[0], in[1], in[2]); })
      .Case([&](CastOp op) { return convert(in[0], dtypeOf(op.getTo())); })
      .Case([&](BitcastOp op) {
        return HostTensor(dtypeOf(op.getTo()), shape, in[0].data(),
                          std::make_shared<HostTensor>(in[0]));
      })
      .Case([&](ReshapeOp) -> Result {
        if (in[0].elementCount() != countOf(shape))
          return makeError("cannot reshape {} to {}",
                           pretty(toDims(in[0].shape())),
                           pretty(toDims(shape)));
        return in[0].reshaped(shape);
      })
      .Case([&](TransposeOp op) { return transpose(in[0], op.getOrder()); })
      .Case([&](BroadcastOp) { return broadcast(in[0], shape); })
      .Case([&](SliceOp op) {
        return slice(in[0], lists["starts"], shape, op.getSteps());
      })
      .Case([&](PadOp op) {
        return pad(op.getMode(), in[0], in[1], lists["low"], shape);
      })
      .Case([&](ConcatOp op) { return concat(in, op.getAxis(), shape); })
      .Case([&](GatherOp op) {
        return gather(in[0], loadAll<int64_t>(in[1]), op.getAxis())
            .reshaped(shape);
      })
      .Case([&](SavedOp) { return in[0]; })
      .Case([&](UnfoldOp op) {
        std::vector<int64_t> positions;
        for (int64_t window : llvm::seq(lists["sizes"][0]))
          for (int64_t tap : llvm::seq(lists["sizes"][1]))
            positions.push_back(window * op.getStride() +
                                tap * op.getDilation());
        return gather(in[0], positions, op.getAxis()).reshaped(shape);
      })
      .Case([&](ScatterOp op) {
        return scatter(op.getKind(), in[0], loadAll<int64_t>(in[1]), in[2],
                       op.getAxis());
      })
      .Case([&](SortOp op) {
        return sort(in[0], op.getAxis(), op.getDescending(), op.getRun());
      })
      .Case([&](MergeRunsOp op) {
        return mergeRuns(in[0], in[1], op.getAxis(), op.getRun());
      })
      .Case([&](SearchOp) { return search(in[0], in[1]); })
      .Case([&](ScanOp op) {
        std::vector<int64_t> segments;
        if (op.getSegments())
          segments = loadAll<int64_t>(in[1]);
        return scan(op.getKind(), in[0], segments, op.getAxis());
      })
      .Case([&](ReduceOp op) {
        return reduce(op.getKind(), in[0], op.getAxes(), shape);
      })
      .Case([&](ArgReduceOp op) {
        return argReduce(op.getKind(), in[0], op.getAxis(), op.getLast(),
                         shape);
      })
      .Case([&](PoolOp op) {
        return pool(op.getKind(), in[0], op.getWindow(), windowOf(op, lists),
                    shape);
      })
      .Case([&](MatmulOp) { return matmul(in[0], in[1], shape); })
      .Case([&](AttentionOp op) {
        return attention(op, in, lists["causal"], shape);
      })
      .Case([&](AttentionStatisticsOp op) {
        return attentionStatistics(op, in, lists["causal"], shape);
      })
      .Case([&](AttentionGradientOp op) {
        return attentionGradient(op, in, lists["causal"], shape);
      })
      .Case<ConvOp, ConvTransposeOp>([&](auto op) {
        return convolve({windowOf(op, lists), int64_t(op.getGroups()),
                         op.getChannelsLast(), isa<ConvTransposeOp>(any)},
                        in[0], in[1], shape);
      })
      .Case([&](SoftmaxOp op) {
        return softmax(in[0], op.getAxes(), op.getLog());
      })
      .Case([&](NormalizeOp op) {
        return normalize(in[0], op.getAxes(), op.getEpsilon().convertToDouble(),
                         op.getRms());
      })
      .Case([&](GeluOp op) { return gelu(in[0], op.getApproximate()); })
      .Case([&](ResizeOp op) { return resize(op, in[0], shape); })
      .Default([](Operation *op) -> Result {
        return makeError("the reference interpreter cannot run {}",
                         op->getName().getStringRef().str());
      });
}

std::string inputName(func::FuncOp program, unsigned position) {
  auto name = program.getArgAttrOfType<StringAttr>(position, kNameAttr);
  return name ? fmt::format("\"{}\"", name.str()) : std::to_string(position);
}

/// Takes the value of each extent that is one symbol not seen before.
Error bindInput(const std::string &name, Type type, const HostTensor &input,
                SymbolValues &symbols) {
  if (!isGraphTensor(type))
    return makeError("input {} is not declared as a graph tensor", name);
  if (input.dtype() != dtypeOf(type))
    return makeError("input {} has {} elements, but {} are needed", name,
                     toString(input.dtype()), toString(dtypeOf(type)));
  for (auto [dim, extent] : llvm::zip(shapeOf(type), input.shape())) {
    const DimAtom *symbol = dim.asSymbol();
    if (!symbol || !symbols.emplace(symbol->name, extent).second)
      continue;
    if (extent < symbol->range.lo)
      return makeError("input {} makes {} {}, but it must be at least {}", name,
                       symbol->name, extent, symbol->range.lo);
    if (extent > symbol->range.hi)
      return makeError("input {} makes {} {}, but it must be at most {}", name,
                       symbol->name, extent, symbol->range.hi);
  }
  return Error::success();
}

} // namespace

Expected<Tensors> evaluate(Operation *op, ArrayRef<HostTensor> operands,
                           const SymbolValues &symbols) {
  if (auto fusion = dyn_cast<FusionOp>(op))
    return runBlock(fusion.getBody().front(), operands, symbols, nullptr);
  if (auto guard = dyn_cast<GuardOp>(op)) {
    if (Error error = checkGuard(guard, symbols))
      return error;
    return Tensors();
  }
  if (auto shader = dyn_cast<ShaderOp>(op))
    return makeError("the reference interpreter cannot run the kernel \"{}\", "
                     "which is a shader for a Vulkan device",
                     shader.getName().str());
  if (op->getNumResults() != 1 || !isGraphTensor(op->getResult(0).getType()))
    return makeError("the reference interpreter cannot run {}",
                     op->getName().getStringRef().str());

  DType dtype = dtypeOf(op->getResult(0));
  Expected<Extents> shape = valuesOf(shapeOf(op->getResult(0)), symbols);
  if (!shape)
    return shape.takeError();
  if (Error error = checkShape(*shape, dtype))
    return error;
  if (llvm::is_contained(*shape, 0))
    return Tensors{HostTensor(dtype, *shape)};
  Expected<Lists> lists = listsOf(op, symbols);
  if (!lists)
    return lists.takeError();
  Expected<HostTensor> result = compute(op, operands, *lists, *shape);
  if (!result)
    return result.takeError();
  return Tensors{std::move(*result)};
}

Expected<SymbolValues> bindSymbols(func::FuncOp program,
                                   ArrayRef<HostTensor> inputs) {
  ArrayRef<Type> types = program.getArgumentTypes();
  if (inputs.size() != types.size())
    return makeError("the program takes {} inputs, not {}", types.size(),
                     inputs.size());
  SymbolValues symbols;
  for (auto [position, type, input] : llvm::enumerate(types, inputs))
    if (Error error =
            bindInput(inputName(program, position), type, input, symbols))
      return error;

  for (auto [position, type, input] : llvm::enumerate(types, inputs)) {
    Dims needed = shapeOf(type);
    for (Dim &dim : needed)
      if (std::optional<int64_t> value = dim.evaluate(symbols))
        dim = *value;
    if (needed != toDims(input.shape()))
      return makeError("input {} has the shape {}, but {} is needed",
                       inputName(program, position),
                       pretty(toDims(input.shape())), pretty(needed));
  }
  llvm::StringSet<> computed = symbolsSetBy(program);
  for (GuardOp guard : program.getOps<GuardOp>())
    if (!mentionsAny(guard.getSides(), computed))
      if (Error error = checkGuard(guard, symbols))
        return locate(guard, std::move(error));
  return symbols;
}

Expected<Tensors> run(func::FuncOp program, ArrayRef<HostTensor> inputs,
                      function_ref<void(size_t, size_t)> progress) {
  if (!program.getBody().hasOneBlock())
    return makeError("a program must have a body of one block");
  Expected<SymbolValues> symbols = bindSymbols(program, inputs);
  if (!symbols)
    return symbols.takeError();
  return runBlock(program.front(), inputs, *symbols, progress);
}

} // namespace graphc::reference
