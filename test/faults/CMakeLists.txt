# The pytests here run these. No part of graphc knows of them.
find_package(Vulkan REQUIRED)
set(folder ${PROJECT_BINARY_DIR}/test/faults/lib)

# Under the loader's name, it is what graphc finds.
add_library(FaultyVulkan SHARED FaultyVulkan.cpp)
target_link_libraries(FaultyVulkan PRIVATE GraphcOptions Vulkan::Headers ${CMAKE_DL_LIBS})
target_compile_definitions(FaultyVulkan PRIVATE "REAL_LOADER=\"${Vulkan_LIBRARY}\"")
set_target_properties(FaultyVulkan PROPERTIES
  OUTPUT_NAME vulkan SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})

# These are preloaded, also into programs that have no sanitizer.
foreach(name FaultyDisk KeepLoaded)
  add_library(${name} MODULE ${name}.c)
  target_compile_options(${name} PRIVATE -Wall -Wextra -fno-sanitize=all -U_FORTIFY_SOURCE)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder})
endforeach()

if(GRAPHC_BUILD_COMPILER)
  add_executable(fault-driver Driver.cpp)
  target_link_libraries(fault-driver
    PRIVATE GraphcOptions GraphcShared graphc::runtime FaultyVulkan)
  set_target_properties(fault-driver PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
endif()
