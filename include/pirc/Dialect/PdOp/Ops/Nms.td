// Non-maximum suppression. Of equal scores, the first wins.

#ifndef PIRC_DIALECT_PDOP_OPS_NMS_TD
#define PIRC_DIALECT_PDOP_OPS_NMS_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_NmsOp : Pd_Op<"nms",
    (ins Pd_Float:$x, Pd_F32<"1">:$threshold),
    (outs Pd_Result:$out), ["DataDependent"]> {
  let summary = "The positions of the boxes that overlap no earlier kept one";
  let rule = [{
    mergeShapes(x.shape, {kDynamic, 4}, "needs boxes, but the shapes");
    out = {DType::I64, {kDynamic}};
  }];
  let amp = "Black";
}

def Pd_MulticlassNms3Op : Pd_Op<"multiclass_nms3",
    (ins Pd_Float:$bboxes, Pd_Float:$scores, Optional<Pd_IntArray>:$rois_num,
         Pd_F32<>:$score_threshold, Pd_I32<>:$nms_top_k, Pd_I32<>:$keep_top_k,
         Pd_F32<"0.3">:$nms_threshold, Pd_Bool<"true">:$normalized,
         Pd_F32<"1">:$nms_eta, Pd_I32<"0">:$background_label),
    (outs Pd_Result:$out, Pd_OptionalResult:$index,
          Pd_OptionalResult:$nms_rois_num), ["DataDependent"]> {
  let summary = "Rows (label, score, box) that survive, by image and class";
  let description = [{
    Scores are [images, classes, boxes], with boxes that the classes share; or
    [boxes, classes], with a box for each class. Shared boxes may be polygons
    of 4, 8, 12 or 16 points.
  }];
  let amp = "Black";
}

def Pd_MatrixNmsOp : Pd_Op<"matrix_nms",
    (ins Pd_Float:$bboxes, Pd_Float:$scores, Pd_F32<>:$score_threshold,
         Pd_I32<>:$nms_top_k, Pd_I32<>:$keep_top_k, Pd_F32<"0">:$post_threshold,
         Pd_Bool<"false">:$use_gaussian, Pd_F32<"2">:$gaussian_sigma,
         Pd_I32<"0">:$background_label, Pd_Bool<"true">:$normalized),
    (outs Pd_Result:$out, Pd_OptionalResult:$index,
          Pd_OptionalResult:$roisnum), ["DataDependent"]> {
  let summary = "Rows (label, score, box), with scores that overlaps decay";
  let amp = "Black";
}

def Pd_GenerateProposalsOp : Pd_Op<"generate_proposals",
    (ins Pd_Float:$scores, Pd_Float:$bbox_deltas, Pd_Float:$im_shape,
         Pd_Float:$anchors, Pd_Float:$variances, Pd_I32<>:$pre_nms_top_n,
         Pd_I32<>:$post_nms_top_n, Pd_F32<>:$nms_thresh, Pd_F32<>:$min_size,
         Pd_F32<>:$eta, Pd_Bool<"true">:$pixel_offset),
    (outs Pd_Result:$rpn_rois, Pd_Result:$rpn_roi_probs,
          Pd_OptionalResult:$rpn_rois_num), ["DataDependent"]> {
  let summary = "Decodes, clips and suppresses the best anchors of each image";
  let description = [{
    As in Paddle, an image with no box that is large enough gets one of zeros.
  }];
  let amp = "Black";
}

#endif // PIRC_DIALECT_PDOP_OPS_NMS_TD
