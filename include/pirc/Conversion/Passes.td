#ifndef PIRC_CONVERSION_PASSES_TD
#define PIRC_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def SelectKernelsPass : Pass<"pd-select-kernels", "::mlir::func::FuncOp"> {
  let summary = "Lower pd_op to phi_kernel, picking a kernel for each op";
  let dependentDialects = ["::pirc::phi::PhiKernelDialect"];
  let options = [
    Option<"device", "device", "std::string", [{"cpu"}], "cpu or cuda">,
    Option<"isa", "isa", "std::string", [{"host"}], "The CPU's instruction set">,
    Option<"cpuFallback", "cpu-fallback", "bool", "true",
           "Run an op that has no GPU kernel on the CPU">,
    ListOption<"skip", "skip", "std::string", "Backends not to use">
  ];
}

#endif // PIRC_CONVERSION_PASSES_TD
