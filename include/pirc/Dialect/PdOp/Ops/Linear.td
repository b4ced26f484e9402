// Matrix products, and the layers that are made of them.

#ifndef PIRC_DIALECT_PDOP_OPS_LINEAR_TD
#define PIRC_DIALECT_PDOP_OPS_LINEAR_TD

include "pirc/Dialect/PdOp/ComplexBase.td"
include "pirc/Dialect/PdOp/GradientBase.td"

class Pd_ProductOp<string mnemonic, Pd_Operand type, dag operands = (ins),
                   dag attrs = (ins), list<string> flagList = []>
    : Pd_LayerOp<mnemonic,
            !con((ins type:$x, Pd_Weights<type>:$y), operands,
                 (ins Pd_Bool<"false">:$transpose_x,
                      Pd_Bool<"false">:$transpose_y), attrs),
            flagList, "FusedMatmul", "::llvm::cast<::mlir::ShapedType>(getOut().getType()).getRank() - 1",
            "getTransposeY() ? -2 : -1"> {
  let ampNames = ["matmul", "matmul_v2"];
  let flopsPerElement = "2.0 * MatmulGeometry::of(*this).k";
}

def Pd_MatmulOp : Pd_ProductOp<"matmul", Pd_NumberOrComplex> {
  let summary = "The matrix product, with NumPy's rules for vectors and batches";
  let rule = "out = {x.dtype, MatmulGeometry::of(*this).outputShape}";
  let hasCanonicalizer = 1;
}

def Pd_FusedMatmulOp : Pd_ProductOp<"fused_matmul", Pd_Float,
    Pd_Addends, Pd_RetiredEpilogue, ["Internal"]> {
  let summary = "matmul with a bias and a residual";
  let rule = [{
    MatmulGeometry product = MatmulGeometry::of(*this);
    out = inferWithAddends(*this, product.outputShape, product.n);
  }];
  let inplace = [Pd_Alias<"out", "residual">];
}

def Pd_FusedAttentionOp : Pd_Op<"fused_attention",
    (ins Pd_Float:$q, Pd_Float:$k, Pd_Float:$v, Optional<Pd_Param>:$mask,
         Pd_F64<"1">:$scale, Pd_Choice<["BHSD", "BSHD"]>:$layout,
         Pd_I64<"0">:$heads, Pd_I64s<"{}">:$first_heads),
    (outs Pd_Result:$out), ["Internal"]> {
  let summary = "softmax(scale * q k^T + mask) v";
  let description = [{
    `layout` orders the batch, heads, sequence and depth of q, k, v and the
    result. The mask is [batch, head, query, key]. With `first_heads`, only
    `heads` heads of each of q, k and v count, so all three can be one tensor.
  }];
  let amp = "White";
  let flopsPerElement = "4.0 * AttentionGeometry(*this).keys";
}

def Pd_LinearV2Op : Pd_Op<"linear_v2",
    (ins Pd_Float:$input, Pd_Float:$weight, Pd_Float:$bias,
         Pd_Bool<"false">:$transpose_weight),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "input * weight + bias";
  let rule = [{
    MatmulGeometry product(input.shape, weight.shape, false, transposeWeight);
    out = {input.dtype, broadcastShapes(product.outputShape, bias.shape)};
  }];
  let amp = "White";
}

def Pd_BmmOp : Pd_Op<"bmm",
    (ins Pd_NumberOrComplex:$x, Pd_NumberOrComplex:$y),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The products of two batches of matrices";
  let rule = [{
    requireRank(x, 3, "x");
    requireRank(y, 3, "y");
    out = {x.dtype, MatmulGeometry(x.shape, y.shape, false, false).outputShape};
  }];
  let amp = "White";
}

def Pd_DotOp : Pd_Op<"dot",
    (ins Pd_NumberOrComplex:$x, Pd_NumberOrComplex:$y),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The inner products along the last axis";
  let rule = [{
    Dims shape = mergeShapes(x.shape, y.shape, "has inputs whose shapes");
    require(!shape.empty(), "needs vectors, not ", x);
    out = {x.dtype, shape.dropBack(1)};
  }];
}

