# RUN: not %python %s | FileCheck %s
"""The harness catches a wrong value, however small, a rounded scalar, and an unused kernel."""

import numpy as np

from cases import case, main

# CHECK: relu {{.*}} [portable, f32]: 1 of 2 differ
case("relu", [np.array([-1.0, 1.0])], np.abs)
# CHECK: scale {{.*}} [portable, f16]: 1 of 1 differ
case("scale", [np.array([1000.0]), 1.0004], lambda x, s: x * s.astype("float16") - 999, bias=-999.0)
# CHECK: relu6 {{.*}} [tuned, small values]: 1 of 1 differ
case("relu6", [np.array([1.0])], lambda x: np.where(x < 3e-5, 0, x))
# CHECK: no simd kernel ran sgd
main(__name__, simd="relu sgd", with_small_values=True)
