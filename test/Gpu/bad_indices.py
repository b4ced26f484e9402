# REQUIRES: host-device
# RUN: %python %s
"""An index that the CPU refuses is refused on the GPU too, and leads to no wild load or store.

The host device aborts on one of those. Every integer operand of every op is tried.
"""

import dataclasses

import numpy as np
import pirc

import cases
from fuzz_seeds import all_cases
from program import Program

FAR = 100_003


def spoiled(operand, index):
    """With its last integer out of range, or None if it has none."""
    if isinstance(operand, list):
        last = spoiled(operand[-1], index) if operand else None
        return None if last is None else [*operand[:-1], last]
    if not isinstance(operand, np.ndarray) or operand.dtype not in ("int32", "int64"):
        return None
    copy = operand.copy()
    copy.flat[-1:] = index
    return copy


def error_of(model, inputs):
    try:
        model.run(inputs)
    except pirc.Error as error:
        return str(error)
    return ""


def program_of(each):
    each.add_to(program := Program(), cases.Mode(""))
    return program


tried = set()
for each in all_cases():
    for position, index in ((i, x) for i in range(len(each.operands)) for x in (FAR, -FAR)):
        key = (each.op, position, index, str({k: v for k, v in each.attrs.items() if k != "axis"}))
        if key in tried or (bad := spoiled(each.operands[position], index)) is None:
            continue
        good, whole = program_of(each), each.reference_in(Program(), cases.Mode(""))[1]
        operands = [*each.operands[:position], bad, *each.operands[position + 1 :]]
        changed = dataclasses.replace(each, operands=operands, reference=lambda *_, x=whole: x)
        text, inputs = good.text().encode(), program_of(changed).inputs
        want = error_of(pirc.loads(text, memory_limit=1 << 20), inputs)
        if str(index) not in want or "index" not in want:
            continue
        tried.add(key)
        model = pirc.loads(text, device="cuda")
        for _ in range(2):
            got = error_of(model, inputs)
            assert got == want, f"{each.op}: '{got}', not '{want}'"
            assert not error_of(model, good.inputs), each.op

ops = {key[0] for key in tried}
print(*sorted(ops))
assert ops >= {"scatter", "scatter_nd_add", "index_put", "gather", "embedding", "one_hot"}
