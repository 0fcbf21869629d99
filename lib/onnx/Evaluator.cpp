#include "lib/onnx/Evaluator.h"

#include "dialects/graph/ControlOps.h"
#include "dialects/graph/SourceNodes.h"
#include "lib/reference/Interpreter.h"
#include "lib/reference/Work.h"

namespace graphc::onnx {
namespace {

/// The largest tensor that is computed because a shape depends on it.
constexpr int64_t kMaxDemandedElements = 1 << 22;
/// The most work for a value that nothing has asked for.
constexpr double kMaxPeekedWork = 1 << 16;

bool hasAtMost(mlir::Value value, int64_t elements) {
  auto type = mlir::cast<mlir::RankedTensorType>(value.getType());
  return type.hasStaticShape() && type.getNumElements() <= elements;
}

bool mentionsSymbols(mlir::Operation *op) {
  return llvm::any_of(op->getAttrs(), [](mlir::NamedAttribute attribute) {
    auto dims = mlir::dyn_cast<graph::DimsAttr>(attribute.getValue());
    return dims && !toConstants(dims.getValues());
  });
}

KnownValue fromNumbers(const HostTensor &numbers) {
  // Dims cannot hold the upper half of u64.
  if (numbers.elementCount() > SymbolicTensor::kMaxElements ||
      numbers.dtype() == DType::U64)
    return {numbers};
  return {numbers, SymbolicTensor::from(numbers)};
}

std::string inputName(mlir::BlockArgument input) {
  auto program =
      mlir::cast<mlir::func::FuncOp>(input.getOwner()->getParentOp());
  return program
      .getArgAttrOfType<mlir::StringAttr>(input.getArgNumber(),
                                          graph::kNameAttr)
      .str();
}

} // namespace

std::optional<KnownValue> Evaluator::peek(const Tensor &tensor) {
  return evaluate(tensor.value(), nullptr);
}

std::optional<KnownValue> Evaluator::demand(const Tensor &tensor,
                                            std::string &obstacle) {
  return evaluate(tensor.value(), &obstacle);
}

Tensor Evaluator::simplify(const Tensor &tensor) {
  if (isFloat(tensor.dtype()) ||
      tensor.value().getDefiningOp<graph::ConstantOp>())
    return tensor;
  std::optional<KnownValue> value = peek(tensor);
  if (!value)
    return tensor;
  Tensor simple = value->numbers
                      ? constant(builder, *value->numbers)
                      : reshape(vectorOf(builder, *value->symbolic->toDims(),
                                         tensor.dtype()),
                                tensor.shape());
  known[simple.value()] = *value;
  return simple;
}

void Evaluator::assume(const Tensor &tensor, ArrayRef<Dim> elements) {
  SymbolicTensor value{
      Ints(mlir::cast<mlir::ShapedType>(tensor.value().getType()).getShape())};
  for (const Dim &element : elements)
    value.elements.push_back({element});
  known.try_emplace(tensor.value(), KnownValue{std::nullopt, value});
  hidden.clear();
}

void Evaluator::rewind(Evaluator earlier) {
  known = std::move(earlier.known);
  hidden = std::move(earlier.hidden);
  specialised = std::move(earlier.specialised);
}

bool Evaluator::computesOnData(mlir::Operation *op) {
  auto isSmall = [](mlir::Value value) {
    return hasAtMost(value, SymbolicTensor::kMaxElements);
  };
  if (llvm::none_of(op->getOperands(), [&](mlir::Value operand) {
        return specialised.contains(operand);
      }))
    return false;
  specialised.insert(op->getResult(0));
  return !isSmall(op->getResult(0)) ||
         !llvm::all_of(op->getOperands(), isSmall);
}

// Without recursion, since a chain of ops may be as long as the model.
std::optional<KnownValue> Evaluator::evaluate(mlir::Value root,
                                              std::string *obstacle) {
  int64_t limit =
      obstacle ? kMaxDemandedElements : SymbolicTensor::kMaxElements;
  llvm::SmallVector<mlir::Value> path{root};
  while (!known.contains(root)) {
    mlir::Value value = path.back();
    mlir::Operation *op = value.getDefiningOp();
    std::optional<KnownValue> result;
    if (mlir::isa_and_present<graph::IfOp, graph::LoopOp>(op) ||
        (!op && !mlir::isa_and_present<mlir::func::FuncOp>(
                    value.getParentBlock()->getParentOp()))) {
      if (obstacle)
        *obstacle = text("depends on what {} does at run time",
                         graph::describeLocation(value.getLoc()));
    } else if (!op) {
      if (obstacle)
        result = readInput(mlir::cast<mlir::BlockArgument>(value), *obstacle);
    } else if (obstacle ||
               (hasAtMost(value, limit) && !hidden.contains(value))) {
      auto pending =
          llvm::find_if_not(op->getOperands(), [&](mlir::Value operand) {
            return known.contains(operand);
          });
      if (pending != op->operand_end()) {
        path.push_back(*pending);
        continue;
      }
      if (hasAtMost(value, limit) && !computesOnData(op))
        result = evaluateOp(op, obstacle);
      if (!result && obstacle)
        *obstacle = text("depends on {}, which cannot be computed before the "
                         "program runs",
                         graph::describeLocation(op->getLoc()));
    }
    if (!result) {
      hidden.insert(path.begin(), path.end());
      return std::nullopt;
    }
    known[path.pop_back_val()] = std::move(*result);
  }
  return known[root];
}

std::optional<KnownValue> Evaluator::evaluateOp(mlir::Operation *op,
                                                bool mayGuard) {
  if (auto constant = mlir::dyn_cast<graph::ConstantOp>(op))
    return fromNumbers(constant.getTensor());
  std::vector<HostTensor> numbers;
  std::vector<SymbolicTensor> symbolic;
  for (mlir::Value operand : op->getOperands()) {
    const KnownValue &value = known[operand];
    if (value.numbers)
      numbers.push_back(*value.numbers);
    if (value.symbolic)
      symbolic.push_back(*value.symbolic);
  }

  if (numbers.size() == op->getNumOperands() && !mentionsSymbols(op)) {
    double work = reference::workOf(op);
    if (!mayGuard && work > kMaxPeekedWork)
      return std::nullopt;
    budget.spendElements(work, "a value that decides a shape");
    auto results = reference::evaluate(op, numbers);
    if (!results)
      refuse("{}", llvm::toString(results.takeError()));
    return fromNumbers(results->front());
  }
  mlir::Value result = op->getResult(0);
  if (symbolic.size() != op->getNumOperands() ||
      !hasAtMost(result, SymbolicTensor::kMaxElements))
    return std::nullopt;
  auto value =
      evaluateSymbolically(op, symbolic, mayGuard ? &builder : nullptr);
  if (!value)
    return std::nullopt;
  if (std::optional<HostTensor> host = value->toHost(graph::dtypeOf(result)))
    return fromNumbers(*host);
  return KnownValue{std::nullopt, value};
}

std::optional<KnownValue> Evaluator::readInput(mlir::BlockArgument input,
                                               std::string &obstacle) {
  std::string name = inputName(input);
  if (specialisedOn)
    specialisedOn->push_back(name);
  auto found = values.find(name);
  if (found == values.end() ||
      found->second.elementCount() > SymbolicTensor::kMaxElements) {
    obstacle = text("depends on the value of the input \"{}\", which is not "
                    "known when compiling",
                    name);
    return std::nullopt;
  }
  const HostTensor &value = found->second;
  Dims shape = graph::shapeOf(input), given = toDims(value.shape());
  if (value.dtype() != graph::dtypeOf(input) || shape != given)
    refuse(
        "the input \"{}\" decides a shape, and must be exactly {} {}, but is "
        "{} {}",
        name, toString(graph::dtypeOf(input)), pretty(shape),
        toString(value.dtype()), pretty(given));
  specialised.insert(input);
  return fromNumbers(value);
}

} // namespace graphc::onnx
