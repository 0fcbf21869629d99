// Shows the last lowering as IR. The compiler itself calls `compileToSpirv`,
// once the schedule has settled how each kernel finds its buffers.
#include "dialects/kernel/Shaders.h"
#include "lib/spirv/Lowering.h"
#include "passes/kernel/Passes.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"

using namespace mlir;

namespace graphc {
namespace {

struct LowerToSpirv : PassWrapper<LowerToSpirv, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToSpirv)

  LowerToSpirv() = default;
  LowerToSpirv(const LowerToSpirv &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "lower-to-spirv"; }
  StringRef getDescription() const override {
    return "Replace each kernel by a spirv.module";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<spirv::SPIRVDialect>();
  }

  void runOnOperation() override {
    for (auto func :
         llvm::make_early_inc_range(getOperation().getOps<kernel::FuncOp>())) {
      if (func->hasAttr(kernel::kSpirvAttr))
        continue;
      KernelBinding binding{.descriptors = descriptors};
      for (unsigned i = 0; i < func.getBody().getNumArguments(); ++i)
        binding.tabled.push_back(llvm::is_contained(tabled, i));
      SpirvKernel kernel;
      OwningOpRef<Operation *> shader = lowerToSpirv(func, binding, kernel);
      if (!shader)
        return signalPassFailure();
      OpBuilder(func).insert(shader.release());
      func.erase();
    }
  }

  Option<bool> descriptors{
      *this, "descriptors",
      llvm::cl::desc("Bind buffers by descriptors instead of addresses")};
  ListOption<unsigned> tabled{
      *this, "tabled",
      llvm::cl::desc("The buffers whose addresses come from the table")};
};

} // namespace

std::unique_ptr<Pass> createLowerToSpirvPass() {
  return std::make_unique<LowerToSpirv>();
}

} // namespace graphc
