// Functions of one tensor, element by element.

#ifndef PIRC_DIALECT_PDOP_OPS_MATH_TD
#define PIRC_DIALECT_PDOP_OPS_MATH_TD

include "pirc/Dialect/PdOp/ComplexBase.td"
include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_AbsOp : Pd_UnaryOp<"abs", (ins), Pd_NumberOrComplex>, Pd_Fusible<> {
  let summary = "Absolute value";
  let rule = "out = {partType(x.dtype), x.shape}";
}

def Pd_SquareOp : Pd_UnaryOp<"square", (ins), Pd_NumberOrComplex>, Pd_Fusible<> {
  let summary = "x * x";
  let amp = "BlackAtO1";
}

def Pd_SqrtOp : Pd_UnaryOp<"sqrt", (ins), Pd_FloatOrComplex>, Pd_Fusible<> {
  let summary = "Square root";
}

def Pd_RsqrtOp : Pd_UnaryOp<"rsqrt">, Pd_Fusible<> {
  let summary = "1 / sqrt(x)";
  let amp = "BlackAtO1";
}

def Pd_ReciprocalOp : Pd_UnaryOp<"reciprocal", (ins), Pd_FloatOrComplex>,
    Pd_Fusible<> {
  let summary = "1 / x";
  let amp = "BlackAtO1";
}

def Pd_ExpOp : Pd_UnaryOp<"exp", (ins), Pd_FloatOrComplex>, Pd_Fusible<> {
  let summary = "e to the power x";
  let amp = "BlackAtO1";
}

def Pd_LogOp : Pd_UnaryOp<"log", (ins), Pd_FloatOrComplex>, Pd_Fusible<> {
  let summary = "Natural logarithm";
  let amp = "BlackAtO1";
}

def Pd_SinOp : Pd_UnaryOp<"sin", (ins), Pd_FloatOrComplex>, Pd_Fusible<> {
  let summary = "Sine";
}

def Pd_CosOp : Pd_UnaryOp<"cos", (ins), Pd_FloatOrComplex>, Pd_Fusible<> {
  let summary = "Cosine";
}

def Pd_ErfOp : Pd_UnaryOp<"erf">, Pd_Fusible<> {
  let summary = "Error function";
}

def Pd_FloorOp : Pd_UnaryOp<"floor", (ins), Pd_Number>, Pd_Fusible<> {
  let summary = "Rounds down";
}

def Pd_CeilOp : Pd_UnaryOp<"ceil", (ins), Pd_Number>, Pd_Fusible<> {
  let summary = "Rounds up";
}

def Pd_PowOp : Pd_UnaryOp<"pow", (ins Pd_F64<"1">:$y), Pd_NumberOrComplex>,
    Pd_Fusible<> {
  let summary = "x to the power y";
  let amp = "BlackAtO1";
}

def Pd_BitwiseNotOp : Pd_UnaryOp<"bitwise_not", (ins), Pd_Integral> {
  let summary = "Flips every bit";
}

def Pd_ScaleOp : Pd_UnaryOp<"scale",
    (ins Pd_Scalar:$scale, Pd_F64<"0">:$bias,
         Pd_Bool<"true">:$bias_after_scale), Pd_Tensor>, Pd_Fusible<> {
  let summary = "scale * x + bias, or scale * (x + bias)";
  let description = [{
    The scalars are never rounded to 16 bits. For integer x they are truncated.
  }];
  let rule = [{
    requireElements(&scale, 1, "scale");
    out = like(x);
  }];
  let hasFolder = 1;
}

def Pd_ClipOp : Pd_UnaryOp<"clip",
    (ins Pd_Scalar:$min, Pd_Scalar:$max), Pd_Number>,
    Pd_Fusible<"min.data && max.data && loadFloat(min) <= loadFloat(max)"> {
  let summary = "Limits x to [min, max]";
  let rule = [{
    requireElements(&min, 1, "min");
    requireElements(&max, 1, "max");
    out = like(x);
  }];
}

class Pd_TestOp<string mnemonic, Pd_Operand type>
    : Pd_Op<mnemonic, (ins type:$x), (outs Pd_Result:$out), ["Elementwise"]> {
  let rule = "out = {DType::Bool, x.shape}";
}

def Pd_IsnanOp : Pd_TestOp<"isnan", Pd_Number>, Pd_Fusible<> {
  let summary = "Whether x is NaN";
}

def Pd_LogicalNotOp : Pd_TestOp<"logical_not", Pd_Real>, Pd_Fusible<> {
  let summary = "Whether x is zero";
}

