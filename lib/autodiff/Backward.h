// One backward pass, as its rules see it.
#pragma once

#include "dialects/graph/GradientOps.h"
#include "passes/graph/Formula.h"
#include "passes/graph/Rules.h"

namespace graphc::graph {

/// Visits the ops between some variables and a loss from last to first. The
/// *cotangent* of a value is the loss's gradient with respect to it. Each op's
/// rule reads those of its results, and adds to those of its operands.
class Backward {
public:
  /// Builds at the insertion point of `builder`, which follows the loss.
  explicit Backward(mlir::OpBuilder &builder)
      : g(builder, builder.getUnknownLoc()) {}

  /// Fails, with a diagnostic, at an op without a rule.
  mlir::LogicalResult run(mlir::Value loss, mlir::ValueRange variables);

  /// Whether `value` is a float that depends on a variable.
  bool wants(mlir::Value value) const {
    return value && active.contains(value) && isFloat(dtypeOf(value));
  }
  /// Zeros, if nothing was added.
  Formula cotangent(mlir::Value value);
  /// Calls `term` only if the cotangent of `value` is wanted.
  void add(mlir::Value value, llvm::function_ref<mlir::Value()> term);

  Formula operator()(mlir::Value value) { return {g, value}; }
  /// A value of the forward pass, to compute with: see `graph.saved`.
  Formula saved(mlir::Value value);
  /// Zeros of the type of `value`.
  Formula zerosLike(mlir::Value value) { return {g, g.splat(0, value)}; }

  /// Refuses the op whose rule is running.
  void refuse(const llvm::Twine &message);

  GraphBuilder g;

private:
  void markDependents(mlir::Operation *op);
  /// The ops up to `last` that depend on a variable, in order.
  llvm::SmallVector<mlir::Operation *> findPath(mlir::Operation *last);

  llvm::DenseSet<mlir::Value> active;
  llvm::DenseMap<mlir::Value, mlir::Value> cotangents;
  bool hasFailed = false;
};

/// The rules, by the name of their op.
class RuleTable {
public:
  using Rule = std::function<void(mlir::Operation *, Backward &)>;

  static const RuleTable &get();
  /// Null if there is none.
  const Rule *find(mlir::Operation *op) const;

  /// For an op of one result, whose cotangent the rule is given.
  template <typename Op>
  void add(void (*rule)(Op, Formula, Backward &)) {
    rules[Op::getOperationName()] = [rule](mlir::Operation *op, Backward &b) {
      rule(llvm::cast<Op>(op), b.cotangent(op->getResult(0)), b);
    };
  }
  template <typename Op>
  void add(void (*rule)(Op, Backward &)) {
    rules[Op::getOperationName()] = [rule](mlir::Operation *op, Backward &b) {
      rule(llvm::cast<Op>(op), b);
    };
  }

  /// For an op that is differentiated as what it can be written as.
  template <typename Op>
  void addExpansion(mlir::Value (*expand)(Op, GraphBuilder &)) {
    expansions.add(expand);
  }

  Rules expansions;

private:
  llvm::StringMap<Rule> rules;
};

void addMarkRules(RuleTable &table);
void addElementwiseRules(RuleTable &table);
void addMovementRules(RuleTable &table);
void addIndexingRules(RuleTable &table);
void addReductionRules(RuleTable &table);
void addPoolRules(RuleTable &table);
void addContractionRules(RuleTable &table);
void addCompositeRules(RuleTable &table);
void addAttentionRules(RuleTable &table);

/// The result of `op` from its input, as at least f32, and the inverse
/// deviation. The input is kept anyway, so the result need not be.
std::pair<Formula, Formula> normalizeAgain(NormalizeOp op, Backward &b);

// What the rules' formulas need beyond `Formula`.

inline Formula operator-(Formula x) { return x.apply(UnaryKind::Neg); }
inline Formula operator-(double a, Formula x) { return x.number(a) - x; }
inline Formula operator&(Formula a, Formula b) {
  return a.apply(BinaryKind::And, b);
}
inline Formula equals(Formula a, Formula b) {
  return a.compare(CompareKind::Eq, b);
}
inline Formula equals(Formula a, double b) { return equals(a, a.number(b)); }
/// `x` where `condition` holds. Unlike a product, it lets no NaN through.
inline Formula onlyWhere(Formula condition, Formula x) {
  return condition.select(x, x.number(0));
}
/// Whether `x` is the `extreme` of some elements, which any NaN among them is.
inline Formula attains(Formula x, Formula extreme) {
  return equals(x, extreme)
      .apply(BinaryKind::Or, x.compare(CompareKind::Ne, x));
}
/// 16-bit floats become f32, which has the range for sums and statistics.
inline Formula widened(Formula x) {
  return x.storedAs(std::max(dtypeOf(mlir::Value(x)), DType::F32));
}

} // namespace graphc::graph
