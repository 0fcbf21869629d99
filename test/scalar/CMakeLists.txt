graphc_gtest(scalar-test MLIR LINKS GraphcScalar)
