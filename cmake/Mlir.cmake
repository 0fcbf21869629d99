# Finds MLIR and links it statically: the shared libraries are 250 MB, and a
# host application or a Mesa driver may load another LLVM into the process.
find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
find_package(fmt REQUIRED)
find_program(GRAPHC_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

# Debian's static MLIR targets name the shared LLVM; they need only its Support.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX ^MLIR)
foreach(library IN LISTS imported)
  get_target_property(links ${library} INTERFACE_LINK_LIBRARIES)
  if(links)
    list(TRANSFORM links REPLACE "^LLVM$" LLVMSupport)
    set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES "${links}")
  endif()
endforeach()

# LLVM's support library and fmt, without MLIR.
add_library(GraphcLlvm INTERFACE)
target_include_directories(GraphcLlvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(GraphcLlvm INTERFACE LLVMSupport fmt::fmt-header-only)
target_link_options(GraphcLlvm INTERFACE -Wl,--as-needed)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/Precompiled.cpp CONTENT "")
add_library(GraphcPrecompiled OBJECT ${PROJECT_BINARY_DIR}/generated/Precompiled.cpp)
target_link_libraries(GraphcPrecompiled PRIVATE GraphcOptions GraphcLlvm)
target_precompile_headers(GraphcPrecompiled PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)
# Without a timestamp in the precompiled header, ccache can reuse what includes it.
target_compile_options(GraphcPrecompiled PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

function(graphc_use_mlir target)
  target_link_libraries(${target} PUBLIC GraphcOptions GraphcLlvm MLIRIR)
  target_compile_definitions(${target} PRIVATE GRAPHC_USES_MLIR)
  # Executables too, or their flags would differ from the precompiled header's.
  target_compile_options(${target} PRIVATE -fPIC)
  target_precompile_headers(${target} REUSE_FROM GraphcPrecompiled)
endfunction()

# graphc_tablegen(TARGET FILE.td OUTPUT=GENERATOR...)
#
# Generates each OUTPUT, to be included by the current folder's path.
function(graphc_tablegen target source)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/${folder})
  foreach(pair IN LISTS ARGN)
    string(REGEX MATCH "^([^=]+)=(.+)$" matched ${pair})
    set(output ${PROJECT_BINARY_DIR}/generated/${folder}/${CMAKE_MATCH_1})
    separate_arguments(flags UNIX_COMMAND ${CMAKE_MATCH_2})
    add_custom_command(OUTPUT ${output}
      COMMAND ${GRAPHC_TBLGEN} ${flags} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
              -I${LLVM_INCLUDE_DIRS} -I${PROJECT_SOURCE_DIR}
              --write-if-changed -o ${output} -d ${output}.d
      DEPENDS ${source} DEPFILE ${output}.d)
    target_sources(${target} PRIVATE ${output})
  endforeach()
endfunction()
