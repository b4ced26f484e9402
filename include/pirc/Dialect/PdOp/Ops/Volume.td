// Convolutions and pools in three dimensions. `paddings` is [d, h, w], or has a
// pair for each of them.

#ifndef PIRC_DIALECT_PDOP_OPS_VOLUME_TD
#define PIRC_DIALECT_PDOP_OPS_VOLUME_TD

include "pirc/Dialect/PdOp/GradientBase.td"

defvar Pd_VolumeConvAttrs =
    (ins Pd_I32s<"{1, 1, 1}">:$strides, Pd_I32s<"{0, 0, 0}">:$paddings,
         Pd_Choice<["EXPLICIT", "SAME", "VALID"]>:$padding_algorithm,
         Pd_I32<"1">:$groups, Pd_I32s<"{1, 1, 1}">:$dilations);
defvar Pd_VolumeOutputAttrs =
    (ins Pd_I32s<"{}">:$output_padding, Pd_I32s<"{}">:$output_size);

def Pd_Conv3dOp : Pd_Op<"conv3d",
    !con((ins Pd_Float:$input, Pd_Weights<>:$filter), Pd_VolumeConvAttrs,
         (ins Pd_Choice<["NCDHW", "NDHWC", "NCHW", "NHWC"]>:$data_format)),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Convolution with a filter of [out, in / groups, d, h, w]";
}

def Pd_Conv3dTransposeOp : Pd_Op<"conv3d_transpose",
    !con((ins Pd_Float:$x, Pd_Weights<>:$filter), Pd_VolumeConvAttrs,
         Pd_VolumeOutputAttrs,
         (ins Pd_Choice<["NCHW", "NHWC", "NCDHW", "NDHWC"]>:$data_format)),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Transposed convolution, filter [in, out / groups, d, h, w]";
}

def Pd_UnfoldDepthOp : Pd_Op<"unfold_depth",
    !con((ins Pd_Tensor:$x, Pd_TypeOf:$filter), Pd_VolumeConvAttrs,
         Pd_VolumeOutputAttrs,
         (ins Pd_Bool<"false">:$transposed, Pd_I64<"-1">:$tap)),
    (outs Pd_Result:$out), ["MovesData", "Internal"]> {
  let summary = "The NDHWC frames that each frame of a convolution reads";
  let description = [{
    They lie side by side in the channels, as [group, tap, channel]. A `tap`
    that is not negative selects that one.
  }];
}

def Pd_Pool3dOp : Pd_Op<"pool3d",
    (ins Pd_Float:$x, Pd_I64s<>:$kernel_size, Pd_I64s<"{1, 1, 1}">:$strides,
         Pd_I64s<"{0, 0, 0}">:$paddings, Pd_Bool<"false">:$ceil_mode,
         Pd_Bool<"true">:$exclusive, Pd_Choice<["NCDHW", "NDHWC"]>:$data_format,
         Pd_Choice<["max", "avg"]>:$pooling_type,
         Pd_Bool<"false">:$global_pooling, Pd_Bool<"false">:$adaptive,
         Pd_Choice<["EXPLICIT", "SAME", "VALID"]>:$padding_algorithm),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "As pool2d, for volumes";
}

def Pd_MaxPool3dWithIndexOp : Pd_Op<"max_pool3d_with_index",
    (ins Pd_Float:$x, Pd_I32s<>:$kernel_size, Pd_I32s<"{1, 1, 1}">:$strides,
         Pd_I32s<"{0, 0, 0}">:$paddings, Pd_Bool<"false">:$global_pooling,
         Pd_Bool<"false">:$adaptive, Pd_Bool<"false">:$ceil_mode),
    (outs Pd_Result:$out, Pd_OptionalResult:$mask)> {
  let summary = "The maximum of each window, and its first position in the volume";
  let workPerElement = "double(x.numElements() + out.numElements())";
}

def Pd_Conv3dGradOp
    : Pd_GradOp<Pd_Conv3dOp, (ins $input, $filter, $out_grad),
                Pd_Gives<["input_grad", "filter_grad"]>.results>;
def Pd_Conv3dTransposeGradOp
    : Pd_GradOp<Pd_Conv3dTransposeOp, (ins $x, $filter, $out_grad),
                Pd_Gives<["x_grad", "filter_grad"]>.results>;
def Pd_Pool3dGradOp : Pd_GradOp<Pd_Pool3dOp, (ins $x, $out, $out_grad)>;
def Pd_MaxPool3dWithIndexGradOp
    : Pd_GradOp<Pd_MaxPool3dWithIndexOp, (ins $x, $mask, $out_grad)>;

#endif // PIRC_DIALECT_PDOP_OPS_VOLUME_TD
