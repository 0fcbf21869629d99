if(GRAPHC_BUILD_COMPILER)
  # test_splats.py runs the program.
  add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/splats example)
  graphc_gtest(splats-test LINKS splat-fitter)
endif()
