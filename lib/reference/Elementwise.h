// The elementwise ops, on host tensors of one shape.
#pragma once

#include "dialects/graph/GraphDialect.h"
#include "lib/support/HostTensor.h"

namespace graphc::reference {

HostTensor unary(graph::UnaryKind kind, const HostTensor &input);
HostTensor binary(graph::BinaryKind kind, const HostTensor &lhs,
                  const HostTensor &rhs);
HostTensor compare(graph::CompareKind kind, const HostTensor &lhs,
                   const HostTensor &rhs);
HostTensor select(const HostTensor &condition, const HostTensor &lhs,
                  const HostTensor &rhs);
HostTensor convert(const HostTensor &input, DType dtype);
HostTensor gelu(const HostTensor &input, bool approximate);

} // namespace graphc::reference
