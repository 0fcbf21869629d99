# This folder also builds by itself, against an installed graphc.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET graphc::runtime)
  project(vulkan-frame LANGUAGES C)
  find_package(graphc 0.1 REQUIRED COMPONENTS runtime)
endif()
find_package(Vulkan REQUIRED COMPONENTS glslangValidator)
find_library(STB_LIBRARY stb REQUIRED)

add_executable(vulkan-frame Main.c Gpu.c)
target_link_libraries(vulkan-frame PRIVATE graphc::runtime Vulkan::Vulkan ${STB_LIBRARY})
target_include_directories(vulkan-frame PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(vulkan-frame PRIVATE -Wall -Wextra -Wpedantic)
set_target_properties(vulkan-frame PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

# Each shader becomes an array in a header.
foreach(shader Draw Present)
  add_custom_command(OUTPUT ${shader}.spv.h
    COMMAND Vulkan::glslangValidator --quiet --target-env vulkan1.2 --vn k${shader}Code
            -o ${shader}.spv.h ${CMAKE_CURRENT_SOURCE_DIR}/${shader}.comp
    DEPENDS ${shader}.comp Pass.glsl)
  target_sources(vulkan-frame PRIVATE ${shader}.spv.h)
endforeach()
