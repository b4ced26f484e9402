// Ops that read images between their pixels, at positions that a tensor gives.

#ifndef PIRC_DIALECT_PDOP_OPS_SAMPLE_TD
#define PIRC_DIALECT_PDOP_OPS_SAMPLE_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_GridSampleOp : Pd_Op<"grid_sample",
    (ins Pd_Float:$x, Pd_Param:$grid, Pd_Choice<["bilinear", "nearest"]>:$mode,
         Pd_Choice<["zeros", "border", "reflection"]>:$padding_mode,
         Pd_Bool<"true">:$align_corners)> {
  let summary = "Samples images or volumes at points (x, y[, z]) in [-1, 1]";
  let ampNames = ["grid_sampler"];
}

def Pd_RoiAlignOp : Pd_Op<"roi_align",
    (ins Pd_Float:$x, Pd_Param:$boxes, Optional<Pd_IntArray>:$boxes_num,
         Pd_I32<"1">:$pooled_height, Pd_I32<"1">:$pooled_width,
         Pd_F32<"1">:$spatial_scale, Pd_I32<"-1">:$sampling_ratio,
         Pd_Bool<"false">:$aligned)> {
  let summary = "Averages samples in each cell of a grid over each box";
  let workPerElement = "1 << 20";
}

class Pd_DeformableOp<string mnemonic, Pd_Operand filterType, string flag>
    : Pd_Op<mnemonic,
        (ins Pd_Float:$x, Pd_Param:$offset, filterType:$filter,
             Optional<Pd_Param>:$mask, Pd_I32s<"{1, 1}">:$strides,
             Pd_I32s<"{0, 0}">:$paddings, Pd_I32s<"{1, 1}">:$dilations,
             Pd_I32<"1">:$deformable_groups, Pd_I32<"1">:$groups,
             Pd_I32<"1">:$im2col_step),
        (outs Pd_Result:$out), [flag]>;

def Pd_DeformableConvOp
    : Pd_DeformableOp<"deformable_conv", Pd_Weights<>, "Decomposed"> {
  let summary = "conv2d in which each tap has an offset (y, x) and a weight";
  let description = [{
    `im2col_step` has no effect on the result.
  }];
}

def Pd_DeformableUnfoldOp
    : Pd_DeformableOp<"deformable_unfold", Pd_TypeOf, "Internal"> {
  let summary = "What deformable_conv multiplies: [n, groups, taps, h, w]";
}

def Pd_RoiPoolOp : Pd_Op<"roi_pool",
    (ins Pd_Float:$x, Pd_Param:$boxes, Optional<Pd_IntArray>:$boxes_num,
         Pd_I32<"1">:$pooled_height, Pd_I32<"1">:$pooled_width,
         Pd_F32<"1">:$spatial_scale),
    (outs Pd_Result:$out, Pd_OptionalResult:$arg_max)> {
  let summary = "The maximum in each cell of a grid over each box";
  let workPerElement = "double(x.shape.dropFront(2).product())";
}

def Pd_DeformableConvGradOp
    : Pd_GradOp<Pd_DeformableConvOp, (ins $x, $offset, $filter, $mask, $out_grad),
                Pd_Gives<["x_grad", "offset_grad", "filter_grad",
                          "mask_grad"]>.results>;
def Pd_GridSampleGradOp
    : Pd_GradOp<Pd_GridSampleOp, (ins $x, $grid, $out_grad), Pd_Gives<["x_grad",
                "grid_grad"]>.results>;

def Pd_RoiAlignGradOp
    : Pd_GradOp<Pd_RoiAlignOp,
                (ins Pd_TypeOf:$x, $boxes, $boxes_num, Pd_Float:$out_grad),
                (outs Pd_Result:$x_grad)> {
  let flags = ["IsGradient"];
  let rule = "";
  let workPerElement = "1 << 20";
}

#endif // PIRC_DIALECT_PDOP_OPS_SAMPLE_TD
