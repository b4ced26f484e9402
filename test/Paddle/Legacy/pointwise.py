# RUN: %python %s
import numpy as np

from cases import ints, randn, uniform
from legacy import DTYPES
from legacy_cases import UNREAD, Filled, case, floats, i32, i64, main, old_case
from reference import erf, gelu, sigmoid

x, positive, unit = 4 * randn(2, 3, 5), uniform(0.2, 3, 2, 3, 5), uniform(-0.9, 0.9, 2, 3, 5)
softplus = np.logaddexp(0, x)

for op in ("abs", "ceil", "cos", "cosh", "exp", "expm1", "floor", "sign", "sin", "sinh", "square"):
    case(op, getattr(np, op)(x), X=x)
for op in ("log", "log1p", "log2", "log10", "reciprocal", "sqrt"):
    case(op, getattr(np, op)(positive), X=positive)
for op in ("sin", "cos", "tan"):
    case(f"a{op}", getattr(np, f"arc{op}")(unit), X=unit)
case("tan", np.tan(unit), X=unit)
case("rsqrt", positive**-0.5, X=positive)
# Halves go to even, as Paddle 3 runs old programs.
case("round", floats(-2, -2, 0, 0, 0, 2, 2), X=floats(-2.5, -1.5, -0.5, 0.2, 0.5, 1.5, 2.5))
special = floats(1, np.inf, np.nan, -np.inf)
for op in ("isnan", "isinf", "isfinite"):
    case(f"{op}_v2", getattr(np, op)(special), X=special)

# An attribute that is left out has the default of the release that added it.
for op, want, attrs in (
    ("assign", x, {}),
    ("share_data", x, {}),
    ("memcpy", x, {"dst_place_type": 0}),
    ("relu", x.clip(0), {"use_mkldnn": False, "use_cudnn": False, "op_role": 0}),
    ("relu6", x.clip(0, 6), {}),
    ("relu6", x.clip(0, 6), {"threshold": 6.0}),
    ("brelu", x.clip(0, 24), {}),
    ("brelu", x.clip(-1, 2), {"t_min": -1.0, "t_max": 2.0}),
    ("leaky_relu", np.maximum(x, x * 0.02), {}),
    ("leaky_relu", np.maximum(x, x * 0.1), {"alpha": 0.1}),
    ("elu", np.where(x > 0, x, 0.5 * np.expm1(x)), {"alpha": 0.5}),
    ("celu", np.where(x > 0, x, 2 * np.expm1(x / 2)), {"alpha": 2.0}),
    ("selu", 1.5 * np.where(x > 0, x, 2 * np.expm1(x)), {"scale": 1.5, "alpha": 2.0}),
    ("thresholded_relu", x * (x > 1), {}),
    ("sigmoid", sigmoid(x), {}),
    ("logsigmoid", np.log(sigmoid(x)), {}),
    ("hard_sigmoid", np.clip(x / 5 + 0.5, 0, 1), {}),
    ("hard_sigmoid", np.clip(x / 4 + 0.25, 0, 1), {"slope": 0.25, "offset": 0.25}),
    ("hard_swish", x * np.clip(x + 3, 0, 6) / 6, {}),
    ("hard_swish", x * np.clip(x + 3, 0, 6) / 6, {"threshold": 6.0, "scale": 6.0, "offset": 3.0}),
    ("swish", x * sigmoid(x), {}),
    ("swish", x * sigmoid(x), {"beta": 1.0}),
    ("silu", x * sigmoid(x), {}),
    ("mish", x * np.tanh(softplus), {"threshold": 20.0}),
    ("gelu", gelu(x), {}),
    ("gelu", gelu(x, True), {"approximate": True}),
    ("erf", erf(x), {}),
    ("tanh", np.tanh(x), {}),
    ("stanh", 1.7159 * np.tanh(0.67 * x), {}),
    ("tanh_shrink", x - np.tanh(x), {}),
    ("hard_shrink", x * (abs(x) > 2), {"threshold": 2.0}),
    ("softshrink", x - x.clip(-0.5, 0.5), {}),
    ("softshrink", x - x.clip(-2, 2), {"lambda": 2.0}),
    ("softsign", x / (1 + abs(x)), {}),
    ("softplus", softplus, {}),
    ("softplus", np.where(x > 1, x, np.logaddexp(0, 2 * x) / 2), {"beta": 2.0, "threshold": 2.0}),
    ("soft_relu", np.logaddexp(0, x.clip(-2, 2)), {"threshold": 2.0}),
    ("scale", x, {}),
    ("scale", x * 2 + 3, {"scale": 2.0, "bias": 3.0}),
    ("scale", (x + 3) * 2, {"scale": 2.0, "bias": 3.0, "bias_after_scale": False}),
    ("scale", x * 4 + 3, {"ScaleTensor": floats(4), "scale": 2.0, "bias": 3.0}),
    ("clip", x.clip(-1, 2), {"min": -1.0, "max": 2.0}),
    ("clip", x.clip(-3, 2), {"Min": floats(-3), "min": -1.0, "max": 2.0}),
    ("clip", x.clip(0, 1), {"Min": Filled(0, "float32"), "Max": floats(1), "min": 5.0, "max": 6.0}),
    ("pow", x**2, {"factor": 2.0}),
    ("pow", x**3, {"FactorTensor": Filled(3, "float32"), "factor": 1.0}),
):
    case(op, want, X=x, **attrs)
