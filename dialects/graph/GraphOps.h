// The ops of the graph dialect.
#pragma once

#include "dialects/graph/GraphDialect.h"
#include "lib/support/HostTensor.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace graphc::graph {

template <typename Op>
struct Elementwise : mlir::OpTrait::TraitBase<Op, Elementwise> {};

template <typename Op>
struct Composite : mlir::OpTrait::TraitBase<Op, Composite> {};

} // namespace graphc::graph

#include "dialects/graph/GraphInterfaces.h.inc"
#define GET_OP_CLASSES
#include "dialects/graph/GraphOps.h.inc"
