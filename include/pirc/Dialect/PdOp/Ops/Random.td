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

def Pd_RandpermOp : Pd_Op<"randperm",
    (ins Pd_I32<>:$n, Pd_DType<"I64">:$dtype),
    (outs Pd_Result:$out), ["Random", "HasPlace", "Decomposed"]> {
  let summary = "0 to n - 1, in any order";
  let rule = "out = {requireDType(dtype, kNumber), staticShape(Dims{n})}";
}

def Pd_BernoulliOp : Pd_Op<"bernoulli",
    (ins Pd_Float:$x),
    (outs Pd_Result:$out), ["Random"]> {
  let summary = "1 with the probability x, and else 0";
  let rule = "out = like(x)";
  let amp = "Black";
}

def Pd_MultinomialOp : Pd_Op<"multinomial",
    (ins Pd_Float:$x, Pd_ShapeScalar:$num_samples,
         Pd_Bool<"false">:$replacement),
    (outs Pd_Result:$out), ["Random"]> {
  let summary = "Positions in each row, as likely as their weights are large";
  let amp = "Black";
  let usesCollectives = 1;
}

def Pd_TopPSamplingOp : Pd_Op<"top_p_sampling",
    (ins Pd_Float:$x, Pd_Float:$ps, Optional<Pd_Float>:$threshold,
         Optional<Pd_Index>:$topp_seed, Pd_I64<"-1">:$seed, Pd_I32<"0">:$k,
         Pd_Choice<["truncate", "truncated", "non-truncated"]>:$mode),
    (outs Pd_Result:$out, Pd_Result:$ids, Pd_OptionalResult:$topk_scores,
          Pd_OptionalResult:$topk_ids), ["Random"]> {
  let summary = "Draws from the largest probabilities that add up to ps";
  let description = [{
    Only the mode `truncated` cuts the last of them so that the sum is exact.
    None below `threshold` is drawn, unless all are. A `seed` of -1 is none,
    and `topp_seed` has one for each row.
  }];
  let amp = "Black";
  let usesCollectives = 1;
}

def Pd_GumbelSoftmaxOp : Pd_Op<"gumbel_softmax",
    (ins Pd_Float:$x, Pd_F32<"1">:$temperature, Pd_Bool<"false">:$hard,
         Pd_I32<"-1">:$axis),
    (outs Pd_Result:$out), ["Random", "Decomposed"]> {
  let summary = "softmax of x plus Gumbel noise; if hard, 1 at its maximum";
  let rule = [{
    require(temperature > 0, "does not support temperature = ", temperature);
    normalizeAxis(axis, x.rank());
    out = like(x);
  }];
}

def Pd_ExponentialOp : Pd_Op<"exponential", (ins Pd_Float:$x, Pd_F32<"1">:$lam),
    (outs Pd_Result:$out), ["Random", "Decomposed"]> {
  let summary = "Exponentially distributed numbers of the rate lam, shaped as x";
  let rule = [{
    require(lam > 0, "does not support lam = ", lam);
    out = like(x);
  }];
}

def Pd_RreluOp : Pd_Op<"rrelu",
    (ins Pd_Float:$x, Pd_F32<>:$lower, Pd_F32<>:$upper, Pd_Bool<"false">:$is_test),
    (outs Pd_Result:$out, Pd_OptionalResult:$noise), ["Random", "Decomposed"]> {
  let summary = "leaky_relu with slopes from lower to upper; in a test, their mean";
  let rule = "out = like(x); setOptional(noise, out)";
}

#endif // PIRC_DIALECT_PDOP_OPS_RANDOM_TD
