#include "lib/module/KernelSet.h"

#include "mlir/IR/Threading.h"
#include "llvm/ADT/StringSet.h"

#include <map>

using namespace mlir;

namespace graphc {
namespace {

using namespace schedule;

bool fits(kernel::FuncOp func, DispatchOp dispatch) {
  return func && func.getGrid().size() == 3 &&
         func.getInputCount() == dispatch.getReads().size() &&
         func.getBody().getNumArguments() == dispatch->getNumOperands();
}

/// Only the caller's buffers move from one run to the next.
KernelBinding bindingOf(DispatchOp dispatch) {
  KernelBinding binding;
  for (Value buffer : dispatch->getOperands())
    binding.tabled.push_back(isa<InputOp, OutputOp>(buffer.getDefiningOp()));
  return binding;
}

} // namespace

LogicalResult KernelSet::collect(ProgramOp program) {
  SymbolTable symbols(program->getParentOp());
  std::map<std::pair<Operation *, std::vector<bool>>, size_t> known;
  llvm::StringSet<> names;
  for (DispatchOp dispatch : program.getOps<DispatchOp>()) {
    auto func = symbols.lookup<kernel::FuncOp>(dispatch.getKernel());
    if (!fits(func, dispatch))
      return emitError(dispatch.getLoc())
             << "there is no kernel \"" << dispatch.getKernel()
             << "\" that takes the buffers of this dispatch";
    KernelBinding binding = bindingOf(dispatch);
    auto [entry, isNew] =
        known.try_emplace({func, binding.tabled}, variants.size());
    byDispatch[dispatch] = entry->second;
    if (!isNew)
      continue;
    std::string name = func.getSymName().str();
    for (int suffix = 2; !names.insert(name).second; ++suffix)
      name = (func.getSymName() + "_v" + Twine(suffix)).str();
    variants.push_back({func, std::move(binding), std::move(name)});
  }
  return success();
}

LogicalResult KernelSet::compile(MLIRContext *context) {
  return failableParallelForEach(context, variants, [](Variant &variant) {
    FailureOr<SpirvKernel> spirv =
        compileToSpirv(variant.func, variant.binding);
    if (failed(spirv))
      return failure();
    variant.spirv = std::move(*spirv);
    return success();
  });
}

} // namespace graphc
