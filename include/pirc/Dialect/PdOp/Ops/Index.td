// Ops that read or write at positions that a tensor gives.

#ifndef PIRC_DIALECT_PDOP_OPS_INDEX_TD
#define PIRC_DIALECT_PDOP_OPS_INDEX_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_EmbeddingOp : Pd_Op<"embedding",
    (ins Pd_Index:$x, Pd_Float:$weight, Pd_I64<"-1">:$padding_idx,
         Pd_Bool<"false">:$sparse)> {
  let summary = "The rows of weight that x lists";
  let description = [{
    The row `padding_idx` reads as zeros. `sparse` concerns only the gradient.
  }];
  let amp = "Black";
  let ampNames = ["lookup_table", "lookup_table_v2"];
}

def Pd_GatherOp : Pd_Op<"gather",
    (ins Pd_Tensor:$x, Pd_Index:$index, Pd_ShapeScalar:$axis),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "The slices of x at the listed positions of an axis";
}

def Pd_GatherNdOp : Pd_Op<"gather_nd",
    (ins Pd_Tensor:$x, Pd_Index:$index),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "The slices of x at the listed coordinates";
}

def Pd_TakeAlongAxisOp : Pd_Op<"take_along_axis",
    (ins Pd_Tensor:$arr, Pd_Index:$indices, Pd_I32<>:$axis),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Picks one position of an axis for each element";
}

def Pd_PutAlongAxisOp : Pd_Op<"put_along_axis",
    (ins Pd_Real:$arr, Pd_Index:$indices, Pd_Real:$values, Pd_I32<>:$axis,
         Pd_Choice<["assign", "add", "mul", "multiply", "mean", "amax",
                    "amin"]>:$reduce,
         Pd_Bool<"true">:$include_self)> {
  let summary = "Writes or combines values at positions of an axis";
  let inplace = [Pd_Alias<"out", "arr">];
}

def Pd_IndexPutOp : Pd_Op<"index_put",
    (ins Pd_Real:$x, Variadic<Pd_Other>:$indices, Pd_Real:$value,
         Pd_Bool<"false">:$accumulate)> {
  let summary = "x with x[indices] = value, or += value";
  let description = [{
    Each index is a tensor of integers for one axis, or a mask over several.
  }];
  let inplace = [Pd_Alias<"out", "x">];
}

def Pd_OneHotOp : Pd_Op<"one_hot",
    (ins Pd_Index:$x, Pd_ShapeScalar:$num_classes)> {
  let summary = "1 at each listed class, and 0 elsewhere";
}

def Pd_NonzeroOp : Pd_Op<"nonzero",
    (ins Pd_Other:$condition),
    (outs Pd_Result:$out), ["DataDependent"]> {
  let summary = "The coordinates of the nonzero elements";
  let rule = "out = {DType::I64, {kDynamic, condition.rank()}}";
  let ampNames = ["where_index"];
  let usesCollectives = 1;
}

def Pd_MaskedSelectOp : Pd_Op<"masked_select",
    (ins Pd_Tensor:$x, Pd_Mask:$mask),
    (outs Pd_Result:$out), ["DataDependent"]> {
  let summary = "The elements of x where the mask holds";
  let rule = [{
    broadcastShapes(x.shape, mask.shape);
    out = {x.dtype, {kDynamic}};
  }];
  let usesCollectives = 1;
}

def Pd_IndexSelectOp : Pd_Op<"index_select",
    (ins Pd_Tensor:$x, Pd_Index:$index, Pd_I32<"0">:$axis),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "The slices of x at the listed positions of an axis";
}

def Pd_IndexSampleOp : Pd_Op<"index_sample",
    (ins Pd_Tensor:$x, Pd_Index:$index),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Picks columns for each row of a matrix";
}

def Pd_RepeatInterleaveWithTensorIndexOp
    : Pd_Op<"repeat_interleave_with_tensor_index",
    (ins Pd_Tensor:$x, Pd_IntArray:$repeats, Pd_I32<>:$axis,
         Pd_I64<"-1">:$output_size),
    (outs Pd_Result:$out), ["DataDependent"]> {
  let summary = "Repeats each slice of an axis its own number of times";
}

