# RUN: %python %s
"""Reductions that span several blocks and strips, with ties and NaNs, on the CPU."""

import itertools
from functools import partial

import numpy as np

from cases import CASES, MODES, case, faults_in, ints, uniform

for shape, axis in (((2, 9000), 1), ((3, 130, 1030), 1), ((700, 5), 0), ((1, 1), 1)):
    large = ints(-200, 200, *shape) / 4
    holed = np.where(uniform(0, shape[axis], *shape) < 0.7, np.nan, large)
    for name in ("sum", "max", "min"):
        case(name, [holed, (axis,)], lambda x, axes, name=name: getattr(x, name)(axes[0]))
    for name, operand in itertools.product(("argmax", "argmin"), (large, holed)):
        case(name, [operand, axis], lambda x, axis, name=name: getattr(x, name)(axis[0]))
    case("any", [np.isnan(holed)], partial(np.any, axis=axis), axis=[axis])
    case("all", [~np.isnan(holed)], partial(np.all, axis=axis), axis=[axis])
    case("p_norm", [large], partial(np.linalg.vector_norm, axis=axis), axis=axis)
    case("logsumexp", [large], partial(np.logaddexp.reduce, axis=axis), axis=[axis])

modes = [mode for mode in MODES if not mode.passes and mode.float_type in ("f32", "bf16")]
faults = [fault for mode in modes for fault in faults_in(mode, CASES)]
assert not faults, "\n".join(faults)
