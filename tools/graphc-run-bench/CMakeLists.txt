add_executable(graphc-run-bench Main.cpp)
target_link_libraries(graphc-run-bench PRIVATE GraphcOptions GraphcShared)
