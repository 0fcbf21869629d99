// Translates the compiler's Dims into the runtime's expressions.
#pragma once

#include "lib/support/Dim.h"
#include "runtime/Expression.h"

namespace graphc {

class ExpressionWriter {
public:
  /// Numbers `extent` if it is a symbol that has not been seen before.
  void declare(const Dim &extent);
  const std::vector<runtime::Symbol> &symbols() const { return declared; }

  /// A symbol that was not declared is written as 0, and noted in `problem`.
  runtime::Expression write(const Dim &dim);

  /// Why an expression could not be written; empty if all were.
  const std::string &problem() const { return firstProblem; }

private:
  runtime::Expression write(const DimAtom &atom);
  runtime::Expression write(const DimTerm &term);
  runtime::Expression writeSymbol(const DimAtom &symbol);

  std::vector<runtime::Symbol> declared;
  std::string firstProblem;
};

} // namespace graphc
