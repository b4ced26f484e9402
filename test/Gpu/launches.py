# REQUIRES: host-device
# RUN: %python %s
"""At batch 1 a GPU's time is its launches, so they are counted."""

import re

import numpy as np

from device_log import ONLY_PLANS, launches, logged
from network import Network
from program import difference, run
from reference import gelu

WIDTH, HEADS, TOKENS = 64, 4, 19


def encoder(layers):
    """BERT's, as Paddle exports it, with a mask."""
    net = Network(np.random.default_rng(0), hides_sizes=False)
    x, mask = net.layer_norm(net.input(2, TOKENS, WIDTH)), net.input(2, 1, 1, TOKENS)
    factor = net.constant(np.array([0.25], "float32"))
    for _ in range(layers):
        q, k, v = (
            net.transpose(net.split_heads(net.linear(x, WIDTH, True), HEADS, 16), 0, 2, 1, 3)
            for _ in "qkv"
        )
        scores = net.matmul(net.op("scale", [q, factor], q.array / 4), k, transpose_y=True)
        mixed = net.transpose(net.matmul(net.softmax(net.add(scores, mask)), v), 0, 2, 1, 3)
        mixed = net.op("reshape", [mixed, (0, 0, WIDTH)], mixed.array.reshape(x.array.shape))
        x = net.layer_norm(net.add(x, net.linear(mixed, WIDTH, True)))
        wide = net.linear(x, 4 * WIDTH, True)
        wide = net.op("gelu", [wide], gelu(wide.array))
        x = net.layer_norm(net.add(x, net.linear(wide, WIDTH, True)))
    net.program.outputs = [x.value]
    return net.program, x.array


def log_of(program, *flags):
    flags = ("-", "--random-inputs", "--precision=f16", *flags)
    return logged(*flags, text=program.text(), environment=ONLY_PLANS)


program, want = encoder(2)
for precision, tolerance in (("f16", 1e-2), ("bf16", 5e-2)):
    (got,) = run(program.text(), program.inputs, "--device=cuda", f"--precision={precision}")
    assert not (fault := difference(got, want, "f32", tolerance)), f"{precision}: {fault}"

short, long = log_of(program), log_of(encoder(12)[0])
assert len(launches(long)) - len(launches(short)) <= 10 * 8, "\n".join(launches(short))
assert len(launches(long)) <= 110


def count(pattern, lines):
    return sum(bool(re.match(pattern, line)) for line in lines)


# Weights share one allocation.
assert count("allocate", long) == count("allocate", short)

# Every kernel has started to compile before the first one is needed.
first = long.index(launches(long)[0])
prepared = {line.removeprefix("prepare ") for line in long[:first]}
assert {line.removeprefix("launch ") for line in long if "launch pirc::" in line} <= prepared

# In the end a run is one graph, unless graphs are switched off.
for flags in ((), ("--resident",)):
    last = log_of(program, "--benchmark=8", *flags)[-12:]
    assert f"graph of {len(launches(short))}" in last, last
    assert not launches(last), last
assert not count("graph", log_of(program, "--benchmark=8", "--cuda-graphs=false"))
