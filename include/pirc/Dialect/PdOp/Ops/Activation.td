// Activation functions.

#ifndef PIRC_DIALECT_PDOP_OPS_ACTIVATION_TD
#define PIRC_DIALECT_PDOP_OPS_ACTIVATION_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_ReluOp : Pd_UnaryOp<"relu"> {
  let summary = "max(x, 0)";
}

def Pd_Relu6Op : Pd_UnaryOp<"relu6"> {
  let summary = "min(max(x, 0), 6)";
}

def Pd_LeakyReluOp : Pd_UnaryOp<"leaky_relu",
    (ins Pd_F64<"0.02">:$negative_slope)> {
  let summary = "x if x > 0, else negative_slope * x";
}

def Pd_SigmoidOp : Pd_UnaryOp<"sigmoid"> {
  let summary = "1 / (1 + exp(-x))";
}

def Pd_TanhOp : Pd_UnaryOp<"tanh"> {
  let summary = "Hyperbolic tangent";
}

def Pd_HardsigmoidOp : Pd_UnaryOp<"hardsigmoid",
    (ins Pd_F32<"0.2">:$slope, Pd_F32<"0.5">:$offset)> {
  let summary = "slope * x + offset, clipped to [0, 1]";
  let ampNames = ["hard_sigmoid"];
}

def Pd_HardswishOp : Pd_UnaryOp<"hardswish"> {
  let summary = "x * relu6(x + 3) / 6";
  let ampNames = ["hard_swish"];
}

def Pd_SwishOp : Pd_UnaryOp<"swish"> {
  let summary = "x * sigmoid(x)";
}

def Pd_SiluOp : Pd_UnaryOp<"silu"> {
  let summary = "x * sigmoid(x)";
}

def Pd_GeluOp : Pd_UnaryOp<"gelu", (ins Pd_Bool<"false">:$approximate)> {
  let summary = "x times the normal distribution function, or its tanh form";
}

def Pd_EluOp : Pd_UnaryOp<"elu", (ins Pd_F32<"1">:$alpha)> {
  let summary = "x if x > 0, else alpha * (exp(x) - 1)";
}

def Pd_ThresholdedReluOp : Pd_UnaryOp<"thresholded_relu",
    (ins Pd_F32<"1">:$threshold, Pd_F32<"0">:$value)> {
  let summary = "x if x > threshold, else value";
}

def Pd_SoftplusOp : Pd_UnaryOp<"softplus",
    (ins Pd_F64<"1">:$beta, Pd_F64<"20">:$threshold)> {
  let summary = "log(1 + exp(beta * x)) / beta; x past the threshold";
  let amp = "BlackAtO1";
}

#endif // PIRC_DIALECT_PDOP_OPS_ACTIVATION_TD
