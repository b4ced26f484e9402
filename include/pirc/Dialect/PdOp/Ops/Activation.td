// Activation functions.

#ifndef PIRC_DIALECT_PDOP_OPS_ACTIVATION_TD
#define PIRC_DIALECT_PDOP_OPS_ACTIVATION_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_ReluOp : Pd_UnaryOp<"relu">, Pd_Fusible<> {
  let summary = "max(x, 0)";
}

def Pd_Relu6Op : Pd_UnaryOp<"relu6">, Pd_Fusible<> {
  let summary = "min(max(x, 0), 6)";
}

def Pd_LeakyReluOp : Pd_UnaryOp<"leaky_relu",
    (ins Pd_F64<"0.02">:$negative_slope)>, Pd_Fusible<> {
  let summary = "x if x > 0, else negative_slope * x";
}

def Pd_SigmoidOp : Pd_UnaryOp<"sigmoid">, Pd_Fusible<> {
  let summary = "1 / (1 + exp(-x))";
}

def Pd_TanhOp : Pd_UnaryOp<"tanh">, Pd_Fusible<> {
  let summary = "Hyperbolic tangent";
}

def Pd_HardsigmoidOp : Pd_UnaryOp<"hardsigmoid",
    (ins Pd_F32<"0.2">:$slope, Pd_F32<"0.5">:$offset)>, Pd_Fusible<> {
  let summary = "slope * x + offset, clipped to [0, 1]";
  let ampNames = ["hard_sigmoid"];
}

def Pd_HardswishOp : Pd_UnaryOp<"hardswish">, Pd_Fusible<> {
  let summary = "x * relu6(x + 3) / 6";
  let ampNames = ["hard_swish"];
}

def Pd_SwishOp : Pd_UnaryOp<"swish">, Pd_Fusible<> {
  let summary = "x * sigmoid(x)";
}

def Pd_SiluOp : Pd_UnaryOp<"silu">, Pd_Fusible<> {
  let summary = "x * sigmoid(x)";
}

def Pd_GeluOp : Pd_UnaryOp<"gelu", (ins Pd_Bool<"false">:$approximate)>,
    Pd_Fusible<> {
  let summary = "x times the normal distribution function, or its tanh form";
}

def Pd_EluOp : Pd_UnaryOp<"elu", (ins Pd_F32<"1">:$alpha)>, Pd_Fusible<> {
  let summary = "x if x > 0, else alpha * (exp(x) - 1)";
}

def Pd_ThresholdedReluOp : Pd_UnaryOp<"thresholded_relu",
    (ins Pd_F32<"1">:$threshold, Pd_F32<"0">:$value)>, Pd_Fusible<> {
  let summary = "x if x > threshold, else value";
}

def Pd_SoftplusOp : Pd_UnaryOp<"softplus",
    (ins Pd_F64<"1">:$beta, Pd_F64<"20">:$threshold)>, Pd_Fusible<> {
  let summary = "log(1 + exp(beta * x)) / beta; x past the threshold";
  let amp = "BlackAtO1";
}

def Pd_SoftsignOp : Pd_UnaryOp<"softsign">, Pd_Fusible<> {
  let summary = "x / (1 + |x|)";
}

def Pd_MishOp : Pd_UnaryOp<"mish", (ins Pd_F32<"20">:$lambda)>, Pd_Fusible<> {
  let summary = "x * tanh(softplus(x)), with lambda as the threshold";
}

def Pd_HardtanhOp : Pd_UnaryOp<"hardtanh",
    (ins Pd_F32<"0">:$t_min, Pd_F32<"24">:$t_max)>, Pd_Fusible<> {
  let summary = "Limits x to [t_min, t_max]";
  let ampNames = ["brelu"];
}

def Pd_SeluOp : Pd_UnaryOp<"selu",
    (ins Pd_F32<"1.0507009873554805">:$scale,
         Pd_F32<"1.6732632423543772">:$alpha)>, Pd_Fusible<> {
  let summary = "scale * elu(x)";
}

def Pd_CeluOp : Pd_UnaryOp<"celu", (ins Pd_F32<"1">:$alpha)>, Pd_Fusible<> {
  let summary = "x if x > 0, else alpha * (exp(x / alpha) - 1)";
}

def Pd_LogsigmoidOp : Pd_UnaryOp<"logsigmoid">, Pd_Fusible<> {
  let summary = "log(sigmoid(x))";
}

def Pd_PreluOp : Pd_Op<"prelu",
    (ins Pd_Float:$x, Pd_Float:$alpha,
         Pd_Choice<["NCHW", "NHWC", "NC", "NCL", "NLC", "NCDHW",
                    "NDHWC"]>:$data_format,
         Pd_Choice<["all", "channel", "element"]>:$mode),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "x if x > 0, else alpha * x";
  let rule = [{
    int64_t count = 1;
    if (mode != "all") {
      require(x.rank() > 1, "needs a batch of channels, not ", x);
      count = mode == "element"           ? x.shape.dropFront(1).product()
              : dataFormat.ends_with('C') ? x.shape.back()
                                          : x.shape[1];
    }
    requireElements(&alpha, count, "alpha");
    out = like(x);
  }];
}

