// Sequences whose length is known while importing.
//
// One is a Tensor that only stands for its elements. Its op is never part of
// the finished program, so it may not leave a graph, a branch or a loop that is
// not written out.
#pragma once

#include "lib/onnx/Node.h"

namespace graphc::onnx {

Tensor makeSequence(const Node &node, ArrayRef<Tensor> elements);
bool isSequence(const Tensor &value);
/// The elements of input `index`, which must be a sequence.
std::vector<Tensor> sequenceInput(const Node &node, size_t index);

/// Refuses if one of `values`, which `what` names, is a sequence.
void refuseSequences(ArrayRef<Tensor> values, const char *what);

} // namespace graphc::onnx
