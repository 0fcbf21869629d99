#include "lib/emit/Iterations.h"

#include "lib/scalar/Loops.h"

using namespace graphc::graph;

int64_t graphc::emit::iterationsPerElement(mlir::Operation *op,
                                           const Target &target) {
  auto binary = mlir::dyn_cast<BinaryOp>(op);
  if (!binary)
    return 0;
  DType dtype = dtypeOf(binary.getLhs());
  bool isWide = byteSize(dtype) == 8;
  int64_t division = isWide && !target.int64 ? scalar::kDivisionSteps + 1 : 0;
  switch (binary.getKind()) {
  case BinaryKind::Pow:
    return isFloat(dtype) ? 0 : int64_t(byteSize(dtype)) * 8 + 1;
  case BinaryKind::Div:
    return isFloat(dtype) ? 0 : division;
  case BinaryKind::Rem:
  case BinaryKind::Mod:
    if (!isFloat(dtype))
      return division;
    return division +
           (scalar::mostRemainderSteps(isWide ? 64 : 32) + 1) * (1 + division);
  default:
    return 0;
  }
}