old_case("relu6", x.clip(0, 2), X=x, threshold=2.0)
old_case("swish", x * sigmoid(1.5 * x), X=x, beta=1.5)
old_case("hard_swish", x * np.clip(x + 2, 0, 5) / 4, X=x, threshold=5.0, scale=4.0, offset=2.0)
case("scale", i32(7, -3), X=i32(3, -2), scale=2.0, bias=1.0)
case("clip", i64(0, 2, 5), X=i64(-4, 2, 9), min=0.0, max=5.0)
case("increment", i64(6), X=i64(4), step=2.0)
case("increment", floats(2.5), X=floats(1.5))

for want, attrs in (
    (x * 0.75, {}),
    (x * 0.75, {"dropout_implementation": "downgrade_in_infer", "fix_seed": False, "seed": 0}),
    (x, {"dropout_implementation": "upscale_in_train"}),
):
    case("dropout", {"Out": want, "Mask": UNREAD}, X=x, dropout_prob=0.25, is_test=True, **attrs)

for source in (x, ints(-3, 3, 2, 4), ints(-3, 3, 2, 4, dtype="int32"), x > 0):
    for dtype in ("bool", "int32", "int64", "float32"):
        code = DTYPES[source.dtype.name.replace("float64", "float32")]
        case("cast", source.astype(dtype), X=source, in_dtype=code, out_dtype=DTYPES[dtype])
pixels = ints(0, 256, 2, 4, dtype="uint8")
case("cast", pixels * 1.0, X=pixels, in_dtype=DTYPES["uint8"], out_dtype=DTYPES["float32"])

ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
ARITHMETIC |= {"max": np.maximum, "min": np.minimum, "pow": np.power}
COMPARISONS = {"equal": np.equal, "not_equal": np.not_equal, "less_than": np.less}
COMPARISONS |= {"less_equal": np.less_equal, "greater_than": np.greater}
COMPARISONS |= {"greater_equal": np.greater_equal}
BINARY = {f"elementwise_{name}": function for name, function in ARITHMETIC.items()} | COMPARISONS
big = ints(1, 5, 2, 3, 3, 3) / 2
for op, function in BINARY.items():
    small = ints(1, 5, 3) / 2
    case(op, function(big, small), X=big, Y=small)
    case(op, function(big, small[:, None, None]), X=big, Y=small, axis=1)
