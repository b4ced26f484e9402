# RUN: %python %s
import numpy as np

from cases import Host, case, ints, main, randn, uniform
from program import DTYPES, DType
from reference import erf, round_away

x, positive, whole = 3 * randn(3, 7), uniform(0.1, 9, 3, 7), ints(-9, 9, 12, dtype="int32")

for name in ("abs", "square", "exp", "sin", "cos", "floor", "ceil"):
    case(name, [x / 2], getattr(np, name))
for name in ("sqrt", "log", "reciprocal"):
    case(name, [positive], getattr(np, name))
for name in ("abs", "square"):
    case(name, [whole], getattr(np, name))
case("rsqrt", [positive], lambda x: x**-0.5)
case("erf", [x], erf)
case("pow", [positive], lambda x: x**1.7, y=1.7)
case("pow", [whole], lambda x: x**3, y=3.0)
case("isnan", [np.array([0, np.nan, np.inf])], np.isnan)
for operand in (whole, whole > 0, whole.astype("uint8")):
    case("bitwise_not", [operand], np.invert)
for operand in (whole, whole > 0, np.array([0, 0.5])):
    case("logical_not", [operand], np.logical_not)

# In 16 bits, these factors would round to 1, overflow, and underflow.
case("scale", [1000 + x, 1.0004], lambda x, s: x * s - 1000, bias=-1000.0, tolerance=2e-4)
case("scale", [x / 100, 1e5], lambda x, s: x * s)
case("scale", [1000 * x, 1e-8], lambda x, s: x * s)
case("scale", [x, 0.7], lambda x, s: (x + 2.5) * s, bias=2.5, bias_after_scale=False)
case("scale", [np.array([2**53 + 1]), 2.0], lambda x, _: 2 * x + 1, bias=1.0)
case("scale", [whole, 3.0], lambda x, _: 3 * x - 1, bias=-1.0)
case("clip", [x, -1.0, 2.5], np.clip)
case("clip", [whole, -2.0, 3.4e38], lambda x, *_: np.maximum(x, -2), unlike_paddle="overflows")

for target, numpy in DTYPES.items():
    for source in (10 * positive.astype("float32"), np.abs(whole), whole > 0):
        case("cast", [source], lambda x, to=numpy: Host(x.astype(to)), dtype=DType(target))
case("cast", [x], lambda x: x.astype("int64"), dtype=DType("i64"))
for name in ("tan", "asin", "acos", "atan", "expm1", "log1p", "sign"):
    case(name, [uniform(-0.9, 0.9, 17)], getattr(np, name))
for name in ("log2", "log10"):
    case(name, [positive], getattr(np, name))
for name in ("isinf", "isfinite"):
    case(name, [np.array([0, np.nan, -np.inf])], getattr(np, name))
case("sign", [whole], np.sign)
case("round", [np.array([0.5, 1.5, -2.5, 2.75])], np.round)
case("round", [np.array([0.125, -3.25, 1.0625])], lambda x: x.round(1), decimals=1)
case("round", [whole * 7], lambda x: x.round(-1), decimals=-1, unlike_paddle="keeps integers")
case("increment", [randn(1)], lambda x: x + 2.5, value=2.5)
case("increment", [np.array([2**53])], lambda x: x + 1)

case("sinh", [randn(20)], np.sinh)
case("cosh", [randn(20)], np.cosh)
case("asinh", [randn(20)], np.arcsinh)
case("acosh", [uniform(0.5, 4, 20)], np.arccosh)
case("atanh", [uniform(-1.2, 1.2, 20)], np.arctanh)
case("trunc", [3 * randn(20)], np.trunc)
case("trunc", [ints(-9, 9, 20)], lambda x: x)
case("round_away", [np.arange(-3, 3, 0.25)], round_away)

main(
    __name__,
    simd="scale clip cast abs square sqrt rsqrt reciprocal exp log erf round round_away",
    with_small_values=True,
)
