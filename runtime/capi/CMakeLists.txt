file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(graphc-runtime SHARED ${sources})
graphc_publish(graphc-runtime runtime)
target_link_libraries(graphc-runtime PRIVATE GraphcRuntime)
target_compile_options(graphc-runtime PRIVATE -fno-exceptions -fno-rtti)
# Hidden visibility alone would still export the standard library's templates.
target_link_options(graphc-runtime PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
set_target_properties(graphc-runtime PROPERTIES
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