def Pd_ScatterOp : Pd_Op<"scatter",
    (ins Pd_Real:$x, Pd_Index:$index, Pd_Real:$updates,
         Pd_Bool<"true">:$overwrite)> {
  let summary = "Replaces the listed rows by their last update, or by their sum";
  let inplace = [Pd_Alias<"out", "x">];
  let amp = "Black";
}

def Pd_ScatterNdAddOp : Pd_Op<"scatter_nd_add",
    (ins Pd_Number:$x, Pd_Index:$index, Pd_Number:$updates)> {
  let summary = "Adds updates to the slices at the listed coordinates";
  let inplace = [Pd_Alias<"out", "x">];
}

def Pd_IndexAddOp : Pd_Op<"index_add",
    (ins Pd_Number:$x, Pd_Index:$index, Pd_Number:$add_value,
         Pd_I32<"0">:$axis),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Adds to the slices at the listed positions of an axis";
  let rule = [{
    require(x.rank() > 0, "cannot index a tensor of rank 0");
    requireRank(index, 1, "index");
    Dims slices = x.shape;
    slices[normalizeAxis(axis, x.rank())] = index.shape[0];
    mergeShapes(addValue.shape, slices, "has values and slices whose shapes");
    out = like(x);
  }];
}

def Pd_SequenceMaskOp : Pd_Op<"sequence_mask",
    (ins Pd_Other:$x, Pd_ShapeScalar:$max_len, Pd_DType<"I64">:$out_dtype),
    (outs Pd_Result:$y), ["Decomposed"]> {
  let summary = "For each length, that many ones and then zeros";
  let description = [{
    A negative `max_len` stands for the greatest length.
  }];
  let rule = [{
    y = {requireDType(outDtype, kReal), x.shape};
    y.shape.append(std::max(readInt(maxLen, "max_len"), kDynamic));
  }];
}

def Pd_UnpoolOp : Pd_Op<"unpool",
    (ins Pd_Real:$x, Pd_Index:$indices, Pd_ShapeArray:$output_size,
         Pd_I32s<>:$ksize, Pd_I32s<"{1, 1}">:$strides,
         Pd_I32s<"{0, 0}">:$padding, Pd_Choice<["NCHW"]>:$data_format),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Puts maxima back at their positions in images of zeros";
  let description = [{
    The size comes from `output_size` alone.
  }];
  let rule = [{
    requireRank(x, 4, "x");
    requireElements(&outputSize, 2, "output_size");
    Dims shape = mergeShapes(x.shape, indices.shape, "has inputs whose shapes");
    out = {x.dtype, shape.dropBack(2)};
    out.shape.append(readShape(outputSize, {DType::None, {0, 0}}));
  }];
}

def Pd_Unpool3dOp : Pd_Op<"unpool3d",
    (ins Pd_Real:$x, Pd_Index:$indices, Pd_I32s<>:$ksize,
         Pd_I32s<"{1, 1, 1}">:$strides, Pd_I32s<"{0, 0, 0}">:$paddings,
         Pd_I32s<>:$output_size, Pd_Choice<["NCDHW"]>:$data_format),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "unpool for volumes";
  let rule = [{
    requireRank(x, 5, "x");
    require(outputSize.size() == 3, "needs three sizes in output_size");
    Dims shape = mergeShapes(x.shape, indices.shape, "has inputs whose shapes");
    out = {x.dtype, shape.dropBack(3)};
    out.shape.append(staticShape(outputSize));
  }];
}

def Pd_MultiplexOp : Pd_Op<"multiplex",
    (ins Variadic<Pd_Tensor>:$inputs, Pd_Index:$index),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Row i of the input that index[i] names";
}

def Pd_ShardIndexOp : Pd_Op<"shard_index",
    (ins Pd_Operand<"Data", "kIndex">:$input, Pd_I32<>:$index_num,
         Pd_I32<>:$nshards, Pd_I32<>:$shard_id, Pd_I32<"-1">:$ignore_value),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "An index's position in one of equal shards, or ignore_value";
  let rule = [{
    requireAtLeast(Dims{indexNum, nshards}, 1, "index_num and nshards");
    require(shardId >= 0 && shardId < nshards, "has no shard ", shardId);
    out = like(input);
  }];
}

// Messages along the edges of a graph. A row that gets none is 0.
defvar Pd_Reducer = Pd_Choice<["SUM", "MEAN", "MAX", "MIN"]>;
defvar Pd_Edges = (ins Pd_Index:$src_index, Pd_Index:$dst_index);

