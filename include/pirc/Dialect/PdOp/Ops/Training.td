// Losses, dropout and optimisers.

#ifndef PIRC_DIALECT_PDOP_OPS_TRAINING_TD
#define PIRC_DIALECT_PDOP_OPS_TRAINING_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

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

def Pd_SgdOp : Pd_Op<"sgd",
    (ins Pd_Float:$param, Pd_Param:$learning_rate, Pd_Param:$grad,
         Optional<Pd_Param>:$master_param, Pd_Bool<"false">:$multi_precision),
    (outs Pd_Result:$param_out, Pd_OptionalResult:$master_param_out),
    ["OnlyInplaceInPaddle"]> {
  let summary = "One step of gradient descent";
  let amp = "Black";
  let mutations = [Pd_Alias<"param_out", "param">,
                   Pd_Alias<"master_param_out", "master_param">];
}

def Pd_AdamwOp : Pd_Op<"adamw",
    (ins Pd_Float:$param, Pd_Param:$grad, Pd_Param:$learning_rate,
         Pd_Param:$moment1, Pd_Param:$moment2, Optional<Pd_Param>:$moment2_max,
         Pd_Param:$beta1_pow, Pd_Param:$beta2_pow,
         Optional<Pd_Param>:$master_param, Optional<Pd_Scalar>:$skip_update,
         Pd_Scalar:$beta1, Pd_Scalar:$beta2, Pd_Scalar:$epsilon,
         Pd_F32<"1">:$lr_ratio, Pd_F32<"0.01">:$coeff,
         Pd_Bool<"false">:$with_decay, Pd_Bool<"false">:$lazy_mode,
         Pd_I64<"1000">:$min_row_size_to_use_multithread,
         Pd_Bool<"false">:$multi_precision,
         Pd_Bool<"false">:$use_global_beta_pow, Pd_Bool<"false">:$amsgrad),
    (outs Pd_Result:$param_out, Pd_Result:$moment1_out, Pd_Result:$moment2_out,
          Pd_OptionalResult:$moment2_max_out, Pd_Result:$beta1_pow_out,
          Pd_Result:$beta2_pow_out, Pd_OptionalResult:$master_param_out),
    ["OnlyInplaceInPaddle"]> {
  let summary = "One step of Adam with decoupled weight decay";
  let description = [{
    With `multi_precision`, the step is taken on `master_param`, and `param_out`
    is its rounded copy. `lazy_mode` and `min_row_size_to_use_multithread`
    concern only sparse gradients.
  }];
  let amp = "Black";
  let mutations = [Pd_Alias<"param_out", "param">,
                   Pd_Alias<"moment1_out", "moment1">,
                   Pd_Alias<"moment2_out", "moment2">,
                   Pd_Alias<"moment2_max_out", "moment2_max">,
                   Pd_Alias<"beta1_pow_out", "beta1_pow">,
                   Pd_Alias<"beta2_pow_out", "beta2_pow">,
                   Pd_Alias<"master_param_out", "master_param">];
}

#endif // PIRC_DIALECT_PDOP_OPS_TRAINING_TD
