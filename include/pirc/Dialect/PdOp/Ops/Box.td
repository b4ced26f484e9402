// Ops that make, decode and sort out boxes, each of which is (x1, y1, x2, y2).

#ifndef PIRC_DIALECT_PDOP_OPS_BOX_TD
#define PIRC_DIALECT_PDOP_OPS_BOX_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_PriorBoxOp : Pd_Op<"prior_box",
    (ins Pd_Float:$input, Pd_TypeOf:$image, Pd_F32s<>:$min_sizes,
         Pd_F32s<"{}">:$max_sizes, Pd_F32s<"{}">:$aspect_ratios,
         Pd_F32s<>:$variances, Pd_Bool<"true">:$flip, Pd_Bool<"true">:$clip,
         Pd_F32<"0">:$step_w, Pd_F32<"0">:$step_h, Pd_F32<"0.5">:$offset,
         Pd_Bool<"false">:$min_max_aspect_ratios_order),
    (outs Pd_Result:$out, Pd_Result:$var)> {
  let summary = "SSD's anchors for each pixel of a feature map";
  let amp = "Black";
}

def Pd_BoxCoderOp : Pd_Op<"box_coder",
    (ins Pd_Float:$prior_box, Optional<Pd_Float>:$prior_box_var,
         Pd_Float:$target_box,
         Pd_Choice<["encode_center_size", "decode_center_size"]>:$code_type,
         Pd_Bool<"true">:$box_normalized, Pd_I32<"0">:$axis,
         Pd_F32s<"{}">:$variance),
    (outs Pd_Result:$output_box)> {
  let summary = "Turns boxes into offsets from anchors, or back";
  let amp = "Black";
}

def Pd_YoloBoxOp : Pd_Op<"yolo_box",
    (ins Pd_Float:$x, Pd_Index:$img_size, Pd_I32s<>:$anchors,
         Pd_I32<"1">:$class_num, Pd_F32<"0.01">:$conf_thresh,
         Pd_I32<"32">:$downsample_ratio, Pd_Bool<"true">:$clip_bbox,
         Pd_F32<"1">:$scale_x_y, Pd_Bool<"false">:$iou_aware,
         Pd_F32<"0.5">:$iou_aware_factor),
    (outs Pd_Result:$boxes, Pd_Result:$scores)> {
  let summary = "Decodes YOLOv3's predictions; zeros below conf_thresh";
  let amp = "Black";
}

def Pd_DistributeFpnProposalsOp : Pd_Op<"distribute_fpn_proposals",
    (ins Pd_Float:$fpn_rois, Optional<Pd_IntArray>:$rois_num,
         Pd_I32<>:$min_level, Pd_I32<>:$max_level, Pd_I32<>:$refer_level,
         Pd_I32<>:$refer_scale, Pd_Bool<"true">:$pixel_offset),
    (outs Variadic<Pd_Result>:$multi_fpn_rois,
          Variadic<Pd_Result>:$multi_level_rois_num, Pd_Result:$restore_index),
    ["DataDependent"]> {
  let summary = "Sorts boxes into the levels of a pyramid, by their size";
  let amp = "Black";
}

def Pd_AnchorGeneratorOp : Pd_Op<"anchor_generator",
    (ins Pd_TypeOf:$input, Pd_F32s<>:$anchor_sizes, Pd_F32s<>:$aspect_ratios,
         Pd_F32s<>:$variances, Pd_F32s<"{16, 16}">:$stride,
         Pd_F32<"0.5">:$offset),
    (outs Pd_Result:$anchors, Pd_Result:$variances_out), ["Decomposed"]> {
  let summary = "Faster R-CNN's anchors for each pixel of a feature map";
  let rule = [{
    requireRank(input, 4, "input");
    require(stride.size() == 2 && variances.size() == 4,
            "needs two strides and four variances");
    Dims count{std::ssize(anchorSizes), std::ssize(aspectRatios)};
    anchors = {requireDType(input.dtype, kFloat),
               {input.shape[2], input.shape[3], count.product(), 4}};
    variancesOut = anchors;
  }];
}

def Pd_BoxClipOp : Pd_Op<"box_clip",
    (ins Pd_Float:$input, Pd_Float:$im_info),
    (outs Pd_Result:$output), ["Decomposed"]> {
  let summary = "Limits boxes to their image, given as (height, width, scale)";
  let description = [{
    [n, boxes, 4] is for n images. A plain list of boxes is for one, as only a
    LoD could divide it.
  }];
  let rule = [{
    require(input.rank() == 2 || input.rank() == 3, "needs boxes, not ", input);
    mergeSizes(input.shape.back(), 4, "needs boxes, but the lengths");
    mergeShapes(imInfo.shape, {input.rank() == 3 ? input.shape[0] : 1, 3},
                "needs a row of im_info for each image, but the shapes");
    output = like(input);
  }];
}

#endif // PIRC_DIALECT_PDOP_OPS_BOX_TD
