# RUN: not %python %s | FileCheck %s
"""The harness catches a wrong value, and a scalar that was rounded to 16 bits."""

import numpy as np

from cases import case, main

# CHECK: relu {{.*}} [portable, f32]: 1 of 2 differ
case("relu", [np.array([-1.0, 1.0])], np.abs)
# CHECK: scale {{.*}} [portable, f16]: 1 of 1 differ
case("scale", [np.array([1000.0]), 1.0004], lambda x, s: x * s.astype("float16") - 999, bias=-999.0)
main(__name__)
