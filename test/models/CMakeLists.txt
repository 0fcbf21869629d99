# Programs that the tests here run, built as a user would: C++17 and the shared library.
if(GRAPHC_BUILD_COMPILER)
  add_executable(generate ${PROJECT_SOURCE_DIR}/docs/examples/generate/generate.cpp)
  add_executable(sweep Sweep.cpp)
  foreach(name generate sweep)
    target_link_libraries(${name} PRIVATE GraphcOptions GraphcShared)
    set_target_properties(${name} PROPERTIES
      CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  endforeach()
endif()
