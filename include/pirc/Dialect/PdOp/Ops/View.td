// Ops that give the same elements, in the same order, another shape.

#ifndef PIRC_DIALECT_PDOP_OPS_VIEW_TD
#define PIRC_DIALECT_PDOP_OPS_VIEW_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_AssignOp : Pd_Op<"assign",
    (ins Pd_Tensor:$x),
    (outs Pd_Result:$out), ["View", "MovesData"]> {
  let summary = "x itself";
  let rule = "out = like(x)";
  let hasFolder = 1;
}

def Pd_ShareDataOp : Pd_Op<"share_data",
    (ins Pd_Tensor:$x),
    (outs Pd_Result:$out), ["View", "MovesData"]> {
  let summary = "x itself";
  let description = [{
    In Paddle the two share memory; import makes a write to either reach both.
  }];
  let rule = "out = like(x)";
  let hasFolder = 1;
}

def Pd_ReshapeOp : Pd_Op<"reshape",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$shape),
    (outs Pd_Result:$out), ["View", "MovesData"]> {
  let summary = "x with a new shape";
  let description = [{
    One size may be -1, which takes what is left. A 0 copies x's size on that
    axis, unless x is empty.
  }];
  let ampNames = ["reshape2"];
  let hasFolder = 1;
}

def Pd_FlattenOp : Pd_Op<"flatten",
    (ins Pd_Tensor:$x, Pd_I32<"1">:$start_axis, Pd_I32<"1">:$stop_axis),
    (outs Pd_Result:$out), ["View", "MovesData"]> {
  let summary = "Merges the axes from start_axis to stop_axis";
  let hasFolder = 1;
}

def Pd_SqueezeOp : Pd_Op<"squeeze",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$axis),
    (outs Pd_Result:$out), ["View", "MovesData"]> {
  let summary = "Drops the listed axes, or all, where they have size 1";
  let description = [{
    Where an unknown size leaves the result's rank open, its type is a guess.
  }];
  let hasFolder = 1;
}

// `Random` keeps it from being folded, and the effect from being erased: what
// was derived from its type relies on it, even if nothing reads its result.
def Pd_GuardedSqueezeOp : Pd_Op<"guarded_squeeze",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$axis, Pd_I64<>:$dropped,
         Pd_Bool<"false">:$by_count, Pd_I64<"-1">:$site),
    (outs Pd_Result:$out), ["View", "MovesData", "Random", "Internal"]> {
  let summary = "squeeze, in a program that is compiled for one outcome of it";
  let description = [{
    `dropped` has a bit for each axis that goes; with `by_count`, it has that
    many of its lowest bits. A run in which other axes go stops here. `site`
    tells the library which squeeze to compile the program again for.
  }];
  let traits = [SchemaOpInterface, VerifiedByRule, MemoryEffects<[MemWrite]>];
}

def Pd_UnsqueezeOp : Pd_Op<"unsqueeze",
    (ins Pd_Tensor:$x, Pd_ShapeArray:$axis),
    (outs Pd_Result:$out), ["View", "MovesData"]> {
  let summary = "Inserts axes of size 1, one after the other";
  let hasFolder = 1;
}

def Pd_FlattenGradOp : Pd_GradOfInputOp<Pd_FlattenOp>;
def Pd_SqueezeGradOp : Pd_GradOp<Pd_SqueezeOp, (ins $x, $out_grad, $axis)>;
def Pd_UnsqueezeGradOp : Pd_GradOp<Pd_UnsqueezeOp, (ins $x, $out_grad, $axis)>;

#endif // PIRC_DIALECT_PDOP_OPS_VIEW_TD
