#include "lib/jit/Composites.h"

#include "dialects/graph/Indexing.h"
#include "graphc/indexing.hpp"
#include "lib/onnx/Einsum.h"
#include "lib/onnx/GridSample.h"

#include <bit>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::trace {
namespace {

Value lowerAttention(GraphBuilder &b, ArrayRef<Value> in,
                     ArrayRef<int64_t> attributes) {
  Dim cached = shapeOf(in[1]).end()[-2] - shapeOf(in[0]).end()[-2];
  return b.create<AttentionOp>(
      in[0], in[1], in[2], in.size() > 3 ? in[3] : Value(),
      APFloat(std::bit_cast<double>(attributes[0])),
      attributes[1] ? DimsAttr::get(b.builder.getContext(), cached) : nullptr,
      /*guarded=*/false);
}

Value lowerEinsum(GraphBuilder &b, ArrayRef<Value> in,
                  ArrayRef<int64_t> attributes) {
  auto operands =
      llvm::map_to_vector(in, [&](Value x) { return onnx::Tensor(b, x); });
  return onnx::einsum(std::string(attributes.begin(), attributes.end()),
                      operands)
      .value();
}

Value lowerGridSample(GraphBuilder &b, ArrayRef<Value> in,
                      ArrayRef<int64_t> attributes) {
  using onnx::Border, onnx::Filter;
  constexpr Filter filters[] = {Filter::Nearest, Filter::Linear, Filter::Cubic};
  constexpr Border borders[] = {Border::Zeros, Border::Clamp, Border::Reflect};
  return onnx::gridSample({b, in[0]}, {b, in[1]}, filters[attributes[0]],
                          borders[attributes[1]], attributes[2] != 0)
      .value();
}

} // namespace

const char *nameOf(Composite composite) {
  constexpr const char *names[] = {
      "attention",        "einsum", "gridSample", "topK",
      "scatterAlongAxis", "takeAt", "scatterAt"};
  return names[size_t(composite)];
}

Value lowerComposite(GraphBuilder &b, const Instruction &instruction,
                     ArrayRef<Value> operands, ArrayRef<Dim> extents) try {
  ArrayRef<int64_t> attributes = instruction.attributes;
  switch (Composite(instruction.kind)) {
  case Composite::Attention:
    return lowerAttention(b, operands, attributes);
  case Composite::Einsum:
    return lowerEinsum(b, operands, attributes);
  case Composite::GridSample:
    return lowerGridSample(b, operands, attributes);
  case Composite::TopK:
    return graph::topK(b, operands[0], attributes[0], extents[0],
                       attributes[1] != 0)
        .positions;
  case Composite::PutAlongAxis:
    return scatterElements(b, ScatterKind(attributes[0]), operands[0],
                           operands[1], operands[2], attributes[1]);
  case Composite::TakeAt:
    return gatherND(b, operands[0], operands[1]);
  case Composite::PutAt:
    return scatterND(b, ScatterKind(attributes[0]), operands[0], operands[1],
                     operands[2]);
  }
  llvm_unreachable("every composite is handled");
} catch (const onnx::Refusal &refusal) {
  if (!refusal.message.empty())
    emitError(b.location, refusal.message);
  return {};
}

} // namespace graphc::trace
