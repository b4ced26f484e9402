// Two-dimensional convolutions. Filters keep their order in either layout.

#ifndef PIRC_DIALECT_PDOP_OPS_CONV_TD
#define PIRC_DIALECT_PDOP_OPS_CONV_TD

include "pirc/Dialect/PdOp/GradientBase.td"

class Pd_ConvOp<string mnemonic, dag args = Pd_ConvAttrs,
                list<string> extraFlags = []>
    : Pd_LayerOp<mnemonic, !con((ins Pd_Float:$input, Pd_Weights<>:$filter), args),
                 ["PrefersChannelsLast"] # extraFlags, "FusedConv2d",
                 Pd_ChannelAxis, /*weightsAxis=*/"0"> {
  let rule = "out = {input.dtype, ConvGeometry::of(*this).outputShape()}";
  let ampNames = ["conv2d"];
  let flopsPerElement = "2.0 * filter.shape.dropFront(1).product()";
}

class Pd_ConvTransposeOp<string mnemonic, dag operands = (ins),
                         dag attrs = (ins), list<string> extraFlags = []>
    : Pd_LayerOp<mnemonic,
            !con((ins Pd_Float:$x, Pd_Weights<>:$filter,
                      Pd_ShapeArray:$output_size),
                 operands, Pd_ConvAttrs, (ins Pd_I32s<"{}">:$output_padding),
                 attrs),
            ["PrefersChannelsLast"] # extraFlags, "FusedConv2dTranspose",
            Pd_ChannelAxis, /*weightsAxis=*/"1"> {
  let rule = "out = {x.dtype, ConvGeometry::of(*this).outputShape()}";
  let ampNames = ["conv2d_transpose"];
  let flopsPerElement = [{
    2.0 * filter.shape[0] * filter.shape[2] * filter.shape[3] /
    (groups * strides[0] * strides[1])
  }];
}

def Pd_Conv2dOp : Pd_ConvOp<"conv2d"> {
  let summary = "Convolution with a filter of [out, in / groups, h, w]";
}

def Pd_DepthwiseConv2dOp : Pd_ConvOp<"depthwise_conv2d"> {
  let summary = "conv2d with a group for each input channel";
}

def Pd_FusedConv2dOp : Pd_ConvOp<"fused_conv2d",
    !con(Pd_Addends, Pd_ConvAttrs, Pd_RetiredEpilogue), ["Internal"]> {
  let summary = "conv2d with a bias and a residual";
  let rule = [{
    ConvGeometry conv = ConvGeometry::of(*this);
    out = inferWithAddends(*this, conv.outputShape(), conv.outChannels);
  }];
  let inplace = [Pd_Alias<"out", "residual">];
}

def Pd_FusedConv2dSumOp : Pd_Op<"fused_conv2d_sum",
    !con((ins Variadic<Pd_Float>:$inputs, Variadic<Pd_Weights<>>:$filters),
         Pd_Addends,
         (ins Pd_I64s<>:$scales, Pd_Bool<"false">:$broadcasts), Pd_WindowAttrs,
         Pd_RetiredEpilogue),
    (outs Pd_Result:$out), ["TakesEpilogue", "Internal"]> {
  let summary = "The sum of the convolutions of several upsampled NHWC images";
  let description = [{
    Each input has two `scales`: how often its pixels repeat down and across.
    The upsampled inputs have one size or, if `broadcasts`, a size of 1 stretches.
    A filter is [h, w, out, in], or a batch of these with one for each image.
  }];
  let inplace = [Pd_Alias<"out", "residual">];
  let amp = "White";
  let ampNames = ["conv2d"];
  let flopsPerElement = [{
    2.0 * geometryOf(*this).h.size * geometryOf(*this).w.size *
    geometryOf(*this).inChannels
  }];
}

def Pd_Conv2dTransposeOp : Pd_ConvTransposeOp<"conv2d_transpose"> {
  let summary = "Transposed convolution, filter [in, out / groups, h, w]";
}

def Pd_DepthwiseConv2dTransposeOp
    : Pd_ConvTransposeOp<"depthwise_conv2d_transpose"> {
  let summary = "conv2d_transpose with a group for each input channel";
}

def Pd_FusedConv2dTransposeOp : Pd_ConvTransposeOp<"fused_conv2d_transpose",
    Pd_Addends, Pd_RetiredEpilogue, ["Internal"]> {
  let summary = "conv2d_transpose with a bias and a residual";
  let rule = [{
    ConvGeometry conv = ConvGeometry::of(*this);
    out = inferWithAddends(*this, conv.outputShape(), conv.outChannels);
  }];
}

def Pd_Conv2dGradOp
    : Pd_GradOp<Pd_Conv2dOp, (ins $input, $filter, $out_grad),
                Pd_Gives<["input_grad", "filter_grad"]>.results>;
def Pd_DepthwiseConv2dGradOp
    : Pd_GradOp<Pd_DepthwiseConv2dOp, (ins $input, $filter, $out_grad),
                Pd_Gives<["input_grad", "filter_grad"]>.results>;
def Pd_Conv2dTransposeGradOp
    : Pd_GradOp<Pd_Conv2dTransposeOp, (ins $x, $filter, $out_grad,
                $output_size), Pd_Gives<["x_grad", "filter_grad"]>.results>;
def Pd_DepthwiseConv2dTransposeGradOp
    : Pd_GradOp<Pd_DepthwiseConv2dTransposeOp, (ins $x, $filter, $out_grad,
                $output_size), Pd_Gives<["x_grad", "filter_grad"]>.results>;

def Pd_Conv2dGradGradOp
    : Pd_GradOp<Pd_Conv2dGradOp,
                (ins $input, $filter, $out_grad, Pd_MaybePassed:$input_grad_grad2,
                     Pd_MaybePassed:$filter_grad_grad2),
                Pd_Gives<["input_grad2", "filter_grad2", "out_grad_grad2"]>.results>;

def Pd_Conv2dFilterGradOp : Pd_Op<"conv2d_filter_grad",
    !con((ins Pd_Float:$input, Pd_Float:$out_grad, Pd_ShapeArray:$kernel_size),
         Pd_ConvAttrs),
    (outs Pd_Result:$out), ["PrefersChannelsLast", "GivesWeights", "Internal"]> {
  let summary = "The gradient of conv2d's filter";
  let rule = "out = {input.dtype, geometryOf(*this).filterShape()}";
  let amp = "White";
  let ampNames = ["conv2d"];
  let flopsPerElement = "2.0 * outGrad.numElements() / out.shape[0]";
}

#endif // PIRC_DIALECT_PDOP_OPS_CONV_TD
