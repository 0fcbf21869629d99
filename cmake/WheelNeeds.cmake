# pip builds on machines that tools/setup.sh has not prepared, and hides most of
# CMake's output. So one message names every package that is missing.

# Before project(), whose own message would name no package.
function(graphc_check_compiler)
  find_program(found clang++-22 NO_CACHE)
  if("$ENV{CXX}" STREQUAL "clang++-22" AND NOT CMAKE_CXX_COMPILER AND NOT found)
    graphc_refuse(clang-22)
  endif()
endfunction()

function(graphc_refuse)
  list(JOIN ARGN " " packages)
  # An indented line is not wrapped.
  message(FATAL_ERROR "Building graphc needs more packages. On Debian 12, install:\n"
    "  ${packages}\ntools/packages.txt lists all that the build uses.")
endfunction()

function(graphc_check_needs)
  # Each is how to look, what for, and the Debian package that has it.
  set(needs
    program:flatc:flatbuffers-compiler
    program:mlir-tblgen:mlir-22-tools
    program:FileCheck:llvm-22-tools
    file:mlir/IR/Dialect.h:libmlir-22-dev
    file:llvm/Support/Error.h:llvm-22-dev
    file:CLI/CLI.hpp:libcli11-dev
    file:flatbuffers/flatbuffers.h:libflatbuffers-dev
    file:fmt/format.h:libfmt-dev
    file:glslang/Public/ShaderLang.h:glslang-dev
    file:libexif/exif-data.h:libexif-dev
    file:protozero/pbf_reader.hpp:libprotozero-dev
    file:spirv_cross/spirv_cross.hpp:libspirv-cross-c-shared-dev
    file:spirv-tools/libspirv.h:spirv-tools
    file:stb/stb_image.h:libstb-dev
    file:volk.c:libvulkan-volk-dev
    file:vulkan/vulkan_core.h:libvulkan-dev
    file:xxhash.h:libxxhash-dev
    file:zip.h:libzip-dev
    file:zlib.h:zlib1g-dev
    file:zstd.h:libzstd-dev)
  set(prefixes /usr/lib/llvm-22)
  if(MLIR_DIR)
    set(prefixes ${MLIR_DIR}/../../..)
  endif()
  foreach(need IN LISTS needs)
    string(REGEX MATCH "^(.+):(.+):(.+)$" matched ${need})
    set(package ${CMAKE_MATCH_3})
    unset(found)
    cmake_language(CALL find_${CMAKE_MATCH_1} found ${CMAKE_MATCH_2}
      HINTS ${prefixes}/bin ${prefixes}/include NO_CACHE)
    if(NOT found)
      list(APPEND missing ${package})
    endif()
  endforeach()
  find_package(Python QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    list(APPEND missing python3-dev)
  endif()
  if(missing)
    list(REMOVE_DUPLICATES missing)
    graphc_refuse(${missing})
  endif()
endfunction()
