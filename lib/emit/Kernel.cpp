#include "lib/emit/Kernel.h"

#include "dialects/kernel/Shaders.h"
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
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
/// lavapipe 22.3 silently ends an invocation's loops after 65,535 iterations in
/// all, and on a GPU so long an invocation risks the watchdog.
constexpr int64_t kMaxIterations = 60000;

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
  if (elements > kMaxElements || elements * double(byteSize(dtype)) > kMaxBytes)
    return emitError(location)
           << "a tensor of " << toString(dtype) << pretty(shape)
           << " is too large: the limits are 2^31 elements and 4 GiB";
  if (dtype == DType::F64 && !target.float64)
    return emitError(location) << "it computes in f64, which the target \""
                               << target.name << "\" does not have";
  return success();
}

LogicalResult checkLimits(FusionOp fusion, const Target &target) {
  for (Value input : fusion.getInputs())
    if (failed(checkTensor(input, fusion.getLoc(), target)))
      return failure();
  for (Operation &op : fusion.getBody().front().without_terminator())
    if (failed(checkTensor(op.getResult(0), op.getLoc(), target)) ||
        failed(checkArithmetic(&op)))
      return failure();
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
