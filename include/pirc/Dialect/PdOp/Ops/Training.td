// Losses, dropout and optimisers.

#ifndef PIRC_DIALECT_PDOP_OPS_TRAINING_TD
#define PIRC_DIALECT_PDOP_OPS_TRAINING_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_DropoutOp : Pd_Op<"dropout",
    (ins Pd_Float:$x, Optional<Pd_IntArray>:$seed_tensor, Pd_Scalar:$p,
         Pd_Bool<"false">:$is_test,
         Pd_Choice<["downgrade_in_infer", "upscale_in_train"]>:$mode,
         Pd_I32<"0">:$seed, Pd_Bool<"false">:$fix_seed),
    (outs Pd_Result:$out, Pd_OptionalResult:$mask), ["Random"]> {
  let summary = "Zeroes random elements in training; a scaling in inference";
  let description = [{
    The random numbers are pirc's own, not those that Paddle draws from the same
    seed.
  }];
  let inplace = [Pd_Alias<"out", "x">];
  let hasCanonicalizer = 1;
}

def Pd_CrossEntropyWithSoftmaxOp : Pd_Op<"cross_entropy_with_softmax",
    (ins Pd_Float:$input, Pd_Other:$label, Pd_Bool<"false">:$soft_label,
         Pd_Bool<"true">:$use_softmax, Pd_Bool<"true">:$numeric_stable_mode,
         Pd_I32<"-100">:$ignore_index, Pd_I32<"-1">:$axis),
    (outs Pd_Result:$softmax, Pd_Result:$loss)> {
  let summary = "The softmax of logits, and its cross entropy with labels";
  let description = [{
    The computation is stable, whatever `numeric_stable_mode` says.
  }];
  let amp = "Black";
  let ampNames = ["softmax_with_cross_entropy"];
}

// `state` names the operands that Paddle overwrites; each has a result of its
// name with `_out`.
class Pd_UpdateOp<string mnemonic, dag args, dag rets, list<string> state>
    : Pd_Op<mnemonic, args, rets, ["OnlyInplaceInPaddle", "Updates"]> {
  let rule = "inferUpdate(call)";
  let amp = "Black";
  let mutations = !foreach(name, ["param"] # state # ["master_param"],
                           Pd_Alias<name # "_out", name>);
  let inplace = mutations;
}

def Pd_SgdOp : Pd_UpdateOp<"sgd",
    (ins Pd_Float:$param, Pd_Param:$learning_rate, Pd_Param:$grad,
         Optional<Pd_Param>:$master_param, Pd_Bool<"false">:$multi_precision),
    (outs Pd_Result:$param_out, Pd_OptionalResult:$master_param_out), []> {
  let summary = "One step of gradient descent";
  let description = [{
    With `multi_precision`, as in every optimiser, the step is taken on
    `master_param`, and `param_out` is its rounded copy.
  }];
}

def Pd_MomentumOp : Pd_UpdateOp<"momentum",
    (ins Pd_Float:$param, Pd_Param:$grad, Pd_Param:$velocity,
         Pd_Param:$learning_rate, Optional<Pd_Param>:$master_param,
         Pd_F32<>:$mu, Pd_Bool<"false">:$use_nesterov,
         Pd_Choice<["", "l2_decay"]>:$regularization_method,
         Pd_F32<"0">:$regularization_coeff, Pd_Bool<"false">:$multi_precision,
         Pd_F32<"1">:$rescale_grad),
    (outs Pd_Result:$param_out, Pd_Result:$velocity_out,
          Pd_OptionalResult:$master_param_out), ["velocity"]> {
  let summary = "One step of gradient descent with momentum";
}

class Pd_AdamLikeOp<string mnemonic, dag decay = (ins)>
    : Pd_UpdateOp<mnemonic,
        !con((ins Pd_Float:$param, Pd_Param:$grad, Pd_Param:$learning_rate,
                  Pd_Param:$moment1, Pd_Param:$moment2,
                  Optional<Pd_Param>:$moment2_max, Pd_Param:$beta1_pow,
                  Pd_Param:$beta2_pow, Optional<Pd_Param>:$master_param,
                  Optional<Pd_Scalar>:$skip_update, Pd_Scalar:$beta1,
                  Pd_Scalar:$beta2, Pd_Scalar:$epsilon),
             decay,
             (ins Pd_Bool<"false">:$lazy_mode,
                  Pd_I64<"1000">:$min_row_size_to_use_multithread,
                  Pd_Bool<"false">:$multi_precision,
                  Pd_Bool<"false">:$use_global_beta_pow,
                  Pd_Bool<"false">:$amsgrad)),
        (outs Pd_Result:$param_out, Pd_Result:$moment1_out,
              Pd_Result:$moment2_out, Pd_OptionalResult:$moment2_max_out,
              Pd_Result:$beta1_pow_out, Pd_Result:$beta2_pow_out,
              Pd_OptionalResult:$master_param_out),
        ["moment1", "moment2", "moment2_max", "beta1_pow", "beta2_pow"]> {
  let description = [{
    `lazy_mode` and `min_row_size_to_use_multithread` concern only sparse
    gradients.
  }];
  let rule = [{
    require(moment2Max || !amsgrad, "needs 'moment2_max' for amsgrad");
    inferUpdate(call);
  }];
}

def Pd_AdamOp : Pd_AdamLikeOp<"adam"> {
  let summary = "One step of Adam";
}

def Pd_AdamwOp : Pd_AdamLikeOp<"adamw",
    (ins Pd_F32<"1">:$lr_ratio, Pd_F32<"0.01">:$coeff,
         Pd_Bool<"false">:$with_decay)> {
  let summary = "One step of Adam with decoupled weight decay";
}

def Pd_AdamaxOp : Pd_UpdateOp<"adamax",
    (ins Pd_Float:$param, Pd_Param:$grad, Pd_Param:$learning_rate,
         Pd_Param:$moment, Pd_Param:$inf_norm, Pd_Param:$beta1_pow,
         Optional<Pd_Param>:$master_param, Pd_F32<>:$beta1, Pd_F32<>:$beta2,
         Pd_F32<>:$epsilon, Pd_Bool<"false">:$multi_precision),
    (outs Pd_Result:$param_out, Pd_Result:$moment_out, Pd_Result:$inf_norm_out,
          Pd_OptionalResult:$master_param_out), ["moment", "inf_norm"]> {
  let summary = "One step of Adamax";
}

def Pd_RmspropOp : Pd_UpdateOp<"rmsprop",
    (ins Pd_Float:$param, Pd_Param:$mean_square, Pd_Param:$grad,
         Pd_Param:$moment, Pd_Param:$learning_rate,
         Optional<Pd_Param>:$mean_grad, Optional<Pd_Param>:$master_param,
         Pd_F32<"1e-10">:$epsilon, Pd_F32<"0.9">:$decay, Pd_F32<"0">:$momentum,
         Pd_Bool<"false">:$centered, Pd_Bool<"false">:$multi_precision),
    (outs Pd_Result:$param_out, Pd_Result:$moment_out,
          Pd_Result:$mean_square_out, Pd_OptionalResult:$mean_grad_out,
          Pd_OptionalResult:$master_param_out),
    ["moment", "mean_square", "mean_grad"]> {
  let summary = "One step of RMSProp";
  let rule = [{
    require(meanGrad || !centered, "needs 'mean_grad' to be centered");
    inferUpdate(call);
  }];
}

def Pd_AdagradOp : Pd_UpdateOp<"adagrad",
    (ins Pd_Float:$param, Pd_Param:$grad, Pd_Param:$moment,
         Pd_Param:$learning_rate, Optional<Pd_Param>:$master_param,
         Pd_F32<>:$epsilon, Pd_Bool<"false">:$multi_precision),
    (outs Pd_Result:$param_out, Pd_Result:$moment_out,
          Pd_OptionalResult:$master_param_out), ["moment"]> {
  let summary = "One step of Adagrad";
}

def Pd_AdadeltaOp : Pd_UpdateOp<"adadelta",
    (ins Pd_Float:$param, Pd_Param:$grad, Pd_Param:$avg_squared_grad,
         Pd_Param:$avg_squared_update, Pd_Param:$learning_rate,
         Optional<Pd_Param>:$master_param, Pd_F32<>:$rho, Pd_F32<>:$epsilon,
         Pd_Bool<"false">:$multi_precision),
    (outs Pd_Result:$param_out, Pd_Result:$avg_squared_grad_out,
          Pd_Result:$avg_squared_update_out,
          Pd_OptionalResult:$master_param_out),
    ["avg_squared_grad", "avg_squared_update"]> {
  let summary = "One step of Adadelta";
}

def Pd_ClipByNormOp : Pd_Op<"clip_by_norm", (ins Pd_Float:$x, Pd_F32<>:$max_norm),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Scales x down to a 2-norm of at most max_norm";
  let rule = "out = like(x)";
}

