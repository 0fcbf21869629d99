#include "lib/onnx/ControlFlow.h"

#include "dialects/graph/ControlOps.h"
#include "dialects/graph/SourceNodes.h"
#include "lib/onnx/Importer.h"
#include "lib/onnx/Sequence.h"

namespace graphc::onnx {
namespace {

constexpr int64_t kMaxUnrolledSteps = 1024;

/// A block that is being imported, and may yet be thrown away.
class Draft {
public:
  explicit Draft(const Node &node)
      : importer(node.importer), builder(node.builder),
        outer(builder.builder.getInsertionBlock()), location(builder.location),
        evaluator(importer.evaluator), symbols(importer.symbols) {
    builder.builder.setInsertionPointToEnd(block.get());
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() {
    if (!outer)
      return;
    // A refusal on its way out names the node at the builder's location.
    if (std::uncaught_exceptions() > 0)
      location = builder.location;
    importer.symbols = std::move(symbols);
    close();
  }

  Tensor addArgument(ArrayRef<Dim> shape, DType dtype) {
    return {builder,
            block->addArgument(
                graph::getTensorType(location.getContext(), shape, dtype),
                location)};
  }

  /// Makes the ops part of the block around.
  void keep() {
    outer->getOperations().splice(outer->end(), block->getOperations());
    leave();
  }

  /// Gives the block, for a region. What was learnt in it holds only there.
  std::unique_ptr<mlir::Block> close() {
    importer.evaluator.rewind(std::move(evaluator));
    leave();
    return std::move(block);
  }

private:
  void leave() {
    builder.builder.setInsertionPointToEnd(std::exchange(outer, nullptr));
    builder.location = location;
  }

  Importer &importer;
  GraphBuilder &builder;
  mlir::Block *outer;
  mlir::Location location;
  Evaluator evaluator;
  ComputedSymbols symbols;
  std::unique_ptr<mlir::Block> block = std::make_unique<mlir::Block>();
};

llvm::SmallVector<mlir::Value> valuesOf(ArrayRef<Tensor> tensors) {
  return llvm::map_to_vector(tensors,
                             [](const Tensor &x) { return x.value(); });
}

Tensors resultsOf(const Node &node, mlir::Operation *op) {
  Tensors results;
  for (mlir::Value result : op->getResults())
    results.emplace_back(node.builder, result);
  return results;
}

void fillRegion(mlir::Region &region, std::unique_ptr<mlir::Block> block,
                ArrayRef<Tensor> values, ArrayRef<Dim> extents) {
  region.push_back(block.release());
  auto builder = mlir::OpBuilder::atBlockEnd(&region.front());
  graph::EndOp::create(builder, region.getLoc(), valuesOf(values), extents);
}

bool haveOneRankAndType(const Tensor &a, const Tensor &b) {
  return a.rank() == b.rank() && a.dtype() == b.dtype();
}

std::string describe(const Tensor &x) {
  return toString(x.dtype()) + pretty(x.shape());
}

/// Whether an input's extent is to blame if `dim` has no bound.
bool lacksInputRange(const Dim &dim) {
  bool lacks = false;
  dim.forEachSymbol(
      [&](const DimAtom &symbol) { lacks |= symbol.range.hi == kUnbounded; });
  return lacks;
}

/// Imports the body until the shapes that it takes are those that it gives.
///
/// An extent that a step changes becomes a symbol. Its range starts as that of
/// the first two values. If a step can leave that range, it is widened once, to
/// what the most steps of the largest growth reach.
class LoopBuilder {
public:
  LoopBuilder(const Node &node, const Dim &count, ArrayRef<Tensor> carried)
      : node(node), symbols(node.importer.symbols), count(count),
        inputs(carried),
        stepName(symbols.newName(node.builder, ComputedSymbols::kSteps)),
        step(symbols.symbol(stepName, {0, count.range().hi})) {
    for (const Tensor &input : inputs)
      shapes.push_back(input.shape());
  }

  Tensors build(const Dim &starts, LoopBody body) {
    const char *place = "a value of a loop, unless its steps are known when "
                        "compiling and are at most 1,024";
    refuseSequences(inputs, place);
    while (true) {
      std::optional<Draft> draft(std::in_place, node);
      Tensors arguments;
      for (auto [shape, input] : llvm::zip(shapes, inputs))
        arguments.push_back(draft->addArgument(shape, input.dtype()));
      requireLessEqual(
          node.builder, step + 1, min(max(count, 1), step.range().hi),
          text("the loop takes more steps than the {} that memory is planned "
               "for; allow more with {}N",
               step.range().hi, ComputedSymbols::flagFor(stepName)));
      StepResult result = body(step, arguments);
      refuseSequences(result.values, place);
      std::vector<Change> changes = findChanges(result.values);
      if (changes.empty())
        return finish(draft->close(), starts, result);
      draft.reset();
      for (const Change &change : changes)
        adapt(change);
    }
  }

private:
  /// A carried value and one of its axes.
  using Place = std::pair<size_t, size_t>;
  struct Change {
    Place place;
    Dim next;
  };
  struct Varying {
    std::string name;
    bool isWidened = false;
  };

