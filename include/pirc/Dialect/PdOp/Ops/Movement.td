// Ops that copy elements to positions that follow from shapes alone.

#ifndef PIRC_DIALECT_PDOP_OPS_MOVEMENT_TD
#define PIRC_DIALECT_PDOP_OPS_MOVEMENT_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_TransposeOp : Pd_Op<"transpose",
    (ins Pd_Tensor:$x, Pd_I32s<>:$perm),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Permutes the axes";
  let ampNames = ["transpose2"];
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

def Pd_ConcatOp : Pd_Op<"concat",
    (ins Variadic<Pd_Tensor>:$x, Pd_ShapeScalar:$axis),
    (outs Pd_Result:$out), ["MovesData", "AlongAxis"]> {
  let summary = "Joins tensors along an axis";
}

def Pd_StackOp : Pd_Op<"stack",
    (ins Variadic<Pd_Tensor>:$x, Pd_I32<"0">:$axis),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Joins tensors along a new axis";
}

def Pd_SplitOp : Pd_Op<"split",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$sections, Pd_ShapeScalar:$axis),
    (outs Variadic<Pd_Result>:$out), ["MovesData", "AlongAxis"]> {
  let summary = "Cuts x into sections, of which one may be -1";
}

def Pd_SplitWithNumOp : Pd_Op<"split_with_num",
    (ins Pd_Tensor:$x, Pd_ShapeScalar:$axis, Pd_I32<>:$num),
    (outs Variadic<Pd_Result>:$out), ["MovesData", "AlongAxis"]> {
  let summary = "Cuts x into equal parts";
}

def Pd_SliceOp : Pd_Op<"slice",
    (ins Pd_Tensor:$input, Pd_ShapeArray:$starts, Pd_ShapeArray:$ends,
         Pd_I64s<>:$axes, Pd_I64s<"{}">:$infer_flags,
         Pd_I64s<"{}">:$decrease_axis),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "input[starts:ends] on the listed axes";
  let description = [{
    The axes in `decrease_axis` have one element, and are dropped. `infer_flags`
    is a hint to Paddle's own inference, with no effect on the result.
  }];
  let hasFixedShapeIf = "std::ranges::is_permutation(axes, decreaseAxis)";
}

def Pd_StridedSliceOp : Pd_Op<"strided_slice",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$starts, Pd_ShapeArray:$ends,
         Pd_ShapeArray:$strides, Pd_I32s<>:$axes),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "x[starts:ends:strides] on the listed axes";
}

def Pd_SetValueWithTensorOp : Pd_Op<"set_value_with_tensor",
    (ins Pd_Tensor:$x, Pd_Tensor:$values, Pd_IntArray:$starts,
         Pd_IntArray:$ends, Pd_IntArray:$steps, Pd_I64s<>:$axes,
         Pd_I64s<"{}">:$decrease_axes, Pd_I64s<"{}">:$none_axes),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "x with x[starts:ends:steps] = values";
  let description = [{
    The values are broadcast to the slice, after `decrease_axes` are dropped
    from it and `none_axes` are inserted.
  }];
  let rule = "out = like(x)";
  let inplace = [Pd_Alias<"out", "x">];
}

def Pd_SetValueOp : Pd_Op<"set_value",
    (ins Pd_Real:$x, Pd_IntArray:$starts, Pd_IntArray:$ends,
         Pd_IntArray:$steps, Pd_I64s<>:$axes, Pd_I64s<"{}">:$decrease_axes,
         Pd_I64s<"{}">:$none_axes, Pd_I64s<>:$shape, Pd_F64s<>:$values),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "x with x[starts:ends:steps] = the listed values";
  let rule = "out = like(x)";
}

def Pd_ExpandOp : Pd_Op<"expand",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$shape),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Broadcasts x to a shape, in which -1 keeps x's size";
}

def Pd_TileOp : Pd_Op<"tile",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$repeat_times),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Repeats x along each axis";
}

def Pd_FlipOp : Pd_Op<"flip",
    (ins Pd_Tensor:$x, Pd_I32s<>:$axis),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Reverses the listed axes";
  let rule = "reducedAxes(axis, x.rank()); out = like(x)";
}

def Pd_ExpandAsOp : Pd_Op<"expand_as",
    (ins Pd_Tensor:$x, Optional<Pd_TypeOf>:$y, Pd_I64s<"{}">:$target_shape),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Broadcasts x to y's shape, or else to target_shape";
  let rule = [{
    out = {x.dtype, y ? y->shape : staticShape(targetShape)};
    requireBroadcastable(x.shape, out.shape);
  }];
}

def Pd_BroadcastTensorsOp : Pd_Op<"broadcast_tensors",
    (ins Variadic<Pd_Tensor>:$input),
    (outs Variadic<Pd_Result>:$out), ["MovesData"]> {
  let summary = "Broadcasts tensors to their common shape";
}

def Pd_MeshgridOp : Pd_Op<"meshgrid",
    (ins Variadic<Pd_Tensor>:$inputs),
    (outs Variadic<Pd_Result>:$out), ["MovesData"]> {
  let summary = "Lays each vector along its own axis of one grid";
}