def Pd_CastOp : Pd_Op<"cast",
    (ins Pd_Operand<"Other", "kAnyDType">:$x, Pd_DType<>:$dtype),
    (outs Pd_Result:$out), ["Elementwise"]>,
    Pd_Fusible<[{kFloat.contains(x.dtype) ? computeType(x.dtype) == computeType(dtype)
                                        : dtype == DType::F32}]> {
  let summary = "Converts to another dtype";
  let description = [{
    Floats round to nearest even, and become integers by truncation. A complex
    number becomes a real one by its real part, and a bool by both.
  }];
  let rule = "out = {requireDType(dtype, kAnyDType), x.shape}";
  let hasFolder = 1;
}

def Pd_TanOp : Pd_UnaryOp<"tan">, Pd_Fusible<> {
  let summary = "Tangent";
  let amp = "BlackAtO1";
}

def Pd_AsinOp : Pd_UnaryOp<"asin">, Pd_Fusible<> {
  let summary = "Arcsine";
  let amp = "BlackAtO1";
}

def Pd_AcosOp : Pd_UnaryOp<"acos">, Pd_Fusible<> {
  let summary = "Arccosine";
  let amp = "BlackAtO1";
}

def Pd_AtanOp : Pd_UnaryOp<"atan">, Pd_Fusible<> {
  let summary = "Arctangent";
}

def Pd_Expm1Op : Pd_UnaryOp<"expm1">, Pd_Fusible<> {
  let summary = "exp(x) - 1";
  let amp = "BlackAtO1";
}

def Pd_Log1pOp : Pd_UnaryOp<"log1p">, Pd_Fusible<> {
  let summary = "log(1 + x)";
}

def Pd_Log2Op : Pd_UnaryOp<"log2">, Pd_Fusible<> {
  let summary = "Logarithm to base 2";
  let amp = "BlackAtO1";
}

def Pd_Log10Op : Pd_UnaryOp<"log10">, Pd_Fusible<> {
  let summary = "Logarithm to base 10";
  let amp = "BlackAtO1";
}

def Pd_SignOp : Pd_UnaryOp<"sign", (ins), Pd_Number>, Pd_Fusible<> {
  let summary = "-1, 0 or 1";
}

def Pd_RoundOp : Pd_UnaryOp<"round", (ins Pd_I32<"0">:$decimals), Pd_Number>,
    Pd_Fusible<"decimals == 0"> {
  let summary = "Rounds to a number of decimals; halves go to even";
  let description = [{
    Paddle's `rint` imports as this.
  }];
}

def Pd_IncrementOp
    : Pd_UnaryOp<"increment", (ins Pd_F32<"1">:$value), Pd_Number>, Pd_Fusible<> {
  let summary = "x + value";
}

def Pd_IsinfOp : Pd_TestOp<"isinf", Pd_Number>, Pd_Fusible<> {
  let summary = "Whether x is infinite";
}

def Pd_IsfiniteOp : Pd_TestOp<"isfinite", Pd_Number>, Pd_Fusible<> {
  let summary = "Whether x is neither infinite nor NaN";
}

def Pd_SinhOp : Pd_UnaryOp<"sinh">, Pd_Fusible<> {
  let summary = "Hyperbolic sine";
  let amp = "BlackAtO1";
}

def Pd_CoshOp : Pd_UnaryOp<"cosh">, Pd_Fusible<> {
  let summary = "Hyperbolic cosine";
  let amp = "BlackAtO1";
}

def Pd_AsinhOp : Pd_UnaryOp<"asinh">, Pd_Fusible<> {
  let summary = "Inverse hyperbolic sine";
}

def Pd_AcoshOp : Pd_UnaryOp<"acosh">, Pd_Fusible<> {
  let summary = "Inverse hyperbolic cosine";
}

def Pd_AtanhOp : Pd_UnaryOp<"atanh">, Pd_Fusible<> {
  let summary = "Inverse hyperbolic tangent";
}

def Pd_TruncOp : Pd_Op<"trunc",
    (ins Pd_Number:$input),
    (outs Pd_Result:$out), ["Elementwise"]>, Pd_Fusible<> {
  let summary = "Rounds towards zero";
  let rule = "out = like(input)";
  let inplace = [Pd_Alias<"out", "input">];
}

def Pd_RoundAwayOp : Pd_UnaryOp<"round_away">, Pd_Fusible<> {
  let summary = "Rounds to a whole number; halves go away from zero";
  let flags = ["Elementwise", "Internal"];
}

