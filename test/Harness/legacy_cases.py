"""Numeric tests of Paddle 1 and 2 programs, against NumPy in float64.

A test lists cases and calls `main`. utils/differential/check_legacy.py runs the same cases
through Paddle.
"""

import importlib
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from legacy import PADDLE_1, PADDLE_2, Program, listed, stored
from program import difference, element_of

CASES = []
# As an output's value: the op needs the slot, and nothing reads it.
UNREAD = object()


def references_of(family):
    """A file of test/Ops, for the NumPy references in it."""
    sys.path.append(str(Path(__file__).parents[1] / "Ops"))
    return importlib.import_module(family)


def i32(*values):
    return np.array(values, "int32")


def i64(*values):
    return np.array(values, "int64")


def floats(*values):
    return np.array(values, "float64")


@dataclass
class Filled:
    """One number, from a `fill_constant`."""

    value: float
    dtype: str = "int32"
    # Since Paddle 2.4, some attributes may name a variable.
    is_attribute: bool = False


@dataclass
class Weight:
    """An operand that is never fed."""

    array: np.ndarray


@dataclass
class Case:
    name: str
    program: Program
    # Each run is the inputs, and the outputs that they must give.
    runs: list
    files: tuple = ()
    # Why the releases of Paddle that can be installed do not confirm it.
    unlike_paddle: str = ""

    def faults(self, results):
        for number, ((_, wanted), got) in enumerate(zip(self.runs, results, strict=True)):
            for position, (array, want) in enumerate(zip(got, wanted, strict=True)):
                dtype = stored(want).dtype
                fault = array.dtype != dtype and f"{array.dtype}, not {dtype}"
                if fault := fault or difference(array, want, element_of(stored(want)), 2e-5):
                    yield f"run {number}, output {position}: {fault}"

    def inputs(self):
        names = [var.name for var in self.program.feeds]
        return [dict(zip(names, map(stored, arrays), strict=True)) for arrays, _ in self.runs]


def is_operand(value):
    return any(isinstance(x, (np.ndarray, Filled, Weight)) for x in listed(value))


def single_op(op, outputs, given, is_exported, version):
    """An exported op has one input, of mostly unknown sizes. Otherwise all are fed, and known."""
    program, arrays, inputs, attrs = Program(version), [], {}, {}
    operands = {k: v for k, v in given.items() if is_operand(v)}
    flat = [x for value in operands.values() for x in listed(value)]
    fed = [x for x in flat if isinstance(x, np.ndarray)][: 1 if is_exported else None]
    variables = {}
    for array in fed:
        hides = is_exported and array.dtype.kind == "f"
        shape = [-1 if hides and i != 1 and n > 1 else n for i, n in enumerate(array.shape)]
        if id(array) not in variables:
            variables[id(array)] = program.feed(shape, stored(array).dtype.name)
            arrays.append(array)
    for x in flat:
        if isinstance(x, Filled):
            variables[id(x)] = program.fill(x.value, x.dtype)
        elif id(x) not in variables:
            variables[id(x)] = program.weight(getattr(x, "array", x))
    for key, value in given.items():
        if key not in operands:
            attrs[key] = value
            continue
        own = [variables[id(x)] for x in listed(value)]
        is_attribute = getattr(listed(value)[0], "is_attribute", False)
        (attrs if is_attribute else inputs)[key] = own if isinstance(value, list) else own[0]

    results, wanted = {slot: [] for slot in outputs}, {}
    for slot, value in outputs.items():
        if isinstance(value, str):
            results[slot] = inputs[value]
            continue
        for want in listed(value):
            array = stored(0.0 if want is UNREAD else want)
            var = program.var([-1 if is_exported and n > 1 else n for n in array.shape])
            var.dtype = array.dtype.name
            results[slot].append(var)
            wanted |= {} if want is UNREAD else {var: np.asarray(want)}
    program.append(op, inputs, results, attrs)
    for var in wanted:
        program.fetch(var)
    return program, [(arrays, [*wanted.values()])]


def case(op, want, /, version=PADDLE_2, unlike_paddle="", **given):
    """Of what is given, arrays are inputs and the rest are attributes.

    `want` is the slot "Out", or a dict of slots. A string there names the input that it shares.
    """
    outputs = want if isinstance(want, dict) else {"Out": want}
    shown = {k: v.shape if isinstance(v, np.ndarray) else v for k, v in given.items()}
    name = f"{op} {' '.join(str(shown).split())[:200]}"
    for is_exported, mode in enumerate(("fed", "exported")):
        program, runs = single_op(op, outputs, given, is_exported, version)
        CASES.append(Case(f"{name} [{mode}]", program, runs, (), unlike_paddle))


def old_case(op, want, /, **given):
    """A case that only Paddle 1 wrote."""
    case(op, want, version=PADDLE_1, **given)


def program_case(reference, *runs, files=(), version=PADDLE_2, unlike_paddle=""):
    """Decorates a function that adds ops, given the program and its inputs, and returns outputs."""

    def add(build):
        program, inputs = Program(version), []
        for arrays in zip(*runs, strict=True):
            sizes = zip(*(array.shape for array in arrays), strict=True)
            shape = [own[0] if len(set(own)) == 1 else -1 for own in sizes]
            inputs.append(program.feed(shape, stored(arrays[0]).dtype.name))
        for var in listed(build(program, *inputs)):
            program.fetch(var)
        wanted = [(arrays, listed(reference(*arrays))) for arrays in runs]
        name = " ".join([build.__name__, *map(str, files)])
        CASES.append(Case(name, program, wanted, files, unlike_paddle))

    return add


def main(module):
    """Runs the cases, unless the file was only imported for its list of them."""
    if module != "__main__":
        return
    import pirc

    assert CASES
    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, each in enumerate(CASES):
            each.program.save(folder := Path(scratch, str(number)), *each.files)
            try:
                model = pirc.load(folder, threads=1)
                results = [model.run(inputs) for inputs in each.inputs()]
                found = each.faults([r[var.name] for var in each.program.fetches] for r in results)
            except pirc.Error as error:
                found = [error]
            faults += [f"{each.name}: {fault}" for fault in found]
    print(*faults, sep="\n")
    sys.exit(1 if faults else 0)
