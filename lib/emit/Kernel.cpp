#include "lib/emit/Kernel.h"

#include "dialects/graph/GradientOps.h"
#include "dialects/kernel/Attributes.h"
#include "dialects/kernel/Shaders.h"
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Iterations.h"
#include "lib/emit/Reducer.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// Kernels index with i32, and drivers add byte offsets in 32 bits. The margin
/// leaves room for the tiles that stick out of a tensor.
constexpr double kMaxElements = (int64_t(1) << 31) - (1 << 20);
constexpr double kMaxBytes = int64_t(1) << 32;

LogicalResult checkArithmetic(Operation *op) {
  StringRef missing;
  if (auto unary = dyn_cast<UnaryOp>(op);
      unary && !scalar::supports(unary.getKind(), dtypeOf(unary.getInput())))
    missing = stringifyUnaryKind(unary.getKind());
  if (auto binary = dyn_cast<BinaryOp>(op);
      binary && !scalar::supports(binary.getKind(), dtypeOf(binary.getLhs())))
    missing = stringifyBinaryKind(binary.getKind());
  if (missing.empty())
    return success();
  return emitError(op->getLoc()) << "GPUs do not compute " << missing << " in "
                                 << toString(dtypeOf(op->getOperand(0)));
}

double magnitudeOf(const Dim &value) {
  return std::max(double(value.range().hi), -double(value.range().lo));
}

/// The longest of the axes that are padded by `op`, with what it crops.
template <typename Op>
double paddedExtent(Op op, ArrayRef<Dim> extents) {
  double most = 0;
  for (auto [extent, low, high] : llvm::zip(extents, op.getLow(), op.getHigh()))
    most =
        std::max(most, magnitudeOf(extent + max(low, -low) + max(high, -high)));
  return most;
}

template <typename Op>
double paddedImageExtent(Op op, Value image) {
  Dims shape = shapeOf(image);
  return paddedExtent(op,
                      ArrayRef(shape).drop_front(op.getChannelsLast() ? 1 : 2));
}

template <typename Op>
double causalReach(Op op) {
  if (!op.getCausal())
    return 0;
  return magnitudeOf(op.getCausal()->front()) +
         magnitudeOf(shapeOf(op.getQuery()).end()[-2]) +
         magnitudeOf(shapeOf(op.getKey()).end()[-2]);
}

/// A bound of the positions that `op` computes, which may lie far outside its
/// tensors.
double reachOf(Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op))
    return paddedImageExtent(conv, conv.getInput());
  if (auto adjoint = dyn_cast<ConvTransposeOp>(op))
    return paddedImageExtent(adjoint, adjoint.getResult());
  if (auto attention = dyn_cast<AttentionOp>(op))
    return causalReach(attention);
  if (auto statistics = dyn_cast<AttentionStatisticsOp>(op))
    return causalReach(statistics);
  if (auto gradient = dyn_cast<AttentionGradientOp>(op))
    return causalReach(gradient);
  auto pool = dyn_cast<PoolOp>(op);
  if (!pool)
    return 0;
  double padded = paddedExtent(pool, shapeOf(pool.getInput())), most = 0;
  for (auto [size, stride, window, dilation] :
       llvm::zip(pool.getSizes(), pool.getStrides(), pool.getWindow(),
                 pool.getDilations()))
    most = std::max({most, padded + double(dilation - 1),
                     (magnitudeOf(size) - 1) * double(stride) +
                         double(window - 1) * double(dilation)});
  return most;
}

InFlightDiagnostic refusePositions(Location location) {
  return emitError(location)
         << "its padding, strides or offsets give positions beyond 2^31, which "
            "kernels cannot index";
}

} // namespace

FailureOr<Config> chooseConfig(const Emitter &emitter, FusionOp fusion,
                               const Target &target) {
  Config config = emitter.defaultConfig(fusion, target);
  for (NamedAttribute entry :
       fusion.getConfig().value_or(DictionaryAttr::get(fusion.getContext()))) {
    auto known = config.find(entry.getName().str());
    auto value = dyn_cast<IntegerAttr>(entry.getValue());
    if (known == config.end() || !value)
      return emitError(fusion.getLoc())
             << "the " << emitter.name() << " emitter has no integer setting "
             << entry.getName();
    known->second = value.getValue().getLimitedValue(INT64_MAX);
  }
  return config;
}

/// Such a value is computed where it is used, and has no bytes to be addressed.
static bool isFusedAway(Value value) {
  Block *block = value.getParentBlock();
  return isa<FusionOp>(block->getParentOp()) &&
         !llvm::is_contained(value.getUsers(), block->getTerminator());
}