def Pd_UnbindOp : Pd_Op<"unbind",
    (ins Pd_Tensor:$input, Pd_I32<"0">:$axis),
    (outs Variadic<Pd_Result>:$out), ["MovesData"]> {
  let summary = "Each slice of an axis, without that axis";
}

def Pd_UnstackOp : Pd_Op<"unstack",
    (ins Pd_Tensor:$x, Pd_I32<"0">:$axis, Pd_I32<"0">:$num),
    (outs Variadic<Pd_Result>:$out), ["MovesData"]> {
  let summary = "As unbind; num, unless it is 0, is the number of slices";
}

def Pd_ReverseOp : Pd_Op<"reverse",
    (ins Pd_Tensor:$x, Pd_IntArray:$axis),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "As flip; the axes must be a constant";
  let rule = "out = like(x)";
}

def Pd_CropOp : Pd_Op<"crop",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$shape, Pd_ShapeArray:$offsets),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "The block of a shape at offsets; -1 takes the rest of an axis";
}

class Pd_PartialOp<string mnemonic>
    : Pd_Op<mnemonic, (ins Variadic<Pd_Number>:$x, Pd_I32<"0">:$start_index,
                           Pd_I32<"-1">:$length),
            (outs Pd_Result:$out), ["Decomposed"]>;

def Pd_PartialConcatOp : Pd_PartialOp<"partial_concat"> {
  let summary = "Joins the same columns of several matrices";
}

def Pd_PartialSumOp : Pd_PartialOp<"partial_sum"> {
  let summary = "Adds up the same columns of several matrices";
}

// `Random` keeps it from being folded, and the effect from being erased.
def Pd_AssertOp : Pd_Op<"assert",
    (ins Pd_Scalar:$cond, Variadic<Pd_TypeOf>:$data, Pd_I64<"-1">:$summarize,
         // With no tag, as Paddle does not have it.
         Pd_Attr<StrAttr, "String", "",
                 [{"has a condition that is false"}]>:$complaint),
    (outs Pd_Result:$out), ["Random"]> {
  let summary = "Gives true if the condition holds, and otherwise stops the run";
  let description = [{
    The error says `complaint`. Paddle's op has no result, and would also print
    `summarize` elements of `data`.
  }];
  let rule = [{
    requireElements(&cond, 1, "cond");
    out = {DType::Bool, {}};
  }];
  let traits = [SchemaOpInterface, VerifiedByRule, MemoryEffects<[MemWrite]>];
}

def Pd_BroadcastTensorsGradOp
    : Pd_GradOp<Pd_BroadcastTensorsOp, (ins $input,
                Variadic<Pd_Passed>:$out_grad), (outs
                Variadic<Pd_Result>:$input_grad)>;
def Pd_ConcatGradOp
    : Pd_GradOp<Pd_ConcatOp, (ins $x, $out_grad, $axis), (outs
                Variadic<Pd_Result>:$x_grad)>;
def Pd_ExpandGradOp : Pd_GradOp<Pd_ExpandOp, (ins $x, $out_grad, $shape)>;
def Pd_ExpandAsGradOp : Pd_GradOfInputOp<Pd_ExpandAsOp>;
def Pd_MeshgridGradOp
    : Pd_GradOp<Pd_MeshgridOp, (ins $inputs, Variadic<Pd_Passed>:$out_grad),
                (outs Variadic<Pd_Result>:$inputs_grad)>;
def Pd_SetValueWithTensorGradOp
    : Pd_GradOp<Pd_SetValueWithTensorOp, (ins $values, $out_grad, $starts,
                $ends, $steps), Pd_Gives<["x_grad", "values_grad"]>.results>;
def Pd_SliceGradOp
    : Pd_GradOp<Pd_SliceOp, (ins $input, $out_grad, $starts, $ends),
                Pd_Gives<["input_grad"]>.results>;
def Pd_StackGradOp
    : Pd_GradOp<Pd_StackOp, (ins $x, $out_grad), (outs
                Variadic<Pd_Result>:$x_grad)>;
def Pd_StridedSliceGradOp
    : Pd_GradOp<Pd_StridedSliceOp, (ins $x, $out_grad, $starts, $ends,
                $strides)>;
def Pd_TileGradOp : Pd_GradOp<Pd_TileOp, (ins $x, $out_grad, $repeat_times)>;

def Pd_SplitGradOp
    : Pd_GradOp<Pd_SplitOp, (ins Variadic<Pd_Passed>:$out_grad, $axis)> {
  let rule = [{
    require(!outGrad.empty(), "needs at least one gradient");
    setOptional(xGrad, unknownSizes(outGrad[0].dtype, outGrad[0].rank()));
  }];
}
def Pd_UnstackGradOp
    : Pd_GradOp<Pd_UnstackOp, (ins Variadic<Pd_Passed>:$out_grad)> {
  let rule = [{
    require(!outGrad.empty(), "needs at least one gradient");
    setOptional(xGrad, unknownSizes(outGrad[0].dtype, outGrad[0].rank() + 1));
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_MOVEMENT_TD
