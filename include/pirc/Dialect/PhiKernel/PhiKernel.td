// The lowered form of a program: calls of kernels, on tensors that have a place.

#ifndef PIRC_DIALECT_PHIKERNEL_PHIKERNEL_TD
#define PIRC_DIALECT_PHIKERNEL_PHIKERNEL_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def PhiKernel_Dialect : Dialect {
  let name = "phi_kernel";
  let cppNamespace = "::pirc::phi";
  let summary = "Calls of selected kernels";
  let dependentDialects = ["::pirc::pd::PdOpDialect"];
  let useDefaultAttributePrinterParser = 1;
}

def Phi_PlaceAttr : AttrDef<PhiKernel_Dialect, "Place"> {
  let mnemonic = "place";
  let summary = "Where a tensor's memory is, as the encoding of its type";
  let parameters = (ins "::pirc::Place":$value);
  let hasCustomAssemblyFormat = 1;
}

def Phi_KernelKeyAttr : AttrDef<PhiKernel_Dialect, "KernelKey"> {
  let mnemonic = "key";
  let summary = "What picks one of an op's kernels";
  let parameters = (ins "::pirc::Backend":$backend, "::pirc::Layout":$layout,
                        "::pirc::DType":$dtype, "::pirc::Algorithm":$algorithm);
  let hasCustomAssemblyFormat = 1;
}

def Phi_StepAttr : AttrDef<PhiKernel_Dialect, "Step"> {
  let mnemonic = "step";
  let summary = "An elementwise op that is fused into a call";
  let parameters = (ins "::pirc::StepKind":$kind, "int":$x, "int":$y, "int":$z,
                        "::mlir::DenseF64ArrayAttr":$constants);
  let hasCustomAssemblyFormat = 1;
}

def Phi_PlacedTensor : Type<CPred<"::pirc::phi::isPlaced($_self)">,
                            "tensor with a place">;

def Phi_CallOp : Op<PhiKernel_Dialect, "call",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Runs the kernel that a pd_op op's name and a key select";
  let description = [{
    Operands, attributes and results are the op's. `inplace` lists pairs of a
    result and an operand whose memory it may take. That is a permission: the
    plan uses it only where the two turn out to have the same size.

    ```mlir
    %2 = phi_kernel.call add<simd, any, f32>(%0, %1) inplace [0, 1]
        : (tensor<8xf32, #cpu>, tensor<8xf32, #cpu>) -> tensor<8xf32, #cpu>
    ```

    `steps` are the elementwise ops of a fusion; see `pirc::Step`. Before them
    stand any operands that only they read.
  }];
  let arguments = (ins StrAttr:$kernel, Phi_KernelKeyAttr:$key,
                       Variadic<Phi_PlacedTensor>:$inputs,
                       DenseI32ArrayAttr:$group_sizes,
                       DictionaryAttr:$kernel_attrs,
                       DefaultValuedAttr<TypedArrayAttrBase<Phi_StepAttr, "steps">, "{}">:$steps,
                       DefaultValuedAttr<DenseI32ArrayAttr, "{}">:$inplace);
  let results = (outs Variadic<AnyTypeOf<[Phi_PlacedTensor, NoneType]>>:$outs);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    const OpSchema &getSchema();
    const KernelDef &getKernelDef();
    const OperandSpec &getSpec(unsigned operand);
    pd::StaticCall getStaticCall();
    llvm::SmallVector<AliasPair> getInplacePairs();
    /// The pairs, of positions, that the op's schema permits.
    llvm::SmallVector<AliasPair> getInplaceCandidates();
  }];
}

def Phi_CopyOp : Op<PhiKernel_Dialect, "copy", [Pure]> {
  let summary = "Copies a tensor to another place";
  let arguments = (ins Phi_PlacedTensor:$source);
  let results = (outs Phi_PlacedTensor:$out);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($out)";
  let hasVerifier = 1;
}

#endif // PIRC_DIALECT_PHIKERNEL_PHIKERNEL_TD
