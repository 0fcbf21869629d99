// The generated ops, their index maps, and the ops that infer no type.
#include "dialects/graph/GraphOps.h"

#include "dialects/graph/Blobs.h"

#include "mlir/IR/DialectResourceBlobManager.h"

#include <cstring>

using namespace mlir;

static ParseResult parseSameTypes(OpAsmParser &parser, Type &lhs, Type &rhs) {
  if (parser.parseType(lhs))
    return failure();
  rhs = lhs;
  return success();
}

static void printSameTypes(OpAsmPrinter &printer, Operation *, Type lhs, Type) {
  printer << lhs;
}

#define GET_OP_CLASSES
#include "dialects/graph/GraphOps.cpp.inc"

namespace graphc::graph {

LogicalResult ConstantOp::verify() {
  if (isa<DenseIntOrFPElementsAttr>(getValue()))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(getValue());
  if (!resource || !getType().hasStaticShape())
    return emitError("a constant must be dense or a dense_resource, with a "
                     "static shape");
  size_t width = byteSize(dtypeOf(getType()));
  ArrayRef<char> bytes = resource.getData();
  Dim needed = product(shapeOf(getType())) * Dim(width);
  if (needed != Dim(bytes.size()))
    return emitError() << "the blob \"" << resource.getRawHandle().getKey()
                       << "\" has " << bytes.size() << " bytes, but "
                       << needed.pretty() << " are needed";
  if (reinterpret_cast<uintptr_t>(bytes.data()) % width != 0)
    return emitError("the blob is not aligned for its element type");
  return success();
}

HostTensor ConstantOp::getTensor() {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(getValue()))
    return BlobStore::get(getContext()).lookup(resource);

  auto dense = cast<DenseElementsAttr>(getValue());
  HostTensor tensor(dtypeOf(getType()), getType().getShape());
  if (tensor.elementCount() == 0)
    return tensor;
  if (tensor.dtype() == DType::Bool) {
    llvm::copy(dense.getValues<bool>(), tensor.mutableData<uint8_t>());
    return tensor;
  }
  // A splat stores one element, which this repeats.
  ArrayRef<char> raw = dense.getRawData();
  for (size_t at = 0, end = tensor.byteCount(); at < end; at += raw.size())
    std::memcpy(tensor.mutableData() + at, raw.data(), raw.size());
  return tensor;
}

LogicalResult GuardOp::verify() {
  if (getSides().size() != 2)
    return emitError() << "a guard compares two extents, not "
                       << getSides().size();
  return success();
}

LogicalResult FusionOp::verify() {
  Block &body = getBody().front();
  if (!llvm::equal(body.getArgumentTypes(), getInputs().getTypes()))
    return emitError("a fusion's arguments must have the types of its inputs");
  auto yield = body.empty() ? YieldOp() : dyn_cast<YieldOp>(body.back());
  if (!yield || !llvm::equal(yield->getOperandTypes(), getResultTypes()))
    return emitError("a fusion must yield the types of its results");
  return success();
}

Index ReshapeOp::mapIndex(ArrayRef<Dim> index) {
  return reshapeIndex(index, getShape(), shapeOf(getInput()));
}

Index TransposeOp::mapIndex(ArrayRef<Dim> index) {
  Index source(index.size());
  for (auto [position, axis] : llvm::zip_equal(index, getOrder()))
    source[axis] = position;
  return source;
}

Index BroadcastOp::mapIndex(ArrayRef<Dim> index) {
  Index source(index);
  for (auto [axis, extent] : llvm::enumerate(shapeOf(getInput())))
    if (extent == 1)
      source[axis] = 0;
  return source;
}

Index SliceOp::mapIndex(ArrayRef<Dim> index) {
  Index source;
  for (auto [position, start, step] :
       llvm::zip_equal(index, getStarts(), getSteps()))
    source.push_back(start + position * step);
  return source;
}

} // namespace graphc::graph
