#ifndef PIRC_DIALECT_PHIKERNEL_PASSES_TD
#define PIRC_DIALECT_PHIKERNEL_PASSES_TD

include "mlir/Pass/PassBase.td"

def InplacePass : Pass<"phi-inplace", "::mlir::func::FuncOp"> {
  let summary = "Let results take the memory of operands that are read no more";
}

def VerifyInplacePass : Pass<"phi-verify-inplace", "::mlir::func::FuncOp"> {
  let summary = "Check that no inplace mark overwrites what is still needed";
}

#endif // PIRC_DIALECT_PHIKERNEL_PASSES_TD
