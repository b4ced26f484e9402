# RUN: %python %s
import itertools

import numpy as np

from boxes import around, random_boxes
from cases import randn, rng, uniform
from legacy import Floats
from legacy_cases import UNREAD, case, floats, i32, main, old_case, references_of

box, nms, sampling = map(references_of, ("box_ops", "nms_ops", "sample_ops"))
VARIANCES = box.VARIANCES
maps, image = randn(1, 1, 2, 3), randn(1, 3, 10, 12)
pixels = np.stack(np.meshgrid(range(3), range(2)), -1)[:, :, None]


def distinct(*shape):
    """Scores with no ties."""
    return (rng.permutation(np.prod(shape)).reshape(shape) + 0.5) / np.prod(shape)


def with_variances(slot, boxes):
    return {slot: boxes, "Variances": np.broadcast_to(VARIANCES, boxes.shape)}


attrs = {"min_sizes": [4.0], "max_sizes": [9.0], "aspect_ratios": [2.0], "variances": VARIANCES}
want = with_variances("Boxes", box.prior_box(False, (4, 5))[0].clip(0, 1))
case("prior_box", want, Input=maps, Image=image, **attrs)
want = with_variances("Boxes", box.prior_box(True, (3, 2))[0])
attrs |= {"step_w": 3.0, "step_h": 2.0, "min_max_aspect_ratios_order": True}
case("prior_box", want, Input=maps, Image=image, flip=True, clip=True, offset=0.5, **attrs)

# A box of size 4 has a grid of two by two in each step of 4, and one of size 6 has the centre.
centres = (pixels + 0.5) * 4 + floats([-1, -1], [1, -1], [-1, 1], [1, 1], [0, 0])
boxes = (around(centres, floats(4, 4, 4, 4, 6)[:, None]) / [12, 10, 12, 10]).clip(0, 1)
attrs = {"fixed_sizes": [4.0, 6.0], "fixed_ratios": [1.0], "densities": [2, 1]}
attrs |= {"variances": VARIANCES, "step_w": 4.0, "step_h": 4.0}
case("density_prior_box", with_variances("Boxes", boxes), Input=maps, Image=image, **attrs)

sizes = floats([23, 12], [46, 24], [16, 16], [32, 32])
want = with_variances("Anchors", around(pixels * 16 + 7.5, sizes - 1))
attrs = {"anchor_sizes": [16.0, 32.0], "aspect_ratios": [0.5, 1.0], "variances": VARIANCES}
case("anchor_generator", want, Input=maps, **attrs)

priors, spreads, deltas = random_boxes(3), uniform(0.1, 0.5, 3, 4), randn(3, 3, 4)
targets, decodes = random_boxes(5), {"code_type": "decode_center_size"}
want = {"OutputBox": box.encode(0, priors, spreads, targets)}
case("box_coder", want, TargetBox=targets, PriorBox=priors, PriorBoxVar=spreads, variance=Floats())
want = {"OutputBox": box.decode_along(0, 0, priors, spreads, deltas)}
case("box_coder", want, TargetBox=deltas, PriorBox=priors, PriorBoxVar=spreads, **decodes)
want = {"OutputBox": box.decode_along(1, 1, priors, None, deltas)}
attrs = {"axis": 1, "box_normalized": False, "variance": VARIANCES, **decodes}
case("box_coder", want, TargetBox=deltas, PriorBox=priors, **attrs)

sizes, attrs = i32([48, 64], [30, 20]), {"anchors": [10, 13, 30, 16], "class_num": 3}
attrs |= {"conf_thresh": 0.4, "downsample_ratio": 8, "scale_x_y": 1.25}
for has_iou, own in (
    (False, {}),
    (True, {"clip_bbox": False, "iou_aware": True, "iou_aware_factor": 0.25}),
):
    x = randn(2, 16 + 2 * has_iou, 3, 4)
    want = dict(zip(("Boxes", "Scores"), box.yolo_box(has_iou, x, sizes), strict=True))
    case("yolo_box", want, X=x, ImgSize=sizes, **attrs, **own)

