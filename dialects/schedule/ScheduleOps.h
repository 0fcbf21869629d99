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

/// The room that it needs for any values of the symbols, padded to the
/// alignment; nothing if that is unbounded or absurd.
std::optional<int64_t> capacityOf(mlir::Value buffer);

/// The bytes that a buffer occupies.
class Footprint {
public:
  explicit Footprint(mlir::Value buffer);

  /// A temporary that has no offset yet overlaps only itself.
  bool overlaps(const Footprint &other) const {
    return buffer == other.buffer ||
           std::max(begin, other.begin) < std::min(end, other.end);
  }

  mlir::Value buffer;
  /// A range of the arena, which is empty for a buffer outside it.
  int64_t begin = 0, end = 0;
};

} // namespace graphc::schedule