def Pd_AbsGradOp : Pd_GradOfInputOp<Pd_AbsOp>;
def Pd_AcosGradOp : Pd_GradOfInputOp<Pd_AcosOp>;
def Pd_AcoshGradOp : Pd_GradOfInputOp<Pd_AcoshOp>;
def Pd_AsinGradOp : Pd_GradOfInputOp<Pd_AsinOp>;
def Pd_AsinhGradOp : Pd_GradOfInputOp<Pd_AsinhOp>;
def Pd_AtanGradOp : Pd_GradOfInputOp<Pd_AtanOp>;
def Pd_AtanhGradOp : Pd_GradOfInputOp<Pd_AtanhOp>;
def Pd_CosGradOp : Pd_GradOfInputOp<Pd_CosOp>;
def Pd_CoshGradOp : Pd_GradOfInputOp<Pd_CoshOp>;
def Pd_ErfGradOp : Pd_GradOfInputOp<Pd_ErfOp>;
def Pd_LogGradOp : Pd_GradOfInputOp<Pd_LogOp>;
def Pd_Log10GradOp : Pd_GradOfInputOp<Pd_Log10Op>;
def Pd_Log1pGradOp : Pd_GradOfInputOp<Pd_Log1pOp>;
def Pd_Log2GradOp : Pd_GradOfInputOp<Pd_Log2Op>;
def Pd_PowGradOp : Pd_GradOfInputOp<Pd_PowOp>;
def Pd_SinGradOp : Pd_GradOfInputOp<Pd_SinOp>;
def Pd_SinhGradOp : Pd_GradOfInputOp<Pd_SinhOp>;
def Pd_SquareGradOp : Pd_GradOfInputOp<Pd_SquareOp>;
def Pd_TanGradOp : Pd_GradOfInputOp<Pd_TanOp>;
def Pd_ExpGradOp : Pd_GradOfOutputOp<Pd_ExpOp>;
def Pd_Expm1GradOp : Pd_GradOfOutputOp<Pd_Expm1Op>;
def Pd_ReciprocalGradOp : Pd_GradOfOutputOp<Pd_ReciprocalOp>;
def Pd_RsqrtGradOp : Pd_GradOfOutputOp<Pd_RsqrtOp>;
def Pd_SqrtGradOp : Pd_GradOfOutputOp<Pd_SqrtOp>;
def Pd_CeilGradOp : Pd_GradOp<Pd_CeilOp, (ins $out_grad)>;
def Pd_FloorGradOp : Pd_GradOp<Pd_FloorOp, (ins $out_grad)>;
def Pd_RoundGradOp : Pd_GradOp<Pd_RoundOp, (ins $out_grad)>;
def Pd_TruncGradOp
    : Pd_GradOp<Pd_TruncOp, (ins $out_grad), Pd_Gives<["input_grad"]>.results>;
def Pd_ClipGradOp : Pd_GradOp<Pd_ClipOp, (ins $x, $out_grad, $min, $max)>;
def Pd_CosDoubleGradOp : Pd_DoubleGradOfInputOp<Pd_CosGradOp>;
def Pd_LogDoubleGradOp : Pd_DoubleGradOfInputOp<Pd_LogGradOp>;
def Pd_PowDoubleGradOp : Pd_DoubleGradOfInputOp<Pd_PowGradOp>;
def Pd_SinDoubleGradOp : Pd_DoubleGradOfInputOp<Pd_SinGradOp>;
def Pd_SquareDoubleGradOp : Pd_DoubleGradOfInputOp<Pd_SquareGradOp>;
def Pd_ExpDoubleGradOp : Pd_DoubleGradOfOutputOp<Pd_ExpGradOp>;
def Pd_AbsDoubleGradOp
    : Pd_DoubleGradOp<Pd_AbsGradOp, (ins $x, $x_grad_grad2), ["out_grad_grad2"]>;
def Pd_ClipDoubleGradOp
    : Pd_DoubleGradOp<Pd_ClipGradOp, (ins $x, $x_grad_grad2, $min, $max),
                ["out_grad_grad2"]>;
def Pd_SqrtDoubleGradOp
    : Pd_DoubleGradOp<Pd_SqrtGradOp, (ins $out, $x_grad, $x_grad_grad2),
                ["out_grad2", "out_grad_grad2"]>;
def Pd_CosTripleGradOp : Pd_TripleGradOfInputOp<Pd_CosDoubleGradOp>;
def Pd_PowTripleGradOp : Pd_TripleGradOfInputOp<Pd_PowDoubleGradOp>;
def Pd_SinTripleGradOp : Pd_TripleGradOfInputOp<Pd_SinDoubleGradOp>;

#endif // PIRC_DIALECT_PDOP_OPS_MATH_TD
