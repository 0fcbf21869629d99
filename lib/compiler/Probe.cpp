#include "lib/compiler/Probe.h"

#include "dialects/graph/ControlOps.h"
#include "dialects/graph/GraphBuilder.h"
#include "dialects/kernel/KernelOps.h"
#include "lib/compiler/Errors.h"
#include "lib/support/Convert.h"

#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;

namespace graphc::compiler {
namespace {

/// The position of `value` among the program's results, added if need be.
size_t expose(func::FuncOp program, Value value) {
  Operation *terminator = program.front().getTerminator();
  for (OpOperand &operand : terminator->getOpOperands())
    if (operand.get() == value)
      return operand.getOperandNumber();
  unsigned index = terminator->getNumOperands();
  Builder builder(program);
  NamedAttribute name(graph::kNameAttr,
                      builder.getStringAttr("probe " + Twine(index)));
  terminator->insertOperands(index, value);
  // Only a function type that cannot take results makes this fail.
  (void)program.insertResult(index, value.getType(),
                             builder.getDictionaryAttr(name));
  return index;
}

std::string kernelThatMakes(Value value) {
  while (auto reshape = value.getDefiningOp<graph::ReshapeOp>())
    value = reshape.getInput();
  auto launch = value.getDefiningOp<kernel::LaunchOp>();
  return launch ? launch.getKernel().str() : "(none)";
}

std::vector<graph::SourceNode> nodesOf(graph::FusionOp fusion) {
  SmallVector<Location> locations;
  fusion.walk([&](Operation *op) { locations.push_back(op->getLoc()); });
  return graph::getSourceNodes(FusedLoc::get(fusion.getContext(), locations));
}

} // namespace

llvm::Expected<ProbedProgram> addProbes(const Ir &program, const Target &target,
                                        const PipelineOptions &options) {
  if (graph::hasControlFlow(program.main().front()))
    return makeError("{}: single kernels cannot be watched in a program with "
                     "control flow or computed sizes",
                     program.file());
  GRAPHC_EXPECT(fused, program.lower(Phase::Optimized, target, options));
  std::vector<Probe> probes;
  for (auto fusion : fused.main().getOps<graph::FusionOp>())
    for (Value result : fusion.getResults())
      probes.push_back({expose(fused.main(), result), "", nodesOf(fusion)});

  GRAPHC_EXPECT(kernels, fused.lower(Phase::Kernel, target, options));
  Operation *terminator = kernels.main().front().getTerminator();
  for (Probe &probe : probes)
    probe.kernel = kernelThatMakes(terminator->getOperand(probe.output));
  return ProbedProgram{std::move(fused), std::move(kernels), std::move(probes)};
}

Ir widenHalves(const Ir &fused) {
  Ir wide = fused.clone();
  wide.module().walk([](graph::ConstantOp constant) {
    if (graph::dtypeOf(constant) != DType::F16)
      return;
    OpBuilder builder(constant);
    constant.replaceAllUsesWith(
        graph::GraphBuilder(builder, constant.getLoc())
            .constant(convert(constant.getTensor(), DType::F32)));
    constant.erase();
  });
  AttrTypeReplacer replacer;
  replacer.addReplacement([](Float16Type type) -> Type {
    return Float32Type::get(type.getContext());
  });
  replacer.recursivelyReplaceElementsIn(wide.module(), /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  return wide;
}

} // namespace graphc::compiler
