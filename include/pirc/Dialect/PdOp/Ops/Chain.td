// Elementwise ops that run as one.

#ifndef PIRC_DIALECT_PDOP_OPS_CHAIN_TD
#define PIRC_DIALECT_PDOP_OPS_CHAIN_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_FusedElementwiseOp : Pd_Op<"fused_elementwise",
    (ins Variadic<Pd_Other>:$inputs, Pd_String<>:$steps, Pd_F64s<>:$constants,
         Pd_DType<>:$dtype),
    (outs Pd_Result:$out), ["Elementwise", "Internal"]> {
  let summary = "Several elementwise ops, with nothing stored between them";
  let description = [{
    In `steps`, such as "add 0 1, scale 2", a number is an input or, after those,
    an earlier step. Each step has two `constants`, for its op's attributes.
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_CHAIN_TD
