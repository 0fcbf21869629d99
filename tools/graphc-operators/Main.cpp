// Prints docs/operators.md.
#include "lib/onnx/Import.h"

int main() { llvm::outs() << graphc::onnx::describeOperators(); }
