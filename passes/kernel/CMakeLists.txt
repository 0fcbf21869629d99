graphc_library(GraphcKernelPasses MLIR
  LINKS GraphcScalar GraphcSpirv MLIRPass MLIRTransforms)