  std::vector<Change> findChanges(ArrayRef<Tensor> values) const {
    if (values.size() < inputs.size())
      refuse("the body has too few outputs");
    std::vector<Change> changes;
    for (auto [index, input] : llvm::enumerate(inputs)) {
      if (!haveOneRankAndType(input, values[index]))
        refuse("a step turns {} into {}, but a loop that is not written out "
               "must keep the rank and the type",
               describe(input), describe(values[index]));
      for (auto [axis, now, next] :
           llvm::enumerate(shapes[index], values[index].shape())) {
        auto found = varying.find({index, axis});
        if (found == varying.end()
                ? now != next
                : !found->second.isWidened && next.range().hi > now.range().hi)
          changes.push_back({{index, axis}, next});
      }
    }
    return changes;
  }

  void adapt(const Change &change) {
    auto [index, axis] = change.place;
    Dim &extent = shapes[index][axis];
    Dim first = inputs[index].dim(axis);
    auto [entry, isNew] = varying.try_emplace(change.place);
    auto &[name, isWidened] = entry->second;
    if (isNew) {
      name = symbols.newName(node.builder, text("extent{}_{}", index, axis));
      extent = symbols.symbol(name, {0, max(first, change.next).range().hi});
      return;
    }
    isWidened = true;
    if (symbols.given(name))
      return;
    Dim growth = change.next - extent;
    llvm::StringSet<> names;
    for (const auto &[place, other] : varying)
      names.insert(other.name);
    if (graph::mentionsAny(growth, names))
      ComputedSymbols::refuseUnbounded(
          name, text("axis {} of carried value {} goes from {} to {} in a step",
                     axis, index, name, change.next.pretty()));
    requireBoundedSteps("a carried value grows");
    extent = symbols.symbol(
        name,
        {0, (first + Dim(growth.range().hi) * step.range().hi).range().hi});
  }

  void requireBoundedSteps(const char *reason) const {
    if (step.range().hi == INT32_MAX && !lacksInputRange(count))
      ComputedSymbols::refuseUnbounded(
          stepName,
          text("{} in each step, but their number is known only at run time",
               reason));
  }

  Tensors finish(std::unique_ptr<mlir::Block> block, const Dim &starts,
                 const StepResult &result) {
    Dims own{step}, initial{0}, next{step + 1};
    for (auto [index, axis] : llvm::make_first_range(varying)) {
      own.push_back(shapes[index][axis]);
      initial.push_back(inputs[index].dim(axis));
      next.push_back(result.values[index].dim(axis));
    }
    Dim condition = starts;
    if (result.goesOn != Dim(1)) {
      condition =
          symbols.symbol(symbols.newName(node.builder, "continues"), {0, 1});
      own.push_back(condition);
      initial.push_back(starts);
      next.push_back(result.goesOn);
    } else if (count == Dim(kUnbounded) && starts != Dim(0)) {
      refuse("the loop never ends");
    }
    bool isExact = condition == Dim(1) && count.range().hi <= step.range().hi;
    if (count != Dim(kUnbounded))
      condition = min(condition, count - step);

    llvm::SmallVector<mlir::Type> types(block->getArgumentTypes());
    ArrayRef<Tensor> rows = ArrayRef(result.values).drop_front(inputs.size());
    for (const Tensor &row : rows) {
      requireBoundedSteps("a value is collected");
      types.push_back(graph::getTensorType(
          row.value().getContext(), join(step, row.shape()), row.dtype()));
    }
    auto op = graph::LoopOp::create(node.builder.builder, node.builder.location,
                                    types, valuesOf(inputs), own, initial,
                                    ArrayRef(condition));
    fillRegion(op.getBody(), std::move(block), result.values, next);
    for (const Tensor &row : rows)
      if (graph::mentionsAny(row.shape(), graph::symbolsSetBy(op)))
        refuse("a collected value has the shape {}, but must have the same in "
               "every step",
               pretty(row.shape()));

    Tensors results = resultsOf(node, op);
    if (isExact)
      for (Tensor &collected : llvm::drop_begin(results, inputs.size()))
        collected = withShape(
            collected,
            join(count, ArrayRef<Dim>(collected.shape()).drop_front()),
            "a collected value");
    return results;
  }

