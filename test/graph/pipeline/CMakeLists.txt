graphc_gtest(graph-pipeline-test MLIR LINKS GraphcGraphPasses)
