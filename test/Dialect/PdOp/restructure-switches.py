# RUN: %python %s %S/restructure.mlir
"""Each switch of --pd-restructure turns off its own rewrite, and leaves unrelated ones on."""

import re
import subprocess
import sys
from pathlib import Path

from program import transform

MORE = """
// -----
!x = tensor<1x?x?x8xf32>
!wide = tensor<1x?x?x32xf32>
!flat = tensor<1x1x?x8xf32>
!up = tensor<32x8x1x1xf32>
!down = tensor<8x32x1x1xf32>
func.func @convs(%x: !x) -> !x {
  %up = pd_op.constant dense<0.5> : !up
  %down = pd_op.constant dense<0.5> : !down
  %bias = pd_op.constant dense<0.5> : tensor<32xf32>
  %0 = pd_op.fused_conv2d(%x, %up, %bias, none) {data_format = "NHWC"}
      : (!x, !up, tensor<32xf32>) -> !wide
  %1 = pd_op.conv2d(%0, %down) {data_format = "NHWC"} : (!wide, !down) -> !x
  return %1 : !x
}
func.func @flat(%x: !flat) -> !flat {
  %w = pd_op.constant dense<0.5> : tensor<8x8x3x3xf32>
  %0 = pd_op.conv2d(%x, %w) {paddings = [1, 1], data_format = "NHWC"}
      : (!flat, tensor<8x8x3x3xf32>) -> !flat
  return %0 : !flat
}
func.func @sum(%x: !wide, %y: !wide) -> !x {
  %w = pd_op.constant dense<0.5> : !down
  %0 = pd_op.nearest_interp(%x, none, [], none)
      {scale = [8.0, 8.0], align_corners = false, data_format = "NHWC"} : (!wide) -> !wide
  %1 = pd_op.nearest_interp(%y, none, [], none)
      {scale = [4.0, 4.0], align_corners = false, data_format = "NHWC"} : (!wide) -> !wide
  %2 = pd_op.add(%0, %1) : (!wide, !wide) -> !wide
  %3 = pd_op.conv2d(%2, %w) {data_format = "NHWC"} : (!wide, !down) -> !x
  return %3 : !x
}
"""
# The functions that each rewrite takes part in.
CHANGES = {
    "compose-convs": {"convs"},
    "compose-matmuls": {"matmuls"},
    "merge-branches": {"branches"},
    "average-first": {"gated"},
    "crop-filter": {"flat"},
    "distribute-conv": {"upsample", "concat", "gated", "sum"},
    "merge-projections": {"projections"},
    "add-layer-norm": {"residual"},
    "transposed-conv-as-matmul": {"transposed"},
    "distribute-sum": {"sum"},
    "distribute-concat": {"concat"},
    "distribute-upsample": {"upsample", "sum"},
    "distribute-scale": {"gated"},
    "distribute-pointwise": {"gated"},
}
text = Path(sys.argv[1]).read_text() + MORE


def functions(flag):
    printed = transform(
        text, "--split-input-file", "--mlir-elide-resource-strings-if-larger=0", flag
    )
    printed = re.sub(r"folded_\d+", "", printed)
    return dict(re.findall(r"func @(\w+)(.*?)\n  }", printed, re.S))


def without(*names):
    return functions(f"--pd-restructure=disable-patterns={','.join(names)}")


everything = functions("--pd-restructure")
for name, wanted in CHANGES.items():
    changed = {function for function, body in without(name).items() if body != everything[function]}
    assert changed == wanted, (name, changed)
untouched = functions("--pd-infer-types")
for function, body in without(*CHANGES).items():
    assert sorted(re.findall(r"pd_op\.\w+", body)) == sorted(
        re.findall(r"pd_op\.\w+", untouched[function])
    ), function

command = ["pirc-opt", "--pd-restructure=disable-patterns=compose"]
refusal = subprocess.run(command, input=MORE, capture_output=True, text=True, check=False)
assert refusal.returncode == 1
assert f"no rewrite named 'compose'; it has {', '.join(CHANGES)}\n" in refusal.stderr