def Pd_EinsumOp : Pd_Op<"einsum",
    (ins Variadic<Pd_NumberOrComplex>:$x, Pd_String<>:$equation),
    (outs Pd_Result:$out, Variadic<Pd_Result>:$inner_cache,
          Variadic<Pd_Result>:$xshape), ["Decomposed"]> {
  let summary = "Sums of products, in Einstein's notation";
  let description = [{
    Operands are contracted from left to right. The two lists, which Paddle
    keeps for the gradient, are of empty tensors.
  }];
  let amp = "White";
}

def Pd_RnnOp : Pd_Op<"rnn",
    (ins Pd_Float:$x, Variadic<Pd_Float>:$pre_state,
         Variadic<Pd_Float>:$weight_list, Optional<Pd_Index>:$sequence_length,
         Optional<Pd_TypeOf>:$dropout_state_in, Pd_F32<"0">:$dropout_prob,
         Pd_Bool<"false">:$is_bidirec, Pd_I32<"10">:$input_size,
         Pd_I32<"100">:$hidden_size, Pd_I32<"1">:$num_layers,
         Pd_Choice<["RNN_TANH", "RNN_RELU", "LSTM", "GRU"]>:$mode,
         Pd_I32<"0">:$seed, Pd_Bool<"false">:$is_test),
    (outs Pd_Result:$out, Pd_OptionalResult:$dropout_state_out,
          Variadic<Pd_Result>:$state, Pd_OptionalResult:$reserve),
    ["Decomposed"]> {
  let summary = "Layers of recurrent cells, over [time, batch, input]";
  let description = [{
    `weight_list` holds the input and hidden weights of each layer and
    direction, and then their biases. Dropout in training is refused.
  }];
}

def Pd_MvOp : Pd_Op<"mv",
    (ins Pd_Float:$x, Pd_Float:$vec),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The product of a matrix and a vector";
  let rule = [{
    requireRank(x, 2, "x");
    requireRank(vec, 1, "vec");
    out = {x.dtype, MatmulGeometry(x.shape, vec.shape, false, false).outputShape};
  }];
}

def Pd_AddmmOp : Pd_Op<"addmm",
    (ins Pd_Float:$input, Pd_Float:$x, Pd_Float:$y, Pd_F32<"1">:$beta,
         Pd_F32<"1">:$alpha),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "beta * input + alpha * the matrix product of x and y";
  let rule = [{
    requireRank(x, 2, "x");
    requireRank(y, 2, "y");
    out = {x.dtype, MatmulGeometry(x.shape, y.shape, false, false).outputShape};
    requireBroadcastable(input.shape, out.shape);
  }];
}

def Pd_BaddbmmOp : Pd_Op<"baddbmm",
    (ins Pd_Float:$input, Pd_Float:$x, Pd_Float:$y, Pd_F32<"1">:$beta,
         Pd_F32<"1">:$alpha),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "addmm for batches of matrices";
  let rule = [{
    requireRank(x, 3, "x");
    requireRank(y, 3, "y");
    out = {x.dtype, MatmulGeometry(x.shape, y.shape, false, false).outputShape};
    requireBroadcastable(input.shape, out.shape);
  }];
}

def Pd_FusedGemmEpilogueOp : Pd_Op<"fused_gemm_epilogue",
    (ins Pd_Float:$x, Pd_Float:$y, Pd_Float:$bias, Pd_Bool<"false">:$trans_x,
         Pd_Bool<"false">:$trans_y,
         Pd_Choice<["none", "relu", "gelu"]>:$activation),
    (outs Pd_Result:$out, Pd_OptionalResult:$reserve_space), ["Decomposed"]> {
  let summary = "An activation of x * y + bias; `gelu` is the one by tanh";
  let rule = [{
    requireRank(y, 2, "y");
    require(!transX || x.rank() == 2, "cannot transpose ", x);
    MatmulGeometry product(x.shape, y.shape, transX, transY);
    mergeShapes(bias.shape, {product.n}, "has a bias and rows whose shapes");
    out = {x.dtype, product.outputShape};
    setOptional(reserveSpace, {x.dtype, {0}});
  }];
}

