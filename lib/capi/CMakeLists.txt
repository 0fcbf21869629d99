add_library(GraphcShared SHARED Compiler.cpp)
graphc_use_mlir(GraphcShared)
target_link_libraries(GraphcShared PUBLIC GraphcCompiler GraphcIo
  $<LINK_LIBRARY:WHOLE_ARCHIVE,GraphcJit,GraphcTrain>)
# Nothing of LLVM may be seen: the host or its Vulkan driver may have another.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_options(GraphcShared PRIVATE -Wl,--version-script=${exports})
set_target_properties(GraphcShared PROPERTIES
  # Those who link the library need nothing that it links.
  INTERFACE_LINK_LIBRARIES ""
  OUTPUT_NAME graphc DEFINE_SYMBOL "" LINK_DEPENDS ${exports})
graphc_publish(GraphcShared graphc)
# A project in C alone has no C++ compiler, and CMake would refuse the feature.
target_compile_features(GraphcShared INTERFACE
  $<$<BOOL:$<CXX_COMPILER_VERSION>>:cxx_std_17>)
