graphc_gtest(jit-test LINKS GraphcJit GraphcTune)
if(TARGET jit-test)
  # Models are compiled through the C API.
  target_sources(jit-test PRIVATE ${PROJECT_SOURCE_DIR}/lib/capi/Compiler.cpp)
  graphc_use_mlir(jit-test)
  add_test(NAME jit-busy-queue COMMAND jit-test --gtest_filter=Jit.ABusyQueue*)
  set_tests_properties(jit-busy-queue PROPERTIES ENVIRONMENT GRAPHC_VULKAN_VALIDATION=0)
endif()

# The manual's examples, built as a user would: C++17 and the shared library.
function(graphc_jit_example name expected)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/docs/examples/${name}.cpp)
  target_link_libraries(${name} PRIVATE GraphcOptions GraphcShared)
  set_target_properties(${name} PROPERTIES
    CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

if(GRAPHC_BUILD_COMPILER)
  graphc_jit_example(first_tensors
    "0.5, +1, +1.5.*slope 2.00, offset -1.00.*cannot multiply")
  graphc_jit_example(many_metrics
    "accuracy 0.75.*class 2: 1 of 2.*9 results, 1 submit, 1 wait")
endif()
