// Tries one simplification after another, and keeps those that still fail.
#include "dialects/graph/ControlOps.h"
#include "lib/reference/Elementwise.h"
#include "passes/graph/Rules.h"
#include "tools/graphc-fuzz/Case.h"
#include "tools/graphc-fuzz/Oracle.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fuzz {
namespace {

/// Changes a copy of the case at one of its ops, or says that it cannot.
using Edit = bool (*)(Case &, Operation *);

bool hasOneResult(Operation *op) { return op->getNumResults() == 1; }

bool isTopLevel(Operation *op) { return isa<func::FuncOp>(op->getParentOp()); }

void cleanUp(Case &subject) {
  func::FuncOp main = subject.program->main();
  setOutputs(main, SmallVector<Value>(main.front().back().getOperands()));
  llvm::BitVector unused = findUnusedInputs(main);
  (void)main.eraseArguments(unused);
  for (Tensors &inputs : subject.runs)
    for (unsigned i : llvm::reverse(llvm::seq<unsigned>(unused.size())))
      if (unused[i])
        inputs.erase(inputs.begin() + i);
}

bool endAt(Case &subject, Operation *op) {
  if (op->getNumResults() == 0 || !isTopLevel(op))
    return false;
  setOutputs(subject.program->main(), SmallVector<Value>(op->getResults()));
  return true;
}

bool dropOutput(Case &subject, Operation *op) {
  func::FuncOp main = subject.program->main();
  SmallVector<Value> outputs(main.front().back().getOperands());
  llvm::erase_if(outputs, [&](Value y) { return y.getDefiningOp() == op; });
  if (outputs.empty() || outputs.size() == main.getNumResults())
    return false;
  setOutputs(main, outputs);
  return true;
}

bool eraseUnused(Case &, Operation *op) {
  if (!op->use_empty() || !(isControlOp(op) || isa<GuardOp>(op)))
    return false;
  op->erase();
  return true;
}

bool bypass(Case &, Operation *op) {
  for (Value operand : op->getOperands())
    if (hasOneResult(op) && operand.getType() == op->getResult(0).getType()) {
      op->getResult(0).replaceAllUsesWith(operand);
      return true;
    }
  return false;
}

/// Makes the result an input, with the value that it had.
bool feed(Case &subject, Operation *op) {
  func::FuncOp main = subject.program->main();
  if (!hasOneResult(op) || !isTopLevel(op) || op->getNumOperands() == 0 ||
      mentionsAny(shapeOf(op->getResult(0)), symbolsSetBy(main)))
    return false;
  Value result = op->getResult(0);
  Operation &end = main.front().back();
  SmallVector<Value> outputs(end.getOperands());
  end.setOperands(result);
  for (Tensors &inputs : subject.runs) {
    auto values = predict(main, inputs, /*f16=*/false);
    if (!values) {
      llvm::consumeError(values.takeError());
      return false;
    }
    inputs.push_back(
        reference::convert(values->front().value, dtypeOf(result)));
  }
  end.setOperands(outputs);
  result.replaceAllUsesWith(addInput(main, result.getType()));
  return true;
}

SmallVector<Operation *> opsOf(const Case &subject) {
  SmallVector<Operation *> ops;
  subject.program->main().getBody().walk([&](Operation *op) {
    if (!op->hasTrait<OpTrait::IsTerminator>())
      ops.push_back(op);
  });
  return ops;
}

class Shrinker {
public:
  Shrinker(Case failing, function_ref<bool(const Case &)> fails)
      : best(std::move(failing)), fails(fails) {}

  Case run() {
    keepOneRun();
    for (bool shrank = true; std::exchange(shrank, false);) {
      sweep(dropOutput, shrank);
      endEarly();
      for (Edit edit : {eraseUnused, feed, bypass})
        sweep(edit, shrank);
    }
    simplifySettings();
    return best;
  }

private:
  bool accept(const Case &candidate) {
    if (!fails(candidate))
      return false;
    best = candidate;
    return true;
  }

  void sweep(Edit edit, bool &shrank) {
    for (size_t i = opsOf(best).size(); i-- > 0;)
      shrank |= tryEdit(edit, i);
  }

  /// Looks for the first op that fails, in a long program at a few places only.
  void endEarly() {
    size_t count = opsOf(best).size(), stride = count / 16 + 1;
    for (size_t i = stride - 1; i + 1 < count && !tryEdit(endAt, i);)
      i += stride;
  }

  void keepOneRun() {
    for (const Tensors &inputs : std::vector(best.runs))
      if (accept({best.program, {inputs}, best.settings}))
        return;
  }

  bool tryEdit(Edit edit, size_t position) {
    Case candidate = best;
    candidate.program = std::make_shared<compiler::Ir>(best.program->clone());
    SmallVector<Operation *> ops = opsOf(candidate);
    if (position >= ops.size() || !edit(candidate, ops[position]))
      return false;
    cleanUp(candidate);
    func::FuncOp main = candidate.program->main();
    ScopedDiagnosticHandler silence(main.getContext(), [](Diagnostic &) {});
    return succeeded(verify(main)) && isRunnable(candidate) &&
           accept(candidate);
  }

  /// An edit may have taken its value from a symbol.
  static bool isRunnable(const Case &subject) {
    return llvm::any_of(subject.runs, [&](const Tensors &inputs) {
      return !llvm::errorToBool(
          predict(subject.program->main(), inputs, false).takeError());
    });
  }

  void simplifySettings() {
    auto reset = [&](auto field) {
      Case candidate = best;
      candidate.settings.*field = Settings().*field;
      if (candidate.settings.*field != best.settings.*field)
        accept(candidate);
    };
    reset(&Settings::firstTarget);
    for (auto flag : {&Settings::randomChoices, &Settings::f16, &Settings::fuse,
                      &Settings::channelsLast})
      reset(flag);
  }

  Case best;
  function_ref<bool(const Case &)> fails;
};

} // namespace

void setOutputs(func::FuncOp main, ArrayRef<Value> values) {
  Builder builder(main);
  main.front().back().setOperands(values);
  main.removeResAttrsAttr();
  main.setFunctionType(builder.getFunctionType(main.front().getArgumentTypes(),
                                               ValueRange(values).getTypes()));
  for (unsigned i : llvm::seq(main.getNumResults()))
    main.setResultAttr(i, kNameAttr, builder.getStringAttr("y" + Twine(i)));
  main.walk([](Block *block) { eraseDeadOps(*block); });
}

Value addInput(func::FuncOp main, Type type) {
  Builder builder(main);
  unsigned count = main.getNumArguments();
  (void)main.insertArgument(count, type, {}, builder.getUnknownLoc());
  for (unsigned i : llvm::seq(count + 1))
    main.setArgAttr(i, kNameAttr, builder.getStringAttr("x" + Twine(i)));
  return main.getArgument(count);
}

llvm::BitVector findUnusedInputs(func::FuncOp main) {
  llvm::BitVector unused(main.getNumArguments());
  llvm::StringSet<> given;
  for (bool isRead : {true, false})
    for (BlockArgument input : main.getArguments()) {
      if (input.use_empty() == isRead)
        continue;
      bool isNeeded = isRead;
      for (const Dim &extent : shapeOf(input))
        if (const DimAtom *symbol = extent.asSymbol())
          isNeeded |= given.insert(symbol->name).second;
      unused[input.getArgNumber()] = !isNeeded;
    }
  return unused;
}

Case shrink(Case failing, function_ref<bool(const Case &)> fails) {
  return Shrinker(std::move(failing), fails).run();
}

} // namespace graphc::fuzz