def Pd_CheckFiniteAndUnscaleOp : Pd_Op<"check_finite_and_unscale",
    (ins Variadic<Pd_Other>:$x, Pd_Param:$scale),
    (outs Variadic<Pd_Result>:$out, Pd_Result:$found_infinite),
    ["Decomposed", "OnlyInplaceInPaddle"]> {
  let summary = "Divides gradients by the loss's scale, and finds any overflow";
}

def Pd_UpdateLossScalingOp : Pd_Op<"update_loss_scaling",
    (ins Variadic<Pd_Other>:$x, Pd_Mask:$found_infinite,
         Pd_Param:$prev_loss_scaling, Pd_Other:$in_good_steps,
         Pd_Other:$in_bad_steps, Pd_Scalar:$stop_update,
         Pd_I32<>:$incr_every_n_steps, Pd_I32<>:$decr_every_n_nan_or_inf,
         Pd_F32<>:$incr_ratio, Pd_F32<>:$decr_ratio),
    (outs Variadic<Pd_Result>:$out, Pd_Result:$loss_scaling,
          Pd_Result:$out_good_steps, Pd_Result:$out_bad_steps),
    ["Decomposed", "OnlyInplaceInPaddle"]> {
  let summary = "Adapts the loss's scale, and zeroes gradients that overflowed";
  let mutations = [Pd_Alias<"out", "x">,
                   Pd_Alias<"loss_scaling", "prev_loss_scaling">,
                   Pd_Alias<"out_good_steps", "in_good_steps">,
                   Pd_Alias<"out_bad_steps", "in_bad_steps">];
}

def Pd_DropoutGradOp : Pd_GradOp<Pd_DropoutOp, (ins $mask, $out_grad, $p)>;

#endif // PIRC_DIALECT_PDOP_OPS_TRAINING_TD
