graphc_gtest(RuntimeTest LINKS GraphcRuntime)
