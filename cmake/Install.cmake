# What is installed, and CPack's packages of it. Every installed file finds the
# others by relative paths, so a prefix can be moved.
if(NOT GRAPHC_INSTALL)
  return()
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/package)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/graphc)

# Installs a library, with a pkg-config file that is named after it.
function(graphc_install_library target name description)
  install(TARGETS ${target} EXPORT graphcTargets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  file(RELATIVE_PATH headers
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/Library.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(summary "Runs graphc's compiled modules through Vulkan")
graphc_install_library(graphc-runtime graphc-runtime "${summary}")
if(GRAPHC_BUILD_COMPILER)
  set(summary "Compiles tensor programs and neural networks into Vulkan kernels")
  graphc_install_library(GraphcShared graphc "${summary}")
  install(TARGETS graphc)
  install(DIRECTORY include/graphc TYPE INCLUDE)
  install(DIRECTORY targets DESTINATION ${CMAKE_INSTALL_DATADIR}/graphc)
  set(CPACK_PACKAGE_NAME graphc)
  # This package has all of the other's files.
  set(CPACK_DEBIAN_PACKAGE_PROVIDES "graphc-runtime (= ${PROJECT_VERSION})")
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS graphc-runtime)
  set(CPACK_DEBIAN_PACKAGE_REPLACES graphc-runtime)
else()
  install(FILES include/graphc/runtime.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/graphc)
  set(CPACK_PACKAGE_NAME graphc-runtime)
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${CPACK_PACKAGE_NAME})

# The notices of what is linked in statically, as Debian records them.
set(embedded libflatbuffers-dev libvulkan-volk-dev libxxhash-dev)
if(GRAPHC_BUILD_COMPILER)
  list(APPEND embedded glslang-dev libcli11-dev libfmt-dev libmlir-22-dev libprotozero-dev
    libspirv-cross-c-shared-dev libstb-dev llvm-22-dev spirv-tools)
endif()
foreach(package IN LISTS embedded)
  install(FILES /usr/share/doc/${package}/copyright OPTIONAL RENAME ${package}.txt
    DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${CPACK_PACKAGE_NAME}/notices)
endforeach()

install(EXPORT graphcTargets NAMESPACE graphc:: DESTINATION ${config_folder})
write_basic_package_version_file(${generated}/graphcConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/graphcConfig.cmake ${generated}/graphcConfigVersion.cmake
  DESTINATION ${config_folder})

# A build has one CPack configuration, which belongs to the outermost project.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB TGZ)
# CPack's source package would take in build/ and .env/; `git archive` makes one.
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The graphc maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${summary}")
set(CPACK_PACKAGE_DESCRIPTION "With headers, a CMake package and pkg-config files.")
set(CPACK_PACKAGE_FILE_NAME
  ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The loader is opened at run time, so dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libvulkan1)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
