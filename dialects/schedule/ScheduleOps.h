// The schedule dialect.
#pragma once

#include "dialects/graph/GraphDialect.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/SymbolTable.h"

#include "dialects/schedule/ScheduleDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/schedule/ScheduleTypes.h.inc"
#define GET_OP_CLASSES
#include "dialects/schedule/ScheduleOps.h.inc"

namespace graphc::schedule {

/// The type of the tensor that `buffer` holds.
mlir::RankedTensorType tensorOf(mlir::Value buffer);

/// Its size, as an expression.
Dim bytesOf(mlir::Value buffer);
Dim bytesOf(mlir::RankedTensorType tensor);

/// The room that it needs for any values of the symbols, padded to the
/// alignment; nothing if that is unbounded or absurd.
std::optional<int64_t> capacityOf(mlir::Value buffer);
std::optional<int64_t> capacityOf(mlir::RankedTensorType tensor);

/// The temporary around a part, and any other buffer itself.
mlir::Value wholeOf(mlir::Value buffer);

/// Whether `op` is a step of the host, which the dispatches before it precede.
inline bool isHostStep(mlir::Operation *op) {
  return mlir::isa<AssignOp, ReadOp, LabelOp, JumpOp>(op);
}

/// The label at the top of each loop and the jump back to it, inner loops
/// first.
llvm::SmallVector<std::pair<LabelOp, JumpOp>> loopsOf(ProgramOp program);

/// The bytes that a buffer occupies.
class Footprint {
public:
  explicit Footprint(mlir::Value buffer);

  /// A temporary that has no offset yet overlaps only itself. A part
  /// stands for all of its temporary, except beside another part.
  bool overlaps(const Footprint &other) const {
    if (whole == other.whole)
      return buffer == other.buffer || buffer == whole || other.buffer == whole;
    return std::max(begin, other.begin) < std::min(end, other.end);
  }

  mlir::Value buffer, whole;
  /// A range of the arena, which is empty for a buffer outside it.
  int64_t begin = 0, end = 0;
};

} // namespace graphc::schedule
