graphc_gtest(train-test LINKS GraphcShared)

# Programs that pytest runs, built as a user would: C++17 and the shared library.
function(graphc_training_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE GraphcOptions GraphcShared)
  set_target_properties(${name} PROPERTIES
    CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
endfunction()

if(GRAPHC_BUILD_COMPILER)
  graphc_training_program(train-driver driver/Main.cpp)
  graphc_training_program(digits ${PROJECT_SOURCE_DIR}/docs/examples/digits.cpp)
endif()
