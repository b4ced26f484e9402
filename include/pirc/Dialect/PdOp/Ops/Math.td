// Functions of one tensor, element by element.

#ifndef PIRC_DIALECT_PDOP_OPS_MATH_TD
#define PIRC_DIALECT_PDOP_OPS_MATH_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_AbsOp : Pd_UnaryOp<"abs", (ins), Pd_Number> {
  let summary = "Absolute value";
}

def Pd_SquareOp : Pd_UnaryOp<"square", (ins), Pd_Number> {
  let summary = "x * x";
  let amp = "BlackAtO1";
}

def Pd_SqrtOp : Pd_UnaryOp<"sqrt"> {
  let summary = "Square root";
}

def Pd_RsqrtOp : Pd_UnaryOp<"rsqrt"> {
  let summary = "1 / sqrt(x)";
  let amp = "BlackAtO1";
}

def Pd_ReciprocalOp : Pd_UnaryOp<"reciprocal"> {
  let summary = "1 / x";
  let amp = "BlackAtO1";
}

def Pd_ExpOp : Pd_UnaryOp<"exp"> {
  let summary = "e to the power x";
  let amp = "BlackAtO1";
}

def Pd_LogOp : Pd_UnaryOp<"log"> {
  let summary = "Natural logarithm";
  let amp = "BlackAtO1";
}

def Pd_SinOp : Pd_UnaryOp<"sin"> {
  let summary = "Sine";
}

def Pd_CosOp : Pd_UnaryOp<"cos"> {
  let summary = "Cosine";
}

def Pd_ErfOp : Pd_UnaryOp<"erf"> {
  let summary = "Error function";
}

def Pd_FloorOp : Pd_UnaryOp<"floor", (ins), Pd_Number> {
  let summary = "Rounds down";
}

def Pd_CeilOp : Pd_UnaryOp<"ceil", (ins), Pd_Number> {
  let summary = "Rounds up";
}

def Pd_PowOp : Pd_UnaryOp<"pow", (ins Pd_F64<"1">:$y), Pd_Number> {
  let summary = "x to the power y";
  let amp = "BlackAtO1";
}

def Pd_BitwiseNotOp : Pd_UnaryOp<"bitwise_not", (ins), Pd_Integral> {
  let summary = "Flips every bit";
}

def Pd_ScaleOp : Pd_UnaryOp<"scale",
    (ins Pd_Scalar:$scale, Pd_F64<"0">:$bias,
         Pd_Bool<"true">:$bias_after_scale), Pd_Real> {
  let summary = "scale * x + bias, or scale * (x + bias)";
  let description = [{
    The scalars are never rounded to 16 bits. For integer x they are truncated.
  }];
  let rule = [{
    requireElements(&scale, 1, "scale");
    out = like(x);
  }];
}

def Pd_ClipOp : Pd_UnaryOp<"clip",
    (ins Pd_Scalar:$min, Pd_Scalar:$max), Pd_Number> {
  let summary = "Limits x to [min, max]";
  let rule = [{
    requireElements(&min, 1, "min");
    requireElements(&max, 1, "max");
    out = like(x);
  }];
}

def Pd_IsnanOp : Pd_Op<"isnan",
    (ins Pd_Number:$x),
    (outs Pd_Result:$out), ["Elementwise"]> {
  let summary = "Whether x is NaN";
  let rule = "out = {DType::Bool, x.shape}";
}

def Pd_LogicalNotOp : Pd_Op<"logical_not",
    (ins Pd_Real:$x),
    (outs Pd_Result:$out), ["Elementwise"]> {
  let summary = "Whether x is zero";
  let rule = "out = {DType::Bool, x.shape}";
}

def Pd_CastOp : Pd_Op<"cast",
    (ins Pd_Other:$x, Pd_DType<>:$dtype),
    (outs Pd_Result:$out), ["Elementwise"]> {
  let summary = "Converts to another dtype";
  let description = [{
    Floats round to nearest even, and become integers by truncation.
  }];
  let rule = "out = {requireDType(dtype, kReal), x.shape}";
}

#endif // PIRC_DIALECT_PDOP_OPS_MATH_TD
