"""Small networks and functions of kinds that paddle.vision lacks, for export_models.py."""

from collections.abc import Callable
from typing import Any

import paddle
from paddle import nn
from paddle.nn import functional


class UNet(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Pad2D(1, "reflect"), nn.Conv2D(3, 8, 3), nn.PReLU(8))
        self.down = nn.Sequential(
            nn.MaxPool2D(2), nn.Conv2D(8, 16, 3, padding=1), nn.GroupNorm(4, 16), nn.Silu()
        )
        self.deep = nn.Sequential(nn.Conv2D(16, 16, 3, 2, "SAME"), nn.InstanceNorm2D(16), nn.Mish())
        self.up = nn.Conv2DTranspose(32, 8, 2, 2)
        self.head = nn.Sequential(nn.Conv2D(16, 12, 1), nn.PixelShuffle(2), nn.LogSoftmax(1))

    def forward(self, x: Any) -> Any:
        first = self.stem(x)
        second = self.down(first)
        deep = functional.interpolate(self.deep(second), paddle.shape(second)[2:], mode="bicubic")
        return self.head(paddle.concat([first, self.up(paddle.concat([second, deep], 1))], 1))


class ViT(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2D(3, 32, 8, 8)
        self.token, self.positions = (self.create_parameter([1, n, 32]) for n in (1, 17))
        block = nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", normalize_before=True)
        self.blocks = nn.TransformerEncoder(block, 2, nn.LayerNorm(32))
        self.head = nn.Linear(32, 10)

    def forward(self, x: Any) -> Any:
        x = self.patches(x).flatten(2).transpose([0, 2, 1])
        x = paddle.concat([self.token.expand([x.shape[0], -1, -1]), x], 1) + self.positions
        return self.head(functional.normalize(self.blocks(x)[:, 0]))


class Gpt(nn.Layer):
    """Decodes greedily, with a cache of keys and values that grows in each iteration."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.positions = nn.Embedding(50, 32), nn.Embedding(32, 32)
        self.norm, self.qkv = nn.LayerNorm(32), nn.Linear(32, 96)
        self.mlp = nn.Sequential(
            nn.LayerNorm(32), nn.Linear(32, 64), nn.GELU(True), nn.Linear(64, 50)
        )

    def step(self, ids: Any, keys: Any, values: Any) -> tuple[Any, Any, Any]:
        start, count = paddle.shape(keys)[2], paddle.shape(ids)[1]
        x = self.words(ids) + self.positions(paddle.arange(start, start + count))
        q, k, v = (
            self.qkv(self.norm(x)).reshape([0, 0, 3, 4, 8]).transpose([2, 0, 3, 1, 4]).unbind()
        )
        keys, values = paddle.concat([keys, k], 2), paddle.concat([values, v], 2)
        scores = paddle.einsum("bhqd,bhkd->bhqk", q, keys) * 8**-0.5
        hidden = paddle.triu(paddle.ones([count, count]), 1) > 0
        hidden = paddle.concat([paddle.zeros([count, start], "bool"), hidden], 1)
        mixed = functional.softmax(scores.masked_fill(hidden, -1e9)) @ values
        return self.mlp(x + mixed.transpose([0, 2, 1, 3]).flatten(2))[:, -1], keys, values

    def forward(self, ids: Any) -> Any:
        empty = paddle.zeros([paddle.shape(ids)[0], 4, 0, 8])
        logits, keys, values = self.step(ids, empty, empty)
        while paddle.shape(ids)[1] < 20:
            token = logits.argmax(-1, keepdim=True)
            ids = paddle.concat([ids, token], 1)
            logits, keys, values = self.step(token, keys, values)
        return ids, logits


class Recurrent(nn.Layer):
    def __init__(self, cell: str) -> None:
        super().__init__()
        self.rnn = getattr(nn, cell)(5, 6, num_layers=2, direction="bidirect")

    def forward(self, x: Any, lengths: Any) -> Any:
        return self.rnn(x), self.rnn(x, sequence_length=lengths)


class Unrolled(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.rnn = nn.BiRNN(nn.LSTMCell(5, 6), nn.LSTMCell(5, 6))

    def forward(self, x: Any) -> Any:
        return self.rnn(x)


class Function(nn.Layer):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Any) -> Any:
        return self.function(x)


def nested_branches(x: Any) -> Any:
    total = paddle.zeros([4])
    for i in range(x.shape[0]):
        if x[i].sum() > 0:
            total = total + x[i]
        else:
            while total.abs().max() > 0.5:
                total = total / 2
    return total


def early_exit(x: Any) -> Any:
    steps = paddle.zeros([], "int64")
    while steps < 100:
        x, steps = x * 1.5, steps + 1
        if x.abs().mean() > 20:
            break
    return x, steps


def shrinking(x: Any) -> Any:
    kept = x.reshape([-1])
    while paddle.shape(kept)[0] > 3:
        kept = kept[kept > kept.mean()]
    return kept


def list_of_rows(x: Any) -> Any:
    rows = []
    for i in range(x.shape[0]):
        rows.append(x[: i + 1].sum(0, keepdim=True))
    return paddle.concat(rows), paddle.stack(rows, 1), rows[1], rows[-1]


def list_as_stack(x: Any) -> Any:
    rows = [x[0]]
    for i in range(x.shape[0]):
        rows.append(rows[i] * 0.5 + x[i])
        if x[i, 0] > 0:
            rows[0] = rows[0] + 1
    last = rows.pop()
    return paddle.stack(rows), last


def indexing(x: Any) -> Any:
    y = x.clone()
    y[y < 0] = 0
    y[::2, 1:3] = x[1::2, :2]
    order = x[:, 0].argsort()
    return y, x[order], x[order[:2], 1], x[:, [0, 2]], x[..., None, ::-1]


FUNCTIONS = (nested_branches, early_exit, shrinking, list_of_rows, list_as_stack, indexing)
