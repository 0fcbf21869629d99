// Rewrites written as functions from an op to the value that replaces it.
#pragma once

#include "dialects/graph/GraphBuilder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"

namespace graphc::graph {

template <typename Derived>
using FunctionPass =
    mlir::PassWrapper<Derived, mlir::OperationPass<mlir::func::FuncOp>>;

/// A rule builds before its op, at its op's location, and gives a value of its
/// op's type. To refuse, it builds nothing and gives null.
class Rules {
public:
  template <typename Op>
  void add(mlir::Value (*rule)(Op, GraphBuilder &)) {
    rules.push_back([rule](mlir::Operation *any, GraphBuilder &builder) {
      if constexpr (std::is_pointer_v<Op>)
        return rule(any, builder);
      else
        return llvm::isa<Op>(any) ? rule(llvm::cast<Op>(any), builder)
                                  : mlir::Value();
    });
  }

  /// Applies the first rule that fits, to every op until none does, and
  /// removes dead ops.
  void apply(mlir::func::FuncOp function) const;

  /// What the first rule that fits gives, or null.
  mlir::Value rewrite(mlir::Operation *op, GraphBuilder &builder) const;

private:
  std::vector<std::function<mlir::Value(mlir::Operation *, GraphBuilder &)>>
      rules;
};

/// Makes what `builder` builds name the source nodes of `op` too, before its
/// own.
void inheritLocation(GraphBuilder &builder, mlir::Operation *op);

void eraseDeadOps(mlir::Block &block);

} // namespace graphc::graph
