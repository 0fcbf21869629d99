graphc_library(GraphcCompiler MLIR
  LINKS GraphcModule GraphcOnnx GraphcPipeline GraphcReference GraphcTune MLIRParser)