  const Node &node;
  ComputedSymbols &symbols;
  Dim count;
  ArrayRef<Tensor> inputs;
  std::string stepName;
  Dim step;
  /// Those of the body's arguments.
  std::vector<Dims> shapes;
  std::map<Place, Varying> varying;
};

} // namespace

std::optional<std::string> attempt(const Node &node,
                                   llvm::function_ref<void()> build) {
  std::string reason;
  auto note = [&](mlir::Location location, const std::string &message) {
    if (reason.empty())
      reason = text("{}: {}", graph::describeLocation(location), message);
  };
  mlir::ScopedDiagnosticHandler handler(
      node.builder.location.getContext(), [&](mlir::Diagnostic &diagnostic) {
        note(diagnostic.getLocation(), diagnostic.str());
      });
  Draft draft(node);
  try {
    build();
  } catch (const Refusal &refusal) {
    note(node.builder.location, refusal.message);
    return reason;
  }
  draft.keep();
  return std::nullopt;
}

Tensors buildIf(const Node &node, const Dim &condition,
                llvm::function_ref<Tensors()> yes,
                llvm::function_ref<Tensors()> no) {
  Draft firstDraft(node);
  Tensors first = yes();
  std::unique_ptr<mlir::Block> firstBlock = firstDraft.close();
  Draft secondDraft(node);
  Tensors second = no();
  std::unique_ptr<mlir::Block> secondBlock = secondDraft.close();
  if (first.size() != second.size())
    refuse("the branches have {} and {} outputs", first.size(), second.size());

  ComputedSymbols &symbols = node.importer.symbols;
  Dims chosen, firstExtents, secondExtents;
  llvm::SmallVector<mlir::Type> types;
  for (auto [index, a, b] : llvm::enumerate(first, second)) {
    refuseSequences(
        {a, b},
        "a result of a branch, unless the condition is known when compiling");
    if (!haveOneRankAndType(a, b))
      refuse("the branches give {} and {}, so the condition must be known when "
             "compiling",
             describe(a), describe(b));
    Dims shape = a.shape();
    for (auto [axis, extent, other] : llvm::enumerate(shape, b.shape())) {
      if (extent == other)
        continue;
      // Results that agree in each branch share a symbol.
      size_t at = 0;
      while (at < chosen.size() &&
             (firstExtents[at] != extent || secondExtents[at] != other))
        ++at;
      if (at == chosen.size()) {
        firstExtents.push_back(extent);
        secondExtents.push_back(other);
        chosen.push_back(symbols.symbol(
            symbols.newName(node.builder, text("extent{}_{}", index, axis)),
            {min(extent, other).range().lo, max(extent, other).range().hi}));
      }
      extent = chosen[at];
    }
    types.push_back(
        graph::getTensorType(a.value().getContext(), shape, a.dtype()));
  }
  auto op = graph::IfOp::create(node.builder.builder, node.builder.location,
                                types, ArrayRef(condition), chosen);
  fillRegion(op.getYes(), std::move(firstBlock), first, firstExtents);
  fillRegion(op.getNo(), std::move(secondBlock), second, secondExtents);
  return resultsOf(node, op);
}

Tensors buildLoop(const Node &node, const Dim &count, const Dim &starts,
                  ArrayRef<Tensor> carried, LoopBody body) {
  return LoopBuilder(node, max(count, 0), carried).build(starts, body);
}

Tensors unrollLoop(int64_t count, ArrayRef<Tensor> carried, LoopBody body) {
  if (count < 1)
    refuse("a loop without steps cannot be written out");
  Tensors values = carried.vec();
  std::vector<Tensors> collected;
  for (int64_t step = 0; step < count; ++step) {
    if (step == kMaxUnrolledSteps)
      refuse("at most {} steps can be written out", kMaxUnrolledSteps);
    StepResult result = body(step, values);
    if (!result.goesOn.isConstant() || result.values.size() < values.size())
      refuse("the loop cannot be written out");
    ArrayRef<Tensor> rows = ArrayRef(result.values).drop_front(values.size());
    refuseSequences(rows, "a collected value");
    std::copy_n(result.values.begin(), values.size(), values.begin());
    collected.resize(rows.size());
    for (auto [list, row] : llvm::zip(collected, rows))
      list.push_back(row);
    if (result.goesOn == Dim(0))
      break;
  }
  for (const Tensors &list : collected)
    values.push_back(stack(list, 0));
  return values;
}

Tensors repeat(const Node &node, const Dim &count, ArrayRef<Tensor> carried,
               LoopBody body) {
  if (count.isConstant() && count.value() >= 1 && count.value() <= kShortLoop)
    return unrollLoop(count.value(), carried, body);
  return buildLoop(node, count, 1, carried, body);
}

Tensor pickStep(const Tensor &x, int64_t axis, const Dim &step,
                bool backwards) {
  Dim extent = x.dim(axis);
  // No step runs then, but the body still needs a value of the right shape.
  if (extent == Dim(0))
    return pick(padAxis(x, axis, 0, 1), axis, 0);
  return pick(x, axis, backwards ? extent - 1 - step : step);
}

Tensor flip(const Tensor &x, int64_t axis) {
  return slice(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
}

} // namespace graphc::onnx
