"""The engine "pirc" for PaddleOCR and PaddleX. Tested with PaddleOCR 3.7.0 and PaddleX 3.7.2."""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

from numpy.typing import NDArray

from .._core import Error
from .._model import Path
from .._resizable import Resizable, usable_threads
from ._client import Client

__all__ = ["register"]

_NAME = "pirc"
_PADDLEX, _PADDLEOCR = Client("paddlex", "3.7"), Client("paddleocr", "3.7")
_Settings = dict[str, Any]


@functools.cache
def register() -> None:
    """Makes `engine="pirc"` work in PaddleX, and in PaddleOCR if that is installed.

    Its `engine_config` holds options of `pirc.load`. Raises `pirc.Error` if a hook is missing.
    """
    # Every hook is found before any is used, so that a refusal changes nothing.
    models = _PADDLEX.module(
        "inference.models",
        "_engine_config_bucket_key_allowlist.cache_clear engines.InferenceEngine.all "
        "engines.RunnerEngine._apply_device engines.RunnerEngine.build_runner "
        "engines.RunnerEngine.prepare_config_dict runners.inference_runner.InferenceRunner "
        "bindings.default_registry._registry bindings.default_registry.register",
    )
    names, callers = [], []
    if _PADDLEOCR.is_installed():
        common = _PADDLEOCR.module("_common_args", "SUPPORTED_INFERENCE_ENGINE_LIST")
        names = common.SUPPORTED_INFERENCE_ENGINE_LIST
        callers = [
            _PADDLEOCR.module(f"{kind}.base", "parse_common_args")
            for kind in ("_models", "_pipelines")
        ]

    _define_engine(models.engines.RunnerEngine, models.runners.inference_runner.InferenceRunner)
    models._engine_config_bucket_key_allowlist.cache_clear()
    registry = models.bindings.default_registry
    for model, bindings in registry._registry.items():
        # A model that builds its own runner does so to load custom ops.
        if (static := bindings.get("paddle_static")) and static.runner_binding is None:
            registry.register(static.predictor, {_NAME: [model]})
    names.append(_NAME)
    engines = models.engines.InferenceEngine.all()
    for caller in callers:
        caller.parse_common_args = _keeping_options(caller.parse_common_args, engines)


def _keeping_options(parse: Callable[..., Any], engines: Collection[str]) -> Callable[..., Any]:
    """PaddleOCR would give `cpu_threads` and `precision` to Paddle's engine alone."""

    def call(kwargs: _Settings, **others: Any) -> Any:
        if kwargs.get("engine") == _NAME:
            kwargs = dict(kwargs)
            given = {x: kwargs.pop(x) for x in ("cpu_threads", "precision") if x in kwargs}
            config = dict(kwargs.get("engine_config") or {})
            if any(key in engines for key in config):
                kwargs["engine_config"] = config | {_NAME: given | dict(config.get(_NAME, {}))}
            else:
                kwargs["engine_config"] = given | config
        return parse(kwargs, **others)

    return call


def _load_options(engine_config: _Settings) -> _Settings:
    options = dict(engine_config)
    kind, index = options.pop("device_type", "cpu"), options.pop("device_id", None)
    threads = options.pop("cpu_threads", None)
    return {
        "device": kind if index is None else f"{kind}:{index}",
        "threads": threads and usable_threads(threads),
    } | options


def _define_engine(engine_base: Any, runner_base: Any) -> None:
    """PaddleX registers an engine when its class is defined."""

    class PircRunner(runner_base):  # type: ignore[misc]
        def __init__(self, *, model_dir: Path, engine_config: _Settings, **_: Any) -> None:
            self._model = Resizable.load(model_dir, **_load_options(engine_config))
            self._names = sorted(spec.name for spec in self._model.inputs)

        def __call__(self, x: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
            """PaddleX gives the inputs in the order of their sorted names."""
            if len(x) != len(self._names):
                raise Error(f"{len(x)} inputs were given, but the model takes {self._names}")
            return list(self._model.run(dict(zip(self._names, x, strict=True))).values())

        def close(self) -> None:
            """The model goes with its last reference."""

    class PircEngine(engine_base):  # type: ignore[misc]
        entities = name = _NAME

        def get_supported_model_formats(self) -> tuple[str, ...]:
            return ("paddle",)

        def ensure_model_files(self, model_dir: Path) -> None:
            """PaddleX does not know a saved model, and `load` says what is missing."""

        def prepare_config_dict(
            self, raw: _Settings, *, device: str | None = None, **_: Any
        ) -> _Settings:
            self._apply_device(raw, device)
            return raw

        def get_default_runner_builder(self) -> type[PircRunner]:
            return PircRunner

        def validate_runner(self, runner: PircRunner) -> None:
            """No model that is bound to this engine builds another kind."""
