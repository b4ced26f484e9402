// The ops that give a program its data and its control flow. They need no
// kernel, and stay as they are when the program is lowered.

#ifndef PIRC_DIALECT_PDOP_STRUCTUREOPS_TD
#define PIRC_DIALECT_PDOP_STRUCTUREOPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/LoopLikeInterface.td"
include "pirc/Dialect/PdOp/PdOpBase.td"

class Pd_StructureOp<string mnemonic, list<Trait> traits = []>
    : Op<PdOp_Dialect, mnemonic, traits>;

// What passes through an if or a while.
def Pd_Carried : AnyTypeOf<[AnyRankedTensor, Pd_ArrayType]>;

def Pd_ConstantOp : Pd_StructureOp<"constant",
    [ConstantLike, Pure, AllTypesMatch<["value", "out"]>]> {
  let summary = "A tensor that is known before the program runs";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyStaticShapeTensor:$out);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Pd_ParameterOp : Pd_StructureOp<"parameter",
    [HasParent<"::mlir::func::FuncOp">]> {
  let summary = "A named weight";
  let description = [{
    Binding a weight file turns a parameter into a constant. One that the
    program writes gets its first `value` instead, and is a session's state.
    An unused parameter is never erased, as it has a record in that file.
  }];
  let arguments = (ins StrAttr:$parameter_name,
                       OptionalAttr<ElementsAttr>:$value);
  let results = (outs AnyRankedTensor:$out);
  let assemblyFormat = "$parameter_name attr-dict `:` type($out)";
  let hasVerifier = 1;
}

def Pd_SetParameterOp : Pd_StructureOp<"set_parameter",
    [HasParent<"::mlir::func::FuncOp">]> {
  let summary = "Gives a parameter its value for the session's next run";
  let arguments = (ins StrAttr:$parameter_name, AnyRankedTensor:$value);
  let assemblyFormat = "$parameter_name `,` $value attr-dict `:` type($value)";
}

class Pd_ControlFlowOp<string mnemonic, list<Trait> traits>
    : Pd_StructureOp<mnemonic, [RecursiveMemoryEffects] # traits> {
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Types may differ along an edge. `verify` checks how, with better errors.
    bool areTypesCompatible(::mlir::Type, ::mlir::Type) { return true; }
  }];
}

def Pd_IfOp : Pd_ControlFlowOp<"if",
    [NoRegionArguments, DeclareOpInterfaceMethods<RegionBranchOpInterface>]> {
  let summary = "Runs one of two regions, and gives what it yields";
  let arguments = (ins AnyRankedTensor:$cond);
  let results = (outs Variadic<Pd_Carried>:$outs);
  let regions = (region SizedRegion<1>:$then_region, SizedRegion<1>:$else_region);
  let assemblyFormat = [{
    $cond attr-dict `:` type($cond) (`->` type($outs)^)? $then_region `else`
    $else_region
  }];
}

// The loop interface wants iteration arguments of one type, so it is told of none.
def Pd_WhileOp : Pd_ControlFlowOp<"while",
    [DeclareOpInterfaceMethods<RegionBranchOpInterface,
                               ["getEntrySuccessorOperands"]>,
     DeclareOpInterfaceMethods<LoopLikeOpInterface>]> {
  let summary = "Repeats a region while a condition holds";
  let description = [{
    The body yields its next condition, and then the next values of its
    arguments. Their sizes may change between iterations.
  }];
  let arguments = (ins AnyRankedTensor:$cond, Variadic<Pd_Carried>:$inputs);
  let results = (outs Variadic<Pd_Carried>:$outs);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $cond `(` $inputs `)` attr-dict `:` functional-type(operands, results) $body
  }];
}

def Pd_FusionOp : Pd_StructureOp<"fusion",
    [RecursiveMemoryEffects, NoRegionArguments,
     DeclareOpInterfaceMethods<RegionBranchOpInterface>]> {
  let summary = "Ops that run as one kernel, with nothing stored between them";
  let description = [{
    It gives what its region yields, but may keep 16-bit values in f32 between
    the ops. They read outer values directly, so constants stay visible to them.
    Selection lowers the ops one by one if no kernel takes them together.

    ```mlir
    %y = pd_op.fusion -> tensor<4x8xf32> {
      %0 = pd_op.matmul(%x, %w) : (tensor<4x2xf32>, tensor<2x8xf32>) -> tensor<4x8xf32>
      %1 = pd_op.mish(%0) : (tensor<4x8xf32>) -> tensor<4x8xf32>
      pd_op.yield %1 : tensor<4x8xf32>
    }
    ```
  }];
  let results = (outs AnyRankedTensor:$out);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "attr-dict `->` type($out) $body";
  let hasVerifier = 1;
  let hasFolder = 1;
  let extraClassDeclaration = [{
    bool areTypesCompatible(::mlir::Type, ::mlir::Type) { return true; }
    ::mlir::Value getYielded() { return getBody().front().back().getOperand(0); }
  }];
}

def Pd_YieldOp : Pd_StructureOp<"yield",
    [Pure, Terminator, ParentOneOf<["IfOp", "WhileOp", "FusionOp"]>,
     DeclareOpInterfaceMethods<RegionBranchTerminatorOpInterface>]> {
  let summary = "Ends a region of an if, a while or a fusion";
  let arguments = (ins Variadic<Pd_Carried>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // PIRC_DIALECT_PDOP_STRUCTUREOPS_TD
