graphc_library(GraphcCompiler MLIR
  LINKS GraphcModule GraphcOnnx GraphcPipeline GraphcReference MLIRParser)
