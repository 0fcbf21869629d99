graphc_library(GraphcGraphDialect MLIR
  LINKS GraphcSupport MLIRFuncDialect MLIRInferTypeOpInterface MLIRSideEffectInterfaces)
graphc_tablegen(GraphcGraphDialect GraphBase.td
  GraphDialect.h.inc=-gen-dialect-decls GraphDialect.cpp.inc=-gen-dialect-defs
  GraphEnums.h.inc=-gen-enum-decls GraphEnums.cpp.inc=-gen-enum-defs
  GraphAttrs.h.inc=-gen-attrdef-decls GraphAttrs.cpp.inc=-gen-attrdef-defs
  GraphInterfaces.h.inc=-gen-op-interface-decls GraphInterfaces.cpp.inc=-gen-op-interface-defs)
graphc_tablegen(GraphcGraphDialect ShaderOp.td
  ShaderOp.h.inc=-gen-op-decls ShaderOp.cpp.inc=-gen-op-defs)
graphc_tablegen(GraphcGraphDialect GraphOps.td
  GraphOps.h.inc=-gen-op-decls GraphOps.cpp.inc=-gen-op-defs)
graphc_tablegen(GraphcGraphDialect GradientOps.td
  GradientOps.h.inc=-gen-op-decls GradientOps.cpp.inc=-gen-op-defs)
graphc_tablegen(GraphcGraphDialect ControlOps.td
  ControlOps.h.inc=-gen-op-decls ControlOps.cpp.inc=-gen-op-defs)