def Pd_SwigluOp : Pd_Op<"swiglu",
    (ins Pd_Float:$x, Optional<Pd_Float>:$y),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "silu(x) * y; without y, the two halves of x's last axis";
  let rule = [{
    out = like(x);
    if (y) {
      out.shape = mergeShapes(x.shape, y->shape, "has x and y whose shapes");
    } else if (x.rank() == 0 || x.shape.back() != kDynamic) {
      require(x.rank() > 0 && x.shape.back() % 2 == 0, "cannot halve ", x);
      out.shape.back() /= 2;
    }
  }];
}

def Pd_SoftshrinkOp : Pd_UnaryOp<"softshrink", (ins Pd_F32<"0.5">:$threshold)>,
    Pd_Fusible<> {
  let summary = "Moves x towards 0 by the threshold, and no further";
}

def Pd_HardshrinkOp : Pd_UnaryOp<"hardshrink", (ins Pd_F32<"0.5">:$threshold)>,
    Pd_Fusible<> {
  let summary = "0 if |x| < threshold, else x";
  let ampNames = ["hard_shrink"];
}

def Pd_TanhShrinkOp : Pd_UnaryOp<"tanh_shrink">, Pd_Fusible<> {
  let summary = "x - tanh(x)";
  let amp = "BlackAtO1";
}

def Pd_StanhOp : Pd_UnaryOp<"stanh",
    (ins Pd_F32<"0.67">:$scale_a, Pd_F32<"1.7159">:$scale_b)>, Pd_Fusible<> {
  let summary = "scale_b * tanh(scale_a * x)";
}

def Pd_LogitOp : Pd_UnaryOp<"logit", (ins Pd_F64<"1e-6">:$eps)>, Pd_Fusible<> {
  let summary = "log(x / (1 - x)), with x in [eps, 1 - eps] unless eps is 0";
}

def Pd_MaxoutOp : Pd_Op<"maxout",
    (ins Pd_Float:$x, Pd_I32<>:$groups, Pd_I32<"1">:$axis),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The maximum of each run of `groups` channels";
  let rule = [{
    requireRank(x, 4, "x");
    out = like(x);
    int64_t &channels = out.shape[normalizeAxis(axis, 4)];
    channels = divideSize(channels, groups, "channels");
  }];
}

def Pd_CeluGradOp : Pd_GradOfInputOp<Pd_CeluOp>;
def Pd_GeluGradOp : Pd_GradOfInputOp<Pd_GeluOp>;
def Pd_HardshrinkGradOp : Pd_GradOfInputOp<Pd_HardshrinkOp>;
def Pd_HardswishGradOp : Pd_GradOfInputOp<Pd_HardswishOp>;
def Pd_HardtanhGradOp : Pd_GradOfInputOp<Pd_HardtanhOp>;
def Pd_LeakyReluGradOp : Pd_GradOfInputOp<Pd_LeakyReluOp>;
def Pd_LogitGradOp : Pd_GradOfInputOp<Pd_LogitOp>;
def Pd_LogsigmoidGradOp : Pd_GradOfInputOp<Pd_LogsigmoidOp>;
def Pd_MishGradOp : Pd_GradOfInputOp<Pd_MishOp>;
def Pd_SoftplusGradOp : Pd_GradOfInputOp<Pd_SoftplusOp>;
def Pd_SoftshrinkGradOp : Pd_GradOfInputOp<Pd_SoftshrinkOp>;
def Pd_SoftsignGradOp : Pd_GradOfInputOp<Pd_SoftsignOp>;
def Pd_StanhGradOp : Pd_GradOfInputOp<Pd_StanhOp>;
def Pd_SwishGradOp : Pd_GradOfInputOp<Pd_SwishOp>;
def Pd_TanhShrinkGradOp : Pd_GradOfInputOp<Pd_TanhShrinkOp>;
def Pd_ThresholdedReluGradOp : Pd_GradOfInputOp<Pd_ThresholdedReluOp>;
def Pd_HardsigmoidGradOp : Pd_GradOfOutputOp<Pd_HardsigmoidOp>;
def Pd_Relu6GradOp : Pd_GradOfOutputOp<Pd_Relu6Op>;
def Pd_SeluGradOp : Pd_GradOfOutputOp<Pd_SeluOp>;
def Pd_EluGradOp : Pd_GradOp<Pd_EluOp, (ins $x, $out, $out_grad)>;
def Pd_SiluGradOp : Pd_GradOp<Pd_SiluOp, (ins $x, $out, $out_grad)>;
def Pd_MaxoutGradOp : Pd_GradOp<Pd_MaxoutOp, (ins $x, $out, $out_grad)>;
def Pd_PreluGradOp
    : Pd_GradOp<Pd_PreluOp, (ins $x, $alpha, $out_grad), Pd_Gives<["x_grad",
                "alpha_grad"]>.results>;
def Pd_SwigluGradOp : Pd_GradOfPairOp<Pd_SwigluOp>;
def Pd_CeluDoubleGradOp : Pd_DoubleGradOfInputOp<Pd_CeluGradOp>;
def Pd_EluDoubleGradOp : Pd_DoubleGradOfInputOp<Pd_EluGradOp>;
def Pd_SoftplusDoubleGradOp : Pd_DoubleGradOfInputOp<Pd_SoftplusGradOp>;
def Pd_LeakyReluDoubleGradOp
    : Pd_DoubleGradOp<Pd_LeakyReluGradOp, (ins $x, $x_grad_grad2),
                ["out_grad_grad2"]>;


#endif // PIRC_DIALECT_PDOP_OPS_ACTIVATION_TD
