// MLIR's language server, for .mlir files of pd_op and phi_kernel.

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "pirc/API/Pipeline.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  pirc::registerDialects(registry);
  return failed(mlir::MlirLspServerMain(argc, argv, registry)) ? 1 : 0;
}