DEFAULTS = {"nms_threshold": 0.3, "nms_eta": 1.0, "normalized": True, "background_label": 0}
boxes, scores = random_boxes(2, 25), distinct(2, 3, 25)
for own in ({}, {"nms_threshold": 0.41, "normalized": False, "background_label": -1}):
    attrs = {"score_threshold": 0.3, "nms_top_k": 9, "keep_top_k": 11, **own}
    rows, index, counts = nms.multiclass(DEFAULTS | attrs, boxes, scores, None)
    given = {"BBoxes": boxes, "Scores": scores, **attrs}
    case("multiclass_nms", rows, **given)
    case("multiclass_nms2", {"Out": rows, "Index": index}, **given)
    case("multiclass_nms3", {"Out": rows, "Index": index, "NmsRoisNum": counts}, **given)
# With nothing found, the first version gives one -1, which its callers test for.
given["score_threshold"] = 2.0
case("multiclass_nms", floats([-1]), **given)
case(
    "multiclass_nms3", {"Out": np.zeros((0, 6)), "Index": UNREAD, "NmsRoisNum": i32(0, 0)}, **given
)
boxes, scores, counts = random_boxes(20, 3), distinct(20, 3), i32(12, 8)
rows, _, kept = nms.multiclass(DEFAULTS | attrs, boxes, scores, counts)
want = {"Out": rows, "Index": UNREAD, "NmsRoisNum": kept}
case("multiclass_nms3", want, BBoxes=boxes, Scores=scores, RoisNum=counts, **attrs)

boxes, scores = random_boxes(2, 15), distinct(2, 3, 15)
given = {"BBoxes": boxes, "Scores": scores, "score_threshold": 0.2, "post_threshold": 0.4}
given |= {"nms_top_k": 8, "keep_top_k": 10}
rows, index, counts = nms.matrix(True, boxes, scores)
case("matrix_nms", {"Out": rows, "Index": index, "RoisNum": counts}, use_gaussian=True, **given)
old_case("matrix_nms", {"Out": nms.matrix(False, boxes, scores)[0], "Index": UNREAD}, **given)

given = {"Scores": distinct(2, 3, 3, 4), "BboxDeltas": randn(2, 12, 3, 4)}
given |= {"ImShape": floats([16, 20], [12, 9]), "Anchors": random_boxes(3, 4, 3)}
given |= {"Variances": np.full((3, 4, 3, 4), 0.25)}
attrs = {"pre_nms_topN": 20, "post_nms_topN": 8, "nms_thresh": 0.5, "min_size": 3.1, "eta": 1.0}
for offset, own in ((1, {}), (0, {"pixel_offset": False})):
    found = nms.propose(offset, 3.1, *given.values())
    want = dict(zip(("RpnRois", "RpnRoiProbs", "RpnRoisNum"), found, strict=True))
    case("generate_proposals_v2", want, **given, **attrs, **own)

boxes, counts = random_boxes(20), i32(12, 3, 5)
attrs = {"min_level": 3, "max_level": 6, "refer_level": 4, "refer_scale": 8}
for offset, own in ((1, {}), (0, {"pixel_offset": False})):
    *parts, order = box.distribute(offset, boxes, counts)
    want = {"MultiFpnRois": parts[:4], "MultiLevelRoIsNum": parts[4:], "RestoreIndex": order}
    case("distribute_fpn_proposals", want, FpnRois=boxes, RoisNum=counts, **attrs, **own)

x, boxes, counts = randn(2, 2, 6, 8), random_boxes(3) / 2, i32(2, 1)
attrs = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.5}
for own, ratio in itertools.product([{}, {"aligned": True}], [-1, 2]):
    want = sampling.roi_align(ratio, bool(own), x, boxes, counts)
    case("roi_align", want, X=x, ROIs=boxes, RoisNum=counts, sampling_ratio=ratio, **attrs, **own)

main(__name__)
