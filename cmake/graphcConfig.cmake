# find_package(graphc [COMPONENTS runtime graphc]): each component is the target
# graphc::COMPONENT. Neither needs another package.
include("${CMAKE_CURRENT_LIST_DIR}/graphcTargets.cmake")

foreach(_graphc_component IN LISTS graphc_FIND_COMPONENTS)
  if(TARGET graphc::${_graphc_component})
    set(graphc_${_graphc_component}_FOUND TRUE)
  elseif(graphc_FIND_REQUIRED_${_graphc_component})
    set(graphc_FOUND FALSE)
    string(CONCAT graphc_NOT_FOUND_MESSAGE
      "This installation has no component \"${_graphc_component}\". There is \"runtime\", "
      "and \"graphc\" if it was built with GRAPHC_BUILD_COMPILER=ON.")
  endif()
endforeach()
unset(_graphc_component)
