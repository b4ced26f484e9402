# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from boxes import decode, overlap, random_boxes
from cases import case, ints, main, randn


def random_scores(*shape):
    """With many ties."""
    return ints(0, 32, *shape) / 32


def best(scores, most, least=-np.inf):
    order = np.argsort(-np.array(scores), kind="stable")
    return [i for i in order if scores[i] > least][: None if most < 0 else most]


def greedy(boxes, order, threshold, offset, eta=1):
    kept = []
    for i in order:
        if all(overlap(boxes[i], boxes[j], offset) <= threshold for j in kept):
            kept.append(i)
            threshold *= eta if threshold > 0.5 else 1
    return kept


def as_results(images):
    """Each image is a list of (label, score, box, index)."""
    rows = np.reshape([[c, s, *box, i] for image in images for c, s, box, i in image], (-1, 7))
    return rows[:, :6], rows[:, 6:].astype("int32"), np.array([len(x) for x in images], "int32")


def multiclass(settings, boxes, scores, counts):
    ids = np.arange(boxes.size // 4).reshape(boxes.shape[:-1])
    if counts is None:
        images = [
            [(b, s, i) for s in classes] for b, classes, i in zip(boxes, scores, ids, strict=True)
        ]
    else:
        parts = (np.split(x.swapaxes(0, 1), counts.cumsum()[:-1], 1) for x in (boxes, scores, ids))
        images = [list(zip(*image, strict=True)) for image in zip(*parts, strict=True)]
    found = []
    for image in images:
        rows = []
        for label, (b, s, i) in enumerate(image):
            order = best(s, settings["nms_top_k"], settings["score_threshold"])
            kept = greedy(
                b, order, settings["nms_threshold"], not settings["normalized"], settings["nms_eta"]
            )
            kept = kept if counts is None else sorted(kept)
            rows += [
                (label, s[k], b[k], i[k]) for k in kept if label != settings["background_label"]
            ]
        found.append(
            [rows[k] for k in sorted(best([row[1] for row in rows], settings["keep_top_k"]))]
        )
    return as_results(found)


NAMES = "score_threshold nms_top_k keep_top_k nms_threshold nms_eta normalized background_label"
for values in (
    (0.3, -1, -1, 0.31, 1.0, True, 0),
    (0.1, 9, 11, 0.71, 0.8, False, -1),
    (2.0, 5, 5, 0.31, 1.0, True, 1),
):
    settings = dict(zip(NAMES.split(), values, strict=True))
    for operands in (
        [random_boxes(2, 25), random_scores(2, 3, 25), None],
        [random_boxes(30, 3), random_scores(30, 3), np.array([18, 0, 12], "int32")],
    ):
        case("multiclass_nms3", operands, partial(multiclass, settings), **settings)

# Two thin crossed bars stay, and a near copy of one goes. The dart's hull, but not the dart itself,
# covers the last triangle.
POLYGONS = np.array(
    [
        [0, 1, 1, 0, 9, 8, 8, 9],
        [0, 8, 1, 9, 9, 1, 8, 0],
        [0.25, 1, 8.25, 9, 9.25, 8, 1.25, 0],
        [10, 0, 14, 7, 18, 0, 14, 8],
        [10, 0, 14, 0, 18, 0, 14, 7],
    ]
)
case(
    "multiclass_nms3",
    [POLYGONS[None], np.array([[[5.0, 4, 3, 2, 1]]]), None],
    lambda b, s, _: (
        np.array([[0, s[0, 0, i], *b[0, i]] for i in (0, 1, 3, 4)]),
        np.array([[0], [1], [3], [4]], "int32"),
        np.array([4], "int32"),
    ),
    score_threshold=0.0,
    nms_top_k=-1,
    keep_top_k=-1,
    nms_threshold=0.1,
    background_label=-1,
)


def matrix(is_gaussian, boxes, scores):
    found = []
    for n, (b, classes) in enumerate(zip(boxes, scores, strict=True)):
        rows = []
        for label, s in list(enumerate(classes))[1:]:
            order = best(s, 8, 0.2)
            ious = np.triu([[overlap(b[i], b[j], 0) for j in order] for i in order], 1)
            worst = ious.max(0)[:, None]
            decays = np.exp((worst**2 - ious**2) * 2) if is_gaussian else (1 - ious) / (1 - worst)
            rows += [
                (label, s[k] * d, b[k], n * len(b) + k)
                for k, d in zip(order, decays.min(0), strict=True)
            ]
        found.append([rows[k] for k in best([row[1] for row in rows], 10, 0.4)])
    return as_results(found)


for is_gaussian in (False, True):
    distinct = np.argsort(randn(2, 45)).reshape(2, 3, 15) / 64 + 0.25
    case(
        "matrix_nms",
        [random_boxes(2, 15), distinct],
        partial(matrix, is_gaussian),
        score_threshold=0.2,
        nms_top_k=8,
        keep_top_k=10,
        post_threshold=0.4,
        use_gaussian=is_gaussian,
    )
case("nms", [random_boxes(40)], lambda x: np.array(greedy(x, range(40), 0.31, 0)), threshold=0.31)


def propose(offset, least, scores, deltas, sizes, anchors, variances):
    found = []
    for s, d, (height, width) in zip(scores, deltas, sizes, strict=True):
        s, d = s.transpose(1, 2, 0).ravel(), d.transpose(1, 2, 0).reshape(-1, 4)
        b = decode(anchors.reshape(-1, 4), d * variances.reshape(-1, 4), offset)
        b = b.clip(0, np.array([width, height] * 2) - offset)
        order = [i for i in best(s, 20) if (b[i, 2:] - b[i, :2] + offset).min() >= least]
        found.append([[*b[i], s[i]] for i in greedy(b, order, 0.5, offset)[:8]] or [[0.0] * 5])
    rows = np.concatenate(found)
    return rows[:, :4], rows[:, 4:], np.array([len(x) for x in found], "int32")


for offset, least in itertools.product([0, 1], [3.1, 99.0]):
    distinct = np.argsort(randn(2, 36)).reshape(2, 3, 3, 4) / 64
    operands = [
        distinct,
        randn(2, 12, 3, 4),
        np.array([[16.0, 20], [12, 9]]),
        random_boxes(3, 4, 3),
        np.full((3, 4, 3, 4), 0.25),
    ]
    case(
        "generate_proposals",
        operands,
        partial(propose, offset, least),
        pre_nms_top_n=20,
        post_nms_top_n=8,
        nms_thresh=0.5,
        min_size=least,
        eta=1.0,
        pixel_offset=bool(offset),
    )

main(__name__)