LogicalResult checkTensor(Value tensor, Location location,
                          const Target &target) {
  Dims shape = shapeOf(tensor);
  std::string unbounded;
  product(shape).forEachSymbol([&](const DimAtom &symbol) {
    if (symbol.range.hi == kUnbounded)
      unbounded = symbol.name;
  });
  if (!unbounded.empty())
    return emitError(location)
           << "the extent \"" << unbounded << "\" has no upper bound; give its "
           << "value or range, as in --dim " << unbounded << "=1..32";

  DType dtype = dtypeOf(tensor);
  double elements = maxElements(tensor);
  double bytes = isFusedAway(tensor) ? 0 : elements * double(byteSize(dtype));
  if (elements > kMaxElements || bytes > kMaxBytes) {
    InFlightDiagnostic error = emitError(location);
    error << "a tensor of " << toString(dtype) << "[";
    llvm::interleaveComma(llvm::map_range(shape, std::mem_fn(&Dim::str)),
                          error);
    return error
           << "] is too large: the limits are 2^31 - 2^20 elements and 4 GiB";
  }
  if (dtype == DType::F64 && !target.float64)
    return emitError(location) << "it computes in f64, which the target \""
                               << target.name << "\" does not have";
  return success();
}

LogicalResult checkLimits(FusionOp fusion, const Target &target) {
  for (Value input : fusion.getInputs())
    if (failed(checkTensor(input, fusion.getLoc(), target)))
      return failure();
  for (Operation &op : fusion.getBody().front().without_terminator()) {
    if (failed(checkTensor(op.getResult(0), op.getLoc(), target)) ||
        failed(checkArithmetic(&op)))
      return failure();
    if (reachOf(&op) > kMaxElements)
      return refusePositions(op.getLoc());
  }
  return success();
}

OwningOpRef<kernel::FuncOp> generateKernel(FusionOp fusion, StringRef name,
                                           const Target &target) {
  const Emitter *emitter = findEmitter(fusion.getEmitter());
  // A scan or a sort takes the whole workgroup, so nothing can pull from it.
  bool pullsRows = llvm::any_of(fusion.getBody().front(), [&](Operation &op) {
    return isa<ScanOp, SortOp>(op) && &op != anchorOf(fusion);
  });
  if (!emitter || !emitter->supports(anchorOf(fusion)) || pullsRows) {
    emitError(fusion.getLoc()) << "no emitter named \"" << fusion.getEmitter()
                               << "\" can generate this fusion";
    return nullptr;
  }
  FailureOr<Config> config = chooseConfig(*emitter, fusion, target);
  if (failed(config))
    return nullptr;

  OpBuilder builder(fusion.getContext());
  OwningOpRef<kernel::FuncOp> func = kernel::FuncOp::create(
      builder, fusion.getLoc(), name, fusion.getNumOperands(), 1, Dims{1, 1, 1},
      nullptr);
  Block &body = func->getBody().emplaceBlock();
  for (size_t i = fusion.getNumOperands() + fusion.getNumResults(); i > 0; --i)
    body.addArgument(builder.getType<kernel::BufferType>(),
                     builder.getUnknownLoc());
  NamedAttrList settings;
  for (const auto &[key, value] : *config)
    settings.append(key, builder.getI64IntegerAttr(value));
  func.get()->setDiscardableAttr("kernel.config",
                                 settings.getDictionary(builder.getContext()));
  if (Attribute aliased = fusion->getAttr(kernel::kAliasedAttr))
    func.get()->setDiscardableAttr(kernel::kAliasedAttr, aliased);

  KernelBuilder k(*func, target);
  Evaluator evaluator(k, fusion, body.getArguments());
  if (failed(emitter->emit(evaluator, *config)))
    return nullptr;
  for (OpResult result : fusion.getResults()) {
    unsigned buffer = fusion.getNumOperands() + result.getResultNumber();
    if (body.getArgument(buffer).use_empty() && maxElements(result) > 0) {
      emitError(fusion.getLoc())
          << "the " << emitter->name() << " emitter cannot compute result "
          << result.getResultNumber() << " of this fusion";
      return nullptr;
    }
  }
  if (func.get()->hasAttr(kernel::kOverflowsAttr)) {
    refusePositions(fusion.getLoc());
    return nullptr;
  }
  if (k.iterationBound() > kMaxIterations) {
    emitError(fusion.getLoc())
        << "it sums too many elements for one kernel: a thread would loop "
        << k.iterationBound() << " times, and the limit is " << kMaxIterations;
    return nullptr;
  }
  func.get()->setDiscardableAttr(
      kernel::kInstructionsAttr,
      DimsAttr::get(builder.getContext(), k.countInstructions()));
  return func;
}

} // namespace graphc::emit
