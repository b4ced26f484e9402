// Losses that compare predictions with their labels.

#ifndef PIRC_DIALECT_PDOP_OPS_LOSS_TD
#define PIRC_DIALECT_PDOP_OPS_LOSS_TD

include "pirc/Dialect/PdOp/GradientBase.td"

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

def Pd_LogLossOp : Pd_Op<"log_loss",
    (ins Pd_Float:$input, Pd_Float:$label, Pd_F32<>:$epsilon),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Binary cross entropy, with epsilon added under each logarithm";
  let rule = [{
    out = {input.dtype,
           mergeShapes(input.shape, label.shape, "has inputs whose shapes")};
  }];
}

def Pd_AccuracyOp : Pd_Op<"accuracy",
    (ins Pd_TypeOf:$x, Pd_Index:$indices, Pd_Index:$label),
    (outs Pd_Result:$accuracy, Pd_OptionalResult:$correct,
          Pd_OptionalResult:$total), ["Decomposed"]> {
  let summary = "The share of the rows of indices that hold their label";
  let rule = [{
    requireRank(indices, 2, "indices");
    requireElements(&label, indices.shape[0], "label");
    accuracy = {DType::F32, {}};
    setOptional(correct, {DType::I32, {}});
    setOptional(total, {DType::I32, {}});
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

def Pd_LabelSmoothOp : Pd_Op<"label_smooth",
    (ins Pd_Float:$label, Optional<Pd_Float>:$prior_dist, Pd_F32<"0">:$epsilon),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "(1 - epsilon) * label + epsilon * prior_dist, by default uniform";
  let rule = [{
    require(label.rank() > 0, "needs an axis of classes, not ", label);
    requireElements(priorDist, label.shape.back(), "prior_dist");
    out = like(label);
  }];
}

def Pd_KldivLossOp : Pd_Op<"kldiv_loss",
    (ins Pd_Float:$x, Pd_Float:$label,
         Pd_Choice<["mean", "batchmean", "sum", "none"]>:$reduction,
         Pd_Bool<"false">:$log_target),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "label * (log(label) - x), and 0 where label is not positive";
  let rule = [{
    Dims shape = mergeShapes(x.shape, label.shape, "has inputs whose shapes");
    out = {x.dtype, reduction == "none" ? shape : Dims()};
  }];
}

def Pd_NllLossOp : Pd_Op<"nll_loss",
    (ins Pd_Float:$input, Pd_Index:$label, Optional<Pd_Float>:$weight,
         Pd_I64<"-100">:$ignore_index,
         Pd_Choice<["mean", "sum", "none"]>:$reduction),
    (outs Pd_Result:$out, Pd_OptionalResult:$total_weight), ["Decomposed"]> {
  let summary = "-weight[label] * input[:, label]; the mean is over the weights";
}

def Pd_WarpctcOp : Pd_Op<"warpctc",
    (ins Pd_Float:$logits, Pd_Index:$label, Optional<Pd_Index>:$logits_length,
         Optional<Pd_Index>:$labels_length, Pd_I32<"0">:$blank,
         Pd_Bool<"false">:$norm_by_times),
    (outs Pd_Result:$loss, Pd_OptionalResult:$warpctcgrad)> {
  let summary = "The CTC loss of logits of the shape [time, batch, class]";
  let description = [{
    As in Paddle, it is 0 for labels that do not fit in their time, and
    `norm_by_times` divides only the gradient. `warpctcgrad` is the gradient
    before that. LoD sequences, which come without the lengths, are refused.
  }];
  let amp = "Black";
  let workPerElement =
      "32.0 * logits.shape[0] * (logits.shape[2] + 2 * label.shape[1])";
}

def Pd_BceLossGradOp
    : Pd_GradOp<Pd_BceLossOp, (ins $input, $label, $out_grad),
                Pd_Gives<["input_grad"]>.results>;
def Pd_HuberLossGradOp
    : Pd_GradOp<Pd_HuberLossOp, (ins $residual, $out_grad),
                Pd_Gives<["input_grad", "label_grad"]>.results>;
def Pd_KldivLossGradOp : Pd_GradOp<Pd_KldivLossOp, (ins $x, $label, $out_grad)>;
def Pd_LabelSmoothGradOp
    : Pd_GradOp<Pd_LabelSmoothOp, (ins $out_grad),
                Pd_Gives<["label_grad"]>.results>;
def Pd_NllLossGradOp
    : Pd_GradOp<Pd_NllLossOp, (ins $input, $label, $weight, $total_weight,
                $out_grad), Pd_Gives<["input_grad"]>.results>;
def Pd_SigmoidCrossEntropyWithLogitsGradOp
    : Pd_GradOp<Pd_SigmoidCrossEntropyWithLogitsOp, (ins $x, $label,
                $pos_weight, $out_grad)>;
def Pd_WarpctcGradOp
    : Pd_GradOp<Pd_WarpctcOp, (ins $logits, $logits_length, $warpctcgrad,
                $loss_grad), Pd_Gives<["logits_grad"]>.results>;

#endif // PIRC_DIALECT_PDOP_OPS_LOSS_TD
