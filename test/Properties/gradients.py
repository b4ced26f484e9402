# RUN: %python %s
"""Every gradient rule agrees with finite differences of its op's NumPy reference, in f64.

The cases are those of test/Ops, or of the ops named as arguments. Each moves its float operands by
t along a few sparse directions, and weighs its results into a loss. `--pd-grad` then gives the
first and second derivatives in t.
"""

import collections
import importlib
import re
import sys
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from cases import CASES, CUDA, OWN_FLOAT, Host, Mode, Wide, case, element_for, rng, uniform
from program import DType, Program, call, input_flags, round_to, transform

# The float ops that have neither a rule nor a decomposition into ops with rules, and why.
NO_RULE = {
    "Paddle has no gradient for it": """box_coder distribute_fpn_proposals gather_tree
        generate_proposals matrix_nms multiclass_nms3 top_p_sampling unique unique_consecutive
        viterbi_decode yolo_box prior_box histogram bincount""",
    "training seldom uses it": """cholesky cholesky_solve cummax cummin det eig eigh eigvals
        eigvalsh gammaincc i0 i0e i1 i1e interp_antialias logcumsumexp lstsq lu lu_solve lu_unpack
        matrix_rank matrix_rank_atol_rtol matrix_rank_tol mode qr roi_pool slogdet slogdet_v2 svd
        svdvals triangular_solve""",
    "it changes parameters, after the gradients": """adadelta adagrad adam adamax adamw momentum
        rmsprop sgd""",
    "rounding has no useful slope, and pirc does not train through it": """dequantize_linear
        quantize_linear quantized_conv2d quantized_matmul round_to_u8""",
    "tensor arrays serve loops, and a while has no gradient": """array_pop array_read
        array_to_tensor array_write assign_array slice_array""",
    "a stored one is upgraded to a fusion first": "fused_elementwise",
}
UNRULED = {op for ops in NO_RULE.values() for op in ops.split()}
# Their further results are statistics or masks that no rule differentiates.
FIRST_RESULT_ONLY = {"batch_norm", "warpctc", "dropout"}
# As in Paddle, these count as constants.
CONSTANT_OPERANDS = {"roi_align": 1, "roi_align_grad": 1}
# Their references hold only at the cases' own operands.
PINNED = {"bernoulli", "gumbel_softmax", "update_loss_scaling"}
# The rules refuse unknown sizes in the operands from this position on.
FIRST_SIZED = {"conv": 1, "deformable": 1, "fused_conv": 0, "overlap_add": 0, "rnn": 0}
DIRECTIONS, CASES_PER_OP, MOST_ELEMENTS = 3, 8, 3000


def reseed(name):
    """So that a new case changes the numbers of no other file's cases, and no other op's probes."""
    rng.bit_generator.state = np.random.PCG64(zlib.crc32(name.encode())).state


for file in sorted((Path(__file__).parents[1] / "Ops").glob("*_ops.py")):
    sys.path.append(str(file.parent))
    reseed(file.stem)
    importlib.import_module(file.stem)
reseed("")
# The cases there are too large, or leave the function's domain.
case("atanh", [uniform(-0.9, 0.9, 7)], np.arctanh)
case("acosh", [uniform(1.1, 9, 7)], np.arccosh)
case("cast", [uniform(-9, 9, 7)], np.copy, dtype=OWN_FLOAT)
case("floor_divide", [uniform(-9, 9, 2, 7), uniform(1, 3, 7)], np.floor_divide)
case("fmin", [uniform(-9, 9, 2, 7), uniform(1, 3, 7)], np.fmin)
case("fmax", [uniform(-9, 9, 2, 7), uniform(1, 3, 7)], np.fmax)
case("remainder", [uniform(-9, 9, 2, 7), uniform(1, 3, 7)], np.remainder)
case("round_away", [np.array([-2.7, -0.2, 0.7, 3.1])], np.rint)
case("squared_l2_norm", [uniform(-9, 9, 2, 7)], lambda x: (x**2).sum().reshape(1))
SECTIONS = {x.split()[0]: x for x in call(["pirc-opt", "--op-reference"], "").split("\n### ")[1:]}


def is_float(x):
    return isinstance(x, np.ndarray) and x.dtype in ("float64", "complex128")


