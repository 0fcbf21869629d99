graphc_library(GraphcTune MLIR LINKS GraphcModule GraphcPipeline MLIRParser)
target_compile_definitions(GraphcTune PRIVATE GRAPHC_VERSION="${PROJECT_VERSION}")
