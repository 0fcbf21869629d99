#include "test/module/Programs.h"

#include "dialects/kernel/KernelOps.h"
#include "lib/module/BuildModule.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Parser/Parser.h"

#include <fmt/format.h>

using namespace mlir;

namespace graphc::test {

std::string sumKernel(std::string_view name, int inputs, std::string_view count,
                      std::string_view addend) {
  std::string arguments, sums;
  for (int i = 0; i < inputs; ++i) {
    arguments += fmt::format("%in{}: !kernel.buffer, ", i);
    sums += fmt::format("%x{0} = kernel.load %in{0}[%i] : i32\n"
                        "%sum{1} = arith.addi %sum{0}, %x{0} : i32\n",
                        i, i + 1);
  }
  return fmt::format(R"(
    kernel.func @{0} inputs {1} workgroup 1 grid ["{2}", 1, 1] {{
    ^body({4}%out: !kernel.buffer):
      %i = kernel.workgroup_id 0
      %sum0 = kernel.extent ["{3}"]
      {5}
      kernel.store %sum{1}, %out[%i] : i32
    }})",
                     name, inputs, count, addend, arguments, sums);
}

runtime::Result<runtime::ModuleRef>
compile(const std::string &text, const std::vector<Target> &targets) {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  context
      .loadDialect<kernel::KernelDialect, func::FuncDialect,
                   arith::ArithDialect, scf::SCFDialect, spirv::SPIRVDialect>();
  std::string messages;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &diagnostic) { messages += diagnostic.str(); });
  auto refusal = [&] {
    return runtime::fail(runtime::Code::InvalidArgument, messages);
  };

  PassManager passes(&context);
  buildSchedulePipeline(passes);
  std::vector<OwningOpRef<ModuleOp>> owners;
  std::vector<ModuleOp> scheduled;
  for (const Target &target : targets) {
    ModuleOp module =
        *owners.emplace_back(parseSourceString<ModuleOp>(text, &context));
    if (!module)
      return refusal();
    graph::setTarget(module, target);
    if (failed(passes.run(module)))
      return refusal();
    scheduled.push_back(module);
  }
  FailureOr<runtime::ModuleRef> built = buildModule(scheduled);
  if (failed(built))
    return refusal();
  return *built;
}

} // namespace graphc::test
