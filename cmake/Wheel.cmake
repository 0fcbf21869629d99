# What the wheel holds beside python/graphc. The command is linked into the
# library, for graphc/_command.py to call, so that the compiler is there once.
# The C file has a target of its own, since the precompiled header is C++ alone.
add_library(GraphcCommand OBJECT lib/python/Command.c)
target_sources(GraphcShared PRIVATE $<TARGET_OBJECTS:graphc> $<TARGET_OBJECTS:GraphcCommand>)
get_target_property(links graphc LINK_LIBRARIES)
list(FILTER links INCLUDE REGEX ^Graphc)
target_link_libraries(GraphcShared PRIVATE ${links})
# A wheel cannot hold the link that a versioned name needs.
set_property(TARGET GraphcShared PROPERTY SOVERSION)
set_target_properties(GraphcShared PROPERTIES OUTPUT_NAME graphc-python)
install(TARGETS GraphcPython GraphcShared LIBRARY DESTINATION graphc COMPONENT wheel)

# Install.cmake's list, and the shared libraries that `auditwheel repair` copies in.
set(notices ${SKBUILD_METADATA_DIR}/licenses/notices)
foreach(package IN LISTS embedded ITEMS libbz2-1.0 libexif12 libssl3 libzip4 libzstd1)
  install(FILES /usr/share/doc/${package}/copyright OPTIONAL RENAME ${package}.txt
    DESTINATION ${notices} COMPONENT wheel)
endforeach()
get_target_property(folder GraphcPython SOURCE_DIR)
get_directory_property(nanobind DIRECTORY ${folder} DEFINITION NB_DIR)
file(GLOB license ${nanobind}/../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${license} RENAME nanobind.txt DESTINATION ${notices} COMPONENT wheel)
# nanobind's hash map has its licence at the top of each header.
install(FILES ${nanobind}/ext/robin_map/include/tsl/robin_growth_policy.h OPTIONAL RENAME robin-map.txt
  DESTINATION ${notices} COMPONENT wheel)
