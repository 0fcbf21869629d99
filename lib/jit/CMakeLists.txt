graphc_library(GraphcJit MLIR LINKS GraphcCompiler GraphcIo GraphcShader)
# The disk cache tells compilers apart by this.
target_link_options(GraphcJit INTERFACE -Wl,--build-id=sha1)
