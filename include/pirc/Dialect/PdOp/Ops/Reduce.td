// Reductions and scans. An empty list of axes means all of them.

#ifndef PIRC_DIALECT_PDOP_OPS_REDUCE_TD
#define PIRC_DIALECT_PDOP_OPS_REDUCE_TD

include "pirc/Dialect/PdOp/ComplexBase.td"
include "pirc/Dialect/PdOp/GradientBase.td"

class Pd_ReduceOp<string mnemonic, Pd_Operand type = Pd_Real>
    : Pd_Op<mnemonic, (ins type:$x, Pd_ShapeArray:$axis,
                           Pd_Bool<"false">:$keepdim),
            (outs Pd_Result:$out), ["AlongAxis"]> {
  let rule = [{
    out = {x.dtype, reducedShape(x.shape, readDims(axis, "axis"), keepdim)};
  }];
  let ampNames = ["reduce_" # mnemonic];
}

class Pd_LogicalReduceOp<string mnemonic>
    : Pd_Op<mnemonic, (ins Pd_Real:$x, Pd_I64s<"{}">:$axis,
                           Pd_Bool<"false">:$keepdim)> {
  let rule = "out = {DType::Bool, reducedShape(x.shape, axis, keepdim)}";
}

class Pd_ArgReduceOp<string mnemonic>
    : Pd_Op<mnemonic, (ins Pd_Real:$x, Pd_ShapeScalar:$axis,
                           Pd_Bool<"false">:$keepdims,
                           Pd_Bool<"false">:$flatten, Pd_DType<"I64">:$dtype)> {
  let rule = [{
    Dims axes = flatten ? Dims{} : Dims{readInt(axis, "axis")};
    out = {requireDType(orElse(dtype, DType::I64), kIndex),
           reducedShape(x.shape, axes, keepdims)};
  }];
}

def Pd_SumOp : Pd_Op<"sum",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$axis, Pd_DType<"None">:$dtype,
         Pd_Bool<"false">:$keepdim),
    (outs Pd_Result:$out), ["AlongAxis"]> {
  let summary = "The sum over axes; i64 for bool and i32 unless dtype is set";
  let amp = "BlackAtO1";
  let ampNames = ["reduce_sum"];
  let usesCollectives = 1;
}

def Pd_MeanOp : Pd_ReduceOp<"mean", Pd_Tensor> {
  let summary = "The mean over axes";
  let amp = "BlackAtO1";
  let usesCollectives = 1;
}

def Pd_MaxOp : Pd_ReduceOp<"max"> {
  let summary = "The maximum over axes";
  let usesCollectives = 1;
}

def Pd_MinOp : Pd_ReduceOp<"min"> {
  let summary = "The minimum over axes";
  let usesCollectives = 1;
}

def Pd_ProdOp : Pd_Op<"prod",
    (ins Pd_Number:$x, Pd_ShapeArray:$axis, Pd_Bool<"false">:$keepdim,
         Pd_Bool<"false">:$reduce_all)> {
  let summary = "The product over axes";
  let rule = [{
    Dims axes = reduceAll ? Dims{} : readDims(axis, "axis");
    out = {x.dtype, reducedShape(x.shape, axes, keepdim)};
  }];
  let amp = "BlackAtO1";
  let ampNames = ["reduce_prod"];
}

def Pd_AllOp : Pd_LogicalReduceOp<"all"> {
  let summary = "Whether all elements are nonzero";
}

def Pd_AnyOp : Pd_LogicalReduceOp<"any"> {
  let summary = "Whether any element is nonzero";
}

def Pd_VarOp : Pd_Op<"var",
    (ins Pd_Float:$x, Pd_I64s<"{}">:$axis, Pd_Bool<"false">:$keepdim,
         Pd_Bool<"true">:$unbiased, Pd_F64<"1">:$correction)> {
  let summary = "The variance over axes";
  let description = [{
    The divisor is the count less `correction`, into which Paddle has already
    turned `unbiased`.
  }];
  let rule = "out = {x.dtype, reducedShape(x.shape, axis, keepdim)}";
  let amp = "BlackAtO1";
}

def Pd_SquaredL2NormOp : Pd_Op<"squared_l2_norm",
    (ins Pd_Float:$x)> {
  let summary = "The sum of squares, with the shape [1]";
  let rule = "out = {x.dtype, {1}}";
  let amp = "Black";
  let usesCollectives = 1;
}

