"""Everyday Python, as `to_static` turns it into loops, branches and assertions."""

from collections.abc import Callable
from typing import Any

import paddle
from draw import Draw, Tensor, recipe
from paddle.jit.dy2static.program_translator import convert_to_static

Step = Callable[[Any, Tensor], Any]


def counted(x: Tensor, n: Tensor, total: Any, step: Step) -> Any:
    for i in range(n):
        total = step(total, x[i])
    return total


def until(x: Tensor, n: Tensor, total: Any, step: Step) -> Any:
    i = 0
    while i < n:
        total = step(total, x[i])
        i += 1
    return total


def nested(x: Tensor, n: Tensor, total: Any, step: Step) -> Any:
    for i in range(n):
        for j in range(n - i):
            total = step(total, x[j])
    return total


def with_break(x: Tensor, n: Tensor, total: Any, step: Step) -> Any:
    for i in range(n):
        total = step(total, x[i])
        if x[i].sum() > 0:
            break
    return total


def lagging(x: Tensor, n: Tensor, total: Any, step: Step) -> Any:
    """`before` changes its type in the second turn."""
    before = total
    for i in range(n + 1):
        before = total + 0
        total = step(total, x[i % n])
    return before


def checked(x: Tensor, n: Tensor, total: Any, step: Step) -> Any:
    for i in range(n):
        assert x[i].max() < 100
        total = step(total, paddle.static.Print(x[i]))
    return total


STEPS: list[Step] = [
    lambda total, row: total + row,
    lambda total, row: total * 2 - row,
    lambda total, row: total + row.sum(),
    lambda total, row: total + (row > 0).astype("int64"),
    lambda _, row: row,
]


@recipe([2, 3], smooth=False)
def python_loop(d: Draw, x: Tensor) -> Any:
    loop = d.of(counted, until, nested, with_break, lagging, checked)
    start = d.of(0, 1, 0.5, paddle.zeros([1], x.dtype), x.sum())
    # A loop of no turns keeps its first type in Paddle, and not in pirc.
    turns = d.feed(d.int(1, x.shape[0]))
    with paddle.base.dygraph.base.to_static_mode_guard():
        return convert_to_static(loop)(x, turns, start, d.of(*STEPS))


@recipe(smooth=False)
def own_gradient(d: Draw, x: Tensor) -> Any:
    def forward(a: Tensor, b: Tensor) -> Any:
        return a * b, paddle.static.nn.static_pylayer(paddle.tanh, [a])

    return paddle.static.nn.static_pylayer(forward, [x, d.broadcast(x)])
