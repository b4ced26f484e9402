# RUN: %python %s
import numpy as np

from cases import Host, case, main, randn
from program import DTYPES, DType

for element, numpy in DTYPES.items():
    dtype = DType(element)
    filled = Host(np.full((2, 3), 1, numpy))
    case("full", [], lambda x=filled: x, shape=[2, 3], value=1.0, dtype=dtype)
    case("full_like", [randn(2, 3), 1.0], lambda *_, x=filled: x, dtype=dtype)
    case("full_with_tensor", [1.0, (2, 3)], lambda *_, x=filled: x, dtype=dtype)
    listed = Host(np.array([[0, 1, 100]]).astype(numpy))
    case(
        "assign_value",
        [],
        lambda x=listed: x,
        shape=[1, 3],
        values=[0.0, 1.0, 100.0],
        dtype=dtype,
        unlike_paddle="has no such kernel" if element in ("ui8", "i16") else "",
    )

case("full", [], lambda: np.float32(-np.inf), shape=[], value=-np.inf)
case("full", [], lambda: np.zeros((0, 2), "float32"), shape=[0, 2], value=0.0)
case("full_like", [randn(3), 0.5], lambda x, _: np.full_like(x, 0.5))
case("full_with_tensor", [2.0, np.array([3, 1])], lambda v, shape: np.full(shape, v[0], "float32"))
case("full_int_array", [], lambda: np.array([2**53 + 1, -1]), value=[2**53 + 1, -1])
for bounds in ((0, 5, 1), (7, -3, -4), (3, 3, 1)):
    operands = [np.array([n]) for n in bounds]
    case("arange", operands, lambda *_, b=bounds: np.arange(*b), dtype=DType("i64"))
case("arange", [0.5, 2.0, 0.25], lambda *_: np.arange(0.5, 2, 0.25, "float32"), dtype=DType("f32"))
# The bounds are rounded to the dtype first: 1.3 is three steps from 1 in f32, and more in f64.
for bounds, dtype, values in (
    ((1.0, 1.3, 0.1), "f32", [1, 1.1, 1.2]),
    ((1.0, 1.3, 0.1), "f64", [1, 1.1, 1.2, 1.3]),
    ((0.5, 5.5, 1.5), "i32", [0, 1, 2, 3, 4]),
    ((2**53 + 1, 2**53 + 4, 1), "i64", [2**53 + 1, 2**53 + 2, 2**53 + 3]),
):
    case(
        "arange",
        list(bounds),
        lambda *_, v=values, t=dtype: Host(np.array(v, DTYPES[t])),
        dtype=DType(dtype),
    )
for x in (randn(2, 0, 3), randn(4, 5)):
    case("shape", [x], lambda x: np.array(x.shape, "int32"))
    case("shape64", [x], lambda x: np.array(x.shape))
    case("numel", [x], lambda x: np.array(x.size))
for dtype, count in (("f32", 7), ("f32", 1), ("f64", 4), ("i32", 5)):
    case(
        "linspace",
        [-2.0, 9.0, count],
        lambda *_, n=count, t=DTYPES[dtype]: Host(np.linspace(-2, 9, n).astype(t)),
        dtype=DType(dtype),
    )
case("eye", [2, 4], lambda *_: np.eye(2, 4, dtype="float32"))
case("eye", [3, -1], lambda *_: np.eye(3, dtype="int64"), dtype=DType("i64"))
UNSET = "leaves the memory as it was"
case("empty", [(2, 3)], lambda _: np.zeros((2, 3), "float32"), unlike_paddle=UNSET)
case("empty_like", [randn(2, 3)], np.zeros_like, unlike_paddle=UNSET)
case(
    "full_batch_size_like",
    [randn(2, 5)],
    lambda _: np.full((5, 3), 1.5, "float32"),
    shape=[-1, 3],
    value=1.5,
    input_dim_idx=1,
)


case("fill", [randn(2, 3), 1.5], lambda x, value: np.full_like(x, value[0]))
case(
    "logspace",
    [-1.0, 2.0, Host(np.int32([7])), 2.5],
    lambda *_: np.float32(np.logspace(-1, 2, 7, base=2.5)),
)
case(
    "logspace",
    [0, 3, Host(np.int32([4])), 10],
    lambda *_: np.int32([1, 10, 100, 1000]),
    dtype=DType("i32"),
)
case(
    "range_v2", [0.0, 1.0, 0.25], lambda *_: np.float32([0, 0.25, 0.5, 0.75, 1]), dtype=DType("f32")
)
case("range_v2", [5, 0, -2], lambda *_: np.array([5, 3, 1]), dtype=DType("i64"))

main(__name__)
