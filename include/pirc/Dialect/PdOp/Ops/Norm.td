// Normalisations. Parameters and statistics are at least f32.

#ifndef PIRC_DIALECT_PDOP_OPS_NORM_TD
#define PIRC_DIALECT_PDOP_OPS_NORM_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_BatchNormOp : Pd_Op<"batch_norm",
    (ins Pd_Float:$x, Pd_Param:$mean, Pd_Param:$variance,
         Optional<Pd_Param>:$scale, Optional<Pd_Param>:$bias,
         Pd_Bool<"true">:$is_test, Pd_F32<"0.9">:$momentum,
         Pd_F32<"1e-5">:$epsilon, Pd_Choice<["NCHW", "NHWC"]>:$data_format,
         Pd_Bool<"false">:$use_global_stats,
         Pd_Bool<"false">:$trainable_statistics),
    (outs Pd_Result:$out, Pd_OptionalResult:$mean_out,
          Pd_OptionalResult:$variance_out, Pd_OptionalResult:$saved_mean,
          Pd_OptionalResult:$saved_variance,
          Pd_OptionalResult:$reserve_space)> {
  let summary = "Normalises each channel over the batch";
  let description = [{
    Inference uses the given statistics, and leaves them as they are. Training
    uses the batch's, and moves the given ones towards them. `saved_variance`
    holds 1 / sqrt(variance + epsilon). Paddle's sync_batch_norm imports as this.
  }];
  let inplace = [Pd_Alias<"out", "x">];
  let mutations = [Pd_Alias<"mean_out", "mean">,
                   Pd_Alias<"variance_out", "variance">];
  let mutatesIf = "!usesGivenStatistics(*this)";
}

def Pd_LayerNormOp : Pd_Op<"layer_norm",
    (ins Pd_Float:$x, Optional<Pd_Param>:$scale, Optional<Pd_Param>:$bias,
         Pd_F32<"1e-5">:$epsilon, Pd_I32<"1">:$begin_norm_axis),
    (outs Pd_Result:$out, Pd_OptionalResult:$mean,
          Pd_OptionalResult:$variance)> {
  let summary = "Normalises over the axes from begin_norm_axis on";
  let inplace = [Pd_Alias<"out", "x">];
  let amp = "BlackAtO1";
}

def Pd_FusedAddLayerNormOp : Pd_Op<"fused_add_layer_norm",
    (ins Pd_Float:$x, Pd_Float:$y, Optional<Pd_Param>:$scale,
         Optional<Pd_Param>:$bias, Pd_F32<"1e-5">:$epsilon),
    (outs Pd_Result:$out, Pd_OptionalResult:$sum), ["Internal"]> {
  let summary = "layer_norm of x + y over the last axis, and the sum itself";
  let description = [{
    The axes before the last one broadcast.
  }];
  let inplace = [Pd_Alias<"out", "x">];
  let amp = "BlackAtO1";
  let ampNames = ["layer_norm"];
}

def Pd_InstanceNormOp : Pd_Op<"instance_norm",
    (ins Pd_Float:$x, Optional<Pd_Param>:$scale, Optional<Pd_Param>:$bias,
         Pd_F32<"1e-5">:$epsilon),
    (outs Pd_Result:$y, Pd_OptionalResult:$saved_mean,
          Pd_OptionalResult:$saved_variance)> {
  let summary = "Normalises each channel of each sample";
  let description = [{
    `saved_variance` holds 1 / sqrt(variance + epsilon).
  }];
  let inplace = [Pd_Alias<"y", "x">];
}

def Pd_FusedBiasResidualLayernormOp
    : Pd_Op<"fused_bias_residual_layernorm",
    (ins Pd_Float:$x, Optional<Pd_Float>:$bias, Optional<Pd_Float>:$residual,
         Optional<Pd_Param>:$norm_weight, Optional<Pd_Param>:$norm_bias,
         Pd_F32<"1e-5">:$epsilon, Pd_F32<"1">:$residual_alpha,
         Pd_I32<"1">:$begin_norm_axis, Pd_F32<"-1">:$quant_scale,
         Pd_I32<"0">:$quant_round_type, Pd_F32<"0">:$quant_max_bound,
         Pd_F32<"0">:$quant_min_bound),
    (outs Pd_Result:$out, Pd_OptionalResult:$residual_out,
          Pd_OptionalResult:$mean, Pd_OptionalResult:$variance),
    ["Decomposed"]> {
  let summary = "layer_norm of x + bias + residual_alpha * residual";
  let description = [{
    With a residual and no norm parameters, the result is the sum itself.
    `variance` holds 1 / sqrt(variance + epsilon). Quantisation is refused.
  }];
}

class Pd_SoftmaxLikeOp<string mnemonic>
    : Pd_Op<mnemonic, (ins Pd_Float:$x, Pd_I32<"-1">:$axis),
            (outs Pd_Result:$out), ["AlongAxis"]> {
  let rule = "normalizeAxis(axis, x.rank()); out = like(x)";
  let inplace = [Pd_Alias<"out", "x">];
  let amp = "BlackAtO1";
}

def Pd_SoftmaxOp : Pd_SoftmaxLikeOp<"softmax"> {
  let summary = "exp(x) over its sum along an axis";
}

def Pd_LogSoftmaxOp : Pd_SoftmaxLikeOp<"log_softmax"> {
  let summary = "The logarithm of softmax";
}

