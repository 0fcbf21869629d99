find_package(spirv_cross_core REQUIRED CONFIG)
find_package(Threads REQUIRED)
find_package(SPIRV-Tools REQUIRED CONFIG)
find_package(SPIRV-Tools-opt REQUIRED CONFIG)
find_package(SPIRV-Tools-link REQUIRED CONFIG)
find_package(glslang REQUIRED CONFIG)

graphc_library(GraphcShader
  LINKS GraphcSupport glslang::SPIRV glslang::glslang
        glslang::glslang-default-resource-limits SPIRV-Tools-opt spirv-cross-core)
