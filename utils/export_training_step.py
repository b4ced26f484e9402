"""Exports test/Inputs/training-step: one step of AdamW on a small network.

Needs paddlepaddle. The expected losses are those of Paddle's executor over repeated steps.
"""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn, static

FOLDER = Path(__file__).resolve().parents[1] / "test/Inputs/training-step"
STEPS = 20


def main() -> None:
    paddle.enable_static()
    paddle.seed(0)
    step, startup = static.Program(), static.Program()
    with static.program_guard(step, startup):
        x, label = static.data("x", [-1, 8], "float32"), static.data("label", [-1], "int64")
        network = nn.Sequential(nn.Linear(8, 16), nn.LayerNorm(16), nn.ReLU(), nn.Linear(16, 3))
        loss = nn.functional.cross_entropy(network(x), label)
        paddle.optimizer.AdamW(0.02, grad_clip=nn.ClipGradByGlobalNorm(1.0)).minimize(loss)
    executor = static.Executor(paddle.CPUPlace())
    executor.run(startup)

    FOLDER.mkdir(parents=True, exist_ok=True)
    exported = step.clone()
    with static.program_guard(exported):
        mean = next(op for op in exported.global_block().ops if op.name() == "pd_op.mean")
        paddle._C_ops.fetch(mean.result(0), "loss", 0)
    paddle.base.core.serialize_pir_program(exported, str(FOLDER / "inference.json"))
    static.save_vars(
        executor,
        str(FOLDER),
        step,
        filename="inference.pdiparams",
        vars=[v for v in step.list_vars() if v.persistable],
    )

    rng = np.random.default_rng(0)
    inputs = {"x": rng.standard_normal((32, 8), np.float32), "label": rng.integers(0, 3, 32)}
    losses = [executor.run(step, feed=inputs, fetch_list=[loss])[0] for _ in range(STEPS)]
    for name, array in {**inputs, "losses": np.array(losses)}.items():
        np.save(FOLDER / f"{name}.npy", np.asarray(array))


if __name__ == "__main__":
    main()