def has_second_derivative(case):
    """The others are refused by name, as docs/passes/grad.md says."""
    settings = (case.attrs.get("padding_algorithm"), case.attrs.get("pooling_type", "max"))
    return case.op != "warpctc" and not ("pool" in case.op and settings == ("SAME", "max"))


def map_operands(function, operands):
    return [map_operands(function, x) if isinstance(x, list) else function(x) for x in operands]


def as_reals(array):
    return np.stack([array.real, array.imag], -1) if np.iscomplexobj(array) else array


class Probe:
    """One case as a function of DIRECTIONS numbers."""

    def __init__(self, case):
        def finite(x):
            x = x.array if isinstance(x, Wide) else x
            if not is_float(x):
                return x
            # Many functions are singular at 0, but a product's rule must hold there.
            usual = (np.abs(x) <= 30) & ((np.abs(x) > 0.01) | ("prod" in case.op))
            usual |= np.isnan(x) & (case.op == "nanmedian")
            # In f32, so that both dtypes take the same side of each kink.
            return round_to(
                np.where(usual, x, 0.5), "complex<f32>" if np.iscomplexobj(x) else "f32"
            ).astype(x.dtype)

        self.case = replace(case, operands=map_operands(finite, case.operands))
        fixed = (
            self.case.operands[CONSTANT_OPERANDS[case.op]] if case.op in CONSTANT_OPERANDS else None
        )
        self.directions = {
            id(x): self.draw(x) for x in self.case.arrays() if is_float(x) and x is not fixed
        }
        self.results = self.evaluate(np.zeros(DIRECTIONS))
        count = 1 if case.op in FIRST_RESULT_ONLY else None
        self.weights = {
            i: rng.standard_normal(as_reals(x).shape)
            for i, x in enumerate(self.results[:count])
            if is_float(x)
        }

    @staticmethod
    def draw(x):
        directions = np.zeros((DIRECTIONS, x.size), x.dtype)
        for row in directions if x.size else []:
            moved = rng.integers(0, x.size, 2)
            row[moved] = rng.standard_normal(2) + (
                1j * rng.standard_normal(2) if x.dtype.kind == "c" else 0
            )
        return directions.reshape(DIRECTIONS, *x.shape)

    def evaluate(self, t):
        def moved(x):
            if id(x) in self.directions:
                return np.asarray(x + np.tensordot(t, self.directions[id(x)], 1))
            return x.array if isinstance(x, Host) else x

        results = self.case.reference(*map_operands(moved, self.case.operands))
        results = results if isinstance(results, (tuple, list)) else [results]
        return [None if x is None else np.asarray(getattr(x, "array", x)) for x in results]

    def loss(self, t):
        results = self.evaluate(t)
        if any(results[i].shape != self.results[i].shape for i in self.weights):
            return np.nan
        return sum((as_reals(results[i]) * weights).sum() for i, weights in self.weights.items())

    def differences(self):
        """The slope along each direction, and the curvature along all. NaN at a kink."""
        middle, found = self.loss(np.zeros(DIRECTIONS)), []
        for t in np.eye(DIRECTIONS):
            ahead, behind = (
                (self.loss(1e-6 * t) - middle) / 1e-6,
                (middle - self.loss(-1e-6 * t)) / 1e-6,
            )
            found.append((ahead + behind) / 2 if np.isclose(ahead, behind, 1e-4, 1e-4) else np.nan)
        ones = np.ones(DIRECTIONS)
        fine, coarse = (
            (self.loss(h * ones) + self.loss(-h * ones) - 2 * middle) / h**2 for h in (2e-4, 4e-4)
        )
        is_smooth = np.isclose(fine, coarse, 1e-4, 1e-4) and np.isfinite(found).all()
        return np.array(found), fine if is_smooth else np.nan

    def add_to(self, program, mode):
        """Returns t, and the loss."""
        real = mode.float_type
        t = program.input(round_to(np.zeros(DIRECTIONS), real))

        first = min((i for word, i in FIRST_SIZED.items() if word in self.case.op), default=99)
        if "transpose" in self.case.op and self.case.attrs.get("padding_algorithm") == "SAME":
            first = 0
        sized = replace(self.case, operands=self.case.operands[first:]).arrays()

        def op(name, operands, shape, element=real, **attrs):
            return program.op(name, operands, attrs, [(shape, element)])[0]

        def add_operand(x):
            hides = mode.hides_sizes and not any(x is y for y in sized)
            value = self.case.add_operand(program, replace(mode, hides_sizes=hides), 0, x)[0]
            if id(x) not in self.directions:
                return value
            parts = as_reals(self.directions[id(x)])
            rows = program.constant(round_to(parts.reshape(DIRECTIONS, -1), real))
            shape = program.constant(np.array(parts.shape[1:], "int64"))
            step = op("reshape", [op("matmul", [t, rows], rows.shape[1:]), shape], parts.shape[1:])
            if np.iscomplexobj(x):
                step = op("as_complex", [step], x.shape, value.element)
            moved = op("add", [value, step], x.shape, value.element)
            if not hides or self.case.needs_sizes:
                return moved
            sizes = program.input(np.array(x.shape, "int64"))
            return op("reshape", [moved, sizes], [None] * x.ndim, value.element)

        attrs = {k: DType(real) if v is OWN_FLOAT else v for k, v in self.case.attrs.items()}
        types = [None if x is None else (x.shape, element_for(x, real)) for x in self.results]
        values = program.op(
            self.case.op, map_operands(add_operand, self.case.operands), attrs, types
        )
        terms, everything = [], program.constant(np.zeros(0, "int64"))
        for i, weights in self.weights.items():
            value = (
                op("as_real", [values[i]], weights.shape)
                if np.iscomplexobj(self.results[i])
                else values[i]
            )
            product = op(
                "multiply", [value, program.constant(round_to(weights, real))], weights.shape
            )
            terms.append(op("sum", [product, everything], ()))
        return t, op("add_n", [terms], ())


