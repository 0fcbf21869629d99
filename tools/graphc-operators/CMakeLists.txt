add_executable(graphc-operators Main.cpp)
target_link_libraries(graphc-operators PUBLIC GraphcOnnx)
graphc_use_mlir(graphc-operators)
