add_executable(graphc-train-bench Main.cpp)
target_link_libraries(graphc-train-bench PRIVATE GraphcOptions GraphcShared)
