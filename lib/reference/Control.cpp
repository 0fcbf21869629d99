#include "lib/reference/Control.h"

#include "dialects/graph/ControlOps.h"
#include "dialects/graph/SourceNodes.h"
#include "lib/support/Error.h"

using namespace mlir;
using namespace graphc::graph;
using llvm::Error;
using llvm::Expected;

namespace graphc::reference {
namespace {

using Tensors = std::vector<HostTensor>;

/// One run of a block. A value is dropped after its last use, unless a nested
/// block uses it.
class Frame {
public:
  Frame(SymbolValues &symbols, const Frame *outer)
      : symbols(symbols), outer(outer) {}

  Expected<Tensors> run(Block &block, ArrayRef<HostTensor> arguments,
                        function_ref<void(size_t, size_t)> progress = nullptr) {
    define(block.getArguments(), arguments);
    size_t done = 0, total = block.getOperations().size() - 1;
    for (Operation &op : block.without_terminator()) {
      Expected<Tensors> results = runOp(&op, operandsOf(op));
      if (!results)
        return results;
      define(op.getResults(), *results);
      if (progress)
        progress(++done, total);
    }
    return operandsOf(block.back());
  }

private:
  void define(ValueRange values, ArrayRef<HostTensor> tensors) {
    for (auto [value, tensor] : llvm::zip_equal(values, tensors))
      if (!value.use_empty())
        live[value] = {tensor, value.getNumUses()};
  }

  const HostTensor &lookup(Value value) const {
    auto found = live.find(value);
    return found == live.end() ? outer->lookup(value) : found->second.tensor;
  }

  Tensors operandsOf(Operation &op) {
    Tensors operands;
    for (Value value : op.getOperands()) {
      operands.push_back(lookup(value));
      if (auto own = live.find(value);
          own != live.end() && --own->second.usesLeft == 0)
        live.erase(own);
    }
    return operands;
  }

  Error set(Operation *op, ArrayRef<Dim> targets, ArrayRef<int64_t> values) {
    for (auto [target, value] : llvm::zip_equal(targets, values)) {
      const DimAtom &symbol = *target.asSymbol();
      if (value < symbol.range.lo)
        return locate(op,
                      makeError("it makes {} {}, but that must be at least {}",
                                symbol.name, value, symbol.range.lo));
      if (value > symbol.range.hi)
        return locate(
            op,
            makeError("it makes {0} {1}, but that must be at most {2}\n"
                      "note: allow more with --dim {0}={3}..{1}",
                      symbol.name, value, symbol.range.hi, symbol.range.lo));
      symbols[symbol.name] = value;
    }
    return Error::success();
  }

  Error assign(Operation *op, ArrayRef<Dim> targets, ArrayRef<Dim> extents) {
    auto values = valuesOf(extents, symbols);
    return values ? set(op, targets, *values) : locate(op, values.takeError());
  }

  Expected<bool> holds(Operation *op, ArrayRef<Dim> condition) const {
    auto values = valuesOf(condition, symbols);
    if (!values)
      return locate(op, values.takeError());
    return values->front() > 0;
  }

  Expected<Tensors> runRegion(Region &region, ArrayRef<HostTensor> arguments,
                              ArrayRef<Dim> targets) {
    Expected<Tensors> results =
        Frame(symbols, this).run(region.front(), arguments);
    if (results)
      if (Error error = assign(region.getParentOp(), targets,
                               cast<EndOp>(region.front().back()).getExtents()))
        return error;
    return results;
  }

  Expected<Tensors> runLoop(LoopOp loop, Tensors carried) {
    if (Error error = assign(loop, loop.getSymbols(), loop.getInitial()))
      return error;
    std::vector<std::vector<char>> rows(loop.getNumResults() - carried.size());
    while (true) {
      Expected<bool> goesOn = holds(loop, loop.getCondition());
      if (!goesOn)
        return goesOn.takeError();
      if (!*goesOn)
        break;
      Expected<Tensors> next =
          runRegion(loop.getBody(), carried, loop.getSymbols());
      if (!next)
        return next;
      for (auto [bytes, row] :
           llvm::zip_equal(rows, ArrayRef(*next).take_back(rows.size())))
        llvm::append_range(bytes, ArrayRef(row.data(), row.byteCount()));
      carried = ArrayRef(*next).drop_back(rows.size()).vec();
    }
    for (auto [bytes, result] :
         llvm::zip_equal(rows, loop.getResults().take_back(rows.size()))) {
      auto shape = valuesOf(shapeOf(result), symbols);
      if (!shape)
        return locate(loop, shape.takeError());
      llvm::copy(bytes,
                 carried.emplace_back(dtypeOf(result), *shape).mutableData());
    }
    return carried;
  }

  Expected<Tensors> runOp(Operation *op, Tensors operands) {
    if (auto loop = dyn_cast<LoopOp>(op))
      return runLoop(loop, std::move(operands));
    if (auto branch = dyn_cast<IfOp>(op)) {
      Expected<bool> yes = holds(op, branch.getCondition());
      if (!yes)
        return yes.takeError();
      return runRegion(*yes ? branch.getYes() : branch.getNo(), {},
                       branch.getSymbols());
    }
    if (auto bind = dyn_cast<BindOp>(op)) {
      ArrayRef values(operands[0].data<int64_t>(), bind.getSymbols().size());
      if (Error error = set(op, bind.getSymbols(), values))
        return error;
      return Tensors();
    }
    Expected<Tensors> results = evaluate(op, operands, symbols);
    // The ops inside a fusion have said where already.
    if (!results && op->getNumRegions() == 0)
      return locate(op, results.takeError());
    return results;
  }

  struct Live {
    HostTensor tensor;
    unsigned usesLeft;
  };
  DenseMap<Value, Live> live;
  SymbolValues &symbols;
  const Frame *outer;
};

} // namespace

Expected<SmallVector<int64_t>> valuesOf(ArrayRef<Dim> dims,
                                        const SymbolValues &symbols) {
  SmallVector<int64_t> values;
  for (const Dim &dim : dims) {
    std::optional<int64_t> value = dim.evaluate(symbols);
    if (!value)
      return makeError("the inputs do not determine the extent {}",
                       dim.pretty());
    values.push_back(*value);
  }
  return values;
}

Error locate(Operation *op, Error error) {
  std::string place = describeLocation(op->getLoc());
  if (place.empty())
    return error;
  return makeError("{}: {}", place, llvm::toString(std::move(error)));
}

Expected<Tensors> runBlock(Block &block, ArrayRef<HostTensor> arguments,
                           SymbolValues symbols,
                           function_ref<void(size_t, size_t)> progress) {
  return Frame(symbols, nullptr).run(block, arguments, progress);
}

} // namespace graphc::reference