def Pd_GroupNormOp : Pd_Op<"group_norm",
    (ins Pd_Float:$x, Optional<Pd_Param>:$scale, Optional<Pd_Param>:$bias,
         Pd_F64<"1e-5">:$epsilon, Pd_I32<>:$groups,
         Pd_Choice<["NCHW", "NHWC"]>:$data_format),
    (outs Pd_Result:$y, Pd_OptionalResult:$mean,
          Pd_OptionalResult:$variance)> {
  let summary = "Normalises each group of channels of each sample";
  let inplace = [Pd_Alias<"y", "x">];
  let amp = "BlackAtO1";
}

def Pd_LrnOp : Pd_Op<"lrn",
    (ins Pd_Float:$x, Pd_I32<"5">:$n, Pd_F32<"2">:$k, Pd_F32<"1e-4">:$alpha,
         Pd_F32<"0.75">:$beta,
         Pd_Choice<["AnyLayout", "NCHW", "NHWC"]>:$data_format),
    (outs Pd_Result:$out, Pd_OptionalResult:$mid_out), ["Decomposed"]> {
  let summary = "x / (k + alpha * the sum of squares of n channels) ^ beta";
  let rule = [{
    requireRank(x, 4, "x");
    require(n > 0 && n % 2 == 1, "needs n to be odd, not ", n);
    out = like(x);
    setOptional(midOut, x);
  }];
}

def Pd_AffineChannelOp : Pd_Op<"affine_channel",
    (ins Pd_Float:$x, Pd_Param:$scale, Pd_Param:$bias,
         Pd_Choice<["AnyLayout", "NCHW", "NHWC"]>:$data_layout),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "scale * x + bias, with one of each for a channel";
  let description = [{
    As in Paddle, the channels are last unless `data_layout` is NCHW.
  }];
  let rule = [{
    require(x.rank() >= 2, "needs a batch of channels, not ", x);
    int64_t channels = dataLayout == "NCHW" ? x.shape[1] : x.shape.back();
    requireElements(&scale, channels, "scale");
    requireElements(&bias, channels, "bias");
    out = like(x);
  }];
}

def Pd_NormOp : Pd_Op<"norm",
    (ins Pd_Float:$x, Pd_I32<>:$axis, Pd_F32<"1e-10">:$epsilon,
         Pd_Bool<"false">:$is_test),
    (outs Pd_Result:$out, Pd_OptionalResult:$norm), ["Decomposed"]> {
  let summary = "x / sqrt(epsilon + the sum of squares along an axis)";
  let rule = [{
    out = like(x);
    Dims kept = reducedShape(x.shape, Dims{axis}, /*keepDims=*/true);
    setOptional(norm, {x.dtype, kept});
  }];
}

def Pd_RmsNormOp : Pd_Op<"rms_norm",
    (ins Pd_Float:$x, Optional<Pd_Param>:$scale,
         Pd_I64s<"{}">:$normalized_shape, Pd_F64<"1e-5">:$epsilon),
    (outs Pd_Result:$y, Pd_OptionalResult:$invvar), ["Decomposed"]> {
  let summary = "scale * x / sqrt(epsilon + the mean square over the last axes)";
  let description = [{
    Paddle 3.2's op of this name imports as fused_rms_norm_quant.
  }];
}

def Pd_FusedRmsNormQuantOp : Pd_Op<"fused_rms_norm_quant",
    (ins Pd_Float:$x, Optional<Pd_Float>:$bias, Optional<Pd_Float>:$residual,
         Pd_Param:$norm_weight, Optional<Pd_Param>:$norm_bias,
         Pd_F32<"1e-5">:$epsilon, Pd_I32<"1">:$begin_norm_axis,
         Pd_F32<"-1">:$quant_scale, Pd_I32<"0">:$quant_round_type,
         Pd_F32<"0">:$quant_max_bound, Pd_F32<"0">:$quant_min_bound),
    (outs Pd_Result:$out, Pd_OptionalResult:$residual_out,
          Pd_OptionalResult:$inv_var), ["Decomposed"]> {
  let summary = "rms_norm of x + bias + residual, plus norm_bias";
  let description = [{
    Quantisation is refused.
  }];
}

def Pd_SpectralNormOp : Pd_Op<"spectral_norm",
    (ins Pd_Float:$weight, Pd_Float:$u, Pd_Float:$v, Pd_I32<"0">:$dim,
         Pd_I32<"1">:$power_iters, Pd_F32<"1e-12">:$eps),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "weight over its largest singular value, by power iteration";
}

def Pd_BatchNormGradOp
    : Pd_GradOp<Pd_BatchNormOp, (ins $x, $scale, $bias, $mean, $variance,
                $saved_mean, $saved_variance, Pd_MaybePassed:$reserve_space,
                $out_grad), Pd_Gives<["x_grad", "scale_grad",
                "bias_grad"]>.results>;
def Pd_GroupNormGradOp
    : Pd_GradOp<Pd_GroupNormOp, (ins $x, $scale, $bias, $y, $mean, $variance,
                $y_grad), Pd_Gives<["x_grad", "scale_grad",
                "bias_grad"]>.results>;
def Pd_LogSoftmaxGradOp : Pd_GradOfOutputOp<Pd_LogSoftmaxOp>;
def Pd_LrnGradOp : Pd_GradOp<Pd_LrnOp, (ins $x, $out, $mid_out, $out_grad)>;
def Pd_NormGradOp : Pd_GradOp<Pd_NormOp, (ins $x, $norm, $out_grad)>;
def Pd_SpectralNormGradOp
    : Pd_GradOp<Pd_SpectralNormOp, (ins $weight, $u, $v, $out_grad),
                Pd_Gives<["weight_grad"]>.results>;

#endif // PIRC_DIALECT_PDOP_OPS_NORM_TD
