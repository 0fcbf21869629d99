# What every target shares: include paths from the root, and warnings.
add_library(GraphcOptions INTERFACE)
target_include_directories(GraphcOptions INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(GraphcOptions SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/generated)
target_compile_options(GraphcOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections)
target_link_options(GraphcOptions INTERFACE -Wl,--gc-sections)

# graphc_library(NAME [MLIR] [LINKS target...])
#
# A static library of the .cpp files in the current folder. MLIR marks one that
# includes MLIR's headers, which are precompiled once for all such libraries.
function(graphc_library name)
  cmake_parse_arguments(ARG "MLIR" "" "LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC GraphcOptions ${ARG_LINKS})
  if(ARG_MLIR)
    graphc_use_mlir(${name})
  endif()
endfunction()

# graphc_publish(TARGET NAME)
#
# Makes a shared library graphc::NAME, here and in the installed package.
function(graphc_publish target name)
  add_library(graphc::${name} ALIAS ${target})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  # The soname does not follow the version: see docs/compatibility.md.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} SOVERSION 0)
endfunction()

# Adds each subfolder that has a CMakeLists.txt.
function(graphc_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
