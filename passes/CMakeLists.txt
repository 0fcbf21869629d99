graphc_add_subfolders()

graphc_library(GraphcPipeline MLIR LINKS
  GraphcGraphDialect GraphcGraphPasses GraphcAutodiffPasses
  GraphcControlPasses

  GraphcFusionPasses GraphcCodegenPasses GraphcKernelDialect GraphcKernelPasses

  GraphcSchedulePasses

  MLIRArithDialect MLIRMathDialect MLIRSCFDialect MLIRSPIRVDialect
  MLIRVectorDialect MLIRPass MLIRTransforms)
