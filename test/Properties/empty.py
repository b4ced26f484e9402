# RUN: %python %s
"""With any of its sizes at zero, an op is refused, or its tuned and portable kernels agree."""

import dataclasses
import sys

import numpy as np
import pirc

import cases
from fuzz_seeds import all_cases, networks
from program import Program, difference


def shapes_of(operand):
    if isinstance(operand, list):
        return [shape for each in operand for shape in shapes_of(each)]
    array = operand.array if isinstance(operand, cases.Wide) else operand
    return [array.shape] if isinstance(array, np.ndarray) else []


def emptied(operand, size, axis):
    """Wherever it has that size; if there is an axis, only along that one."""
    if isinstance(operand, list):
        return [emptied(each, size, axis) for each in operand]
    if isinstance(operand, cases.Wide):
        return cases.Wide(emptied(operand.array, size, None))
    if not isinstance(operand, np.ndarray):
        return operand
    kept = [0 if n == size and axis in (None, i) else n for i, n in enumerate(operand.shape)]
    return operand[(*map(slice, kept), ...)]


def empty_ops():
    for index, each in enumerate(all_cases()):
        mode = cases.Mode("", first_constant=1 if index % 2 else sys.maxsize)
        whole = each.reference_in(Program(), mode)[1]
        spots = {(n, i) for shape in shapes_of(each.operands) for i, n in enumerate(shape)}
        variants = [emptied(each.operands, n, axis) for n, i in sorted(spots) for axis in (None, i)]
        for operands in {str(shapes_of(x)): x for x in variants}.values():
            # The result types stay the whole case's, and are inferred anew.
            empty = dataclasses.replace(each, operands=operands, reference=lambda *_, x=whole: x)
            empty.add_to(program := Program(), mode)
            yield program


def empty_batches():
    """Of the networks that are restructured. Those of known sizes are refused."""
    for program in networks():
        program.inputs = {name: np.atleast_1d(x)[:0] for name, x in program.inputs.items()}
        yield program


def results(text, inputs, level):
    try:
        return list(pirc.loads(text.encode(), opt_level=level).run(inputs).values())
    except pirc.Error:
        return None


compared = 0
for program in (*empty_ops(), *empty_batches()):
    text = program.text("attributes {pd_op.declared_types}")
    want, got = (results(text, program.inputs, level) for level in (0, 2))
    assert (want is None) == (got is None), f"only one level refuses {text}"
    for a, b, value in zip(got or [], want or [], program.outputs, strict=False):
        assert not (fault := difference(a, b, value.element, 1e-4)), f"{fault} in {text}"
        compared += 1
assert compared > 1000
