# RUN: %python %s %S/../Inputs/differential.npz
# RUN: %python %s %S/../Inputs/differential-api.npz
# RUN: %python %s %S/../Inputs/differential-algebra.npz
# RUN: %python %s %S/../Inputs/differential-gradients.npz
"""What `utils/differential/compare.py --keep FILE` recorded of Paddle 3.3.1.

The second file has the recipes of `api_recipes.py` and `control_recipes.py`, with ten seeds.
The third has those of `algebra_recipes.py`, with 24 seeds.
The fourth has derivatives, from `--gradients --api --seeds 8` on Paddle 3.2.2.
"""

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
