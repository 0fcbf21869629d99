// Turns each `graph.shader` into the launch of a kernel that holds finished
// SPIR-V. A zeroed result gets a fusion that fills it first.
#include "dialects/graph/GraphBuilder.h"
#include "dialects/graph/ShaderOp.h"
#include "dialects/kernel/KernelOps.h"
#include "dialects/kernel/Shaders.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Limits.h"
#include "lib/shader/Glsl.h"
#include "lib/shader/Rebind.h"
#include "passes/codegen/Passes.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc {
namespace {

llvm::Expected<shader::Shader> reflectCode(ShaderOp op) {
  if (auto array = dyn_cast<DenseI32ArrayAttr>(op.getCode()))
    return shader::reflect(llvm::to_vector_of<uint32_t>(array.asArrayRef()));
  auto words = shader::compileGlsl(cast<StringAttr>(op.getCode()).str(),
                                   op.getName().str());
  return words ? shader::reflect(*words) : words.takeError();
}

SmallVector<shader::Operand> describe(ValueRange tensors) {
  return llvm::map_to_vector(tensors, [](Value tensor) {
    return shader::Operand{dtypeOf(tensor), shapeOf(tensor)};
  });
}

bool holds(Value tensor, int64_t offset, const shader::Constant &constant) {
  return dtypeOf(tensor) == constant.dtype && offset >= 0 &&
         provablyLessEqual(offset + constant.count, product(shapeOf(tensor)));
}

llvm::Expected<shader::Rebound> rebind(ShaderOp op, const shader::Shader &code,
                                       const Target &target) {
  SmallVector<shader::Operand> outputs = describe(op.getResults());
  for (int64_t result : op.getZeroed())
    outputs[result].isZeroed = true;
  if (llvm::Error error =
          shader::checkOperands(code, describe(op.getInputs()), outputs))
    return error;
  SmallVector<int64_t> offsets(op.getOffsets());
  offsets.resize(op.getConstants().size());
  if (offsets.size() != code.constants.size() ||
      !llvm::all_of_zip(op.getConstants(), offsets, code.constants, holds))
    return llvm::createStringError(
        "its constants are not those that its code declares");

  Dims bytes;
  for (ValueRange tensors :
       {ValueRange(op->getOperands()), ValueRange(op.getResults())})
    for (Value tensor : tensors)
      bytes.push_back(product(shapeOf(tensor)) *
                      int64_t(byteSize(dtypeOf(tensor))));
  return shader::rebind(code, bytes, offsets, target);
}

Value createZeros(OpBuilder &builder, Location location, Type type) {
  OpBuilder::InsertionGuard guard(builder);
  auto fusion = FusionOp::create(
      builder, location, type, ValueRange(),
      builder.getStringAttr(emit::loopEmitter().name()), nullptr, nullptr);
  builder.createBlock(&fusion.getBody());
  GraphBuilder g(builder, location);
  YieldOp::create(builder, location,
                  g.broadcast(g.scalar(0, dtypeOf(type)), shapeOf(type)));
  return fusion.getResult(0);
}

class Launcher {
public:
  explicit Launcher(ModuleOp module)
      : symbols(module), target(getTarget(module)) {}

  LogicalResult launch(ShaderOp op);

private:
  FailureOr<kernel::FuncOp> createKernel(ShaderOp op);

