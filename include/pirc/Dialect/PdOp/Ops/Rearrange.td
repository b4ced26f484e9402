// Ops that pad, shift, mask or shuffle elements by their positions.

#ifndef PIRC_DIALECT_PDOP_OPS_REARRANGE_TD
#define PIRC_DIALECT_PDOP_OPS_REARRANGE_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_PadOp : Pd_Op<"pad",
    (ins Pd_Tensor:$x, Pd_Scalar:$pad_value, Pd_I32s<>:$paddings),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Pads before and after each axis, in order";
}

def Pd_Pad3dOp : Pd_Op<"pad3d",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$paddings,
         Pd_Choice<["constant", "reflect", "replicate", "circular"]>:$mode,
         Pd_F64<"0">:$pad_value, Pd_Choice<["NCDHW", "NDHWC"]>:$data_format),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Pads volumes: left, right, top, bottom, front and back";
}

def Pd_RollOp : Pd_Op<"roll",
    (ins Pd_Tensor:$x, Pd_IntArray:$shifts, Pd_I64s<"{}">:$axis),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Shifts axes cyclically; without any, the flattened x";
  let rule = [{
    requireElements(&shifts, std::max<int64_t>(std::ssize(axis), 1), "shifts");
    reducedAxes(axis, x.rank());
    out = like(x);
  }];
}

class Pd_TriangleOp<string mnemonic>
    : Pd_Op<mnemonic, (ins Pd_Tensor:$x, Pd_I32<"0">:$diagonal),
            (outs Pd_Result:$out), ["MovesData"]> {
  let rule = [{
    require(x.rank() >= 2, "needs matrices, not ", x);
    out = like(x);
  }];
}

def Pd_TrilOp : Pd_TriangleOp<"tril"> {
  let summary = "Zeroes what is above a diagonal";
}

def Pd_TriuOp : Pd_TriangleOp<"triu"> {
  let summary = "Zeroes what is below a diagonal";
}

def Pd_DiagOp : Pd_Op<"diag",
    (ins Pd_Real:$x, Pd_I32<"0">:$offset, Pd_F32<"0">:$padding_value),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "A matrix's diagonal, or the matrix with a vector as one";
}

def Pd_RepeatInterleaveOp : Pd_Op<"repeat_interleave",
    (ins Pd_Tensor:$x, Pd_I32<>:$repeats, Pd_I32<>:$axis,
         Pd_I64<"-1">:$output_size),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Repeats each slice of an axis";
}

class Pd_ShuffleOp<string mnemonic, dag factor>
    : Pd_Op<mnemonic, !con((ins Pd_Tensor:$x), factor,
                           (ins Pd_Choice<["NCHW", "NHWC"]>:$data_format)),
            (outs Pd_Result:$out), ["Decomposed"]>;

def Pd_PixelShuffleOp
    : Pd_ShuffleOp<"pixel_shuffle", (ins Pd_I32<"1">:$upscale_factor)> {
  let summary = "Spreads channels over squares of pixels";
}

def Pd_PixelUnshuffleOp
    : Pd_ShuffleOp<"pixel_unshuffle", (ins Pd_I32<"1">:$downscale_factor)> {
  let summary = "Gathers squares of pixels into channels";
}

def Pd_ChannelShuffleOp
    : Pd_ShuffleOp<"channel_shuffle", (ins Pd_I32<>:$groups)> {
  let summary = "Interleaves groups of channels";
}

def Pd_ShuffleChannelOp : Pd_Op<"shuffle_channel",
    (ins Pd_Tensor:$x, Pd_I32<"1">:$group),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "channel_shuffle in NCHW";
  let rule = [{
    requireRank(x, 4, "x");
    divideSize(x.shape[1], group, "channels");
    out = like(x);
  }];
}

def Pd_TemporalShiftOp : Pd_Op<"temporal_shift",
    (ins Pd_Tensor:$x, Pd_I32<>:$seg_num, Pd_F32<"0.25">:$shift_ratio,
         Pd_Choice<["NCHW", "NHWC"]>:$data_format),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Moves a share of the channels a frame on, and as many back";
  let rule = [{
    requireRank(x, 4, "x");
    divideSize(x.shape[0], segNum, "frames");
    require(shiftRatio >= 0 && shiftRatio <= 0.5,
            "does not support shift_ratio = ", shiftRatio);
    out = like(x);
  }];
}