def Pd_ArgmaxOp : Pd_ArgReduceOp<"argmax"> {
  let summary = "The first position of the maximum";
}

def Pd_ArgminOp : Pd_ArgReduceOp<"argmin"> {
  let summary = "The first position of the minimum";
}

def Pd_CumsumOp : Pd_Op<"cumsum",
    (ins Pd_NumberOrComplex:$x, Pd_Scalar:$axis, Pd_Bool<"false">:$flatten,
         Pd_Bool<"false">:$exclusive, Pd_Bool<"false">:$reverse)> {
  let summary = "Running sums along an axis";
  let rule = "out = {x.dtype, flatten ? Dims{x.numElements()} : x.shape}";
  let amp = "BlackAtO1";
  let usesCollectives = 1;
}

def Pd_SumLikeOp : Pd_Op<"sum_like",
    (ins Pd_Number:$x, Pd_TypeOf:$target),
    (outs Pd_Result:$out), ["Internal"]> {
  let summary = "Undoes broadcasting: sums x down to the shape of target";
  let rule = [{
    requireBroadcastable(target.shape, x.shape);
    out = {x.dtype, target.shape};
  }];
  let inplace = [Pd_Alias<"out", "x">];
  let amp = "BlackAtO1";
}

class Pd_ExtremumAliasOp<string mnemonic>
    : Pd_Op<mnemonic, (ins Pd_Real:$x, Pd_I64s<"{}">:$axis,
                           Pd_Bool<"false">:$keepdim),
            (outs Pd_Result:$out), ["Decomposed"]> {
  let rule = "out = {x.dtype, reducedShape(x.shape, axis, keepdim)}";
}

def Pd_AmaxOp : Pd_ExtremumAliasOp<"amax"> {
  let summary = "The maximum over axes";
}

def Pd_AminOp : Pd_ExtremumAliasOp<"amin"> {
  let summary = "The minimum over axes";
}

def Pd_MeanAllOp : Pd_Op<"mean_all",
    (ins Pd_Float:$x),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The mean of all elements";
  let rule = "out = {x.dtype, {}}";
}

def Pd_PNormOp : Pd_Op<"p_norm",
    (ins Pd_Float:$x, Pd_F32<"2">:$porder, Pd_I32<"-1">:$axis,
         Pd_F32<"1e-12">:$epsilon, Pd_Bool<"false">:$keepdim,
         Pd_Bool<"false">:$asvector)> {
  let summary = "The p-norm along an axis, or with asvector of all elements";
  let description = [{
    `epsilon` concerns only the gradient.
  }];
  let rule = [{
    out = {x.dtype,
           reducedShape(x.shape, asvector ? Dims{} : Dims{axis}, keepdim)};
  }];
  let amp = "BlackAtO1";
  let ampNames = ["pnorm"];
}

def Pd_LogsumexpOp : Pd_Op<"logsumexp",
    (ins Pd_Float:$x, Pd_I32s<"{}">:$axis, Pd_Bool<"false">:$keepdim,
         Pd_Bool<"false">:$reduce_all)> {
  let summary = "log(sum(exp(x))) over axes";
  let rule = [{
    out = {x.dtype, reducedShape(x.shape, reduceAll ? Ints() : axis, keepdim)};
  }];
}

def Pd_CumprodOp : Pd_Op<"cumprod",
    (ins Pd_Number:$x, Pd_I32<>:$dim, Pd_Bool<"false">:$exclusive,
         Pd_Bool<"false">:$reverse)> {
  let summary = "Running products along an axis";
  let rule = "normalizeAxis(dim, x.rank()); out = like(x)";
  let amp = "BlackAtO1";
}

def Pd_LogcumsumexpOp : Pd_Op<"logcumsumexp",
    (ins Pd_Float:$x, Pd_I32<"-1">:$axis, Pd_Bool<"false">:$flatten,
         Pd_Bool<"false">:$exclusive, Pd_Bool<"false">:$reverse)> {
  let summary = "log(cumsum(exp(x))) along an axis";
  let rule = [{
    out = {x.dtype, flatten ? Dims{x.numElements()} : x.shape};
    normalizeAxis(axis, out.rank());
  }];
}

class Pd_RunningExtremumOp<string mnemonic>
    : Pd_Op<mnemonic, (ins Pd_Number:$x, Pd_I32<"-1">:$axis,
                           Pd_DType<"I64">:$dtype),
            (outs Pd_Result:$out, Pd_Result:$indices)> {
  let rule = [{
    normalizeAxis(axis, x.rank());
    out = like(x);
    indices = {requireDType(dtype, kIndex), x.shape};
  }];
}

