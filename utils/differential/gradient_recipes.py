"""One small use of each op whose gradient the other recipes seldom reach."""

from collections.abc import Callable
from typing import Any

import paddle
from draw import Draw, Recipe, Tensor
from paddle import _C_ops as ops
from paddle.nn import functional as F


def fixed(d: Draw, *shape: int) -> Tensor:
    return paddle.assign(d.rng.standard_normal(shape).astype("float32"))


def batch_norm(d: Draw, x: Tensor) -> Tensor:
    statistics = fixed(d, 4), fixed(d, 4).exp()
    return F.batch_norm(x, *statistics, d.tensor([4]), d.tensor([4]), training=d.flag())


def gru(d: Draw, x: Tensor) -> Tensor:
    weights = [d.tensor(shape) for shape in ([6, 3], [6, 2], [6], [6])]
    state, dropped = [d.tensor([1, 4, 2])], paddle.zeros([0], "uint8")
    steps = d.tensor([3, 4, 3])
    return ops.rnn(steps, state, weights, None, dropped, 0.0, False, 3, 2, 1, "GRU", 0, False)[0]


def ctc(d: Draw, x: Tensor) -> Tensor:
    labels, steps, counts = d.feed([[1, 2], [2, 2]], "int32"), d.feed([4, 3]), d.feed([2, 1])
    return F.ctc_loss(d.tensor([4, 2, 3]), labels, steps, counts, reduction="none")


def volume(d: Draw) -> Tensor:
    return d.tensor([1, 2, 3, 4, 3])