def derivatives(probes, mode):
    """For each probe, its slopes and, in f64, its curvature."""
    program = Program()
    pairs = [probe.add_to(program, mode) for probe in probes]
    program.outputs = program.op(
        "add_n", [[loss for _, loss in pairs]], {}, [((), mode.float_type)]
    )
    names = [f"arg{program.arguments.index(t)}" for t, _ in pairs]
    text = transform(
        program.text("attributes {pd_op.declared_types}"), f"--pd-grad=wrt={','.join(names)}"
    )
    twice = [name for name, x in zip(names, probes, strict=True) if has_second_derivative(x.case)]
    if mode.float_type == "f64" and twice:
        text = with_curvatures(text, names, twice)
    with tempfile.TemporaryDirectory() as folder:
        given = input_flags(program.inputs, folder)
        call(["pirc-run", "-", f"--output-dir={folder}/out", *given, *mode.flags], text)
        outputs = {re.sub("%40|_", "@", x.stem): np.load(x) for x in Path(folder, "out").iterdir()}
    return [
        (outputs[f"{name}@GRAD"], outputs.get(f"{name}@GRAD@GRAD", np.array(np.nan)).sum())
        for name in names
    ]


def with_curvatures(text, names, twice):
    """The probes share nothing, so one gradient of the sum of their slopes serves them all."""
    head, returned, tail = re.fullmatch(r"(.*\n) *return ([^:]*) :[^\n]*(.*)", text, re.S).groups()
    loss, *slopes = returned.split(", ")
    summed = [slope for slope, name in zip(slopes, names, strict=True) if name in twice]
    vector = f"tensor<{DIRECTIONS}xf64>"
    head = re.sub(r"\) -> \(tensor<f64>", f") -> ({vector}", head, count=1)
    signature = f"({', '.join([vector] * len(summed))}) -> {vector}"
    total = f"%total = pd_op.add_n([{', '.join(summed)}]) : {signature}"
    types = ", ".join([vector] * (1 + len(slopes)))
    text = f"{head}{total}\nreturn {returned.replace(loss, '%total', 1)} : {types}{tail}"
    return transform(text, f"--pd-grad=of=fetch_name_0 wrt={','.join(twice)}")


def faults_in(mode, probe, slopes, curvature, got, bent):
    tolerance, known = 1e-5 if mode.float_type == "f64" else 2e-3, np.isfinite(slopes)
    margin = tolerance * (1 + np.abs(slopes[known]).max())
    if not np.allclose(got[known], slopes[known], tolerance, margin):
        yield f"{got}, not {slopes}"
    is_due = (
        mode.float_type == "f64" and np.isfinite(curvature) and has_second_derivative(probe.case)
    )
    if is_due and not np.isclose(bent, curvature, 1e-3, 1e-3):
        yield f"curvature {bent}, not {curvature}"


