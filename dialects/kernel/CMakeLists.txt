graphc_library(GraphcKernelDialect MLIR LINKS GraphcGraphDialect)
graphc_tablegen(GraphcKernelDialect KernelOps.td
  "KernelDialect.h.inc=-gen-dialect-decls -dialect=kernel"
  "KernelDialect.cpp.inc=-gen-dialect-defs -dialect=kernel"
  "KernelTypes.h.inc=-gen-typedef-decls -typedefs-dialect=kernel"
  "KernelTypes.cpp.inc=-gen-typedef-defs -typedefs-dialect=kernel"
  KernelOps.h.inc=-gen-op-decls KernelOps.cpp.inc=-gen-op-defs)
