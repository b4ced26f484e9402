// Quantisation, as Paddle simulates it in floats. A scale is the value that the
// highest level stands for. `round_type` 0 sends halves to even, and has one
// more level below zero than above; 1 sends them away from zero.

#ifndef PIRC_DIALECT_PDOP_OPS_QUANTIZE_TD
#define PIRC_DIALECT_PDOP_OPS_QUANTIZE_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

defvar Pd_RunningScale =
    (ins Optional<Pd_TypeOf>:$in_accum, Optional<Pd_TypeOf>:$in_state);

class Pd_LinearQuantizeOp<string mnemonic, Pd_Operand type>
    : Pd_Op<mnemonic,
        !con((ins type:$x, Pd_Param:$scale, Optional<Pd_TypeOf>:$zero_point),
             Pd_RunningScale,
             (ins Pd_I32<"0">:$quant_axis, Pd_I32<"8">:$bit_length,
                  Pd_I32<"-128">:$qmin, Pd_I32<"127">:$qmax,
                  Pd_I32<"0">:$round_type, Pd_Bool<"true">:$is_test,
                  Pd_Bool<"false">:$only_observer)),
        (outs Pd_Result:$y, Pd_OptionalResult:$out_state,
              Pd_OptionalResult:$out_accum, Pd_OptionalResult:$out_scale),
        ["Decomposed", "Quantizes"]> {
  let description = [{
    There is one scale if `quant_axis` is negative, and else one for each
    position of that axis. `only_observer` leaves x as it is. As in Paddle,
    `zero_point`, `qmin` and `bit_length` have no effect. Training and 8-bit
    floats are refused.
  }];
}

def Pd_QuantizeLinearOp : Pd_LinearQuantizeOp<"quantize_linear", Pd_Float> {
  let summary = "The level nearest to x * qmax / scale, as a float";
}

def Pd_DequantizeLinearOp
    : Pd_LinearQuantizeOp<"dequantize_linear", Pd_Number> {
  let summary = "x * scale / qmax, for levels that are integers or floats";
}

class Pd_AbsMaxOp<string mnemonic, dag attrs = (ins)>
    : Pd_Op<mnemonic,
        !con((ins Pd_Float:$x, Pd_I32<"8">:$bit_length,
                  Pd_I32<"1">:$round_type), attrs),
        (outs Pd_Result:$out, Pd_OptionalResult:$out_scale), ["Decomposed"]>;

def Pd_FakeQuantizeAbsMaxOp : Pd_AbsMaxOp<"fake_quantize_abs_max"> {
  let summary = "Quantises with the greatest |x| as the scale";
}

def Pd_FakeQuantizeDequantizeAbsMaxOp
    : Pd_AbsMaxOp<"fake_quantize_dequantize_abs_max"> {
  let summary = "Quantises with the greatest |x| as the scale, and dequantises";
}

def Pd_FakeChannelWiseQuantizeAbsMaxOp
    : Pd_AbsMaxOp<"fake_channel_wise_quantize_abs_max",
                  (ins Pd_I32<"0">:$quant_axis, Pd_Bool<"false">:$is_test)> {
  let summary = "Quantises each channel with its greatest |x| as the scale";
}

def Pd_FakeChannelWiseQuantizeDequantizeAbsMaxOp
    : Pd_AbsMaxOp<"fake_channel_wise_quantize_dequantize_abs_max",
                  (ins Pd_I32<"0">:$quant_axis)> {
  let summary = "Quantises each channel by its greatest |x|, and dequantises";
}

defvar Pd_GivenScaleAttrs = (ins Pd_I32<"8">:$bit_length,
    Pd_Bool<"false">:$is_test, Pd_I32<"1">:$round_type);
defvar Pd_MovingAverageResults =
    (outs Pd_Result:$out, Pd_OptionalResult:$out_scale,
          Pd_OptionalResult:$out_state, Pd_OptionalResult:$out_accum);

def Pd_FakeQuantizeRangeAbsMaxOp : Pd_Op<"fake_quantize_range_abs_max",
    !con((ins Pd_Float:$x, Pd_Param:$in_scale, Optional<Pd_TypeOf>:$iter,
              Pd_I32<"10000">:$window_size), Pd_GivenScaleAttrs),
    (outs Pd_Result:$out, Pd_OptionalResult:$out_scale,
          Pd_OptionalResult:$out_scales), ["Decomposed"]> {
  let summary = "Quantises with the given scale; training is refused";
}

class Pd_MovingAverageOp<string mnemonic>
    : Pd_Op<mnemonic,
        !con((ins Pd_Float:$x, Pd_Param:$in_scale), Pd_RunningScale,
             (ins Pd_F32<"0.9">:$moving_rate), Pd_GivenScaleAttrs),
        Pd_MovingAverageResults, ["Decomposed"]>;

def Pd_FakeQuantizeMovingAverageAbsMaxOp
    : Pd_MovingAverageOp<"fake_quantize_moving_average_abs_max"> {
  let summary = "Quantises with the given scale; training is refused";
}

def Pd_FakeQuantizeDequantizeMovingAverageAbsMaxOp
    : Pd_MovingAverageOp<"fake_quantize_dequantize_moving_average_abs_max"> {
  let summary = "Quantises and dequantises; training is refused";
}

def Pd_MovingAverageAbsMaxScaleOp : Pd_Op<"moving_average_abs_max_scale",
    !con((ins Pd_Float:$x), Pd_RunningScale,
         (ins Pd_F32<"0.9">:$moving_rate, Pd_Bool<"false">:$is_test)),
    Pd_MovingAverageResults, ["Decomposed"]> {
  let summary = "x itself; training, which observes its scale, is refused";
}

def Pd_FakeDequantizeMaxAbsOp : Pd_Op<"fake_dequantize_max_abs",
    (ins Pd_Number:$x, Pd_Param:$scale, Pd_F32<>:$max_range),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "x * scale / max_range";
}

def Pd_FakeChannelWiseDequantizeMaxAbsOp
    : Pd_Op<"fake_channel_wise_dequantize_max_abs",
    (ins Pd_Number:$x, Variadic<Pd_Param>:$scales, Pd_I32s<"{8}">:$quant_bits,
         Pd_I32<"0">:$quant_axis, Pd_I32<"1">:$x_num_col_dims),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Dequantises each channel of weights, or of a layer's result";
  let description = [{
    One list of scales runs along `quant_axis`. If a single second scale
    follows, the list runs along the axis `x_num_col_dims`.
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_QUANTIZE_TD
