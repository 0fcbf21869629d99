graphc_gtest(shader-test LINKS GraphcShared)
