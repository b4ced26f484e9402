// Gradient ops with shape rules of their own. The others stand beside their
// forward ops; GradientBase.td says how they are named.

#ifndef PIRC_DIALECT_PDOP_OPS_GRADIENT_TD
#define PIRC_DIALECT_PDOP_OPS_GRADIENT_TD

include "pirc/Dialect/PdOp/GradientBase.td"

defvar Pd_GradFlags = ["Decomposed", "IsGradient"];

class Pd_BinaryGradOp<string mnemonic, dag extra = (ins)>
    : Pd_Op<mnemonic,
            !con((ins Pd_Float:$x, Pd_Float:$y), extra,
                 (ins Pd_Float:$out_grad, Pd_I32<"-1">:$axis)),
            (outs Pd_OptionalResult:$x_grad, Pd_OptionalResult:$y_grad),
            Pd_GradFlags> {
  let rule = [{
    require(axis == -1, "does not support axis = ", axis, ", only -1");
    setOptional(xGrad, x);
    setOptional(yGrad, y);
  }];
}

class Pd_ActivationGradOp<string mnemonic>
    : Pd_Op<mnemonic, (ins Pd_Float:$out, Pd_Float:$out_grad),
            (outs Pd_Result:$x_grad), Pd_GradFlags> {
  let rule = [{
    xGrad = {out.dtype, mergeShapes(out.shape, outGrad.shape, "shapes")};
  }];
  let mutations = [Pd_Alias<"x_grad", "out_grad">];
}

class Pd_ReduceGradOp<string mnemonic>
    : Pd_Op<mnemonic,
            (ins Pd_TypeOf:$x, Pd_Float:$out_grad, Pd_ShapeArray:$axis,
                 Pd_Bool<"false">:$keepdim, Pd_Bool<"false">:$reduce_all),
            (outs Pd_Result:$x_grad), Pd_GradFlags> {
  let rule = [{
    Dims axes = reduceAll ? Dims{} : readDims(axis, "axis");
    int64_t count = reducedShape(x.shape, axes, keepdim).product();
    requireElements(&outGrad, count, "out_grad");
    xGrad = {requireDType(x.dtype, kFloat), x.shape};
  }];
}

def Pd_AddGradOp : Pd_BinaryGradOp<"add_grad"> {
  let summary = "The gradient of add";
}

def Pd_SubtractGradOp : Pd_BinaryGradOp<"subtract_grad"> {
  let summary = "The gradient of subtract";
}

def Pd_MultiplyGradOp : Pd_BinaryGradOp<"multiply_grad"> {
  let summary = "The gradient of multiply";
}

def Pd_DivideGradOp : Pd_BinaryGradOp<"divide_grad", (ins Pd_Float:$out)> {
  let summary = "The gradient of divide";
}

def Pd_ReluGradOp : Pd_ActivationGradOp<"relu_grad"> {
  let summary = "The gradient of relu";
}

def Pd_SigmoidGradOp : Pd_ActivationGradOp<"sigmoid_grad"> {
  let summary = "The gradient of sigmoid";
}

def Pd_TanhGradOp : Pd_ActivationGradOp<"tanh_grad"> {
  let summary = "The gradient of tanh";
}

def Pd_SumGradOp : Pd_ReduceGradOp<"sum_grad"> {
  let summary = "The gradient of sum";
}

def Pd_MeanGradOp : Pd_ReduceGradOp<"mean_grad"> {
  let summary = "The gradient of mean";
}

def Pd_MatmulGradOp : Pd_Op<"matmul_grad",
    (ins Pd_Float:$x, Pd_Float:$y, Pd_Float:$out_grad,
         Pd_Bool<"false">:$transpose_x, Pd_Bool<"false">:$transpose_y),
    (outs Pd_OptionalResult:$x_grad, Pd_OptionalResult:$y_grad),
    Pd_GradFlags> {
  let summary = "The gradient of matmul";
  let rule = "setOptional(xGrad, x); setOptional(yGrad, y)";
  let amp = "White";
}

def Pd_ReshapeGradOp : Pd_Op<"reshape_grad",
    (ins Pd_TypeOf:$x, Pd_Tensor:$out_grad),
    (outs Pd_Result:$x_grad), Pd_GradFlags> {
  let summary = "The gradient of reshape";
  let rule = "xGrad = {outGrad.dtype, x.shape}";
}