def Pd_SegmentPoolOp : Pd_Op<"segment_pool",
    (ins Pd_Number:$x, Pd_Index:$segment_ids, Pd_Reducer:$pooltype),
    (outs Pd_Result:$out, Pd_OptionalResult:$summed_ids), ["Decomposed"]> {
  let summary = "Reduces the rows of each segment, and counts them";
}

def Pd_SendURecvOp : Pd_Op<"send_u_recv",
    !con((ins Pd_Number:$x), Pd_Edges,
         (ins Pd_ShapeArray:$out_size, Pd_Reducer:$reduce_op)),
    (outs Pd_Result:$out, Pd_OptionalResult:$dst_count), ["Decomposed"]> {
  let summary = "Reduces the rows x[src_index] into the rows dst_index";
  let description = [{
    The result has `out_size` rows if that is positive, and else as many as x.
  }];
}

def Pd_SendUeRecvOp : Pd_Op<"send_ue_recv",
    !con((ins Pd_Number:$x, Pd_Number:$y), Pd_Edges,
         (ins Pd_ShapeArray:$out_size, Pd_Choice<["ADD", "MUL"]>:$message_op,
              Pd_Reducer:$reduce_op)),
    (outs Pd_Result:$out, Pd_OptionalResult:$dst_count), ["Decomposed"]> {
  let summary = "send_u_recv, with each message joined with its edge's row of y";
}

def Pd_SendUvOp : Pd_Op<"send_uv",
    !con((ins Pd_Number:$x, Pd_Number:$y), Pd_Edges,
         (ins Pd_Choice<["ADD", "MUL"]>:$message_op)),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "For each edge, x[src_index] joined with y[dst_index]";
}

def Pd_EmbeddingGradOp
    : Pd_GradOp<Pd_EmbeddingOp, (ins $x, $weight, $out_grad),
                Pd_Gives<["weight_grad"]>.results>;
def Pd_GatherGradOp
    : Pd_GradOp<Pd_GatherOp, (ins $x, $index, $out_grad, $axis)>;
def Pd_GatherNdGradOp : Pd_GradOp<Pd_GatherNdOp, (ins $x, $index, $out_grad)>;
def Pd_IndexSampleGradOp
    : Pd_GradOp<Pd_IndexSampleOp, (ins $x, $index, $out_grad)>;
def Pd_IndexSelectGradOp
    : Pd_GradOp<Pd_IndexSelectOp, (ins $x, $index, $out_grad)>;
def Pd_IndexAddGradOp
    : Pd_GradOp<Pd_IndexAddOp, (ins $index, $add_value, $out_grad),
                Pd_Gives<["x_grad", "add_value_grad"]>.results>;
def Pd_IndexPutGradOp
    : Pd_GradOp<Pd_IndexPutOp, (ins $x, $indices, $value, $out_grad),
                Pd_Gives<["x_grad", "value_grad"]>.results>;
def Pd_MaskedSelectGradOp
    : Pd_GradOp<Pd_MaskedSelectOp, (ins $x, $mask, $out_grad)>;
def Pd_PutAlongAxisGradOp
    : Pd_GradOp<Pd_PutAlongAxisOp, (ins $arr, $indices, $values, $out,
                $out_grad), Pd_Gives<["arr_grad", "values_grad"]>.results>;
def Pd_RepeatInterleaveWithTensorIndexGradOp
    : Pd_GradOp<Pd_RepeatInterleaveWithTensorIndexOp, (ins $x, $repeats,
                $out_grad)>;
def Pd_ScatterGradOp
    : Pd_GradOp<Pd_ScatterOp, (ins $index, $updates, $out_grad),
                Pd_Gives<["x_grad", "updates_grad"]>.results>;
def Pd_ScatterNdAddGradOp
    : Pd_GradOp<Pd_ScatterNdAddOp, (ins $index, $updates, $out_grad),
                Pd_Gives<["x_grad", "updates_grad"]>.results>;
def Pd_TakeAlongAxisGradOp
    : Pd_GradOp<Pd_TakeAlongAxisOp, (ins $arr, $indices, $out_grad),
                Pd_Gives<["arr_grad"]>.results>;

#endif // PIRC_DIALECT_PDOP_OPS_INDEX_TD