def faults_of(probes, mode):
    def named(probe, fault):
        return f"{probe.case.op} {probe.case.attrs} [{mode.name}]: {fault}"

    try:
        results = derivatives([probe for probe, _ in probes], mode)
    except AssertionError as error:
        if len(probes) == 1:
            return [named(probes[0][0], error)]
        half = len(probes) // 2
        return faults_of(probes[:half], mode) + faults_of(probes[half:], mode)
    return [
        named(probe, fault)
        for (probe, wanted), got in zip(probes, results, strict=True)
        for fault in faults_in(mode, probe, *wanted, *got)
    ]


def is_covered(case):
    """Cases with settings that the rules refuse by name are left to test/Dialect."""
    settings, op = case.attrs, case.op
    return not (
        op in UNRULED | PINNED
        # Paddle's gradient ops become the ops that the rules build.
        or (op.endswith("_grad") and "Decomposed into" in SECTIONS[op])
        or (op == "pool2d_grad" and {"SAME", "max"} <= set(map(str, settings.values())))
        or (op == "conv2d" and case.arrays()[0].shape[2] < case.arrays()[1].shape[2])
        or (op in ("concat", "gather") and isinstance(case.operands[-1], np.ndarray))
        or (settings.get("dtype") == "f64" and settings["dtype"] is not OWN_FLOAT)
        or "quantize" in op
        or settings.get("reduce", "add") not in ("add", "assign")
        or settings.get("reduce_op", settings.get("pooltype")) in ("MAX", "MIN")
        or sum(x.size for x in case.arrays()) > MOST_ELEMENTS
    )


def probes_of(cases):
    found = []
    reseed(cases[0].op)
    for index in rng.permutation(len(cases)):
        probe = Probe(cases[index])
        if probe.weights and probe.directions and np.isfinite(probe.loss(np.zeros(DIRECTIONS))):
            slopes, curvature = probe.differences()
            found += [(probe, (slopes, curvature))] if np.isfinite(slopes).any() else []
        if len(found) == CASES_PER_OP:
            break
    return found


def check_completeness(probed):
    def takes_and_gives_floats(op):
        cases = [x for x in CASES if x.op == op and x.is_float()]
        return op.startswith("array_") or any(Probe(x).weights for x in cases[:3])

    ruled = {op for op, text in SECTIONS.items() if "It has a gradient rule" in text}
    assert len(ruled) > 150 and not ruled & UNRULED and not UNRULED - SECTIONS.keys()
    # They take floats only as settings, and so have no case with a float operand.
    flat = {"arange", "linspace", "uniform", "bernoulli", "full_like", "full_with_tensor"}
    assert not (unprobed := ruled - probed - flat), unprobed
    rewritten = {
        op for op, text in SECTIONS.items() if re.search("Decomposed into|pirc's own", text)
    }
    rest = SECTIONS.keys() - ruled - rewritten - UNRULED
    assert not (
        missing := [
            op
            for op in rest
            if re.search(r"operand: (?!type|on the host|shape)[^|]*\|.*f(16|32)", SECTIONS[op])
            and takes_and_gives_floats(op)
        ]
    ), missing


by_op = collections.defaultdict(list)
for each in CASES:
    if is_covered(each) and (not sys.argv[1:] or each.op in sys.argv[1:]):
        by_op[each.op].append(each)
with np.errstate(all="ignore"):
    all_probes = [probe for cases in by_op.values() for probe in probes_of(cases)]
    MODES = [
        Mode("portable", "f64", ("-O0",)),
        Mode("unknown sizes", "f64", hides_sizes=True),
        Mode("tuned", "f32"),
        Mode("cuda", "f32", CUDA),
    ]
    BATCH = 60
    all_faults = [
        fault
        for mode in MODES
        for start in range(0, len(all_probes), BATCH)
        for fault in faults_of(all_probes[start : start + BATCH], mode)
    ]
    print(*all_faults, sep="\n")
    if not sys.argv[1:]:
        check_completeness({probe.case.op for probe, _ in all_probes})
sys.exit(bool(all_faults))
