graphc_library(GraphcSupport LINKS GraphcLlvm)
