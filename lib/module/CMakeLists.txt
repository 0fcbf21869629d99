graphc_library(GraphcModule MLIR
  LINKS GraphcRuntime GraphcScheduleDialect GraphcSpirv)
