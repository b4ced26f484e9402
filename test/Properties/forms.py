# RUN: %python %s
"""Each vector form is right to a few units in the last place, over all the range of f32."""

import itertools

import numpy as np

import reference
from cases import MIDDLE_ISA
from program import Program, run

rng = np.random.default_rng(0)
SIZES = np.concatenate(
    [10 ** rng.uniform(-44, 38, 600), rng.uniform(0, 1, 300), rng.uniform(1, 99, 300)]
)
EDGES = [0, 1, 0.5, 2, 3, 0.9999999, 1.0000001, 88.5, 89.2, 1e4, np.inf, np.nan]
X = np.float32(np.concatenate([SIZES, EDGES, -SIZES, np.negative(EDGES)]))
PAIRS = np.float32([*itertools.product([*EDGES, -1, -3, -0.0, -np.inf], repeat=2)]).T
X, Y = np.append(X, PAIRS[0]), np.append(rng.permutation(X), PAIRS[1])


def elu(x):
    return np.where(x > 0, x, np.expm1(x))


NAMES = "log log2 log10 log1p expm1 exp sin cos tan asin acos atan sinh cosh asinh acosh atanh"
NAMES += " floor ceil trunc tanh sqrt"
CASES = [
    *((name, getattr(np, name), {}) for name in NAMES.split()),
    *(("pow", lambda x, y=y: x**y, {"y": y}) for y in (0.0, 1.0, 2.0, 3.0, -2.0, 7.0, 1.5, 40.0)),
    ("erf", reference.erf, {}),
    ("elu", elu, {}),
    ("softplus", lambda x: np.logaddexp(x, 0), {}),
    ("logsigmoid", lambda x: -np.logaddexp(-x, 0), {}),
    ("elementwise_pow", np.power, {}),
    ("atan2", np.atan2, {}),
    ("remainder", np.remainder, {}),
    ("fmax", np.fmax, {}),
    ("fmin", np.fmin, {}),
]
program, wanted = Program(), []
values = program.input(X), program.input(Y)
for name, function, attrs in CASES:
    count = getattr(function, "nin", 1)
    program.outputs += program.op(name, values[:count], attrs, [(X.shape, "f32")])
    with np.errstate(all="ignore"):
        wanted.append(np.float32(function(*np.float64([X, Y][:count]))))

faults = []
for isa in ("", MIDDLE_ISA, "baseline"):
    results = run(program.text(), program.inputs, environment={"PIRC_MAX_ISA": isa})
    for (name, _, attrs), got, want in zip(CASES, results, wanted, strict=True):
        # Beside a zero of a sine, the error is that of reducing its argument.
        floor = 2e-7 * (np.abs(X) > 1) if name in ("sin", "cos", "tan") else 1e-37
        wrong = ~np.isclose(got, want, rtol=2e-6, atol=floor, equal_nan=True)
        faults += [
            (isa, name, attrs, X[i], Y[i], got[i], want[i]) for i in np.flatnonzero(wrong)[:2]
        ]
assert not faults, "\n".join(map(str, faults))