# The operand of lower rank starts at `axis`. Its trailing ones may overhang.
for shape, axis, aligned in (
    ((1,), -1, (1,)),
    ((1,), 0, (1,)),
    ((2,), 0, (2, 1, 1, 1)),
    ((2, 3), 0, (2, 3, 1, 1)),
    ((2, 1), 0, (2, 1, 1, 1)),
    ((3, 3), 1, (3, 3, 1)),
    ((3, 3), 2, (3, 3)),
    ((3, 1, 1), 1, (3, 1, 1)),
    ((3, 1), -1, (3, 1)),
    ((2, 3, 1, 1), 0, (2, 3, 1, 1)),
    ((2, 3, 1, 1), -1, (2, 3, 1, 1)),
    ((2, 3, 3, 3), 1, (2, 3, 3, 3)),
):
    small = randn(*shape)
    case("elementwise_sub", big - small.reshape(aligned), X=big, Y=small, axis=axis)
    case("elementwise_sub", small.reshape(aligned) - big, X=small, Y=big, axis=axis)
small = randn(3, 1, 1)
old_case("elementwise_mul", big * small[..., 0], X=big, Y=small, axis=2)
row, column = randn(1, 4), randn(3, 1)
case("elementwise_add", row + column, X=row, Y=column, axis=-1, x_data_format="", Scale_x=1.0)
case("less_than", np.array([True]), X=i64(2), Y=i64(3), force_cpu=True)
case("elementwise_add", np.array(3.5), X=np.array(1.5), Y=np.array(2.0))
case("elementwise_add", floats(3.5), X=np.array(1.5), Y=floats(2))

a, b = i64(7, -7, 9, -9, 4), i64(2, 2, -4, -4, 4)
case("elementwise_mod", a % b, X=a, Y=b, axis=-1)
case("elementwise_mod", x % positive, X=x, Y=positive, axis=-1)
case("elementwise_floordiv", abs(a) // abs(b), X=abs(a), Y=abs(b), axis=-1)
# It rounds down, as Paddle 3 runs old programs.
case("elementwise_floordiv", a // b, X=a, Y=b, axis=-1)
case("elementwise_div", i64(3, -3, -2, 2, 1), X=a, Y=b, axis=-1)
case("elementwise_fmax", np.fmax(x, unit), X=x, Y=unit)
case("elementwise_fmin", np.fmin(x, unit), X=x, Y=unit)
case("atan2", np.arctan2(x, unit), X1=x, X2=unit)
for name in ("and", "or", "xor"):
    case(f"logical_{name}", getattr(np, f"logical_{name}")(x > 0, unit > 0), X=x > 0, Y=unit > 0)
    case(f"bitwise_{name}", getattr(np, f"bitwise_{name}")(a, b), X=a, Y=b)
case("logical_not", x <= 0, X=x > 0)
case("bitwise_not", x <= 0, X=x > 0)
case("where", np.where(unit > 0, x, positive), X=x, Y=positive, Condition=unit > 0)
case("sum", x + unit + positive, X=[x, unit, positive])
case("sum", x, X=[x])

image = randn(2, 3, 4, 3)
for alpha, aligned, attrs in (
    (randn(1), (1,), {}),
    (randn(1), (1,), {"mode": "all"}),
    (randn(3), (3, 1, 1), {"mode": "channel"}),
    (randn(1, 3, 1, 1), (3, 1, 1), {"mode": "channel"}),
    (randn(3), (3,), {"mode": "channel", "data_format": "NHWC"}),
    (randn(1, 3, 4, 3), (3, 4, 3), {"mode": "element"}),
):
    want = np.where(image > 0, image, image * alpha.reshape(aligned))
    case("prelu", want, X=image, Alpha=alpha, **attrs)
rows, alpha = randn(4, 3), randn(3)
case("prelu", np.where(rows > 0, rows, rows * alpha), X=rows, Alpha=alpha, mode="channel")

main(__name__)
