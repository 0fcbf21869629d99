graphc_library(GraphcJit MLIR LINKS GraphcCompiler GraphcIo GraphcShader)
