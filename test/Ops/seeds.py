# RUN: %python %s
"""Random ops have the right distribution, and follow their seeds on every device."""

import numpy as np

from cases import ON_CUDA
from program import DType, Program, run

program = Program()
shape, low, high = (program.constant(x) for x in ([200, 200], [-1.0], [3.0]))
for seed in (7, 7, 8, 0, 0):
    result = [((200, 200), "f32")]
    program.outputs += program.op("uniform", [shape, low, high], {"seed": seed}, result)
    program.outputs += program.op(
        "gaussian", [shape], {"seed": seed, "mean": 1.0, "std": 2.0}, result
    )
settings = {"low": -2, "high": 3, "dtype": DType("i32")}
program.outputs += program.op("randint", [shape], settings, [((200, 200), "i32")])

runs = [run(program.text(), {}, flag) for flag in ("--threads=1", "--threads=3", *ON_CUDA)]
for *floats, whole in runs:
    for uniform, normal in zip(floats[::2], floats[1::2], strict=True):
        assert np.allclose(np.quantile(uniform, [0, 0.25, 0.5, 1]), [-1, 0, 1, 3], atol=0.05)
        assert np.allclose(
            np.quantile(normal, [0.0228, 0.1587, 0.5, 0.9772]), [-3, -1, 1, 5], atol=0.1
        )
    for draws in (floats[::2], floats[1::2]):
        assert np.array_equal(draws[0], draws[1])
        assert len({draw.tobytes() for draw in draws}) == 4
    assert np.allclose(floats[:6], runs[0][:6], atol=1e-6)
    assert np.allclose(np.bincount(whole.ravel() + 2) / whole.size, [0.2] * 5, atol=0.01)

# Each of these is one draw from `chances` for each row.
ROWS, chances = 20000, np.array([0.1, 0.4, 0, 0.3, 0.2])
program = Program()
rows = program.input(np.tile(chances, (ROWS, 1)))
logits = program.input(np.tile(np.log(chances + 1e-300), (ROWS, 1)))
pair, tops = program.constant([2]), program.input(np.full(ROWS, 0.8))
like_rows, pairs = [(rows.shape, "f64")], [((ROWS, 2), "i64")]
program.outputs += program.op("bernoulli", [rows], {}, like_rows)
for flag in (True, False):
    program.outputs += program.op("multinomial", [rows, pair], {"replacement": flag}, pairs)
    settings = {"hard": flag, "temperature": 2.0}
    program.outputs += program.op("gumbel_softmax", [logits], settings, like_rows)
for _ in range(2):
    program.outputs += program.op("randperm", [], {"n": ROWS}, [((ROWS,), "i64")])
seeds = program.input(np.arange(ROWS) // 2)
for mode, seed, each in (
    ("truncated", -1, None),
    ("non-truncated", -1, None),
    ("truncated", 0, None),
    ("truncated", 0, None),
    ("truncated", -1, seeds),
):
    results = [((ROWS, 1), "f64"), ((ROWS, 1), "i64"), None, None]
    settings = {"mode": mode, "seed": seed}
    program.outputs += [
        program.op("top_p_sampling", [rows, tops, None, each], settings, results)[1]
    ]


def follow(positions, weights):
    shares = np.bincount(positions.ravel(), minlength=5) / positions.size
    return np.allclose(shares, weights / np.sum(weights), atol=0.02, rtol=0) and shares[2] == 0


for flag in ("--threads=3", *ON_CUDA):
    outputs = run(program.text(), program.inputs, flag)
    coins, replaced, hard, distinct, soft, order, other_order, *nuclei = outputs
    assert np.allclose(coins.mean(0), chances, atol=0.02)
    assert follow(replaced, chances)
    assert np.isclose(np.mean(replaced[:, 0] == replaced[:, 1]), chances @ chances, atol=0.02)
    odds = chances / (1 - chances)
    assert follow(distinct[:, 0], chances)
    assert follow(distinct[:, 1], chances * (odds.sum() - odds))
    assert np.all(distinct[:, 0] != distinct[:, 1])
    assert np.array_equal(hard, np.eye(5)[hard.argmax(1)])
    assert follow(hard.argmax(1), chances)
    assert follow(soft.argmax(1), chances)
    # The difference of two Gumbel variables has the deviation pi / sqrt(3).
    assert np.isclose(np.log(soft[:, 0] / soft[:, 1]).std(), np.pi / np.sqrt(3) / 2, atol=0.05)
    assert np.array_equal(np.sort(order), np.arange(ROWS))
    assert np.abs(np.corrcoef([order, other_order, np.arange(ROWS)]) - np.eye(3)).max() < 0.05
    cut, whole, seeded, seeded_again, by_row = nuclei
    assert follow(whole, [0, 0.4, 0, 0.3, 0.2])
    assert all(follow(ids, [0, 0.4, 0, 0.3, 0.1]) for ids in (cut, seeded, by_row))
    assert np.array_equal(seeded, seeded_again)
    assert np.array_equal(by_row[::2], by_row[1::2])

program = Program()
negative, like_it = program.input(np.full(ROWS, -1.0)), ((ROWS,), "f64")
program.outputs += program.op("exponential", [negative], {"lam": 2.0}, [like_it])
program.outputs += program.op("rrelu", [negative], {"lower": 0.25, "upper": 0.75}, [like_it] * 2)
for flag in ("--threads=1", *ON_CUDA):
    waits, leaked, slopes = run(program.text(), program.inputs, flag)
    shares = np.array([0.1, 0.5, 0.9])
    assert np.allclose(np.quantile(waits, shares), -np.log(1 - shares) / 2, atol=0.07)
    assert np.allclose(np.quantile(slopes, shares), 0.25 + shares / 2, atol=0.02)
    assert np.array_equal(leaked, -slopes)