def Pd_TransposeGradOp : Pd_Op<"transpose_grad",
    (ins Pd_Tensor:$out_grad, Pd_I32s<>:$perm),
    (outs Pd_Result:$x_grad), Pd_GradFlags> {
  let summary = "The gradient of transpose";
}

def Pd_SquaredL2NormGradOp : Pd_Op<"squared_l2_norm_grad",
    (ins Pd_Float:$x, Pd_Float:$out_grad),
    (outs Pd_Result:$x_grad), Pd_GradFlags> {
  let summary = "The gradient of squared_l2_norm";
  let rule = [{
    requireElements(&outGrad, 1, "out_grad");
    xGrad = like(x);
  }];
}

def Pd_SoftmaxGradOp : Pd_Op<"softmax_grad",
    (ins Pd_Float:$out, Pd_Float:$out_grad, Pd_I32<"-1">:$axis),
    (outs Pd_Result:$x_grad), Pd_GradFlags> {
  let summary = "The gradient of softmax";
  let rule = [{
    normalizeAxis(axis, out.rank());
    xGrad = {out.dtype, mergeShapes(out.shape, outGrad.shape, "shapes")};
  }];
  let amp = "BlackAtO1";
}

def Pd_ArgsortGradOp : Pd_Op<"argsort_grad",
    (ins Pd_Index:$indices, Pd_TypeOf:$x, Pd_Number:$out_grad,
         Pd_I32<"-1">:$axis, Pd_Bool<"false">:$descending,
         Pd_Bool<"false">:$stable),
    (outs Pd_Result:$x_grad), Pd_GradFlags> {
  let summary = "The gradient of argsort";
}

def Pd_AffineGridGradOp : Pd_Op<"affine_grid_grad",
    (ins Pd_TypeOf:$input, Pd_Float:$output_grad, Pd_ShapeArray:$output_shape,
         Pd_Bool<"true">:$align_corners),
    (outs Pd_Result:$input_grad), ["IsGradient"]> {
  let summary = "The gradient of affine_grid";
  let amp = "Black";
}

def Pd_InstanceNormGradOp : Pd_Op<"instance_norm_grad",
    (ins Pd_Float:$x, Optional<Pd_Param>:$scale, Optional<Pd_TypeOf>:$bias,
         Pd_Param:$saved_mean, Pd_Param:$saved_variance, Pd_Float:$y_grad,
         Pd_F32<"1e-5">:$epsilon),
    (outs Pd_OptionalResult:$x_grad, Pd_OptionalResult:$scale_grad,
          Pd_OptionalResult:$bias_grad), Pd_GradFlags> {
  let summary = "The gradient of instance_norm";
}

def Pd_LayerNormGradOp : Pd_Op<"layer_norm_grad",
    (ins Pd_Float:$x, Optional<Pd_Param>:$scale, Optional<Pd_TypeOf>:$bias,
         Pd_Param:$mean, Pd_Param:$variance, Pd_Float:$out_grad,
         Pd_F32<"1e-5">:$epsilon, Pd_I32<"1">:$begin_norm_axis),
    (outs Pd_OptionalResult:$x_grad, Pd_OptionalResult:$scale_grad,
          Pd_OptionalResult:$bias_grad), Pd_GradFlags> {
  let summary = "The gradient of layer_norm";
  let amp = "BlackAtO1";
}

def Pd_CrossEntropyWithSoftmaxGradOp
    : Pd_Op<"cross_entropy_with_softmax_grad",
    (ins Pd_Other:$label, Pd_Float:$softmax, Pd_Float:$loss_grad,
         Pd_Bool<"false">:$soft_label, Pd_Bool<"true">:$use_softmax,
         Pd_Bool<"true">:$numeric_stable_mode, Pd_I32<"-100">:$ignore_index,
         Pd_I32<"-1">:$axis),
    (outs Pd_Result:$input_grad), Pd_GradFlags> {
  let summary = "The gradient of cross_entropy_with_softmax";
  let amp = "Black";
  let mutations = [Pd_Alias<"input_grad", "softmax">];
}

