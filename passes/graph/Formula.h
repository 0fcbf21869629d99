// Arithmetic on graph values with C++'s operators, for writing expansions.
#pragma once

#include "dialects/graph/StorageCast.h"

namespace graphc::graph {

/// A value with the builder that computes from it. Operands broadcast, and a
/// number takes the type of the value beside it.
class Formula {
public:
  Formula(GraphBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}
  operator mlir::Value() const { return value; }

  Formula number(double x) const {
    return with(builder->scalar(x, dtypeOf(value)));
  }
  Formula to(DType dtype) const { return with(builder->cast(value, dtype)); }
  /// Between a composite's type and the one that it computes in.
  Formula storedAs(DType dtype) const {
    return with(castForStorage(*builder, value, dtype));
  }
  Formula apply(UnaryKind kind) const {
    return with(builder->unary(kind, value));
  }
  Formula apply(BinaryKind kind, Formula rhs) const {
    return with(builder->binary(kind, value, rhs));
  }
  Formula compare(CompareKind kind, Formula rhs) const {
    return with(builder->compare(kind, value, rhs));
  }
  /// `lhs` where this holds, `rhs` elsewhere.
  Formula select(Formula lhs, Formula rhs) const {
    return with(builder->select(value, lhs, rhs));
  }
  Formula reduce(ReduceKind kind, llvm::ArrayRef<int64_t> axes) const {
    return with(builder->reduce(kind, value, axes));
  }
  Formula reshape(llvm::ArrayRef<Dim> shape) const {
    return with(builder->reshape(value, shape));
  }

  Formula operator+(Formula rhs) const { return apply(BinaryKind::Add, rhs); }
  Formula operator-(Formula rhs) const { return apply(BinaryKind::Sub, rhs); }
  Formula operator*(Formula rhs) const { return apply(BinaryKind::Mul, rhs); }
  Formula operator/(Formula rhs) const { return apply(BinaryKind::Div, rhs); }
  Formula operator+(double rhs) const { return *this + number(rhs); }
  Formula operator-(double rhs) const { return *this - number(rhs); }
  Formula operator*(double rhs) const { return *this * number(rhs); }
  Formula operator/(double rhs) const { return *this / number(rhs); }

private:
  Formula with(mlir::Value other) const { return {*builder, other}; }

  GraphBuilder *builder;
  mlir::Value value;
};

} // namespace graphc::graph
