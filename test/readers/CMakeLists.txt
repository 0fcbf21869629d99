# The fuzzers of the file readers. Only tools/fuzz-files builds them.
if(NOT GRAPHC_BUILD_COMPILER)
  return()
endif()

add_executable(fuzz-onnx EXCLUDE_FROM_ALL FuzzOnnx.cpp)
graphc_use_mlir(fuzz-onnx)
target_link_libraries(fuzz-onnx PUBLIC GraphcOnnx)

# The tuner's library would bring the whole compiler with it.
add_executable(fuzz-formats EXCLUDE_FROM_ALL FuzzFormats.cpp ${PROJECT_SOURCE_DIR}/lib/tune/Store.cpp)
target_link_libraries(fuzz-formats PUBLIC GraphcIo GraphcRuntime)

foreach(fuzzer fuzz-onnx fuzz-formats)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
