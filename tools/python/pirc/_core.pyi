from collections.abc import Callable
from typing import Any

version: str

class Error(RuntimeError): ...

class Options:
    device: str
    precision: str
    amp_level: str
    amp_white: list[str]
    amp_black: list[str]
    threads: int
    opt_level: int
    memory_limit: int
    tf32: bool
    tune: bool
    cuda_graphs: bool
    def declare_shape(self, name: str, sizes: list[int], /) -> None: ...

class Session:
    def run(
        self,
        model: Model,
        arrays: list[Any],
        timeout: float,
        keeps_on_device: bool,
        takes_signals: bool,
        stream: int,
        /,
    ) -> list[Any]: ...
    def demand(self) -> tuple[int, int]: ...
    def reset(self) -> None: ...
    def save(self, path: bytes, /) -> None: ...
    def state(self) -> dict[str, Any]: ...

class Model:
    def inputs(self) -> list[tuple[str, str, list[int]]]: ...
    def outputs(self) -> list[tuple[str, str, list[int]]]: ...
    def session(self) -> Session: ...
    def save(self, path: bytes, /) -> None: ...
    def serialize(self) -> bytes: ...

class Calibrator:
    def __init__(
        self,
        path: bytes,
        weights: bytes,
        output: bytes,
        options: Options,
        max_error: float,
        weights_only: bool,
        progress: Callable[[str], None],
        /,
    ) -> None: ...
    def inputs(self) -> list[tuple[str, str, list[int]]]: ...
    def add(self, arrays: list[Any], /) -> None: ...
    def finish(
        self,
    ) -> tuple[int, int, tuple[tuple[str, str], ...], bool, float | None, int, int, str]: ...

class GradientOptions:
    def __init__(self, of: str, wrt: list[str], /) -> None: ...

class TrainingOptions:
    def __init__(
        self,
        loss: str,
        optimizer: str,
        learning_rate: float | None,
        weight_decay: float,
        clip_norm: float,
        output: str,
        parameters: list[str],
        /,
    ) -> None: ...

def load_changed(
    path: bytes, weights: bytes, change: GradientOptions | TrainingOptions, options: Options, /
) -> tuple[Model, list[str]]: ...
def load(
    source: bytes, weights: bytes, is_path: bool, options: Options, /
) -> tuple[Model, list[str]]: ...
