# test_embedding.py runs these. Like most hosts, they link the Vulkan loader.
find_package(Vulkan REQUIRED)
# Without its own operator new, LeakSanitizer cannot tell that a layer allocated.
if(CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_FLAGS MATCHES -fsanitize=address)
  link_libraries(-fsanitize-link-c++-runtime stdc++)
endif()
foreach(test EmbeddingTest WaitingTest)
  add_executable(${test} ${test}.c Host.c)
  target_link_libraries(${test} PRIVATE graphc::runtime Vulkan::Vulkan)
  target_compile_options(${test} PRIVATE -Wall -Wextra -Wpedantic)
  set_target_properties(${test} PROPERTIES
    C_STANDARD 99 C_EXTENSIONS OFF
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
endforeach()

# test_vulkan_frame.py runs this.
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/vulkan-frame vulkan-frame)
