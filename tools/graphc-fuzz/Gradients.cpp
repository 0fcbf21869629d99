// Compares a backward pass with the slope of its loss along a random direction.
#include "dialects/graph/GradientOps.h"
#include "lib/compiler/Errors.h"
#include "passes/autodiff/Passes.h"
#include "tools/graphc-fuzz/Oracle.h"
#include "tools/graphc-fuzz/Random.h"
#include "tools/graphc-fuzz/Trial.h"

using namespace mlir;
using namespace graphc::graph;
using graphc::compiler::Ir;

namespace graphc::fuzz {
namespace {

/// The reference computes in f64, whose rounding is far below this.
constexpr double kStep = 0x1p-24;
/// The share of the slope's terms by which its two sides may differ.
constexpr double kSmooth = 1e-4;

/// A copy that ends with the gradients of the program's first loss.
Ir firstGradients(const Ir &program) {
  Ir copy = program.clone();
  Operation *last = *copy.main().getOps<GradientOp>().begin();
  SmallVector<Value> gradients{last->getResult(0)};
  while (isa<GradientOp>(last->getNextNode()))
    gradients.push_back((last = last->getNextNode())->getResult(0));
  Operation &end = copy.main().front().back();
  end.setOperands({});
  while (end.getPrevNode() != last)
    end.getPrevNode()->erase();
  setOutputs(copy.main(), gradients);
  return copy;
}

/// A copy of that which gives the loss and the variables. With `shifts`, it has
/// a further input that is added to each variable.
Ir forwardPass(const Ir &gradients, bool shifts) {
  Ir copy = gradients.clone();
  func::FuncOp main = copy.main();
  auto requests = llvm::to_vector(main.getOps<GradientOp>());
  SmallVector<Value> outputs{requests.front().getLoss()};
  for (GradientOp request : requests) {
    auto variable = request.getVariable().getDefiningOp<VariableOp>();
    outputs.push_back(variable);
    OpBuilder builder(variable);
    if (shifts)
      variable->setOperand(
          0, BinaryOp::create(builder, variable.getLoc(), BinaryKind::Add,
                              variable.getInput(),
                              addInput(main, variable.getType())));
  }
  setOutputs(main, outputs);
  for (GradientOp request : requests)
    request.erase();
  for (VariableOp variable : llvm::to_vector(main.getOps<VariableOp>())) {
    variable.replaceAllUsesWith(variable.getInput());
    variable.erase();
  }
  return copy;
}

/// Makes each variable a further input, with values near those that it had.
/// That breaks ties, at which the kinks of two ops may cancel: min(x, max(x))
/// is smooth, but no rule for its ops gives its slope there.
bool jitterVariables(const Ir &gradients, Tensors &inputs, Random &random) {
  auto values = llvm::expectedToOptional(
      predict(forwardPass(gradients, /*shifts=*/false).main(), inputs, false));
  if (!values)
    return false;
  func::FuncOp main = gradients.main();
  for (auto [request, old] :
       llvm::zip(main.getOps<GradientOp>(), llvm::drop_begin(*values))) {
    Value variable = GradientOp(request).getVariable();
    variable.getDefiningOp()->setOperand(0, addInput(main, variable.getType()));
    HostTensor &input = inputs.emplace_back(DType::F32, old.value.shape());
    for (int64_t i : llvm::seq(input.elementCount())) {
      double value = old.value.getFloat(i);
      input.setFloat(i,
                     value + (std::fabs(value) + 1) * random.real(0, 0x1p-6));
    }
  }
  return true;
}

/// Whether the gradient is meant to be the slope of what the reference
/// computes.
bool hasTrueSlope(func::FuncOp main) {
  bool isVarying = false;
  return llvm::all_of(main.front(), [&](Operation &op) {
    isVarying |= isa<VariableOp>(op);
    auto cast = dyn_cast<CastOp>(op);
    bool rounds =
        cast && isFloat(dtypeOf(cast)) && isFloat(dtypeOf(cast.getInput()));
    return !isa<StopGradientOp, CustomGradientOp>(op) &&
           !(isVarying && rounds) &&
           !(isa<VariableOp>(op) && dtypeOf(op.getResult(0)) != DType::F32);
  });
}

} // namespace

std::optional<std::string> checkGradients(const Case &subject, Tally &tally) {
  if (!subject.marked || subject.marked->main().getOps<GradientOp>().empty())
    return std::nullopt;
  Ir backward = firstGradients(*subject.marked);
  Tensors inputs = subject.runs.front();
  Random random(subject.settings.seed);
  if (!hasTrueSlope(backward.main()) ||
      !jitterVariables(backward, inputs, random))
    return std::nullopt;
  Ir forward = forwardPass(backward, /*shifts=*/true);
  if (failed(resolveGradients(backward.module())))
    return "they cannot be resolved alone";
  auto gradients =
      llvm::expectedToOptional(predict(backward.main(), inputs, false));
  if (!gradients)
    return std::nullopt;

  Tensors directions;
  double slope = 0, size = 0, radius = 0;
  for (const Bounded &gradient : *gradients) {
    HostTensor &direction =
        directions.emplace_back(DType::F64, gradient.value.shape());
    for (int64_t i : llvm::seq(direction.elementCount())) {
      double share = random.real(-1, 1),
             term = share * gradient.value.getFloat(i);
      direction.setFloat(i, share);
      slope += term;
      size += std::fabs(term);
      radius += std::fabs(share) * gradient.radius.getFloat(i);
    }
  }
  auto lossAt = [&](double step) -> double {
    Tensors shifted = inputs;
    for (const HostTensor &direction : directions) {
      HostTensor &shift = shifted.emplace_back(DType::F32, direction.shape());
      for (int64_t i : llvm::seq(shift.elementCount()))
        shift.setFloat(i, step * direction.getFloat(i));
    }
    auto loss =
        llvm::expectedToOptional(predict(forward.main(), shifted, false));
    auto swallowsStep = [](const Bounded &variable) {
      return llvm::any_of(
          llvm::seq(variable.value.elementCount()), [&](int64_t i) {
            return std::fabs(variable.value.getFloat(i)) * 0x1p-52 >
                   kSmooth * kStep;
          });
    };
    return loss && llvm::none_of(llvm::drop_begin(*loss), swallowsStep)
               ? loss->front().value.getFloat(0)
               : NAN;
  };
  double loss = lossAt(0), left = (loss - lossAt(-kStep)) / kStep,
         right = (lossAt(kStep) - loss) / kStep;
  // A kink, a jump or a loss that swallows the step leaves the slope open.
  if (!(std::fabs(left - right) < kSmooth * size && radius < size / 10 &&
        std::fabs(loss) * 0x1p-48 / kStep < kSmooth * size))
    return std::nullopt;
  ++tally.gradients;
  if (std::fabs(slope - right) <= radius + 3 * kSmooth * size)
    return std::nullopt;
  return fmt::format("they give a slope of {:.6g}, and differences {:.6g}",
                     slope, right);
}

} // namespace graphc::fuzz
