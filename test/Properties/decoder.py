# RUN: %python %s
"""Masked and grouped attention fuse, and loops with a growing cache give what NumPy does."""

import itertools
import re

import numpy as np

import reference
from network import Network
from program import difference, run, transform

rng = np.random.default_rng(0)


def attend(q, k, v, mask=0):
    k, v = (x.repeat(q.shape[1] // x.shape[1], 1) for x in (k, v))
    return reference.softmax(q @ k.swapaxes(2, 3) + mask, -1) @ v


def repeated(network, x, how):
    array = x.array.repeat(3, 1)
    if how == "repeat_interleave":
        return network.op(how, [x], array, repeats=3, axis=1)
    x = network.op("unsqueeze", [x, (2,)], x.array[:, :, None])
    sizes = (-1, -1, 3, -1, -1) if how == "expand" else (1, 1, 3, 1, 1)
    x = network.op(how, [x, sizes], x.array.repeat(3, 2))
    return network.op("reshape", [x, (0, 6, -1, array.shape[3])], array)


def masked(network, scores, shape, fill, hides):
    hidden = rng.random(shape) < 0.4
    hidden[..., 0] = False
    # A row with no key left has equal weights.
    hidden.reshape(-1, shape[-1])[0] = np.isfinite(fill)
    condition = network.program.input(hidden == hides)
    values = [network.constant(np.float32(fill)).value, scores.value][:: 1 if hides else -1]
    (result,) = network.program.op("where", [condition, *values], {}, [([None] * 4, "f32")])
    return type(scores)(result, np.where(hidden, fill, scores.array))


for seed, (how, shape, fill) in enumerate(
    itertools.product(
        [None, "repeat_interleave", "expand", "tile"],
        [(2, 1, 1, 7), (5, 7), (2, 6, 5, 7)],
        [-1e4, -np.inf],
    )
):
    network = Network(rng, hides_sizes=False)
    q, (k, v) = network.input(2, 6, 5, 4), (network.input(2, 2 if how else 6, 7, 4) for _ in "kv")
    k, v = (repeated(network, x, how) if how else x for x in (k, v))
    scores = network.matmul(q, k, transpose_y=True)
    if seed % 4 == 2:
        scores = network.add(scores, network.input(1, 6, 1, 7))
    scores = masked(network, scores, shape, fill, hides=seed % 3 == 0)
    if seed % 4 == 1:
        scores = network.add(scores, network.input(7))
    lowered = network.check([network.matmul(network.softmax(scores), v)])
    assert "call fused_attention" in lowered, lowered
    # No key is repeated.
    assert not how or "tensor<2x6x7x4xf32" not in lowered, lowered

LOOP = """
!c = tensor<?x2x?x8xf32>
!x = tensor<?x2x1x8xf32>
!n = tensor<1xi64>
func.func @main(%x: !x, %keys: !c, %values: !c, %most: !n) -> (!x, !c, !c, !n) {
  %go = pd_op.constant dense<true> : tensor<1xi1>
  %two = pd_op.constant dense<2> : !n
  %three = pd_op.constant dense<3> : !n
  %r:4 = pd_op.while %go(%x, %keys, %values, %two)
      : (tensor<1xi1>, !x, !c, !c, !n) -> (!x, !c, !c, !n) {
  ^body(%q: !x, %k: !c, %v: !c, %before: !n):
    %new = pd_op.sin(%q) : (!x) -> !x
    %0 = pd_op.concat([%k, %new], %two) : (!c, !x, !n) -> !c
    %1 = pd_op.concat([%v, %q], %two) : (!c, !x, !n) -> !c
    %2 = pd_op.matmul(%q, %0) {transpose_y = true} : (!x, !c) -> tensor<?x2x1x?xf32>
    %3 = pd_op.softmax(%2) : (tensor<?x2x1x?xf32>) -> tensor<?x2x1x?xf32>
    %4 = pd_op.matmul(%3, %1) : (tensor<?x2x1x?xf32>, !c) -> !x
    %5 = pd_op.subtract(%new, %4) : (!x, !x) -> !x
    %shape = pd_op.shape64(%0) : (!c) -> tensor<4xi64>
    %length = pd_op.slice(%shape, %two, %three) {axes = [0]} : (tensor<4xi64>, !n, !n) -> !n
    %again = pd_op.less_than(%before, %most) : (!n, !n) -> tensor<1xi1>
    pd_op.yield %again, %5, %0, %1, %length : tensor<1xi1>, !x, !c, !c, !n
  }
  return %r#0, %r#1, %r#2, %r#3 : !x, !c, !c, !n
}"""
lowered = transform(LOOP, "--pirc-pipeline")
assert len(re.findall(r"call concat.* inplace", lowered)) == 2, lowered
assert 'layout = "BSHD"' in lowered, lowered
for batch, start in ((1, 0), (1, 3), (2, 1)):
    shapes = [(batch, 2, n, 8) for n in (1, start, start)]
    given = [rng.standard_normal(shape, "float32") for shape in shapes]
    inputs = {f"arg{i}": x for i, x in enumerate([*given, np.array([700])])}
    x, keys, values = (x.astype("float64") for x in given)
    while keys.shape[2] <= 700:
        keys, values = np.concatenate([keys, np.sin(x)], 2), np.concatenate([values, x], 2)
        x = np.sin(x) - attend(x, keys, values)
    for flags in ((), ("-O0",)):
        wanted = (x, keys, values, np.array([701]))
        for got, want in zip(run(LOOP, inputs, *flags), wanted, strict=True):
            assert not (fault := difference(got, want, "f32", 1e-4)), (batch, flags, fault)
