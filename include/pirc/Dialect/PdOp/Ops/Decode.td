// Ops that find the best sequences of labels.

#ifndef PIRC_DIALECT_PDOP_OPS_DECODE_TD
#define PIRC_DIALECT_PDOP_OPS_DECODE_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_ViterbiDecodeOp : Pd_Op<"viterbi_decode",
    (ins Pd_Float:$potentials, Pd_Float:$transition_params, Pd_Index:$lengths,
         Pd_Bool<"true">:$include_bos_eos_tag),
    (outs Pd_Result:$scores, Pd_Result:$path), ["DataDependent"]> {
  let summary = "The best path of tags through each sequence, and its score";
  let description = [{
    Paths are padded with zeros to the longest of `lengths`. With
    `include_bos_eos_tag`, the last row of the transitions is added at the
    start, and the row before it at the end.
  }];
  let rule = [{
    requireRank(potentials, 3, "potentials");
    requireRank(lengths, 1, "lengths");
    int64_t tags = potentials.shape[2];
    mergeShapes(transitionParams.shape, {tags, tags},
                "has transitions and pairs of tags whose shapes");
    require(tags == kDynamic || tags > int64_t{includeBosEosTag},
            "has too few tags in ", potentials);
    int64_t batch = mergeSizes(potentials.shape[0], lengths.shape[0],
                               "has sequences and lengths whose counts");
    scores = {potentials.dtype, {batch}};
    path = {DType::I64, {batch, kDynamic}};
  }];
  let amp = "Black";
}

def Pd_GatherTreeOp : Pd_Op<"gather_tree",
    (ins Pd_Operand<"Data", "kIndex">:$ids, Pd_Index:$parents)> {
  let summary = "Follows each beam back through [time, batch, beam]";
  let rule = [{
    requireRank(ids, 3, "ids");
    out = {ids.dtype,
           mergeShapes(ids.shape, parents.shape, "has inputs whose shapes")};
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_DECODE_TD
