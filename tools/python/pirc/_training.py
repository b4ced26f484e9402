"""Gradients and fine-tuning."""

import os
from collections.abc import Sequence
from typing import Any

from . import _core
from ._core import Error
from ._model import Model, Path

Names = str | Sequence[str] | None


def _listed(names: Names) -> list[str]:
    if names is not None and len(names) == 0:
        raise Error("the list of names is empty; pass None for all trainable parameters")
    return [names] if isinstance(names, str) else list(names or ())


def load_with_gradients(
    path: Path,
    of: str | None = None,
    wrt: Names = None,
    *,
    weights: Path | None = None,
    **options: Any,
) -> Model:
    """As `load`, with the gradients of the output `of` as further outputs, each named NAME@GRAD.

    `of` is summed, and may be left out if there is one output. `wrt` names inputs and parameters,
    or has patterns such as "linear_1.*". By default, it is the trainable parameters.
    """
    change = _core.GradientOptions(of or "", _listed(wrt))
    return Model(os.fsencode(path), os.fsencode(weights or ""), True, options, change)


def load_for_training(
    path: Path,
    loss: str = "cross_entropy",
    optimizer: str = "adam",
    learning_rate: float | None = 1e-3,
    *,
    weight_decay: float = 0,
    clip_norm: float = 0,
    output: str | None = None,
    parameters: Names = None,
    weights: Path | None = None,
    **options: Any,
) -> Model:
    """As `load`, but each run of a session is a step of training, whose first output is `loss`.

    `loss` is "cross_entropy", "binary_cross_entropy", "mse", "l1" or "ctc", which add the input
    `label`; or "output", if the output is a loss already. `optimizer` is "sgd", "momentum", "adam"
    or "adamw". If `learning_rate` is None, it is an input. `output` and `parameters` are as `of`
    and `wrt` in `load_with_gradients`.
    """
    change = _core.TrainingOptions(
        loss, optimizer, learning_rate, weight_decay, clip_norm, output or "", _listed(parameters)
    )
    return Model(os.fsencode(path), os.fsencode(weights or ""), True, options, change)
