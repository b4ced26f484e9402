// Functions of several tensors, element by element, with broadcasting.

#ifndef PIRC_DIALECT_PDOP_OPS_BINARY_TD
#define PIRC_DIALECT_PDOP_OPS_BINARY_TD

include "pirc/Dialect/PdOp/ComplexBase.td"
include "pirc/Dialect/PdOp/GradientBase.td"

class Pd_BinaryOp<string mnemonic, Pd_Operand type>
    : Pd_Op<mnemonic, (ins type:$x, type:$y), (outs Pd_Result:$out),
            ["Elementwise"]>;

class Pd_ArithmeticOp<string mnemonic, Pd_Operand type = Pd_Real>
    : Pd_BinaryOp<mnemonic, type> {
  let rule = "out = {x.dtype, broadcastShapes(x.shape, y.shape)}";
  let inplace = [Pd_Alias<"out", "x">, Pd_Alias<"out", "y">];
}

class Pd_PredicateOp<string mnemonic, Pd_Operand type = Pd_Real>
    : Pd_BinaryOp<mnemonic, type> {
  let rule = "out = {DType::Bool, broadcastShapes(x.shape, y.shape)}";
}

def Pd_AddOp : Pd_ArithmeticOp<"add", Pd_Tensor>, Pd_Fusible<> {
  let summary = "x + y";
  let ampNames = ["elementwise_add"];
}

def Pd_SubtractOp : Pd_ArithmeticOp<"subtract", Pd_Tensor>, Pd_Fusible<> {
  let summary = "x - y";
  let ampNames = ["elementwise_sub"];
}

def Pd_MultiplyOp : Pd_ArithmeticOp<"multiply", Pd_Tensor>, Pd_Fusible<> {
  let summary = "x * y";
  let ampNames = ["elementwise_mul"];
}

def Pd_DivideOp : Pd_ArithmeticOp<"divide", Pd_NumberOrComplex>, Pd_Fusible<> {
  let summary = "x / y; integers round towards zero";
  let ampNames = ["elementwise_div"];
}

def Pd_FloorDivideOp : Pd_ArithmeticOp<"floor_divide", Pd_Number>, Pd_Fusible<> {
  let summary = "x / y, rounded down";
}

def Pd_RemainderOp : Pd_ArithmeticOp<"remainder", Pd_Number>, Pd_Fusible<> {
  let summary = "x mod y, with the sign of y";
}

def Pd_ElementwisePowOp
    : Pd_ArithmeticOp<"elementwise_pow", Pd_NumberOrComplex>, Pd_Fusible<> {
  let summary = "x to the power y";
}

def Pd_MaximumOp : Pd_ArithmeticOp<"maximum">, Pd_Fusible<> {
  let summary = "The larger of x and y; NaN if either is";
  let ampNames = ["elementwise_max"];
}

def Pd_MinimumOp : Pd_ArithmeticOp<"minimum">, Pd_Fusible<> {
  let summary = "The smaller of x and y; NaN if either is";
  let ampNames = ["elementwise_min"];
}

def Pd_ElementwisePreluOp : Pd_ArithmeticOp<"elementwise_prelu", Pd_Float>,
    Pd_Fusible<> {
  let summary = "x if x > 0, else x * y: prelu, with slopes that broadcast";
  let flags = ["Elementwise", "Internal"];
}

def Pd_BitwiseAndOp : Pd_ArithmeticOp<"bitwise_and", Pd_Integral> {
  let summary = "x & y";
}

def Pd_BitwiseOrOp : Pd_ArithmeticOp<"bitwise_or", Pd_Integral> {
  let summary = "x | y";
}

def Pd_EqualOp : Pd_PredicateOp<"equal", Pd_Tensor>, Pd_Fusible<> {
  let summary = "x == y";
}

def Pd_NotEqualOp : Pd_PredicateOp<"not_equal", Pd_Tensor>, Pd_Fusible<> {
  let summary = "x != y";
}

def Pd_LessThanOp : Pd_PredicateOp<"less_than">, Pd_Fusible<> {
  let summary = "x < y";
}

def Pd_LessEqualOp : Pd_PredicateOp<"less_equal">, Pd_Fusible<> {
  let summary = "x <= y";
}

def Pd_GreaterThanOp : Pd_PredicateOp<"greater_than">, Pd_Fusible<> {
  let summary = "x > y";
}

def Pd_GreaterEqualOp : Pd_PredicateOp<"greater_equal">, Pd_Fusible<> {
  let summary = "x >= y";
}

def Pd_LogicalAndOp : Pd_PredicateOp<"logical_and">, Pd_Fusible<> {
  let summary = "Whether both are nonzero";
}

def Pd_LogicalOrOp : Pd_PredicateOp<"logical_or">, Pd_Fusible<> {
  let summary = "Whether either is nonzero";
}

def Pd_WhereOp : Pd_Op<"where",
    (ins Pd_Mask:$condition, Pd_Tensor:$x, Pd_Tensor:$y),
    (outs Pd_Result:$out), ["Elementwise"]>, Pd_Fusible<> {
  let summary = "x where the condition holds, else y";
  let rule = [{
    Dims shape = broadcastShapes(x.shape, y.shape);
    out = {x.dtype, broadcastShapes(condition.shape, shape)};
  }];
  let inplace = [Pd_Alias<"out", "x">, Pd_Alias<"out", "y">];
  let mutations = [Pd_Alias<"out", "x">];
}

