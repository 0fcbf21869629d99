find_package(GTest REQUIRED)

# graphc_gtest(NAME [MLIR] [LINKS target...])
#
# A GoogleTest program of the .cpp files in the current folder, run by ctest.
# It is left out when it links a part of the compiler that is not being built.
function(graphc_gtest name)
  cmake_parse_arguments(ARG "MLIR" "" "LINKS" ${ARGN})
  foreach(link IN LISTS ARG_LINKS)
    if(NOT GRAPHC_BUILD_COMPILER AND NOT TARGET ${link})
      return()
    endif()
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PUBLIC GraphcOptions GTest::gtest_main ${ARG_LINKS})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  if(ARG_MLIR)
    graphc_use_mlir(${name})
  endif()
  add_test(NAME ${name} COMMAND ${name})
endfunction()

graphc_add_subfolders()
