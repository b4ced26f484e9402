"""Numeric tests of ops, against NumPy in float64.

A test lists cases and calls `main`. Each case runs with portable kernels, with each
tuned backend, through the CUDA lowering, with unknown sizes, with constant operands
and, if it has float64 operands, in all four float dtypes.
"""

import collections
import os
import re
import sys
from dataclasses import dataclass, field

import numpy as np

from program import (
    COMPLEX,
    FLOATS,
    DType,
    Program,
    difference,
    element_of,
    round_to,
    run,
    transform,
)

rng = np.random.default_rng(0)
CASES = []
# What lit has found in the build.
FEATURES = os.environ.get("PIRC_TEST_FEATURES", "x86_64 onednn host-device").split()
# For PIRC_MAX_ISA: a level between the baseline and the best.
MIDDLE_ISA = "avx2" if "x86_64" in FEATURES else "neon_dot"
# As an attribute's value: the float dtype in which the case is being run.
OWN_FLOAT = object()


def randn(*shape):
    return rng.standard_normal(shape)


def uniform(low, high, *shape):
    return rng.uniform(low, high, shape)


def ints(low, high, *shape, dtype="int64"):
    return rng.integers(low, high, shape).astype(dtype)


@dataclass
class Wide:
    """A parameter or a statistic, which stays f32 beside 16-bit data."""

    array: np.ndarray


@dataclass
class Host:
    """An operand that is always a constant. A number or a tuple is one too."""

    array: np.ndarray


def wrap(operand):
    if isinstance(operand, list):
        return [wrap(x) for x in operand]
    if isinstance(operand, (int, float, tuple)):
        dtype = "float64" if isinstance(operand, float) else "int64"
        return Host(np.atleast_1d(np.array(operand, dtype)))
    return operand


def element_for(operand, float_type):
    array = np.asarray(getattr(operand, "array", operand))
    if array.dtype == "complex128":
        return "complex<f64>" if float_type == "f64" else "complex<f32>"
    if array.dtype != "float64" or isinstance(operand, Host):
        return element_of(array)
    return "f32" if isinstance(operand, Wide) and float_type != "f64" else float_type


@dataclass
class Mode:
    name: str
    float_type: str = "f32"
    flags: tuple = ()
    passes: tuple = ()
    environment: tuple = ()
    hides_sizes: bool = False
    first_constant: int = sys.maxsize
    # Multiplies the float operands, so that the tolerance, a share of the largest result, shrinks.
    factor: float = 1

    def is_available(self):
        isa = dict(self.environment).get("PIRC_MAX_ISA", "")
        needs = {
            "onednn": self.name.startswith("oneDNN"),
            "host-device": "--device=cuda" in self.flags,
            "x86_64": isa.startswith("avx"),
            "aarch64": isa.startswith("neon"),
        }
        return all(feature in FEATURES for feature, is_needed in needs.items() if is_needed)


@dataclass
class Case:
    op: str
    operands: list
    reference: object
    attrs: dict = field(default_factory=dict)
    tolerance: float | None = None
    # Set where the result's rank depends on a size.
    needs_sizes: bool = False
    # Why Paddle's own kernel gives another result, or none.
    unlike_paddle: str = ""
    # What the reference gave, by the operands' float dtype and factor.
    results: dict = field(default_factory=dict, init=False)

    def arrays(self):
        flat = [x for o in self.operands for x in (o if isinstance(o, list) else [o])]
        return [x for x in flat if isinstance(x, np.ndarray)]

    def is_float(self):
        return any(x.dtype in ("float64", "complex128") for x in self.arrays())

    def takes(self, float_type):
        """There are no complex numbers of 16-bit parts."""
        is_complex = any(map(np.iscomplexobj, self.arrays()))
        return float_type == "f32" or (self.is_float() and (float_type == "f64" or not is_complex))

    def add_operand(self, program, mode, position, operand):
        """Returns the operand's value, and what the reference gets for it."""
        if operand is None:
            return None, None
        if isinstance(operand, list):
            pairs = [self.add_operand(program, mode, position, x) for x in operand]
            return [value for value, _ in pairs], [array for _, array in pairs]
        element = element_for(operand, mode.float_type)
        array = getattr(operand, "array", operand)
        is_scaled = mode.factor != 1 and element in FLOATS and not isinstance(operand, Host)
        array = round_to(array * mode.factor if is_scaled else array, element)
        if isinstance(operand, Host) or position >= mode.first_constant:
            value = program.constant(array, element)
        else:
            hides = mode.hides_sizes and not self.needs_sizes and element in (*FLOATS, *COMPLEX)
            value = program.input(array, element, [None] * array.ndim if hides else None)
        return value, array.astype(
            np.promote_types(array.dtype, "float64")
        ) if array.dtype.kind in "fc" else array

    def reference_in(self, program, mode):
        """Adds the operands. Returns their values, and what the reference makes of them."""
        pairs = [self.add_operand(program, mode, i, x) for i, x in enumerate(self.operands)]
        if (key := (mode.float_type, mode.factor)) not in self.results:
            with np.errstate(all="ignore"):
                self.results[key] = self.reference(*(array for _, array in pairs))
        return [value for value, _ in pairs], self.results[key]

    def add_to(self, program, mode):
        """Returns the expected results."""
        operands, wanted = self.reference_in(program, mode)
        wanted = wanted if isinstance(wanted, (tuple, list)) else [wanted]
        arrays = [None if x is None else np.asarray(getattr(x, "array", x)) for x in wanted]
        results = [
            None if x is None else (array.shape, element_for(x, mode.float_type))
            for x, array in zip(wanted, arrays, strict=True)
        ]
        attrs = {k: DType(mode.float_type) if v is OWN_FLOAT else v for k, v in self.attrs.items()}
        values = program.op(self.op, operands, attrs, results)
        program.outputs += [value for value in values if value]
        return [array for array in arrays if array is not None]


