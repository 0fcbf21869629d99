// Elementwise work on cooperative matrices.
#pragma once

#include "lib/emit/KernelBuilder.h"
#include "lib/scalar/Register.h"

namespace graphc::emit {

/// The tile of `function`'s value for the elements at each place of `tiles`,
/// which are sums.
inline mlir::Value
mapTiles(KernelBuilder &k, mlir::ValueRange tiles,
         llvm::function_ref<scalar::Reg(scalar::Regs)> function) {
  auto mapped = kernel::TileMapOp::create(
      k.b, mlir::TypeRange{tiles.front().getType()}, tiles);
  mlir::OpBuilder::InsertionGuard guard(k.b);
  mlir::Block *body = k.b.createBlock(&mapped.getBody());
  scalar::Regs elements;
  while (elements.size() < tiles.size())
    elements.emplace_back(k.b,
                          body->addArgument(k.b.getF32Type(), k.b.getLoc()));
  kernel::TileYieldOp::create(k.b, function(elements).value());
  return mapped;
}

} // namespace graphc::emit
