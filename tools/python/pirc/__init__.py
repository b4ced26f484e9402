"""Runs PaddlePaddle models, without Paddle.

>>> model = pirc.load("ppocr-det")
>>> outputs = model.run({"x": image})
"""

from . import inference, integrations
from ._core import Error
from ._core import version as __version__
from ._model import Model, Session, TensorSpec, load, loads
from ._quantize import QuantizationReport, quantize
from ._training import load_for_training, load_with_gradients

__all__ = [
    "Error",
    "Model",
    "QuantizationReport",
    "Session",
    "TensorSpec",
    "__version__",
    "inference",
    "integrations",
    "load",
    "load_for_training",
    "load_with_gradients",
    "loads",
    "quantize",
]
