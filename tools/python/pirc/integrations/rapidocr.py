"""Runs RapidOCR's Paddle engine on pirc. Tested with RapidOCR 3.10.0."""

import contextlib
import functools
import sys
import types
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from .. import inference
from .._core import Error
from .._resizable import Resizable, usable_threads
from ._client import Client

__all__ = ["register"]

_RAPIDOCR = Client("rapidocr", "3.10")


@functools.cache
def register() -> None:
    """Makes `EngineType.PADDLE` mean pirc, whether or not Paddle is installed.

    `EngineConfig.paddle` may also hold options of `pirc.load`. Raises `pirc.Error` if a hook is
    missing.
    """
    from pathlib import Path  # Not above: it would add a third to the time of `import pirc`.

    base = _RAPIDOCR.module("inference_engine.base", "get_engine import_package")
    with _standing_in_for_paddle():
        engine = _RAPIDOCR.module("inference_engine.paddle", "PaddleInferSession.setup_model")

    class PircSession(engine.PaddleInferSession):  # type: ignore[misc, name-defined]
        """RapidOCR's own class still finds or fetches Paddle's files."""

        def __init__(self, cfg: Any) -> None:
            options = _load_options(cfg)
            self.model_root_dir = Path(cfg["model_root_dir"])
            self.model_root_dir.mkdir(parents=True, exist_ok=True)
            folder = cfg.get("model_dir")
            is_saved = folder and Path(folder, "inference.mlirbc").exists()
            self._model = Resizable.load(
                *[folder] if is_saved else self.setup_model(cfg), **options
            )

        def __call__(self, image: NDArray[Any]) -> NDArray[Any]:
            names = [spec.name for spec in self._model.inputs]
            if len(names) != 1:
                raise Error(f"RapidOCR gives one input, but the model takes {names}")
            return next(iter(self._model.run({names[0]: image}).values()))

    engine.PaddleInferSession = PircSession
    # `get_engine` asks this whether an engine's package is installed.
    import_package = base.import_package
    base.import_package = lambda name, *rest: name == "paddle" or import_package(name, *rest)


@contextlib.contextmanager
def _standing_in_for_paddle() -> Iterator[None]:
    """Only while the engine is imported: other packages must not take pirc for Paddle."""
    stand_in = types.ModuleType("paddle")
    vars(stand_in).update(inference=inference)
    sys.modules.setdefault("paddle", stand_in)
    try:
        yield
    finally:
        if sys.modules["paddle"] is stand_in:
            del sys.modules["paddle"]


def _load_options(stage: Any) -> dict[str, Any]:
    options = dict(stage["engine_cfg"])
    if options.pop("use_npu", False):
        raise Error("pirc does not support EngineConfig.paddle.use_npu")
    options.pop("npu_ep_cfg", None)
    index = options.pop("cuda_ep_cfg", {}).get("device_id", 0)
    device = f"cuda:{index}" if options.pop("use_cuda", False) else "cpu"
    # RapidOCR documents the key under the engine, and reads it under the stage.
    key = "cpu_math_library_num_threads"
    threads = stage.get(key, options.pop(key, -1))
    return {"device": device, "threads": usable_threads(threads) if threads > 0 else None} | options
