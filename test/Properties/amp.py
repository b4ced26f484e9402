# RUN: %python %s
import re

from random_programs import check_pass


def casts_without_waste(_, after):
    """No cast is idle, undoes another, or repeats one in the function's own block."""
    pattern = r"^( *)(%\w+) = pd_op.cast\((%[\w#]+)\).*x(\w+)>\) -> .*x(\w+)>$"
    casts = re.findall(pattern, after, re.M)
    assert all(source != target for *_, source, target in casts), after
    outermost = [(result, operand) for indent, result, operand, *_ in casts if len(indent) == 4]
    operands = [operand for _, operand in outermost]
    assert len(set(operands)) == len(operands), after
    assert not {result for result, _ in outermost} & set(operands), after
    return casts


for dtype, tolerance in (("f16", 1e-2), ("bf16", 8e-2)):
    for level in ("O1", "O2"):
        check_pass(
            [f"--pd-amp=dtype={dtype} level={level}"], casts_without_waste, tolerance=tolerance
        )
