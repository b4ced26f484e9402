// Tensor arrays: lists that a loop fills. An array is a tensor of bytes, whose
// layout lib/Kernels/CPU/Array.cpp keeps to itself. What is read from one has
// the dtype and rank that the reader states.

#ifndef PIRC_DIALECT_PDOP_OPS_ARRAY_TD
#define PIRC_DIALECT_PDOP_OPS_ARRAY_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_Array : Pd_Operand<"Other", "{DType::U8}">;
defvar Pd_ElementAttrs = (ins Pd_DType<>:$dtype, Pd_I32<>:$rank);

class Pd_ArrayOp<string mnemonic, dag args, dag rets = (outs Pd_Result:$out)>
    : Pd_Op<mnemonic, args, rets, ["DataDependent", "UsesArrays"]>;

def Pd_CreateArrayOp : Pd_ArrayOp<"create_array", (ins Pd_DType<"F32">:$dtype)> {
  let summary = "An empty array";
  let rule = "out = {DType::U8, {kDynamic}}";
}

def Pd_ArrayWriteOp : Pd_ArrayOp<"array_write",
    (ins Pd_Array:$array, Pd_Other:$x, Pd_IntArray:$i)> {
  let summary = "The array with x at position i; it grows as needed";
  let rule = "requireElements(&i, 1, \"i\"); out = {DType::U8, {kDynamic}}";
  let inplace = [Pd_Alias<"out", "array">];
}

def Pd_ArrayReadOp : Pd_ArrayOp<"array_read",
    !con((ins Pd_Array:$array, Pd_IntArray:$i), Pd_ElementAttrs)> {
  let summary = "The tensor at position i; Paddle's slice_array_dense too";
  let rule = "requireElements(&i, 1, \"i\"); out = unknownSizes(dtype, rank)";
}

def Pd_ArrayPopOp : Pd_ArrayOp<"array_pop",
    !con((ins Pd_Array:$input, Pd_I32<"-1">:$index), Pd_ElementAttrs),
    (outs Pd_Result:$array_out, Pd_Result:$out)> {
  let summary = "The array without one tensor, and that tensor";
  let rule = [{
    arrayOut = {DType::U8, {kDynamic}};
    out = unknownSizes(dtype, rank);
  }];
}

def Pd_ArrayLengthOp : Pd_ArrayOp<"array_length", (ins Pd_Array:$x)> {
  let summary = "The number of tensors";
  let rule = "out = {DType::I64, {1}}";
}

def Pd_ArrayToTensorOp : Pd_ArrayOp<"array_to_tensor",
    !con((ins Pd_Array:$x, Pd_I32<"0">:$axis, Pd_Bool<"false">:$use_stack),
         Pd_ElementAttrs),
    (outs Pd_Result:$out, Pd_OptionalResult:$out_index)> {
  let summary = "Joins or stacks the tensors, and gives each one's size on the axis";
  let rule = [{
    require(rank > 0, "cannot give a tensor of rank ", rank);
    normalizeAxis(axis, rank);
    out = unknownSizes(dtype, rank);
    setOptional(outIndex, {DType::I32, {kDynamic}});
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_ARRAY_TD
