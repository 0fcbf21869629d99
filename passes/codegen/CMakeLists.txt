graphc_library(GraphcCodegenPasses MLIR LINKS GraphcEmit MLIRPass)
