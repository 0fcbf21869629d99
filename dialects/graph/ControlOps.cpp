#include "dialects/graph/ControlOps.h"

#include "llvm/ADT/TypeSwitch.h"

#define GET_OP_CLASSES
#include "dialects/graph/ControlOps.cpp.inc"

using namespace mlir;

namespace graphc::graph {
namespace {

LogicalResult verifySymbols(Operation *op, ArrayRef<Dim> symbols) {
  llvm::StringSet<> seen;
  for (const Dim &dim : symbols) {
    const DimAtom *symbol = dim.asSymbol();
    if (!symbol || symbol->range.hi == kUnbounded ||
        !seen.insert(symbol->name).second)
      return op->emitError() << "\"" << dim.str()
                             << "\" is not a new symbol with an upper bound";
  }
  return success();
}

/// Checks that `types` become those of `values` when `symbols` take `extents`.
LogicalResult verifyHandover(Operation *op, TypeRange types, ValueRange values,
                             ArrayRef<Dim> symbols, ArrayRef<Dim> extents) {
  if (types.size() != values.size() || symbols.size() != extents.size())
    return op->emitError() << "it must give " << types.size() << " tensors and "
                           << symbols.size() << " extents";
  for (auto [type, value] : llvm::zip_equal(types, values)) {
    if (!isGraphTensor(type))
      return op->emitError() << type << " is not a graph tensor";
    Dims shape = shapeOf(type);
    for (Dim &extent : shape)
      if (const Dim *found = llvm::find(symbols, extent);
          found != symbols.end())
        extent = extents[found - symbols.begin()];
    if (shape != shapeOf(value) || dtypeOf(type) != dtypeOf(value))
      return op->emitError()
             << "it gives " << toString(dtypeOf(value))
             << pretty(shapeOf(value)) << " where " << toString(dtypeOf(type))
             << pretty(shape) << " is needed";
  }
  return success();
}

/// Only a whole extent may be one of the op's own symbols, and none may depend
/// on a symbol of its regions.
LogicalResult verifyExtents(Operation *op, TypeRange types,
                            ArrayRef<Dim> symbols) {
  llvm::StringSet<> inner = symbolsSetBy(op);
  for (Type type : types)
    for (const Dim &extent : shapeOf(type))
      if (!llvm::is_contained(symbols, extent) && mentionsAny(extent, inner))
        return op->emitError() << "the extent " << extent.pretty()
                               << " has no value after this op";
  return success();
}

EndOp endOf(Region &region) {
  Block &block = region.front();
  return block.empty() ? EndOp() : dyn_cast<EndOp>(block.back());
}

} // namespace

LogicalResult BindOp::verify() {
  if (dtypeOf(getValues()) != DType::I64 || getSymbols().empty() ||
      shapeOf(getValues()) != Dims{std::ssize(getSymbols())})
    return emitError("it takes an i64 vector with an element for each symbol");
  return verifySymbols(*this, getSymbols());
}

LogicalResult IfOp::verifyRegions() {
  if (getCondition().size() != 1)
    return emitError("the condition must be one expression");
  for (Region *region : getRegions()) {
    EndOp end = endOf(*region);
    if (!end || region->getNumArguments() > 0)
      return emitError("a branch has no arguments, and ends with graph.end");
    if (failed(verifyHandover(end, getResultTypes(), end.getValues(),
                              getSymbols(), end.getExtents())))
      return failure();
  }
  return success(
      succeeded(verifySymbols(*this, getSymbols())) &&
      succeeded(verifyExtents(*this, getResultTypes(), getSymbols())));
}

LogicalResult LoopOp::verifyRegions() {
  EndOp end = endOf(getBody());
  TypeRange carried = getBody().getArgumentTypes();
  if (getCondition().size() != 1 || getSymbols().empty() || !end ||
      end->getNumOperands() != getNumResults() ||
      getNumResults() < carried.size())
    return emitError("a loop has one condition, a symbol for its steps, and a "
                     "graph.end with a value for each result");
  if (failed(verifySymbols(*this, getSymbols())) ||
      failed(verifyHandover(*this, carried, getInputs(), getSymbols(),
                            getInitial())) ||
      failed(verifyHandover(end, carried,
                            end.getValues().take_front(carried.size()),
                            getSymbols(), end.getExtents())))
    return failure();
  const Dim &steps = getSymbols().front();
  if (getInitial().front() != 0 || end.getExtents().front() != steps + 1)
    return emitError("the first symbol must count the steps from 0");

  ValueRange rows = end.getValues().drop_front(carried.size());
  SmallVector<Type> results(carried.begin(), carried.end());
  for (Value row : rows) {
    Dims shape = shapeOf(row);
    shape.insert(shape.begin(), steps);
    results.push_back(getTensorType(getContext(), shape, dtypeOf(row)));
  }
  if (!llvm::equal(results, getResultTypes()))
    return emitError("the results must be the body's arguments, and then its "
                     "further values with the steps as their first axis");
  return success(succeeded(verifyExtents(*this, carried, getSymbols())) &&
                 succeeded(verifyExtents(*this, rows.getTypes(), {})));
}

bool hasControlFlow(Block &block) {
  return llvm::any_of(block, [](Operation &op) { return isControlOp(&op); });
}

llvm::StringSet<> symbolsSetBy(Operation *root) {
  llvm::StringSet<> names;
  root->walk([&](Operation *any) {
    llvm::TypeSwitch<Operation *>(any).Case<BindOp, IfOp, LoopOp>([&](auto op) {
      for (const Dim &dim : op.getSymbols())
        if (const DimAtom *symbol = dim.asSymbol())
          names.insert(symbol->name);
    });
  });
  return names;
}

bool mentionsAny(ArrayRef<Dim> dims, const llvm::StringSet<> &symbols) {
  bool found = false;
  for (const Dim &dim : dims)
    dim.forEachSymbol(
        [&](const DimAtom &symbol) { found |= symbols.contains(symbol.name); });
  return found;
}

} // namespace graphc::graph
