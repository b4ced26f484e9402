# RUN: %python %s %S/../Ops %example
"""Each numeric test of one of pirc's own ops holds of what it is exported as."""

import dataclasses
import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np

from cases import CASES, Mode, case, faults_in, randn
from program import DType, call, difference, run

sys.path.append(sys.argv[1])
FAMILIES = "adjoint binary chain conv integer linear math norm reduce sample view"
for family in FAMILIES.split():
    importlib.import_module(f"{family}_ops")
settings = {"steps": "abs 0", "constants": [0.0, 0.0], "dtype": DType("f32")}
case("fused_elementwise", [[randn(3), randn(2, 1)]], lambda x: abs(x[0]) + 0 * x[1], **settings)

sections = call(["pirc-opt", "--op-reference"], "").split("\n### ")[1:]
own = {section.split()[0] for section in sections if "Paddle does not have it" in section}
own.remove("unfold_depth")  # Export refuses it.
# In floats, integer sums are no longer exact.
chosen = [
    dataclasses.replace(x, tolerance=max(x.tolerance or 0, 1e-5)) for x in CASES if x.op in own
]
assert "fused_conv2d" in own
assert {each.op for each in chosen} == own

# The importer takes none of pirc's own ops, so none is left if this runs.
export = ("--emit=paddle-json",)
modes = [
    Mode("exported", passes=export),
    Mode("exported, unknown sizes", passes=export, hides_sizes=True, first_constant=1),
]
# Constant levels would be exported as parameters, which standard output has no file for.
integers = [each for each in chosen if each.op.startswith("quantized_")]
floats = [each for each in chosen if not each.op.startswith("quantized_")]
faults = [*faults_in(modes[0], chosen), *faults_in(modes[1], floats)]
faults += faults_in(dataclasses.replace(modes[1], passes=("--pd-expand-fused",)), integers)
assert not faults, "\n".join(faults)

# A fused model's biases become parameters, which Paddle's oneDNN passes need.
example = Path(sys.argv[2])
with tempfile.TemporaryDirectory() as folder:
    output = Path(folder, "inference.json")
    call(
        ["pirc-opt", example, "--pd-simplify", "--pd-fuse", "--emit=paddle-json", "-o", output], ""
    )
    assert "assign_value" not in output.read_text()
    (got,) = run(None, {"image": np.load(example / "inputs/image.npy")}, model=folder)
assert not difference(got, np.load(example / "expected/fetch_name_0.npy"), "f32")
