# test_embedding.py runs this. Like most hosts, it links the Vulkan loader.
find_package(Vulkan REQUIRED)
add_executable(EmbeddingTest EmbeddingTest.c Host.c)
target_link_libraries(EmbeddingTest PRIVATE graphc::runtime Vulkan::Vulkan)
target_compile_options(EmbeddingTest PRIVATE -Wall -Wextra -Wpedantic)
set_target_properties(EmbeddingTest PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)

# test_vulkan_frame.py runs this.
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/vulkan-frame vulkan-frame)