def Pd_ReluDoubleGradOp
    : Pd_DoubleGradOp<Pd_ReluGradOp, (ins $out, $x_grad_grad2),
                ["out_grad_grad2"]>;
def Pd_SigmoidDoubleGradOp : Pd_DoubleGradOfOutputOp<Pd_SigmoidGradOp>;
def Pd_TanhDoubleGradOp : Pd_DoubleGradOfOutputOp<Pd_TanhGradOp>;
def Pd_SigmoidTripleGradOp : Pd_TripleGradOfOutputOp<Pd_SigmoidDoubleGradOp>;
def Pd_TanhTripleGradOp : Pd_TripleGradOfOutputOp<Pd_TanhDoubleGradOp>;
def Pd_ReshapeDoubleGradOp
    : Pd_DoubleGradOp<Pd_ReshapeGradOp, (ins $out_grad, $x_grad_grad2),
                ["out_grad_grad2"]>;
def Pd_AddDoubleGradOp
    : Pd_DoubleGradOp<Pd_AddGradOp, (ins $y, $out_grad,
                Pd_MaybePassed:$x_grad_grad2, Pd_MaybePassed:$y_grad_grad2),
                ["out_grad_grad2"]>;
def Pd_SubtractDoubleGradOp
    : Pd_DoubleGradOp<Pd_SubtractGradOp, (ins $y, $out_grad,
                Pd_MaybePassed:$x_grad_grad2, Pd_MaybePassed:$y_grad_grad2),
                ["out_grad_grad2"]>;
def Pd_AddTripleGradOp
    : Pd_TripleGradOp<Pd_AddDoubleGradOp, (ins Pd_MaybePassed:$x_grad_grad2,
                Pd_MaybePassed:$y_grad_grad2, $out_grad_grad2_grad3),
                ["x_grad_grad2_grad3", "y_grad_grad2_grad3"]>;
def Pd_DivideDoubleGradOp
    : Pd_DoubleGradOp<Pd_DivideGradOp, (ins $y, $out, $out_grad,
                Pd_MaybePassed:$x_grad, Pd_MaybePassed:$x_grad_grad2,
                Pd_MaybePassed:$y_grad_grad2), ["y_grad2", "out_grad2",
                "out_grad_grad2"]>;
def Pd_MatmulDoubleGradOp
    : Pd_DoubleGradOp<Pd_MatmulGradOp, (ins $x, $y, $out_grad,
                Pd_MaybePassed:$x_grad_grad2, Pd_MaybePassed:$y_grad_grad2),
                ["x_grad2", "y_grad2", "out_grad_grad2"]>;
def Pd_MultiplyDoubleGradOp
    : Pd_DoubleGradOp<Pd_MultiplyGradOp, (ins $x, $y, $out_grad,
                Pd_MaybePassed:$x_grad_grad2, Pd_MaybePassed:$y_grad_grad2),
                ["x_grad2", "y_grad2", "out_grad_grad2"]>;
def Pd_MatmulTripleGradOp
    : Pd_TripleGradOp<Pd_MatmulDoubleGradOp, (ins $x, $y, $out_grad,
                Pd_MaybePassed:$x_grad_grad2, Pd_MaybePassed:$y_grad_grad2,
                Pd_MaybePassed:$x_grad2_grad3, Pd_MaybePassed:$y_grad2_grad3,
                Pd_MaybePassed:$out_grad_grad2_grad3), ["x_grad3", "y_grad3",
                "out_grad_grad3", "x_grad_grad2_grad3", "y_grad_grad2_grad3"]>;
def Pd_MultiplyTripleGradOp
    : Pd_TripleGradOp<Pd_MultiplyDoubleGradOp, (ins $x, $y, $out_grad,
                Pd_MaybePassed:$x_grad_grad2, Pd_MaybePassed:$y_grad_grad2,
                Pd_MaybePassed:$x_grad2_grad3, Pd_MaybePassed:$y_grad2_grad3,
                Pd_MaybePassed:$out_grad_grad2_grad3), ["x_grad3", "y_grad3",
                "out_grad_grad3", "x_grad_grad2_grad3", "y_grad_grad2_grad3"]>;

#endif // PIRC_DIALECT_PDOP_OPS_GRADIENT_TD
