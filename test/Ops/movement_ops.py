# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import case, ints, main, randn

x = randn(3, 4, 6)
END = 2**31 - 1

for perm in [*itertools.permutations(range(3)), (-1, 0, 1)]:
    for operand in (randn(37, 2, 70), x > 0):
        case("transpose", [operand], partial(np.transpose, axes=perm), perm=perm)
for shape, perm in itertools.product(
    [(2, 3, 50, 41), (1, 17, 9, 33), (2, 40, 31, 1), (1, 2, 5, 7), (1, 4, 3, 9)],
    [(0, 2, 3, 1), (0, 3, 1, 2)],
):
    case("transpose", [randn(*shape)], partial(np.transpose, axes=perm), perm=perm)
    pixels = ints(0, 256, *shape, dtype="uint8")
    case("transpose", [pixels], partial(np.transpose, axes=perm), perm=perm)
case("transpose", [np.array(1.0)], np.transpose, perm=[])

for axis in (0, 1, -1):
    case("concat", [[x, 2 * x, x], axis], lambda parts, axis: np.concatenate(parts, axis[0]))
    case("stack", [[x, 2 * x]], partial(np.stack, axis=axis), axis=axis)
case("concat", [[x, randn(3, 0, 6), randn(3, 1, 6)], np.array([1])], lambda p, _: np.hstack(p))
case("concat", [[randn(900, 19), randn(900, 8)], 1], lambda p, _: np.hstack(p))
levels = [ints(0, 256, 90, width, dtype="uint8") for width in (3, 70, 16)]
case("concat", [levels, 1], lambda p, _: np.hstack(p))
case("stack", [[np.array(1), np.array(2)]], np.stack)
NEGATIVE = "needs its exporter to have resolved a negative axis"
case("split", [x, (1, -1, 2), -1], lambda x, *_: np.split(x, [1, 4], -1), unlike_paddle=NEGATIVE)
case("split", [x, np.array([3, 1]), 1], lambda x, *_: np.split(x, [3], 1))
case("split_with_num", [x, 1], lambda x, _: np.split(x, 2, 1), num=2)

case("slice", [x, (1, -3), (END, -1)], lambda x, *_: x[1:, :, -3:-1], axes=[0, 2])
case("slice", [x, (-99,), (2,)], lambda x, *_: x[..., :2], axes=[-1], unlike_paddle=NEGATIVE)
case("slice", [x, (3,), (1,)], lambda x, *_: x[:, 3:1], axes=[1])
case("slice", [x, (-1,), (END,)], lambda x, *_: x[:, -1], axes=[1], decrease_axis=[1])
case("slice", [x, np.array([1]), np.array([2])], lambda x, *_: x[1], axes=[0], decrease_axis=[0])
case("slice", [ints(0, 9, 4), (2,), (3,)], lambda x, *_: x[2], axes=[0], decrease_axis=[0])
last = [np.array([-1]), np.array([0])]
case("slice", [x, *last], lambda x, *_: x[-1], axes=[0], infer_flags=[-1], decrease_axis=[0])
case("slice", [x, *last], lambda x, *_: x[-1:0], axes=[0], infer_flags=[-1])
case(
    "set_value_with_tensor",
    [randn(3, 2), randn(2), *last, (1,)],
    lambda x, row, *_: np.vstack([x[:-1], row]),
    axes=[0],
    decrease_axes=[0],
    unlike_paddle="writes nothing",
)
case("assert", [np.array(True), [x]], lambda *_: np.array(True), unlike_paddle="has no result")
case("strided_slice", [x, (0, -1), (END, -99), (2, -4)], lambda x, *_: x[::2, :, ::-4], axes=[0, 2])
case("strided_slice", [x, (3,), (0,), (-1,)], lambda x, *_: x[:, 3:0:-1], axes=[1])


def assigned(where, constant=None):
    def reference(x, values, *_):
        x = x.copy()
        x[where] = values if constant is None else constant
        return x

    return reference


OP = "set_value_with_tensor"
case(OP, [x, randn(3, 6), (1,), (2,), (1,)], assigned(np.s_[:, 1]), axes=[1], decrease_axes=[1])
case(OP, [x, randn(3), (-1,), (-99,), (-2,)], assigned(np.s_[..., ::-2]), axes=[2])
case(OP, [x, randn(3, 4, 6), (), (), ()], assigned(...), axes=[])
case(OP, [x, randn(1), (2,), (2,), (1,)], assigned(np.s_[2:2]), axes=[0])
case(
    OP,
    [x, randn(4, 1, 6), np.array([0]), np.array([1]), (1,)],
    assigned(np.s_[0, :, None]),
    axes=[0],
    decrease_axes=[0],
    none_axes=[2],
)
for operand in (x, ints(0, 9, 3, 4, 6)):
    bounds = [(0, 1), (END, 3), (2, 1)]
    case(
        "set_value",
        [operand, *bounds],
        assigned(np.s_[::2, :, 1:3], [7, -2]),
        axes=[0, 2],
        shape=[2],
        values=[7.0, -2.0],
    )

case("expand", [randn(3, 1), (2, -1, 4)], lambda x, _: np.broadcast_to(x, (2, 3, 4)))
case("expand", [np.array(2.0), np.array([5])], np.broadcast_to)
for repeats in ((2, 1, 3), (5,), (2, 1, 1, 2)):
    case("tile", [x, repeats], np.tile)
for axis in ([0], [-1, 1]):
    case("flip", [x], partial(np.flip, axis=axis), axis=axis)
case("expand_as", [randn(4, 1), x], lambda a, b: np.broadcast_to(a, b.shape), target_shape=x.shape)
case("expand_as", [randn(1), None], lambda a, _: np.broadcast_to(a, (2, 3)), target_shape=[2, 3])
case("broadcast_tensors", [[randn(4, 1), x, np.array(2.0)]], lambda p: np.broadcast_arrays(*p))
case("meshgrid", [[randn(2), np.array(1.0), randn(3)]], lambda p: np.meshgrid(*p, indexing="ij"))
for axis in (0, -1):
    case("unbind", [x], partial(np.unstack, axis=axis), axis=axis)
    case("unstack", [x], partial(np.unstack, axis=axis), axis=axis, num=x.shape[axis])

case("reverse", [randn(2, 3, 4), (0, -1)], lambda x, _: x[::-1, :, ::-1])
case("crop", [randn(3, 4, 6), (2, -1, 3), (1, 1, 2)], lambda x, *_: x[1:, 1:, 2:5])
case("crop", [randn(4, 6), np.array([2, 3]), np.array([0, 3])], lambda x, *_: x[:2, 3:])
for start, length, part in ((1, 3, slice(1, 4)), (2, -1, slice(2, 6)), (-2, 2, slice(4, 6))):
    for name, join in (("partial_concat", np.hstack), ("partial_sum", sum)):
        case(
            name,
            [[randn(3, 6), randn(3, 6), randn(3, 6)]],
            lambda xs, join=join, part=part: join([x[:, part] for x in xs]),
            start_index=start,
            length=length,
            unlike_paddle="reads before the row" if start < 0 and join is sum else "",
        )

main(__name__, simd="transpose concat")