def Pd_AddNOp : Pd_Op<"add_n",
    (ins Variadic<Pd_NumberOrComplex>:$inputs),
    (outs Pd_Result:$out), ["Elementwise"]> {
  let summary = "The sum of tensors of one shape";
}

def Pd_Atan2Op : Pd_ArithmeticOp<"atan2", Pd_Float>, Pd_Fusible<> {
  let summary = "The angle of the point (y, x)";
}

def Pd_BitwiseXorOp : Pd_ArithmeticOp<"bitwise_xor", Pd_Integral> {
  let summary = "x ^ y";
}

def Pd_LogicalXorOp : Pd_PredicateOp<"logical_xor">, Pd_Fusible<> {
  let summary = "Whether just one is nonzero";
}

def Pd_MaskedFillOp : Pd_Op<"masked_fill",
    (ins Pd_Real:$x, Pd_Mask:$mask, Pd_Other:$value),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "value where the mask holds, else x";
  let rule = [{
    out = {x.dtype, broadcastShapes(x.shape, mask.shape)};
    requireBroadcastable(value.shape, out.shape);
  }];
}

def Pd_FmaxOp : Pd_ArithmeticOp<"fmax", Pd_Number>, Pd_Fusible<> {
  let summary = "The larger of x and y; NaN only if both are";
}

def Pd_FminOp : Pd_ArithmeticOp<"fmin", Pd_Number>, Pd_Fusible<> {
  let summary = "The smaller of x and y; NaN only if both are";
}

def Pd_CopysignOp : Pd_ArithmeticOp<"copysign"> {
  let summary = "The size of x, with the sign of y";
}

let flags = ["Decomposed"], inplace = []<Pd_Alias> in {
def Pd_HeavisideOp : Pd_ArithmeticOp<"heaviside", Pd_Number> {
  let summary = "1 if x > 0, y if x is 0, and else 0";
}

def Pd_TruncDivideOp : Pd_ArithmeticOp<"trunc_divide", Pd_Number> {
  let summary = "x / y, rounded towards zero";
}
}

class Pd_ShiftOp<string mnemonic> : Pd_Op<mnemonic,
    (ins Pd_Operand<"Data", "kInteger">:$x, Pd_Operand<"Data", "kInteger">:$y,
         Pd_Bool<"true">:$is_arithmetic),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let description = [{
    A negative y shifts all bits out.
  }];
  let rule = "out = {x.dtype, broadcastShapes(x.shape, y.shape)}";
}

def Pd_BitwiseLeftShiftOp : Pd_ShiftOp<"bitwise_left_shift"> {
  let summary = "x << y";
}

def Pd_BitwiseRightShiftOp : Pd_ShiftOp<"bitwise_right_shift"> {
  let summary = "x >> y; an arithmetic shift keeps the sign";
}

def Pd_LerpOp : Pd_Op<"lerp",
    (ins Pd_Float:$x, Pd_Float:$y, Pd_Float:$weight),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "x + weight * (y - x)";
  let rule = [{
    Dims shape = broadcastShapes(x.shape, y.shape);
    out = {x.dtype, broadcastShapes(shape, weight.shape)};
  }];
}

class Pd_CloseOp<string mnemonic, code reduction> : Pd_Op<mnemonic,
    (ins Pd_Real:$x, Pd_Real:$y, Pd_Scalar:$rtol, Pd_Scalar:$atol,
         Pd_Bool<"false">:$equal_nan),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let rule = [{
    requireElements(&rtol, 1, "rtol");
    requireElements(&atol, 1, "atol");
    out = {DType::Bool, mergeShapes(x.shape, y.shape, "has inputs whose shapes")};
  }] # reduction;
}

def Pd_IscloseOp : Pd_CloseOp<"isclose", ""> {
  let summary = "Whether |x - y| is at most atol + rtol * |y|";
}

def Pd_AllcloseOp : Pd_CloseOp<"allclose", "out.shape = {};"> {
  let summary = "Whether isclose holds everywhere";
}

def Pd_Atan2GradOp : Pd_GradOfPairOp<Pd_Atan2Op>;
def Pd_ElementwisePowGradOp : Pd_GradOfPairOp<Pd_ElementwisePowOp>;
def Pd_FmaxGradOp : Pd_GradOfPairOp<Pd_FmaxOp>;
def Pd_FminGradOp : Pd_GradOfPairOp<Pd_FminOp>;
def Pd_MaximumGradOp : Pd_GradOfPairOp<Pd_MaximumOp>;
def Pd_MinimumGradOp : Pd_GradOfPairOp<Pd_MinimumOp>;
def Pd_RemainderGradOp : Pd_GradOfPairOp<Pd_RemainderOp>;
def Pd_LerpGradOp
    : Pd_GradOp<Pd_LerpOp, (ins $x, $y, $weight, $out, $out_grad),
                Pd_Gives<["x_grad", "y_grad"]>.results>;
def Pd_MaskedFillGradOp
    : Pd_GradOp<Pd_MaskedFillOp, (ins $x, $mask, $value, $out_grad),
                Pd_Gives<["x_grad", "value_grad"]>.results>;
def Pd_WhereGradOp
    : Pd_GradOp<Pd_WhereOp, (ins $condition, $x, $y, $out_grad),
                Pd_Gives<["x_grad", "y_grad"]>.results>;

#endif // PIRC_DIALECT_PDOP_OPS_BINARY_TD
