// Follows a plan's control flow on the host.
//
// A run is cut into stretches by the steps that wait for the device. Each
// stretch is one recording, which depends only on where it starts and on the
// symbols' values there.
#pragma once

#include "runtime/Shapes.h"

#include <functional>

namespace graphc::runtime {

/// Where a run stands.
struct Cursor {
  size_t step = 0;
  SymbolBindings symbols;
  bool operator==(const Cursor &) const = default;
};

/// Is given each `Run` step, with the symbols' values there.
using RunVisitor = std::function<Status(const Step &, const SymbolBindings &)>;

/// Moves `cursor` to the end of its stretch. Gives the `Read` step that stops
/// it, which the cursor then follows, or null at the program's end.
Result<const Step *> advance(const ModuleContents &module, const Plan &plan,
                             Cursor &cursor, const RunVisitor &visit = {});

/// Runs the stretch from a cursor to a `Read` step, and gives the bytes read.
using StretchRunner =
    std::function<Result<const std::byte *>(const Cursor &, const Step &)>;

/// Runs every stretch but the last, and gives the start of that one. The
/// outputs of `shapes` are then known, and its symbols are spent.
Result<Cursor> passWaits(const ModuleContents &module, const Plan &plan,
                         CallShapes &shapes, const StretchRunner &run);

/// The first step that waits for the device, or null.
const Step *firstWait(const Plan &plan);

/// Refuses a plan that waits, naming the node, since `use` needs one that does
/// not. It completes "so it cannot ...".
Status checkNeverWaits(const Plan &plan, const char *use);

} // namespace graphc::runtime
