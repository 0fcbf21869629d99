// The table of operators. Each family's file holds its own rows.
#pragma once

#include "lib/onnx/Node.h"

namespace graphc::onnx {

struct Operator {
  /// Outside the standard domain, "domain.Name".
  const char *name;
  /// Builds the node's ops and returns its first output.
  Tensor (*translate)(Node &);
  /// Its limits, for the manual.
  const char *note = "";
  /// Otherwise an input that is a sequence is refused.
  bool takesSequences = false;
};

inline constexpr bool kTakesSequences = true;

using Operators = std::vector<Operator>;

Operators activationOperators();
Operators attentionOperators();
Operators contribAttentionOperators();
Operators contribLayerOperators();
Operators controlOperators();
Operators convolutionOperators();
Operators elementwiseOperators();
Operators generatorOperators();
Operators indexingOperators();
Operators matrixOperators();
Operators normalizationOperators();
Operators poolOperators();
Operators quantizationOperators();
Operators recurrentOperators();
Operators reductionOperators();
Operators resizeOperators();
Operators samplingOperators();
Operators selectionOperators();
Operators sequenceOperators();
Operators shapeOperators();
Operators signalOperators();
Operators sliceOperators();

/// Null if the operator is not supported.
const Operator *findOperator(const NodeProto &node);

/// Refuses a model with unsupported operators, naming them all, or opsets.
void checkOperators(const ModelProto &model);

} // namespace graphc::onnx
