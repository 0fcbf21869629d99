graphc_gtest(grad-test LINKS GraphcShared)
