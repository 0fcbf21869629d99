add_executable(graphc-jit-bench Main.cpp)
target_link_libraries(graphc-jit-bench PRIVATE GraphcOptions GraphcShared)
