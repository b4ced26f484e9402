// Losses that compare each element with its label.

#ifndef PIRC_DIALECT_PDOP_OPS_LOSS_TD
#define PIRC_DIALECT_PDOP_OPS_LOSS_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_SigmoidCrossEntropyWithLogitsOp
    : Pd_Op<"sigmoid_cross_entropy_with_logits",
    (ins Pd_Float:$x, Pd_Float:$label, Optional<Pd_Float>:$pos_weight,
         Pd_Bool<"false">:$normalize, Pd_I32<"-100">:$ignore_index)> {
  let summary = "(1 - label) * x - pos_weight * log(sigmoid(x))";
  let description = [{
    `normalize` divides by the number of labels that are not ignored.
  }];
  let rule = [{
    out = {x.dtype, mergeShapes(x.shape, label.shape, "has inputs whose shapes")};
    if (posWeight)
      requireBroadcastable(posWeight->shape, out.shape);
  }];
  let amp = "BlackAtO1";
}

def Pd_BceLossOp : Pd_Op<"bce_loss", (ins Pd_Float:$input, Pd_Float:$label)> {
  let summary = "Binary cross entropy of probabilities; logarithms stop at -100";
  let rule = [{
    out = {input.dtype,
           mergeShapes(input.shape, label.shape, "has inputs whose shapes")};
  }];
}

def Pd_HuberLossOp : Pd_Op<"huber_loss",
    (ins Pd_Float:$input, Pd_Float:$label, Pd_F32<>:$delta),
    (outs Pd_Result:$out, Pd_OptionalResult:$residual)> {
  let summary = "Half the square of label - input, and linear beyond delta";
  let rule = [{
    out = {input.dtype,
           mergeShapes(input.shape, label.shape, "has inputs whose shapes")};
    setOptional(residual, out);
  }];
  let amp = "BlackAtO1";
}

#endif // PIRC_DIALECT_PDOP_OPS_LOSS_TD
