# A user's project, which test_package.py copies out of the checkout. It names
# only C, unless it has C++ to build.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(graphc GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(graphc)
else()
  find_package(graphc 0.1 REQUIRED COMPONENTS ${COMPONENTS})
endif()

add_executable(run Run.c)
target_link_libraries(run PRIVATE graphc::runtime)
install(TARGETS run)

if(TARGET graphc::graphc)
  add_executable(compile Compile.c)
  target_link_libraries(compile PRIVATE graphc::graphc)
endif()

if(WITH_CXX)
  enable_language(CXX)
  # Linking graphc::graphc must raise this to C++17.
  set(CMAKE_CXX_STANDARD 11)
  add_executable(tensors Tensors.cpp)
  target_link_libraries(tensors PRIVATE graphc::graphc)
endif()
