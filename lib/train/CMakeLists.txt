# It uses the tensor API, which libgraphc links beside it.
graphc_library(GraphcTrain LINKS GraphcIo)
