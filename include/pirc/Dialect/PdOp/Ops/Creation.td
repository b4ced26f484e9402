// Ops that make a tensor from numbers or from a shape.

#ifndef PIRC_DIALECT_PDOP_OPS_CREATION_TD
#define PIRC_DIALECT_PDOP_OPS_CREATION_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_FullOp : Pd_Op<"full",
    (ins Pd_Sizes<>:$shape, Pd_F64<>:$value, Pd_DType<"F32">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "A tensor of one value";
  let rule = "out = {requireDType(dtype, kAnyDType), staticShape(shape)}";
}

def Pd_FullIntArrayOp : Pd_Op<"full_int_array",
    (ins Pd_I64s<>:$value, Pd_DType<"I64">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "A list of integers";
  let rule = "out = {requireDType(dtype, kReal), {std::ssize(value)}}";
}

def Pd_FullLikeOp : Pd_Op<"full_like",
    (ins Pd_TypeOf:$x, Pd_Scalar:$value, Pd_DType<"None">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "A tensor of one value, shaped as x";
  let rule = [{
    requireElements(&value, 1, "value");
    out = {requireDType(orElse(dtype, x.dtype), kAnyDType), x.shape};
  }];
}

def Pd_FullWithTensorOp : Pd_Op<"full_with_tensor",
    (ins Pd_Scalar:$value, Pd_ShapeArray:$shape, Pd_DType<"F32">:$dtype)> {
  let summary = "A tensor of one value, with a computed shape";
  let rule = [{
    requireElements(&value, 1, "value");
    out = {requireDType(dtype, kAnyDType), readShape(shape, out)};
  }];
}

def Pd_AssignValueOp : Pd_Op<"assign_value",
    (ins Pd_I32s<>:$shape, Pd_DType<>:$dtype, Pd_F64s<>:$values),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "A tensor of the listed values";
  let rule = [{
    out = {requireDType(dtype, kReal), staticShape(shape)};
    requireElements(&out, std::ssize(values), "out");
  }];
}

def Pd_ArangeOp : Pd_Op<"arange",
    (ins Pd_ShapeScalar:$start, Pd_ShapeScalar:$end, Pd_ShapeScalar:$step,
         Pd_DType<"F64">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "Evenly spaced values in [start, end)";
}

def Pd_ShapeOp : Pd_Op<"shape",
    (ins Pd_TypeOf:$input)> {
  let summary = "The input's shape, as i32";
  let rule = "out = {DType::I32, {input.rank()}}";
}

def Pd_Shape64Op : Pd_Op<"shape64",
    (ins Pd_TypeOf:$input)> {
  let summary = "The input's shape, as i64";
  let rule = "out = {DType::I64, {input.rank()}}";
}

def Pd_NumelOp : Pd_Op<"numel",
    (ins Pd_TypeOf:$x),
    (outs Pd_Result:$size)> {
  let summary = "The number of elements";
  let rule = "size = {DType::I64, {}}";
}

def Pd_LinspaceOp : Pd_Op<"linspace",
    (ins Pd_Scalar:$start, Pd_Scalar:$stop, Pd_ShapeScalar:$number,
         Pd_DType<"F32">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "Evenly spaced values in [start, stop]";
  let rule = [{
    requireElements(&start, 1, "start");
    requireElements(&stop, 1, "stop");
    out = {requireDType(dtype, kNumber), {readSize(number, "number")}};
  }];
}

def Pd_EyeOp : Pd_Op<"eye",
    (ins Pd_ShapeScalar:$num_rows, Pd_ShapeScalar:$num_columns,
         Pd_DType<"F32">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "The identity matrix; a square one for -1 columns";
  let rule = [{
    bool isSquare = readInt(numColumns, "num_columns") == -1;
    out = {requireDType(dtype, kReal),
           {readSize(numRows, "num_rows"),
            readSize(isSquare ? numRows : numColumns, "num_columns")}};
  }];
}

def Pd_EmptyOp : Pd_Op<"empty",
    (ins Pd_ShapeArray:$shape, Pd_DType<"F32">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "Zeros, where Paddle leaves the memory as it was";
  let rule = "out = {requireDType(dtype, kReal), readShape(shape, out)}";
}

def Pd_EmptyLikeOp : Pd_Op<"empty_like",
    (ins Pd_TypeOf:$x, Pd_DType<"None">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "Zeros, shaped as x";
  let rule = "out = {requireDType(orElse(dtype, x.dtype), kReal), x.shape}";
}

def Pd_FullBatchSizeLikeOp : Pd_Op<"full_batch_size_like",
    (ins Pd_TypeOf:$input, Pd_I32s<>:$shape, Pd_DType<"F32">:$dtype,
         Pd_F64<>:$value, Pd_I32<"0">:$input_dim_idx,
         Pd_I32<"0">:$output_dim_idx),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "A tensor of one value, with one size taken from the input";
  let rule = [{
    require(!shape.empty() && input.rank() > 0, "has no axis for the batch");
    Dims sizes = shape;
    int64_t axis = normalizeAxis(outputDimIdx, sizes.size());
    sizes[axis] = 0;
    out = {requireDType(dtype, kReal), staticShape(sizes)};
    out.shape[axis] = input.shape[normalizeAxis(inputDimIdx, input.rank())];
  }];
}

def Pd_FillOp : Pd_Op<"fill", (ins Pd_Tensor:$x, Pd_Scalar:$value),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "x with one value everywhere";
  let rule = [{
    requireElements(&value, 1, "value");
    out = like(x);
  }];
}

def Pd_LogspaceOp : Pd_Op<"logspace",
    (ins Pd_Scalar:$start, Pd_Scalar:$stop, Pd_ShapeScalar:$num, Pd_Scalar:$base,
         Pd_DType<"F32">:$dtype),
    (outs Pd_Result:$out), ["HasPlace", "Decomposed"]> {
  let summary = "base to the powers that linspace gives";
  let rule = [{
    requireElements(&base, 1, "base");
    out = {requireDType(dtype, kNumber), {readSize(num, "num")}};
  }];
}

def Pd_RangeV2Op : Pd_Op<"range_v2",
    (ins Pd_ShapeScalar:$start, Pd_ShapeScalar:$end, Pd_ShapeScalar:$step,
         Pd_DType<"F64">:$dtype),
    (outs Pd_Result:$out), ["HasPlace", "Decomposed"]> {
  let summary = "Evenly spaced values in [start, end]";
  let rule = "out = {requireDType(dtype, kNumber), {kDynamic}}";
}

class Pd_TriangleIndicesOp<string mnemonic, dag sizes>
    : Pd_Op<mnemonic,
            !con(sizes, (ins Pd_I32<"0">:$offset, Pd_DType<"I64">:$dtype)),
            (outs Pd_Result:$out), ["HasPlace", "Decomposed"]> {
  let rule = "out = {requireDType(dtype, kIndex), {2, kDynamic}}";
}

def Pd_TrilIndicesOp : Pd_TriangleIndicesOp<"tril_indices",
    (ins Pd_I32<>:$rows, Pd_I32<>:$cols)> {
  let summary = "The rows and the columns of the elements that tril keeps";
}

def Pd_TriuIndicesOp : Pd_TriangleIndicesOp<"triu_indices",
    (ins Pd_I32<>:$row, Pd_I32<>:$col)> {
  let summary = "The rows and the columns of the elements that triu keeps";
}

#endif // PIRC_DIALECT_PDOP_OPS_CREATION_TD
