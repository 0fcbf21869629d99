graphc_gtest(spirv-test MLIR LINKS GraphcKernelPasses GraphcRuntime MLIRParser)
