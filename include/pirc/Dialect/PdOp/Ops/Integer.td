// Layers that multiply 8-bit integers, which `pd-quantize` makes.

#ifndef PIRC_DIALECT_PDOP_OPS_INTEGER_TD
#define PIRC_DIALECT_PDOP_OPS_INTEGER_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_RoundToU8Op : Pd_Op<"round_to_u8",
    (ins Pd_Operand<"Data", "kF32">:$x, Pd_I32<"-128">:$min, Pd_I32<"127">:$max),
    (outs Pd_Result:$out), ["Elementwise", "Internal"]>, Pd_Fusible<> {
  let summary = "clip(round(x), min, max) + 128, as u8";
  let description = [{
    Halves go to even, and a NaN goes to `min`. In a fusion, it is the last op.
  }];
  let amp = "Black";
}

class Pd_QuantizedOp<string mnemonic, string view, dag operands, dag rest,
                     list<string> flagList, code channelAxis>
    : Pd_LayerOp<mnemonic,
        !con(operands,
             (ins Pd_Operand<"Weights", "kF32">:$scale,
                  Optional<Pd_Operand<"Levels", "kU8">>:$zero_point,
                  Optional<Pd_Param>:$bias,
                  Optional<Pd_Operand<"Other", "kU8OrF32">>:$residual,
                  Optional<Pd_Param>:$residual_scale), rest),
        ["Internal"] # flagList, view, channelAxis, /*weightsAxis=*/"0",
        "::mlir::Value getFloatWeights() { return getScale(); }"> {
  let description = [{
    The result is `sums * scale + bias + residual * residual_scale`, in f32. Those
    three lists have a number for each output channel. `zero_point` has one for
    each input channel, and is subtracted from the input before it is padded.
    Sums of integers are exact, and have at most 65,536 terms.
  }];
  let amp = "Black";
  let inplace = [Pd_Alias<"out", "residual">];
}

def Pd_QuantizedConv2dOp : Pd_QuantizedOp<"quantized_conv2d", "QuantizedConv2d",
    (ins Pd_Operand<"Other", "kU8">:$input, Pd_Operand<"Levels", "kI8">:$filter),
    Pd_ConvAttrs, ["PrefersChannelsLast"], Pd_ChannelAxis> {
  let summary = "conv2d of u8 levels with an i8 filter";
  let flopsPerElement = "2.0 * filter.shape.dropFront(1).product()";
}

def Pd_QuantizedMatmulOp : Pd_QuantizedOp<"quantized_matmul", "QuantizedMatmul",
    (ins Pd_Operand<"Other", "kU8OrF32">:$x, Pd_Operand<"Levels", "kI8">:$y),
    (ins Optional<Pd_Param>:$row_scale), [],
    "::llvm::cast<::mlir::ShapedType>(getOut().getType()).getRank() - 1"> {
  let summary = "Rows of u8 levels, or of floats, times an i8 matrix; "
                "`row_scale` multiplies each row's sums";
  let flopsPerElement = "2.0 * y.shape[0]";
}

#endif // PIRC_DIALECT_PDOP_OPS_INTEGER_TD
