# RUN: %python %s %S/../Inputs/differential.npz
"""What `utils/differential/compare.py --seeds 3 --keep FILE` recorded of Paddle 3.3.1."""

import sys

from recorded import load

cases = load(sys.argv[1])
assert len(cases) > 100
faults = [
    (name, fault)
    for name, case in cases.items()
    if (fault := case.fault("-O0") or case.fault("-O2"))
]
assert not faults, faults
