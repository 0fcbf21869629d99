// graphc-opt: runs any of the compiler's passes on MLIR text.
#include "passes/Pipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  graphc::registerDialects(registry);
  graphc::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "graphc's pass driver\n", registry));
}
