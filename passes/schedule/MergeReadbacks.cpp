// Each readback costs a submit and a wait, so all become one at the end.
#include "passes/schedule/Passes.h"
#include "passes/schedule/ProgramPass.h"

using namespace mlir;

namespace graphc {
namespace {

using namespace schedule;

struct MergeReadbacks : ProgramPass<MergeReadbacks> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MergeReadbacks)

  StringRef getArgument() const final { return "merge-readbacks"; }
  StringRef getDescription() const final {
    return "Read all outputs back in one transaction";
  }

  static LogicalResult run(ProgramOp program) {
    SetVector<Value> outputs;
    for (ReadbackOp readback : llvm::to_vector(program.getOps<ReadbackOp>())) {
      outputs.insert_range(readback.getOutputs());
      readback.erase();
    }
    if (!outputs.empty()) {
      auto builder = OpBuilder::atBlockEnd(&program.getBody().front());
      ReadbackOp::create(builder, program.getLoc(),
                         ValueRange(outputs.getArrayRef()));
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createMergeReadbacksPass() {
  return std::make_unique<MergeReadbacks>();
}

} // namespace graphc
