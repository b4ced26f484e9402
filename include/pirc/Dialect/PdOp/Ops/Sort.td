// Ops that order or count elements. NaN sorts above every number.

#ifndef PIRC_DIALECT_PDOP_OPS_SORT_TD
#define PIRC_DIALECT_PDOP_OPS_SORT_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_ArgsortOp : Pd_Op<"argsort",
    (ins Pd_Number:$x, Pd_I32<"-1">:$axis, Pd_Bool<"false">:$descending,
         Pd_Bool<"false">:$stable),
    (outs Pd_Result:$out, Pd_Result:$indices)> {
  let summary = "The sorted values along an axis, and their positions";
  let description = [{
    Equal values keep their order, whatever `stable` says.
  }];
  let rule = [{
    normalizeAxis(axis, x.rank());
    out = like(x);
    indices = {DType::I64, x.shape};
  }];
  let usesCollectives = 1;
}

def Pd_TopkOp : Pd_Op<"topk",
    (ins Pd_Number:$x, Pd_ShapeScalar:$k, Pd_I32<"-1">:$axis,
         Pd_Bool<"true">:$largest, Pd_Bool<"true">:$sorted),
    (outs Pd_Result:$out, Pd_Result:$indices)> {
  let summary = "The k largest or smallest values, and their positions";
  let description = [{
    The values are in order, whatever `sorted` says.
  }];
  let usesCollectives = 1;
}

def Pd_ModeOp : Pd_Op<"mode",
    (ins Pd_Number:$x, Pd_I32<"-1">:$axis, Pd_Bool<"false">:$keepdim),
    (outs Pd_Result:$out, Pd_Result:$indices)> {
  let summary = "The smallest most frequent value, and its last position";
  let rule = [{
    out = {x.dtype, reducedShape(x.shape, Dims{axis}, keepdim)};
    indices = {DType::I64, out.shape};
  }];
  let usesCollectives = 1;
}

def Pd_UniqueOp : Pd_Op<"unique",
    (ins Pd_Number:$x, Pd_Bool<"false">:$return_index,
         Pd_Bool<"false">:$return_inverse, Pd_Bool<"false">:$return_counts,
         Pd_I32s<"{}">:$axis, Pd_DType<"I64">:$dtype,
         Pd_Bool<"false">:$is_sorted),
    (outs Pd_Result:$out, Pd_OptionalResult:$indices,
          Pd_OptionalResult:$inverse, Pd_OptionalResult:$counts),
    ["DataDependent"]> {
  let summary = "The distinct elements, or slices along an axis, in order";
  let description = [{
    As in Paddle, the result is sorted whatever `is_sorted` says.
  }];
  let usesCollectives = 1;
}

def Pd_BincountOp : Pd_Op<"bincount",
    (ins Pd_Index:$x, Optional<Pd_Other>:$weights, Pd_Scalar:$minlength),
    (outs Pd_Result:$out), ["DataDependent"]> {
  let summary = "How often each value occurs, or the sum of its weights";
  let description = [{
    The result is i64 without weights, f64 with integer ones, and otherwise has
    their dtype.
  }];
  let usesCollectives = 1;
}

def Pd_SearchsortedOp : Pd_Op<"searchsorted",
    (ins Pd_Number:$sorted_sequence, Pd_Number:$values,
         Pd_Bool<"false">:$out_int32, Pd_Bool<"false">:$right)> {
  let summary = "Where values belong in one sorted row, or each in its own";
  let rule = [{
    require(sortedSequence.rank() == 1 ||
                (sortedSequence.rank() > 1 && values.rank() > 0),
            "cannot search ", sortedSequence, " for ", values);
    if (sortedSequence.rank() > 1)
      mergeShapes(sortedSequence.shape.dropBack(1), values.shape.dropBack(1),
                  "has sequences and values whose batches");
    out = {outInt32 ? DType::I32 : DType::I64, values.shape};
  }];
  let amp = "Black";
}

def Pd_KthvalueOp : Pd_Op<"kthvalue",
    (ins Pd_Number:$x, Pd_I64<"1">:$k, Pd_I32<"-1">:$axis,
         Pd_Bool<"false">:$keepdim),
    (outs Pd_Result:$out, Pd_Result:$indices), ["Decomposed"]> {
  let summary = "The kth smallest value along an axis, and its position";
}

class Pd_MiddleOp<string mnemonic> : Pd_Op<mnemonic,
    (ins Pd_Number:$x, Pd_Sizes<"{}">:$axis, Pd_Bool<"true">:$keepdim,
         Pd_Choice<["avg", "min"]>:$mode),
    (outs Pd_Result:$out, Pd_OptionalResult:$medians), ["Decomposed"]> {
  let description = [{
    `medians` holds the positions of both, or of the smaller.
  }];
}

def Pd_MedianOp : Pd_MiddleOp<"median"> {
  let summary = "The mean of the two middle values, or the smaller; NaN if any is";
}

def Pd_NanmedianOp : Pd_MiddleOp<"nanmedian"> {
  let summary = "The median of the values that are not NaN";
}

def Pd_UniqueConsecutiveOp : Pd_Op<"unique_consecutive",
    (ins Pd_Number:$x, Pd_Bool<"false">:$return_inverse,
         Pd_Bool<"false">:$return_counts, Pd_I32s<"{}">:$axis,
         Pd_DType<"I64">:$dtype),
    (outs Pd_Result:$out, Pd_OptionalResult:$index, Pd_OptionalResult:$counts),
    ["DataDependent"]> {
  let summary = "The first of each run of equal elements, or slices along an axis";
  let usesCollectives = 1;
}

def Pd_HistogramOp : Pd_Op<"histogram",
    (ins Pd_Number:$input, Optional<Pd_Other>:$weight, Pd_I64<"100">:$bins,
         Pd_F32<"0">:$min, Pd_F32<"0">:$max, Pd_Bool<"false">:$density)> {
  let summary = "How many values lie in each of the equal bins from min to max";
  let description = [{
    If `min` equals `max`, the range is that of the values. For integers, both
    are truncated. The result is i64, or f32 with `weight` or `density`.
  }];
  let amp = "Black";
}

def Pd_KthvalueGradOp : Pd_GradOp<Pd_KthvalueOp, (ins $x, $indices, $out_grad)>;
def Pd_TopkGradOp : Pd_GradOp<Pd_TopkOp, (ins $x, $indices, $out_grad, $k)>;

#endif // PIRC_DIALECT_PDOP_OPS_SORT_TD
