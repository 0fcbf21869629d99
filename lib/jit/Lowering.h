// From a tape to the graph dialect.
#pragma once

#include "lib/compiler/Ir.h"
#include "lib/jit/Tape.h"
#include "lib/jit/Widening.h"

namespace graphc::trace {

/// Each instruction is a node named after its operation and its number.
compiler::Ir lower(const Tape &tape, const Widening &widening);

} // namespace graphc::trace