def case(op, operands, reference, *, tolerance=None, needs_sizes=False, unlike_paddle="", **attrs):
    """`reference` takes the operands, and returns the result or a tuple of them."""
    CASES.append(Case(op, wrap(operands), reference, attrs, tolerance, needs_sizes, unlike_paddle))


ONEDNN = ("--pd-simplify", "--pd-select-kernels=skip=simd", "--phi-inplace")
BASELINE = (("PIRC_MAX_ISA", "baseline"),)
MODES = [
    *(Mode(f"portable, {dtype}", dtype, ("-O0",)) for dtype in FLOATS),
    *(Mode(f"tuned, {dtype}", dtype) for dtype in FLOATS),
    Mode("portable, unknown sizes", flags=("-O0",), hides_sizes=True),
    Mode("tuned, unknown sizes", hides_sizes=True),
    Mode("packed weights, three threads", flags=("--threads=3",), first_constant=1),
    Mode("packed weights, AVX2", environment=(("PIRC_MAX_ISA", "avx2"),), first_constant=1),
    Mode("packed weights, baseline", environment=BASELINE, first_constant=1),
    Mode("packed weights, bf16", "bf16", first_constant=1),
    Mode("pairs of bf16", "bf16", environment=BASELINE),
    Mode("packed pairs of bf16", "bf16", environment=BASELINE, first_constant=1),
    Mode("oneDNN", passes=ONEDNN),
    Mode("oneDNN, packed weights", passes=ONEDNN, hides_sizes=True, first_constant=1),
    Mode("folded", first_constant=0),
]
AVX2_VNNI = Mode("AVX-VNNI", environment=(("PIRC_MAX_ISA", "avx2_vnni"),), first_constant=1)
NEON_DOT = Mode("NEON dot", environment=(("PIRC_MAX_ISA", "neon_dot"),), first_constant=1)
SMALL_MODES = [
    Mode("portable, small values", flags=("-O0",), factor=2**-20),
    Mode("tuned, small values", factor=2**-20),
    Mode("packed weights, small values", first_constant=1, factor=2**-20),
    Mode("oneDNN, small values", passes=ONEDNN, factor=2**-20),
]

# lit puts the host device behind these.
CUDA = ("--device=cuda", "--cpu-fallback=false")
ON_CUDA = ["--device=cuda"] if "host-device" in FEATURES else []
CUDA_MODES = [
    *(Mode(f"cuda, {dtype}", dtype, CUDA) for dtype in FLOATS),
    Mode("cuda, portable, unknown sizes", flags=(*CUDA, "-O0"), hides_sizes=True),
    Mode("cuda, packed weights", flags=CUDA, first_constant=1),
]


def declining(problems):
    environment = (("PIRC_HOST_DEVICE_DECLINES", problems),)
    return Mode(f"cuda, declining {problems}", "f16", CUDA, (), environment, first_constant=1)


def tolerance_of(each, mode):
    """A GPU library may round its sums to 16 bits before the epilogue has its turn."""
    is_product = any(word in each.op for word in ("conv", "matmul", "linear", "attention"))
    if is_product and "--device=cuda" in mode.flags:
        return {"f16": 2**-9, "bf16": 2**-6}.get(mode.float_type, each.tolerance)
    return each.tolerance


def faults_in(mode, cases):
    program, expected = Program(), []
    for each in cases if mode.is_available() else []:
        if each.takes(mode.float_type):
            expected += [(each, want) for want in each.add_to(program, mode)]
    if not expected:
        return
    text = transform(program.text(), *mode.passes) if mode.passes else program.text()
    results = run(text, program.inputs, *mode.flags, environment=mode.environment)
    for (each, want), got, value in zip(expected, results, program.outputs, strict=True):
        if fault := difference(got, want, value.element, tolerance_of(each, mode)):
            yield f"{each.op} {each.attrs} -> {value.type} [{mode.name}]: {fault}"


def kernels_in(mode, cases):
    """The ops that run in f32, each with the backends that ran it."""
    program, ran = Program(), collections.defaultdict(set)
    for each in cases:
        each.add_to(program, mode)
    lowered = transform(program.text(), *(mode.passes or ["--pirc-pipeline"]))
    for op, backend in re.findall(r"phi_kernel.call (\w+)<(\w+), \w+, f32[,>]", lowered):
        ran[op].add(backend)
    return ran


def unused_kernels(backend, mode, ops):
    """Results are right on the portable kernels too, so they do not show that a tuned one ran."""
    ran = kernels_in(mode, CASES) if ops else {}
    return [f"no {backend} kernel ran {op}" for op in ops if backend not in ran[op]]


def main(module, *, simd="", onednn="", with_small_values=False, more_modes=()):
    """Runs the cases, unless the file was only imported for its list of them.

    `simd` and `onednn` list the ops that each of those backends must run.
    """
    if module != "__main__":
        return
    assert CASES
    modes = [*MODES, *CUDA_MODES, declining("fused"), declining("all"), *more_modes]
    modes += SMALL_MODES if with_small_values else []
    faults = [fault for mode in modes for fault in faults_in(mode, CASES)]
    faults += unused_kernels("simd", Mode("", first_constant=1), simd.split())
    with_vnni = ("--pd-simplify", "--pd-select-kernels=skip=simd isa=avx512_vnni")
    onednn = onednn if "onednn" in FEATURES else ""
    faults += unused_kernels("onednn", Mode("", passes=with_vnni, first_constant=1), onednn.split())
    print(*faults, sep="\n")
    sys.exit(1 if faults else 0)
