foreach(part core glsl hlsl msl)
  find_package(spirv_cross_${part} REQUIRED CONFIG)
endforeach()

graphc_library(GraphcSpirv MLIR
  LINKS GraphcKernelDialect MLIRArithDialect MLIRSCFDialect MLIRSPIRVDialect
        MLIRSPIRVSerialization spirv-cross-hlsl spirv-cross-msl spirv-cross-glsl
        spirv-cross-core)
