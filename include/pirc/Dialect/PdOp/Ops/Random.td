// Random tensors. A seed other than 0 gives the same numbers in every run, on
// any device. They are pirc's own, not those that Paddle draws from that seed.

#ifndef PIRC_DIALECT_PDOP_OPS_RANDOM_TD
#define PIRC_DIALECT_PDOP_OPS_RANDOM_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_UniformOp : Pd_Op<"uniform",
    (ins Pd_ShapeArray:$shape, Pd_Scalar:$min, Pd_Scalar:$max,
         Pd_DType<"F32">:$dtype, Pd_I32<"0">:$seed),
    (outs Pd_Result:$out), ["Random", "HasPlace"]> {
  let summary = "Numbers from min to max, all equally likely";
  let rule = [{
    requireElements(&min, 1, "min");
    requireElements(&max, 1, "max");
    out = {requireDType(dtype, kFloat), readShape(shape, out)};
  }];
}

def Pd_GaussianOp : Pd_Op<"gaussian",
    (ins Pd_ShapeArray:$shape, Pd_F32<"0">:$mean, Pd_F32<"1">:$std,
         Pd_I32<"0">:$seed, Pd_DType<"F32">:$dtype),
    (outs Pd_Result:$out), ["Random", "HasPlace"]> {
  let summary = "Normally distributed numbers";
  let rule = "out = {requireDType(dtype, kFloat), readShape(shape, out)}";
}

def Pd_RandintOp : Pd_Op<"randint",
    (ins Pd_ShapeArray:$shape, Pd_I32<>:$low, Pd_I32<>:$high,
         Pd_DType<"I64">:$dtype),
    (outs Pd_Result:$out), ["Random", "HasPlace"]> {
  let summary = "Integers in [low, high), all equally likely";
  let rule = [{
    require(low < high, "needs low below high, not ", low, " and ", high);
    out = {requireDType(dtype, kIndex), readShape(shape, out)};
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_RANDOM_TD
