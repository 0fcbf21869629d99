#include "lib/emit/Panels.h"

#include "lib/emit/Epilogue.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

/// Lanes outside the tensor are masked.
PanelMover::Shares PanelMover::shareOut(const Panel &panel, DType staged,
                                        const Window &window) {
  KernelBuilder &k = evaluator.k;
  Dims shape = shapeOf(window.tensor);
  int64_t count = panel.rows * panel.chunksPerRow, width = vectorWidth(staged);
  Shares shares;
  for (int64_t first = 0; first < count; first += threads) {
    Dim number = thread + first;
    Dim line = floorDiv(number, panel.chunksPerRow),
        chunk = mod(number, panel.chunksPerRow);
    Share share{
        panel.at(line, chunk), k.andLess(nullptr, number, count), {}, {}};
    Dim row = window.rowOf(line);
    Value inside = k.andLess(share.duty, row, shape[batch.size()]);
    for (int64_t i : llvm::seq(width)) {
      Index index = batch;
      index.append({row, window.firstColumn + chunk * width + i});
      share.lanes.push_back(
          {index, k.andLess(inside, index.back(), shape.back())});
    }
    shares.push_back(std::move(share));
  }
  return shares;
}

PanelMover::Shares PanelMover::fetch(const Panel &panel, DType staged,
                                     const Window &window) {
  KernelBuilder &k = evaluator.k;
  Shares shares = shareOut(panel, staged, window);
  for (Share &share : shares) {
    Registers values = evaluator.evaluateOrZero(window.tensor, share.lanes);
    if (dtypeOf(window.tensor) == DType::F64)
      for (Value &value : values)
        value = scalar::emitCast(k.b, DType::F64, staged, value);
    share.words = scalar::pack(k.b, staged, values);
  }
  return shares;
}

void PanelMover::stage(const Shares &shares, const Dim &offset) {
  KernelBuilder &k = evaluator.k;
  for (const Share &share : shares)
    k.when(share.duty,
           [&] { k.store(shared, offset + share.chunk, share.words); });
  k.barrier();
}

void PanelMover::storeResults(const Panel &panel, DType staged,
                              const Window &window) {
  KernelBuilder &k = evaluator.k;
  Held results;
  for (Share &share : shareOut(panel, staged, window)) {
    results.lanes.append(share.lanes);
    results.values.append(scalar::unpack(
        k.b, staged, k.load(shared, share.chunk, 4, share.duty)));
  }
  Epilogue epilogue(evaluator);
  epilogue.hold(window.tensor, std::move(results));
  epilogue.storeResults();
}

bool repeatsAlong(Value tensor, size_t axis) {
  Index index = genericIndex(shapeOf(tensor)), first = index;
  first[axis] = 0;
  while (index != first) {
    auto view = tensor.getDefiningOp<ViewOpInterface>();
    if (!view)
      return false;
    index = view.mapIndex(index);
    first = view.mapIndex(first);
    tensor = view->getOperand(0);
  }
  return true;
}

} // namespace graphc::emit