# x has the shape [2, 4, 4, 2].
USES: dict[str, Callable[[Draw, Tensor], Any]] = {
    "addmm": lambda d, x: paddle.addmm(d.tensor([3]), d.tensor([2, 4]), d.tensor([4, 3]), 0.5, 2),
    "atan2": lambda d, x: paddle.atan2(x, d.tensor(x.shape)),
    "atanh": lambda d, x: (x / 5).atanh(),
    "batch_norm": batch_norm,
    "bicubic": lambda d, x: F.interpolate(x, [5, 3], mode="bicubic"),
    "bmm": lambda d, x: x[0].bmm(x[1].transpose([0, 2, 1])),
    "channel_shuffle": lambda d, x: F.channel_shuffle(d.tensor([1, 6, 2, 2]), 2),
    "conv2d": lambda d, x: F.conv2d(x, d.tensor([3, 4, 2, 2]), padding=1, stride=2),
    "conv3d": lambda d, x: F.conv3d(volume(d), d.tensor([2, 2, 2, 2, 2])),
    "conv3d_transpose": lambda d, x: F.conv3d_transpose(volume(d), d.tensor([2, 1, 2, 1, 2])),
    "ctc": ctc,
    "depthwise": lambda d, x: ops.depthwise_conv2d(
        x, d.tensor([4, 1, 2, 2]), [1, 1], [0, 0], "EXPLICIT", 4, [1, 1], "NCHW"
    ),
    "depthwise_transpose": lambda d, x: F.conv2d_transpose(x, d.tensor([4, 1, 2, 2]), groups=4),
    "dropout": lambda d, x: ops.dropout(x, None, 0.0, False, "upscale_in_train", 0, False),
    "einsum": lambda d, x: paddle.einsum("abcd,ce->abe", x, d.tensor([4, 3])),
    "fmin": lambda d, x: paddle.fmin(x, d.tensor(x.shape)),
    "frame": lambda d, x: paddle.signal.frame(d.tensor([2, 9]), 4, 2),
    "frobenius_norm": lambda d, x: ops.frobenius_norm(x, [1, 2], False, False),
    "grid_sample": lambda d, x: F.grid_sample(x, d.tensor([2, 2, 3, 2]).tanh()),
    "group_norm": lambda d, x: F.group_norm(x, 2, 1e-5, d.tensor([4]), d.tensor([4])),
    "gru": gru,
    "index_add": lambda d, x: paddle.index_add(x, d.feed([1, 1]), 1, d.tensor([2, 2, 4, 2])),
    "index_put": lambda d, x: paddle.index_put(x, [d.feed([1]), d.feed([2])], d.tensor([4, 2])),
    "inverse": lambda d, x: (d.tensor([3, 3]) + 4 * paddle.eye(3)).inverse(),
    "kthvalue": lambda d, x: paddle.kthvalue(x, 2, 1)[0],
    "lerp": lambda d, x: paddle.lerp(x, d.tensor(x.shape), fixed(d, 2)),
    "linear": lambda d, x: F.linear(x, d.tensor([2, 3]), d.tensor([3])),
    "log": lambda d, x: (x.square() + 1).log(),
    "logit": lambda d, x: F.sigmoid(x).logit(),
    "masked_select": lambda d, x: x.masked_select(x > 0),
    "matmul": lambda d, x: x @ d.tensor([2, 3]) - x[..., :1],
    "max": lambda d, x: x.max(1) + x.min(2),
    "max_pool3d": lambda d, x: F.max_pool3d(volume(d), 2, return_mask=True)[0],
    "maxout": lambda d, x: F.maxout(x, 2),
    "mv": lambda d, x: paddle.mv(d.tensor([2, 3]), d.tensor([3])),
    "nll_loss": lambda d, x: F.nll_loss(d.tensor([2, 3]), d.feed([2, 0]), fixed(d, 3).exp()),
    "norm": lambda d, x: ops.norm(x, 1, 1e-10, False)[0],
    "overlap_add": lambda d, x: paddle.signal.overlap_add(d.tensor([4, 3]), 2),
    "pixel_shuffle": lambda d, x: F.pixel_unshuffle(F.pixel_shuffle(x, 2).tanh(), 2),
    "pool3d": lambda d, x: F.avg_pool3d(volume(d), 2) + F.max_pool3d(volume(d), 2),
    "pow": lambda d, x: x**3,
    "product": lambda d, x: x * d.tensor([2]) + x,
    "put_along_axis": lambda d, x: paddle.put_along_axis(
        d.tensor([2, 3]), d.feed([[1], [0]]), d.tensor([2, 1]), 1, d.of("assign", "add")
    ),
    "reciprocal": lambda d, x: (x.square() + 1).reciprocal(),
    "repeat_interleave": lambda d, x: x.repeat_interleave(2, 1),
    "repeat_counted": lambda d, x: x.repeat_interleave(d.feed([2, 1]), 0),
    "reshape": lambda d, x: x.reshape([4, -1]),
    "rfft": lambda d, x: paddle.fft.rfft(d.tensor([2, 6])).abs(),
    "scatter": lambda d, x: paddle.scatter(x, d.feed([1]), d.tensor([1, 4, 4, 2]), d.flag()),
    "scatter_nd_add": lambda d, x: paddle.scatter_nd_add(x, d.feed([[1, 2]]), d.tensor([1, 4, 2])),
    "sqrt": lambda d, x: (x * x + 1).sqrt(),
    "strided_slice": lambda d, x: x[:, ::2],
    "temporal_shift": lambda d, x: F.temporal_shift(x, 2),
    "topk": lambda d, x: x.topk(2, 1)[0],
    "trilinear": lambda d, x: F.interpolate(volume(d), [2, 5, 3], mode="trilinear"),
    "unfold": lambda d, x: F.unfold(x, 2),
}
for each in (F.elu, F.relu, F.sigmoid, F.silu, F.softsign, F.tanh):
    USES[each.__name__] = lambda d, x, function=each: function(x)  # type: ignore[misc]
for each in (paddle.cos, paddle.exp, paddle.sin, paddle.trunc):
    USES[each.__name__] = lambda d, x, function=each: function(x)  # type: ignore[misc]


def gradient_recipes() -> dict[str, Recipe]:
    def on_image(use: Callable[[Draw, Tensor], Any]) -> Recipe:
        return Recipe(lambda d, _: use(d, d.tensor([2, 4, 4, 2])), [0], ["bool"], False, False)

    return {f"gradient of {name}": on_image(use) for name, use in USES.items()}
