graphc_gtest(graph-dialect-test MLIR LINKS GraphcGraphDialect)
