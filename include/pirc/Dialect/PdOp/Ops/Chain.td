// Elementwise ops that run as one.

#ifndef PIRC_DIALECT_PDOP_OPS_CHAIN_TD
#define PIRC_DIALECT_PDOP_OPS_CHAIN_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_FusedElementwiseOp : Pd_Op<"fused_elementwise",
    (ins Variadic<Pd_Other>:$inputs, Pd_Retired<Pd_String<>, [{""}]>:$steps,
         Pd_Retired<Pd_F64s<>, "{}">:$constants, Pd_DType<>:$dtype),
    (outs Pd_Result:$out), ["Elementwise", "Internal"]> {
  let summary = "The kernel of a `pd_op.fusion` that has only elementwise ops";
  let description = [{
    As an op, it is how format version 1 stored such a fusion.
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_CHAIN_TD
