# RUN: %python %s
from functools import partial

import numpy as np

from cases import case, ints, main, randn, uniform

SHAPES = [
    ((2, 3, 11), (2, 3, 11)),
    ((2, 1, 9), (3, 1)),
    ((), (5,)),
    ((4, 1), ()),
    ((), ()),
    ((1, 17, 1, 1), (2, 17, 3, 5)),
    ((0, 3), (1, 3)),
    ((70, 9, 33), (70, 1, 33)),
]
ARITHMETIC = ("add", "subtract", "multiply", "maximum", "minimum")
COMPARISONS = {
    "equal": np.equal,
    "not_equal": np.not_equal,
    "less_than": np.less,
    "less_equal": np.less_equal,
    "greater_than": np.greater,
    "greater_equal": np.greater_equal,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
}

for left, right in SHAPES:
    for name in ARITHMETIC:
        case(name, [randn(*left), randn(*right)], getattr(np, name))
    case("divide", [randn(*left), uniform(0.5, 2, *right)], np.divide)

x, y = ints(-9, 9, 4, 6), np.array([-4, -1, 1, 2, 3, 7])
for dtype in ("int32", "int64", "float64"):
    pair = [x.astype(dtype), y.astype(dtype)]
    for name in (*ARITHMETIC, "floor_divide", "remainder"):
        case(name, pair, getattr(np, name))
    for name, function in COMPARISONS.items():
        case(name, pair, function)
case("divide", [x, y], lambda x, y: np.trunc(x / y).astype("int64"))
case("elementwise_pow", [x, np.abs(y)], np.power)
case("elementwise_pow", [uniform(0.5, 2, 4, 6), randn(6)], np.power)
for name in ("maximum", "minimum"):
    case(name, [np.array([np.nan, 1, 2]), np.array([0, np.nan, 1])], getattr(np, name))
for name in ("bitwise_and", "bitwise_or", "logical_and", "logical_or", "equal"):
    case(name, [x > 0, y > 1], getattr(np, name))
for name in ("bitwise_and", "bitwise_or"):
    case(name, [x, y], getattr(np, name))
case("add", [x.astype("int8") * 14, y.astype("int8") * 14], np.add)

case("where", [x > 0, randn(4, 6), randn(4, 6)], np.where)
case("where", [y > 0, x, np.array(5)], np.where, unlike_paddle="does not broadcast")
# In 16 bits, each small term would be lost beside the first.
case("add_n", [[np.full(5, 2048.0), *(uniform(0.4, 0.9, 5) for _ in range(23))]], sum)
case("add_n", [[x, x, x]], sum)
for name in ("bitwise_xor", "logical_xor"):
    case(name, [x, y], getattr(np, name))
    case(name, [x > 0, y > 1], getattr(np, name))
case("logical_xor", [randn(4).round(), randn(4).round()], np.logical_xor)
case("atan2", [randn(3, 5), randn(3, 5)], np.atan2)
case("masked_fill", [randn(4, 6), y > 0, np.array(-7.0)], lambda x, mask, v: np.where(mask, v, x))

for name in ("fmax", "fmin"):
    case(name, [np.array([[np.nan], [1], [-2]]), np.array([0, np.nan, 3])], getattr(np, name))
    case(name, [ints(-9, 9, 3, 4), ints(-9, 9, 4)], getattr(np, name))
case("lerp", [randn(3, 4), randn(4), randn(3, 1)], lambda x, y, weight: x + weight * (y - x))

case("elementwise_prelu", [randn(3, 37), randn(37)], lambda x, y: np.where(x > 0, x, x * y))


def close(name, equal_nan, x, y, rtol, atol):
    return getattr(np, name)(x, y, rtol.item(), atol.item(), equal_nan)


near, far = np.array([1, 100, np.inf, np.nan, 0, 1]), np.array([1.25, 109, np.inf, np.nan, 1, 2])
for equal_nan, count in ((False, 3), (False, 4), (True, 4), (True, 6)):
    for name in ("isclose", "allclose"):
        case(
            name,
            [near[:count], far[:count], 0.1, 0.2],
            partial(close, name, equal_nan),
            equal_nan=equal_nan,
        )


signed = np.array([-2.0, -0.0, 0, 1.5, np.inf])
case("copysign", [signed[:, None], signed], np.copysign)
case("copysign", [randn(2, 5), randn(5)], np.copysign)
case("copysign", [ints(-9, 9, 20), ints(-1, 2, 20)], lambda x, y: np.copysign(x, y).astype(int))
case("heaviside", [signed[:, None], randn(3)], np.heaviside)
case("heaviside", [ints(-1, 2, 20), ints(2, 9, 20)], lambda x, y: np.heaviside(x, y).astype(int))
case("trunc_divide", [np.array([7.5, -7.5, 1, -9]), np.array([2.0])], lambda x, y: np.trunc(x / y))
case("trunc_divide", [ints(-99, 99, 20), ints(2, 9, 20)], lambda x, y: np.trunc(x / y).astype(int))


def logical_right_shift(x, y):
    unsigned = f"uint{8 * x.itemsize}"
    return (x.astype(unsigned) >> y.astype(unsigned)).astype(x.dtype)


for dtype in ("uint8", "int8", "int16", "int32", "int64"):
    limits = np.iinfo(dtype)
    values = np.array([[limits.min], [limits.max], [-9], [0], [5]]).astype(dtype)
    counts = np.array([0, 1, 3, limits.bits - 1, limits.bits, 100, -1]).astype(dtype)
    case("bitwise_left_shift", [values, counts], np.left_shift)
    case("bitwise_right_shift", [values, counts], np.right_shift)
    case("bitwise_right_shift", [values, counts], logical_right_shift, is_arithmetic=False)

main(
    __name__,
    simd="add subtract multiply divide maximum minimum elementwise_prelu",
    with_small_values=True,
)
