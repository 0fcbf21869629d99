# The extension, and the package around it: importable from build/python.
if(NOT GRAPHC_BUILD_PYTHON)
  return()
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3 QUIET CONFIG PATHS ${nanobind_folder} NO_DEFAULT_PATH)
endif()
if(NOT nanobind_FOUND)
  set(reason "The Python package needs Python's headers (python3-dev) and nanobind 3 (from pip)")
  if(SKBUILD)
    message(FATAL_ERROR "${reason}")
  endif()
  message(STATUS "${reason}, so it is left out")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/graphc)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(GraphcPython NB_SUPPRESS_WARNINGS NB_DOMAIN graphc ${sources})
target_link_libraries(GraphcPython PRIVATE GraphcOptions GraphcShared)
set_source_files_properties(Module.cpp PROPERTIES
  COMPILE_DEFINITIONS GRAPHC_VERSION="${PROJECT_VERSION}")
set_target_properties(GraphcPython PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

# Links, so that an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/graphc/*)
list(FILTER entries EXCLUDE REGEX __pycache__$)
foreach(entry IN LISTS entries)
  get_filename_component(name ${entry} NAME)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

add_custom_target(python-stubs
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py
          ${PROJECT_BINARY_DIR}/python ${PROJECT_SOURCE_DIR}/python/graphc/_core
  DEPENDS GraphcPython)