def Pd_CummaxOp : Pd_RunningExtremumOp<"cummax"> {
  let summary = "Running maxima along an axis, and their last positions";
}

def Pd_CumminOp : Pd_RunningExtremumOp<"cummin"> {
  let summary = "Running minima along an axis, and their last positions";
}

def Pd_ReduceAsOp : Pd_Op<"reduce_as", (ins Pd_Real:$x, Pd_TypeOf:$target),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Sums x down to the shape of target; i64 for bool and i32";
  let rule = [{
    requireBroadcastable(target.shape, x.shape);
    bool widens = x.dtype == DType::Bool || x.dtype == DType::I32;
    out = {widens ? DType::I64 : x.dtype, target.shape};
  }];
}

def Pd_RenormOp : Pd_Op<"renorm",
    (ins Pd_Float:$x, Pd_F32<>:$p, Pd_I32<>:$axis, Pd_F32<>:$max_norm),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Scales each slice of an axis down to a p-norm of max_norm";
  let rule = [{
    require(x.rank() > 0, "needs slices, not ", x);
    normalizeAxis(axis, x.rank());
    out = like(x);
  }];
}

def Pd_FrobeniusNormOp : Pd_Op<"frobenius_norm",
    (ins Pd_Float:$x, Pd_ShapeArray:$axis, Pd_Bool<"false">:$keep_dim,
         Pd_Bool<"false">:$reduce_all),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The root of the sum of squares over axes";
  let rule = [{
    Dims axes = reduceAll ? Dims{} : readDims(axis, "axis");
    out = {x.dtype, reducedShape(x.shape, axes, keepDim)};
  }];
}

def Pd_DistOp : Pd_Op<"dist",
    (ins Pd_Float:$x, Pd_Float:$y, Pd_F32<"2">:$p),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The p-norm of all of x - y";
  let rule = "broadcastShapes(x.shape, y.shape); out = {x.dtype, {}}";
}

def Pd_EqualAllOp : Pd_Op<"equal_all",
    (ins Pd_Real:$x, Pd_Real:$y),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Whether x and y have the same shape and elements";
  let rule = "out = {DType::Bool, {}}";
}

def Pd_IsEmptyOp : Pd_Op<"is_empty",
    (ins Pd_TypeOf:$x),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Whether x has no elements";
  let rule = "out = {DType::Bool, {}}";
}

def Pd_AmaxGradOp
    : Pd_GradOp<Pd_AmaxOp, (ins $x, $out, $out_grad), extra=Pd_ReduceAll>;
def Pd_AminGradOp
    : Pd_GradOp<Pd_AminOp, (ins $x, $out, $out_grad), extra=Pd_ReduceAll>;
def Pd_MaxGradOp
    : Pd_GradOp<Pd_MaxOp, (ins $x, $out, $out_grad, $axis), extra=Pd_ReduceAll>;
def Pd_MinGradOp
    : Pd_GradOp<Pd_MinOp, (ins $x, $out, $out_grad, $axis), extra=Pd_ReduceAll>;
def Pd_CumprodGradOp : Pd_GradOp<Pd_CumprodOp, (ins $x, $out, $out_grad)>;
def Pd_LogsumexpGradOp : Pd_GradOp<Pd_LogsumexpOp, (ins $x, $out, $out_grad)>;
def Pd_PNormGradOp : Pd_GradOp<Pd_PNormOp, (ins $x, $out, $out_grad)>;
def Pd_CumsumGradOp : Pd_GradOp<Pd_CumsumOp, (ins $x, $out_grad, $axis)>;
def Pd_DistGradOp
    : Pd_GradOp<Pd_DistOp, (ins $x, $y, $out, $out_grad), Pd_Gives<["x_grad",
                "y_grad"]>.results>;
def Pd_FrobeniusNormGradOp
    : Pd_GradOp<Pd_FrobeniusNormOp, (ins $x, $out, $out_grad, $axis)>;
def Pd_ProdGradOp : Pd_GradOp<Pd_ProdOp, (ins $x, $out, $out_grad, $axis)>;
def Pd_MeanAllGradOp : Pd_GradOfInputOp<Pd_MeanAllOp>;

#endif // PIRC_DIALECT_PDOP_OPS_REDUCE_TD
