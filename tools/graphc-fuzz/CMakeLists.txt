file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(graphc-fuzz ${sources})
graphc_use_mlir(graphc-fuzz)
target_link_libraries(graphc-fuzz PUBLIC GraphcCompiler GraphcIo)
