"""Times a decoder of GPT-2's size, which makes 256 tokens in a `while` loop.

usage: decoder.py FOLDER        (needs pirc's wheel and paddlepaddle; the folder keeps the export)

A token's time is compared with that of reading the weights and the cache once, which is what
pirc's own `sum` takes for as many bytes.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pirc

LAYERS, HEADS, WIDTH, WORDS, TOKENS = 12, 12, 768, 50257, 256
DEPTH = WIDTH // HEADS
SUM = b"""func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
  %all = pd_op.constant dense<0> : tensor<1xi64>
  %0 = pd_op.sum(%x, %all) : (tensor<?xf32>, tensor<1xi64>) -> tensor<f32>
  return %0 : tensor<f32>
}"""


def export(folder: Path) -> None:
    import paddle
    from paddle import nn

    class Block(nn.Layer):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.norms = nn.LayerList([nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)])
            self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
            self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

        def forward(self, x: Any, keys: Any, values: Any) -> Any:
            heads = self.qkv(self.norms[0](x)).reshape([1, 1, 3 * HEADS, DEPTH])
            q, k, v = heads.transpose([0, 2, 1, 3]).split(3, 1)
            keys, values = paddle.concat([keys, k], 2), paddle.concat([values, v], 2)
            weights = nn.functional.softmax(q.matmul(keys, transpose_y=True) * DEPTH**-0.5)
            x = x + self.mix((weights @ values).transpose([0, 2, 1, 3]).reshape([1, 1, WIDTH]))
            return x + self.down(nn.functional.gelu(self.up(self.norms[1](x)))), keys, values

    class Decoder(nn.Layer):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.words, self.head = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
            self.blocks = nn.LayerList([Block() for _ in range(LAYERS)])

        def step(self, ids: Any, *caches: Any) -> list[Any]:
            x, longer = self.words(ids[:, -1:]).reshape([1, 1, WIDTH]), []
            for block, keys, values in zip(self.blocks, caches[::2], caches[1::2], strict=True):
                x, *pair = block(x, keys, values)
                longer += pair
            return [paddle.concat([ids, self.head(x).argmax(-1)], 1), *longer]

    paddle.enable_static()
    ids = paddle.static.data("ids", [1, -1], "int64")
    empty = paddle.static.data("empty", [1, HEADS, -1, DEPTH])
    results = paddle.static.nn.while_loop(
        lambda ids, *_: paddle.shape(ids)[1] <= TOKENS,
        Decoder().step,
        [ids, *(empty * 1 for _ in range(2 * LAYERS))],
    )
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    paddle.static.save_inference_model(f"{folder}/inference", [ids, empty], results[:1], executor)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(folder: Path) -> None:
    if not (folder / "inference.json").exists():
        export(folder)
    pirc.quantize(folder, None, folder / "int8.mlirbc", weights_only=True)
    floats, bytes_, reader = pirc.load(folder), pirc.load(folder / "int8.mlirbc"), pirc.loads(SUM)
    inputs = {"ids": np.ones((1, 1), "int64"), "empty": np.ones((1, HEADS, 0, DEPTH), "float32")}
    # On average, the cache holds half of the tokens.
    memory = np.ones((LAYERS * (12 * WIDTH + TOKENS) + WORDS) * WIDTH, "float32")
    rounds = [
        (
            min(seconds(lambda: reader.run(memory)) for _ in range(9)),
            seconds(lambda: floats.run(inputs)) / TOKENS,
            seconds(lambda: bytes_.run(inputs)) / TOKENS,
        )
        for _ in range(3)
    ]
    reading, token, small = np.median(rounds, 0) * 1e3
    print(f"reading {reading:.1f} ms; a token {token:.1f} ms, {token / reading:.2f} times that")
    print(f"with INT8 weights {small:.1f} ms, {token / small:.2f} times as fast")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
