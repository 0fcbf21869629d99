// An output may take the memory of an input of its type when every reader of
// the input has finished before the output is written. The writer itself may be
// a reader, if its kernel works element by element.
#include "lib/jit/Overwrites.h"

#include "lib/emit/InPlace.h"

using namespace mlir;

namespace graphc::trace {
namespace {

/// Bounds the list where many tensors have one type.
constexpr size_t kMaxChoices = 4;

/// The dispatches that name each port, in order.
struct Mentions {
  Mentions(const runtime::Plan &plan, FunctionType type)
      : inputs(type.getNumInputs()), outputs(type.getNumResults()) {
    using Kind = runtime::Parameter::Kind;
    for (auto [index, dispatch] : llvm::enumerate(plan.dispatches)) {
      lastBarrier.push_back(
          index == 0 || dispatch.barrierBefore ? index : lastBarrier.back());
      for (const runtime::Parameter &parameter : dispatch.tabled)
        if (parameter.kind == Kind::Input || parameter.kind == Kind::Output)
          (parameter.kind == Kind::Input ? inputs : outputs)[parameter.index]
              .push_back(index);
    }
  }

  std::vector<SmallVector<size_t>> inputs, outputs;
  /// For each dispatch, the first that may run at the same time.
  std::vector<size_t> lastBarrier;
};

} // namespace

std::vector<Overwrite> allowUpdates(compiler::Ir &fused, const Target &target) {
  Block &body = fused.main().front();
  std::vector<Overwrite> allowed;
  for (OpOperand &use : body.getTerminator()->getOpOperands()) {
    mlir::Operation *writer = use.get().getDefiningOp();
    if (!writer)
      continue;
    auto comesLater = [&](mlir::Operation *reader) {
      return writer->isBeforeInBlock(body.findAncestorOpInBlock(*reader));
    };
    for (Value operand : writer->getOperands()) {
      auto input = dyn_cast<BlockArgument>(operand);
      if (!input || input.getType() != use.get().getType() ||
          llvm::any_of(input.getUsers(), comesLater) ||
          !emit::mayOverwrite(use.get(), input, target))
        continue;
      emit::markAliased(use.get(), input);
      allowed.push_back({use.getOperandNumber(), input.getArgNumber()});
    }
  }
  return allowed;
}

std::vector<Overwrite> findOverwrites(const compiler::Ir &fused,
                                      const runtime::Plan &plan,
                                      ArrayRef<Overwrite> allowed) {
  Block &body = fused.main().front();
  DenseSet<std::pair<uint32_t, uint32_t>> isAllowed;
  for (auto [output, input] : allowed)
    isAllowed.insert({output, input});
  Mentions mentions(plan, fused.main().getFunctionType());
  std::vector<Overwrite> updates, reuses;
  for (OpOperand &use : body.getTerminator()->getOpOperands()) {
    uint32_t output = use.getOperandNumber();
    if (mentions.outputs[output].empty())
      continue;
    size_t writer = mentions.outputs[output].front(), choices = 0;
    for (BlockArgument input : body.getArguments()) {
      ArrayRef<size_t> readers = mentions.inputs[input.getArgNumber()];
      auto isFinished = [&](size_t reader) {
        return reader == writer || reader < mentions.lastBarrier[writer];
      };
      if (input.getType() != use.get().getType() ||
          !llvm::all_of(readers, isFinished))
        continue;
      if (!llvm::is_contained(readers, writer)) {
        if (choices++ < kMaxChoices)
          reuses.push_back({output, input.getArgNumber()});
      } else if (isAllowed.contains({output, input.getArgNumber()})) {
        updates.push_back({output, input.getArgNumber()});
      }
    }
  }
  llvm::append_range(updates, reuses);
  return updates;
}

} // namespace graphc::trace
