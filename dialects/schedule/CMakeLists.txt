graphc_library(GraphcScheduleDialect MLIR LINKS GraphcGraphDialect)
graphc_tablegen(GraphcScheduleDialect ScheduleOps.td
  "ScheduleDialect.h.inc=-gen-dialect-decls -dialect=schedule"
  "ScheduleDialect.cpp.inc=-gen-dialect-defs -dialect=schedule"
  "ScheduleTypes.h.inc=-gen-typedef-decls -typedefs-dialect=schedule"
  "ScheduleTypes.cpp.inc=-gen-typedef-defs -typedefs-dialect=schedule"
  ScheduleOps.h.inc=-gen-op-decls ScheduleOps.cpp.inc=-gen-op-defs)
