#include "lib/jit/KernelLowering.h"

#include "dialects/graph/ShaderOp.h"
#include "dialects/graph/SourceNodes.h"
#include "lib/jit/KernelCall.h"

#include <cstring>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::trace {

Value lowerKernel(GraphBuilder &g, ArrayRef<int64_t> attributes,
                  ArrayRef<Value> operands, ArrayRef<Dim> extents) {
  KernelCall call = KernelCall::decode(attributes);
  MLIRContext *context = g.builder.getContext();
  SmallVector<Type> types;
  SmallVector<int64_t> zeroed;
  ArrayRef<Dim> shapes = extents.drop_front(KernelCall::kGridAxes);
  for (const auto &[dtype, rank, isZeroed] : call.outputs) {
    if (isZeroed)
      zeroed.push_back(std::ssize(types));
    types.push_back(getTensorType(context, shapes.take_front(rank), dtype));
    shapes = shapes.drop_front(rank);
  }
  std::vector<int32_t> words(call.code.size() / sizeof(int32_t));
  std::memcpy(words.data(), call.code.data(), call.code.size());
  return ShaderOp::create(
             g.builder, getNodeLocation(context, {call.name.str(), "kernel"}),
             types, call.name, operands.take_front(call.inputCount),
             operands.drop_front(call.inputCount),
             extents.take_front(KernelCall::kGridAxes),
             g.builder.getDenseI32ArrayAttr(words), zeroed, {})
      .getResult(0);
}

} // namespace graphc::trace
