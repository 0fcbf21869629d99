// What a correct device may compute: the reference's value, and for each
// element a radius that holds under any rounding and any order of summation.
//
// A radius of 0 demands the value itself, be it NaN. A comparison, a sort or a
// rounding whose operands' radii leave it open has an infinite radius, which
// accepts anything and spreads to what is computed from it.
#pragma once

#include "dialects/graph/GraphOps.h"

#include <cmath>

namespace graphc::fuzz {

inline constexpr double kUnknown = INFINITY;

struct Bounded {
  /// Floats are f64, and are not rounded between ops.
  HostTensor value;
  /// f64. For integers it is 0 or unknown.
  HostTensor radius;
  /// Whether the f16 policy may store it as f16, which `radius` includes.
  bool narrowed = false;
  /// Whether it depends on no input.
  bool isConstant = false;
  /// While constant factors could be folded into the f16 weights that it comes
  /// from: the largest sum of magnitudes that one element's weights multiply.
  double leverage = 0;
};

Bounded exactly(const HostTensor &tensor);

/// The bounds of one op's only result. `f16` says that the policy applies.
llvm::Expected<Bounded> bound(mlir::Operation *op,
                              std::vector<Bounded> operands,
                              const SymbolValues &symbols, bool f16);

/// The only shader that programs hold, which negates f32.
inline constexpr llvm::StringLiteral kNegatingShader =
    "layout(local_size_x = 32) in;"
    "layout(binding = 0) readonly buffer X { float x[]; };"
    "layout(binding = 1) buffer Y { float y[]; };"
    "void main() { uint i = gl_GlobalInvocationID.x;"
    " if (i < y.length()) y[i] = -x[i]; }";

} // namespace graphc::fuzz
