graphc_gtest(reference-test MLIR LINKS GraphcReference MLIRParser)
