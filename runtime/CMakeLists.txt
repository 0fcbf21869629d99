# The runtime needs no LLVM, and builds without exceptions or RTTI.
find_package(Threads REQUIRED)
find_program(GRAPHC_FLATC flatc REQUIRED)
foreach(header flatbuffers/flatbuffers.h vulkan/vulkan_core.h volk.c xxhash.h)
  string(MAKE_C_IDENTIFIER GRAPHC_FOLDER_OF_${header} variable)
  find_path(${variable} ${header} REQUIRED)
  list(APPEND header_folders ${${variable}})
endforeach()

set(schema ${PROJECT_BINARY_DIR}/generated/runtime/Module_generated.h)
add_custom_command(OUTPUT ${schema}
  COMMAND ${GRAPHC_FLATC} --cpp -o ${PROJECT_BINARY_DIR}/generated/runtime
          ${CMAKE_CURRENT_SOURCE_DIR}/Module.fbs
  DEPENDS Module.fbs)

graphc_library(GraphcRuntime LINKS Threads::Threads ${CMAKE_DL_LIBS})
file(GLOB vulkan_sources CONFIGURE_DEPENDS vulkan/*.cpp)
target_sources(GraphcRuntime PRIVATE ${schema} ${vulkan_sources})
target_include_directories(GraphcRuntime SYSTEM PUBLIC ${header_folders})
target_compile_options(GraphcRuntime PRIVATE -fno-exceptions -fno-rtti)

graphc_add_subfolders()