def Pd_MultiDotOp : Pd_Op<"multi_dot", (ins Variadic<Pd_Float>:$x),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The product of a list of matrices";
}

def Pd_MatrixPowerOp : Pd_Op<"matrix_power", (ins Pd_Float:$x, Pd_I32<>:$n),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Each matrix to the power n; a negative n inverts it";
  let rule = [{
    requireAtLeast(Dims{n}, INT32_MIN, "n");
    out = {x.dtype, squareShape(x)};
  }];
}

def Pd_KronOp : Pd_Op<"kron", (ins Pd_Number:$x, Pd_Number:$y),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The Kronecker product: a copy of y, scaled, for each element of x";
}

def Pd_TraceOp : Pd_Op<"trace",
    (ins Pd_Number:$x, Pd_I32<"0">:$offset, Pd_I32<"0">:$axis1,
         Pd_I32<"1">:$axis2),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The sum of a diagonal of two axes";
  let rule = "out = {x.dtype, reducedShape(x.shape, Dims{axis1, axis2}, false)}";
}

def Pd_CrossOp : Pd_Op<"cross",
    (ins Pd_Number:$x, Pd_Number:$y, Pd_I32<"9">:$axis)> {
  let summary = "Cross products along an axis; for 9, the first of size 3";
  let rule = [{
    out = {x.dtype, mergeShapes(x.shape, y.shape, "has inputs whose shapes")};
    Dims sizes = out.shape;
    if (axis != kMaxRank && !sizes.empty())
      sizes = {sizes[normalizeAxis(axis, x.rank())]};
    require(sizes.contains(3) || sizes.contains(kDynamic),
            "needs vectors of 3 elements, not ", x);
  }];
}

def Pd_InverseOp : Pd_Op<"inverse", (ins Pd_Float:$x)> {
  let summary = "The inverse of each matrix; a singular one is an error";
  let rule = "out = {x.dtype, squareShape(x)}";
  let amp = "Black";
  let flopsPerElement = "4.0 * x.shape.back()";
}

def Pd_BilinearOp : Pd_Op<"bilinear",
    (ins Pd_Float:$x, Pd_Float:$y, Pd_Float:$weight, Optional<Pd_Float>:$bias),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "x[i] * weight[j] * y[i] + bias[j]";
}

def Pd_FlashAttnOp : Pd_Op<"flash_attn",
    (ins Pd_Float:$q, Pd_Float:$k, Pd_Float:$v,
         Optional<Pd_TypeOf>:$fixed_seed_offset, Optional<Pd_Float>:$attn_mask,
         Pd_F32<"0">:$dropout, Pd_Bool<"false">:$causal,
         Pd_Bool<"false">:$return_softmax, Pd_Bool<"false">:$is_test,
         Pd_String<[{""}]>:$rng_name),
    (outs Pd_Result:$out, Pd_OptionalResult:$softmax,
          Pd_OptionalResult:$softmax_lse, Pd_OptionalResult:$seed_offset),
    ["Decomposed"]> {
  let summary = "Attention over [batch, sequence, head, depth]";
  let description = [{
    Several heads of `q` may share one of `k` and `v`. Only `out` is produced.
    Dropout in training and `return_softmax` are refused. So is `causal` with
    more or fewer keys than queries, whose meaning has changed in Paddle.
  }];
}

def Pd_FusedSoftmaxMaskOp : Pd_Op<"fused_softmax_mask",
    (ins Pd_Float:$x, Pd_Param:$mask), (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "softmax(x + mask) along the last axis";
  let rule = "requireBroadcastable(mask.shape, x.shape); out = like(x)";
}

def Pd_FusedSoftmaxMaskUpperTriangleOp
    : Pd_Op<"fused_softmax_mask_upper_triangle", (ins Pd_Float:$x),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The softmax of each row of a matrix, up to the diagonal";
  let rule = "diagonalShape(x); out = like(x)";
}

