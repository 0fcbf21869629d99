graphc_gtest(train-test LINKS GraphcShared)
