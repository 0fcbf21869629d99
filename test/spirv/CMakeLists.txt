graphc_gtest(spirv-test MLIR LINKS GraphcKernelPasses MLIRParser)