def Pd_FusedRotaryPositionEmbeddingOp
    : Pd_Op<"fused_rotary_position_embedding",
    (ins Pd_Float:$q, Optional<Pd_Float>:$k, Optional<Pd_Float>:$v,
         Optional<Pd_Param>:$sin, Optional<Pd_Param>:$cos,
         Optional<Pd_Index>:$position_ids,
         Pd_Bool<"true">:$use_neox_rotary_style, Pd_Bool<"false">:$time_major,
         Pd_F32<"10000">:$rotary_emb_base),
    (outs Pd_Result:$out_q, Pd_OptionalResult:$out_k, Pd_OptionalResult:$out_v),
    ["Decomposed"]> {
  let summary = "Turns pairs of features by angles that depend on the position";
  let description = [{
    With `use_neox_rotary_style`, a pair is two neighbours; without it, one
    feature from each half.
  }];
}

def Pd_FusedBiasActOp : Pd_Op<"fused_bias_act",
    (ins Pd_Float:$x, Optional<Pd_Float>:$bias,
         Optional<Pd_Param>:$dequant_scales, Optional<Pd_Float>:$shift,
         Optional<Pd_Float>:$smooth,
         Pd_Choice<["gelu", "relu", "geglu", "swiglu"]>:$act_method,
         Pd_Choice<["default", "fp32", "fp16", "bf16"]>:$compute_dtype,
         Pd_F32<"-1">:$quant_scale, Pd_I32<"1">:$quant_round_type,
         Pd_F32<"127">:$quant_max_bound, Pd_F32<"-127">:$quant_min_bound),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "An activation of x + bias; a gated one halves the last axis";
  let description = [{
    Quantisation is refused, with its `dequant_scales`, `shift` and `smooth`.
    `compute_dtype` concerns only quantised input.
  }];
}

def Pd_AddmmGradOp
    : Pd_GradOp<Pd_AddmmOp, (ins $input, $x, $y, $out_grad),
                Pd_Gives<["input_grad", "x_grad", "y_grad"]>.results>;
def Pd_BmmGradOp : Pd_GradOfPairOp<Pd_BmmOp>;
def Pd_CrossGradOp : Pd_GradOfPairOp<Pd_CrossOp>;
def Pd_DotGradOp : Pd_GradOfPairOp<Pd_DotOp>;
def Pd_InverseGradOp : Pd_GradOfOutputOp<Pd_InverseOp>;
def Pd_LinearV2GradOp
    : Pd_GradOp<Pd_LinearV2Op, (ins $input, $weight, $bias, $out_grad),
                Pd_Gives<["input_grad", "weight_grad", "bias_grad"]>.results>;
def Pd_MvGradOp
    : Pd_GradOp<Pd_MvOp, (ins $x, $vec, $out_grad), Pd_Gives<["x_grad",
                "vec_grad"]>.results>;

def Pd_RnnGradOp
    : Pd_GradOp<Pd_RnnOp,
        (ins $x, $pre_state, $weight_list, $sequence_length, $out,
             Pd_MaybePassed:$dropout_state_out, Pd_MaybePassed:$reserve,
             Pd_MaybePassed:$out_grad, Variadic<Pd_Passed>:$state_grad),
        (outs Variadic<Pd_Result>:$gradients)> {
  let description = [{
    Paddle's three results are one list: for x, the states and the weights.
  }];
  let rule = [{
    require(gradients.size() == 1 + preState.size() + weightList.size(),
            "needs a result for x, and for each state and weight");
    std::ranges::transform(call.operands.first(gradients.size()),
                           gradients.begin(), like);
  }];
}
def Pd_EinsumGradOp
    : Pd_GradOp<Pd_EinsumOp, (ins Variadic<Pd_Passed>:$x,
                                  Variadic<Pd_Passed>:$inner_cache, $out_grad),
                (outs Variadic<Pd_Result>:$x_grad)>;

#endif // PIRC_DIALECT_PDOP_OPS_LINEAR_TD
