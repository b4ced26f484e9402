// Ops that make a tensor from numbers or from a shape.

#ifndef PIRC_DIALECT_PDOP_OPS_CREATION_TD
#define PIRC_DIALECT_PDOP_OPS_CREATION_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_FullOp : Pd_Op<"full",
    (ins Pd_Sizes<>:$shape, Pd_F64<>:$value, Pd_DType<"F32">:$dtype),
    (outs Pd_Result:$out), ["HasPlace"]> {
  let summary = "A tensor of one value";
  let rule = "out = {requireDType(dtype, kReal), staticShape(shape)}";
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
    out = {requireDType(orElse(dtype, x.dtype), kReal), x.shape};
  }];
}

def Pd_FullWithTensorOp : Pd_Op<"full_with_tensor",
    (ins Pd_Scalar:$value, Pd_ShapeArray:$shape, Pd_DType<"F32">:$dtype)> {
  let summary = "A tensor of one value, with a computed shape";
  let rule = [{
    requireElements(&value, 1, "value");
    out = {requireDType(dtype, kReal), readShape(shape, out)};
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

#endif // PIRC_DIALECT_PDOP_OPS_CREATION_TD
