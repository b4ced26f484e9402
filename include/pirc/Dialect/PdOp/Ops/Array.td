// Tensor arrays: lists that a loop fills. Rules and kernels see an array as the
// bytes that hold it, whose layout lib/Kernels/CPU/Array.cpp keeps to itself.
// The types of what goes in and comes out are related by `ArrayOpInterface`.

#ifndef PIRC_DIALECT_PDOP_OPS_ARRAY_TD
#define PIRC_DIALECT_PDOP_OPS_ARRAY_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

// Format version 1 wrote the bytes' type, which stands until `pd::upgrade` runs.
def Pd_ArrayResult
    : Type<Or<[Pd_ArrayType.predicate, AnyRankedTensor.predicate]>,
           "tensor array">;
def Pd_Array : Pd_Operand<"Other", "{DType::U8}"> {
  let predicate = Pd_ArrayResult.predicate;
  let summary = Pd_ArrayResult.summary;
}

class Pd_ArrayOp<string mnemonic, dag args, dag rets = (outs Pd_ArrayResult:$out),
                 string flag = "DataDependent">
    : Pd_Op<mnemonic, args, rets, [flag],
            [DeclareOpInterfaceMethods<ArrayOpInterface>]> {
  let rule = "out = {DType::U8, {kDynamic}}";
}

class Pd_ArrayReaderOp<string mnemonic, dag args, dag rets = (outs Pd_Result:$out)>
    : Pd_ArrayOp<mnemonic, args, rets> {
  let extraDeclarations = [{
    ::mlir::ShapedType getOutType() {
      return ::llvm::cast<::mlir::ShapedType>(getOut().getType());
    }
    ::mlir::Type getDtype() { return getOutType().getElementType(); }
    int64_t getRank() { return getOutType().getRank(); }
  }];
}

def Pd_CreateArrayOp : Pd_ArrayOp<"create_array", (ins Pd_DType<"F32">:$dtype)> {
  let summary = "An empty array";
  let description = [{
    `dtype` has no effect: an array's type comes from what is written to it.
  }];
}

def Pd_AssignArrayOp : Pd_ArrayOp<"assign_array", (ins Pd_Array:$x),
    (outs Pd_ArrayResult:$out), "View"> {
  let summary = "The array itself";
  let rule = "out = like(x)";
}

def Pd_ArrayWriteOp : Pd_ArrayOp<"array_write",
    (ins Pd_Array:$array, Pd_Other:$x, Pd_IntArray:$i)> {
  let summary = "The array with x at position i; it grows as needed";
  let rule = "requireElements(&i, 1, \"i\"); out = {DType::U8, {kDynamic}}";
  let inplace = [Pd_Alias<"out", "array">];
}

def Pd_SliceArrayOp : Pd_ArrayOp<"slice_array",
    (ins Pd_Array:$input, Pd_IntArray:$starts, Pd_IntArray:$ends)> {
  let summary = "The tensors from position starts up to ends";
  let description = [{
    Bounds are as in Python, except that from -1 to 0 is the last tensor.
  }];
  let rule = [{
    requireElements(&starts, 1, "starts");
    requireElements(&ends, 1, "ends");
    out = {DType::U8, {kDynamic}};
  }];
}

def Pd_ArrayReadOp : Pd_ArrayReaderOp<"array_read",
    (ins Pd_Array:$array, Pd_IntArray:$i)> {
  let summary = "The tensor at position i; Paddle's slice_array_dense too";
  let rule = "requireElements(&i, 1, \"i\")";
}

def Pd_ArrayPopOp : Pd_ArrayReaderOp<"array_pop",
    (ins Pd_Array:$input, Pd_I32<"-1">:$index),
    (outs Pd_ArrayResult:$array_out, Pd_Result:$out)> {
  let summary = "The array without one tensor, and that tensor";
  let rule = "arrayOut = {DType::U8, {kDynamic}}";
}

def Pd_ArrayLengthOp : Pd_ArrayOp<"array_length", (ins Pd_Array:$x),
    (outs Pd_Result:$out)> {
  let summary = "The number of tensors";
  let rule = "out = {DType::I64, {1}}";
}

def Pd_ArrayToTensorOp : Pd_ArrayReaderOp<"array_to_tensor",
    (ins Pd_Array:$x, Pd_I32<"0">:$axis, Pd_Bool<"false">:$use_stack),
    (outs Pd_Result:$out, Pd_OptionalResult:$out_index)> {
  let summary = "Joins or stacks the tensors, and gives each one's size on the axis";
  let rule = [{
    require(out.rank() > 0, "cannot give a tensor of rank 0");
    normalizeAxis(axis, out.rank());
    setOptional(outIndex, {DType::I32, {kDynamic}});
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_ARRAY_TD