def Pd_UnfoldOp : Pd_Op<"unfold",
    (ins Pd_Tensor:$x, Pd_I32s<>:$kernel_sizes, Pd_I32s<"{1, 1}">:$strides,
         Pd_I32s<"{0, 0, 0, 0}">:$paddings, Pd_I32s<"{1, 1}">:$dilations),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Each window of an image as a column: [n, c * taps, windows]";
  let description = [{
    `paddings` is [top, left, bottom, right].
  }];
}

def Pd_DiagonalOp : Pd_Op<"diagonal",
    (ins Pd_Tensor:$x, Pd_I32<"0">:$offset, Pd_I32<"0">:$axis1,
         Pd_I32<"1">:$axis2),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "A diagonal of two axes, which it replaces as the last";
}

def Pd_DiagEmbedOp : Pd_Op<"diag_embed",
    (ins Pd_Real:$input, Pd_I32<"0">:$offset, Pd_I32<"-2">:$dim1,
         Pd_I32<"-1">:$dim2),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Square matrices of zeros, with the last axis as a diagonal";
}

def Pd_FillDiagonalOp : Pd_Op<"fill_diagonal",
    (ins Pd_Real:$x, Pd_F32<"0">:$value, Pd_I32<"0">:$offset,
         Pd_Bool<"false">:$wrap),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "x with a value on its main diagonal, moved along the last axis";
  let description = [{
    With `wrap`, the diagonal of a tall matrix starts again after a row's gap.
  }];
  let rule = "diagonalShape(x); out = like(x)";
}

def Pd_FillDiagonalTensorOp : Pd_Op<"fill_diagonal_tensor",
    (ins Pd_Real:$x, Pd_Real:$y, Pd_I64<"0">:$offset, Pd_I32<"0">:$dim1,
         Pd_I32<"1">:$dim2),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "x with y in place of what `diagonal` reads";
}

def Pd_FoldOp : Pd_Op<"fold",
    (ins Pd_Float:$x, Pd_I32s<>:$output_sizes, Pd_I32s<>:$kernel_sizes,
         Pd_I32s<"{1, 1}">:$strides, Pd_I32s<"{0, 0, 0, 0}">:$paddings,
         Pd_I32s<"{1, 1}">:$dilations),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Adds each column into the window that `unfold` took it from";
}

def Pd_ChannelShuffleGradOp : Pd_GradOp<Pd_ChannelShuffleOp, (ins $out_grad)>;
def Pd_TemporalShiftGradOp : Pd_GradOp<Pd_TemporalShiftOp, (ins $out_grad)>;
def Pd_TrilGradOp : Pd_GradOp<Pd_TrilOp, (ins $out_grad)>;
def Pd_TriuGradOp : Pd_GradOp<Pd_TriuOp, (ins $out_grad)>;
def Pd_DiagGradOp : Pd_GradOfInputOp<Pd_DiagOp>;
def Pd_DiagonalGradOp : Pd_GradOfInputOp<Pd_DiagonalOp>;
def Pd_RepeatInterleaveGradOp : Pd_GradOfInputOp<Pd_RepeatInterleaveOp>;
def Pd_UnfoldGradOp : Pd_GradOfInputOp<Pd_UnfoldOp>;
def Pd_PadGradOp : Pd_GradOp<Pd_PadOp, (ins $x, $out_grad, $pad_value)>;
def Pd_Pad3dGradOp : Pd_GradOp<Pd_Pad3dOp, (ins $x, $out_grad, $paddings)>;
def Pd_RollGradOp : Pd_GradOp<Pd_RollOp, (ins $x, $out_grad, $shifts)>;

let rule = "setOptional(xGrad, unknownSizes(outGrad.dtype, 4))" in {
def Pd_PixelShuffleGradOp : Pd_GradOp<Pd_PixelShuffleOp, (ins $out_grad)>;
def Pd_PixelUnshuffleGradOp : Pd_GradOp<Pd_PixelUnshuffleOp, (ins $out_grad)>;
}

#endif // PIRC_DIALECT_PDOP_OPS_REARRANGE_TD
