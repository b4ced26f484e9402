// Matrix products.

#ifndef PIRC_DIALECT_PDOP_OPS_LINEAR_TD
#define PIRC_DIALECT_PDOP_OPS_LINEAR_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

class Pd_ProductOp<string mnemonic, Pd_Operand type, dag operands = (ins),
                   dag attrs = (ins), list<string> flagList = []>
    : Pd_Op<mnemonic,
            !con((ins type:$x, type:$y), operands,
                 (ins Pd_Bool<"false">:$transpose_x,
                      Pd_Bool<"false">:$transpose_y), attrs),
            (outs Pd_Result:$out), flagList> {
  let amp = "White";
  let ampNames = ["matmul", "matmul_v2"];
  let flopsPerElement = "2.0 * MatmulGeometry::of(*this).k";
}

def Pd_MatmulOp : Pd_ProductOp<"matmul", Pd_Number> {
  let summary = "The matrix product, with NumPy's rules for vectors and batches";
  let rule = "out = {x.dtype, MatmulGeometry::of(*this).outputShape}";
}

def Pd_FusedMatmulOp : Pd_ProductOp<"fused_matmul", Pd_Float,
    Pd_EpilogueOperands, Pd_EpilogueAttrs, ["Internal"]> {
  let summary = "matmul with a bias, a residual and an activation";
  let rule = [{
    MatmulGeometry product = MatmulGeometry::of(*this);
    out = inferEpilogue(*this, product.outputShape, product.n);
  }];
  let inplace = [Pd_Alias<"out", "residual">];
}

def Pd_FusedAttentionOp : Pd_Op<"fused_attention",
    (ins Pd_Float:$q, Pd_Float:$k, Pd_Float:$v, Pd_F64<"1">:$scale),
    (outs Pd_Result:$out), ["Internal"]> {
  let summary = "softmax(scale * q k^T) v, over [batch, head, position, depth]";
  let rule = [{
    for (const TensorView &operand : call.operands)
      requireRank(operand, 4, "each operand");
    MatmulGeometry scores(q.shape, k.shape, false, true);
    out = {q.dtype,
           MatmulGeometry(scores.outputShape, v.shape, false, false).outputShape};
  }];
  let amp = "White";
  let flopsPerElement = "4.0 * k.shape[2]";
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

#endif // PIRC_DIALECT_PDOP_OPS_LINEAR_TD
