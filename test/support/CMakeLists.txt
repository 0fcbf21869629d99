graphc_gtest(SupportTests LINKS GraphcSupport)