  SymbolTable symbols;
  Target target;
  /// By the attributes and types of the ops that share them.
  DenseMap<std::pair<Attribute, Type>, kernel::FuncOp> kernels;
};

FailureOr<kernel::FuncOp> Launcher::createKernel(ShaderOp op) {
  auto refuse = [&](llvm::Error error) -> LogicalResult {
    return emitError(op.getLoc()) << "kernel \"" << op.getName()
                                  << "\": " << llvm::toString(std::move(error));
  };
  llvm::Expected<shader::Shader> code = reflectCode(op);
  if (!code)
    return refuse(code.takeError());
  llvm::Expected<shader::Rebound> rebound = rebind(op, *code, target);
  if (!rebound)
    return refuse(rebound.takeError());

  OpBuilder builder(op.getContext());
  Dims grid;
  uint64_t invocations = 1;
  for (auto [count, size] : llvm::zip_equal(op.getGrid(), code->workgroup)) {
    grid.push_back(ceilDiv(count, int64_t{size}));
    invocations = llvm::SaturatingMultiply<uint64_t>(invocations, size);
  }
  // Only subgroups that are full and of a required size have the one they say.
  IntegerAttr subgroupSize;
  if (code->usesSubgroups && target.subgroupSize != 0 &&
      code->workgroup[0] % target.subgroupSize == 0)
    subgroupSize = builder.getI64IntegerAttr(target.subgroupSize);
  // Kernels give their names to files.
  std::string name = op.getName().empty() ? "shader" : op.getName().str();
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');

  auto func = kernel::FuncOp::create(
      builder, op.getLoc(), name, op->getNumOperands(),
      std::min<uint64_t>(invocations, INT64_MAX), grid, subgroupSize);
  func->setDiscardableAttr(kernel::kSpirvAttr,
                           builder.getDenseI32ArrayAttr(
                               llvm::to_vector_of<int32_t>(rebound->words)));
  func->setDiscardableAttr(kernel::kLengthsAttr,
                           DimsAttr::get(op.getContext(), rebound->lengths));
  if (rebound->needsScalarLayout)
    func->setDiscardableAttr(kernel::kScalarLayoutAttr, builder.getUnitAttr());
  Block *body = builder.createBlock(&func.getBody());
  Type buffer = builder.getType<kernel::BufferType>();
  for (size_t i = op->getNumOperands() + op->getNumResults(); i > 0; --i)
    body->addArgument(buffer, builder.getUnknownLoc());
  if (code->sharedBytes != 0)
    kernel::SharedOp::create(builder, op.getLoc(), buffer,
                             llvm::alignTo(code->sharedBytes, 16));
  symbols.insert(func, symbols.getOp()->getRegion(0).front().begin());
  return func;
}

LogicalResult Launcher::launch(ShaderOp op) {
  for (Value result : op.getResults())
    if (failed(emit::checkTensor(result, op.getLoc(), target)))
      return failure();
  OpBuilder builder(op);
  kernel::FuncOp &func = kernels[{
      op->getAttrDictionary(),
      builder.getFunctionType(op->getOperandTypes(), op.getResultTypes())}];
  if (!func && !(func = createKernel(op).value_or(nullptr)))
    return failure();

  SmallVector<Value> inputs(op->getOperands());
  for (int64_t result : op.getZeroed())
    inputs.push_back(
        createZeros(builder, op.getLoc(), op.getResult(result).getType()));
  auto launch =
      kernel::LaunchOp::create(builder, op.getLoc(), op.getResultTypes(),
                               func.getSymName(), inputs, Dims{0}, false);
  if (!op.getZeroed().empty())
    launch->setDiscardableAttr(kernel::kUpdatesAttr, op.getZeroedAttr());
  op.replaceAllUsesWith(launch);
  op.erase();
  return success();
}

struct LaunchShaders : PassWrapper<LaunchShaders, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LaunchShaders)

  StringRef getArgument() const override { return "launch-shaders"; }
  StringRef getDescription() const override {
    return "Make a kernel of each shader that the user wrote";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<kernel::KernelDialect>();
  }

  void runOnOperation() override {
    SmallVector<ShaderOp> shaders;
    getOperation().walk([&](ShaderOp op) { shaders.push_back(op); });
    Launcher launcher(getOperation());
    for (ShaderOp op : shaders)
      if (failed(launcher.launch(op)))
        return signalPassFailure();
  }
};

} // namespace

std::unique_ptr<Pass> createLaunchShadersPass() {
  return std::make_unique<LaunchShaders>();
}

} // namespace graphc
