graphc_library(GraphcTune MLIR LINKS GraphcModule GraphcPipeline MLIRParser)
