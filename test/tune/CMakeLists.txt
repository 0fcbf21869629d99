graphc_gtest(TuneTest MLIR LINKS GraphcCompiler)
