graphc_add_subfolders()

graphc_library(GraphcPipeline MLIR LINKS
  GraphcGraphDialect

  GraphcKernelDialect

  MLIRArithDialect MLIRMathDialect MLIRSCFDialect MLIRSPIRVDialect
  MLIRVectorDialect MLIRPass MLIRTransforms)
