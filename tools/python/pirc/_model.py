"""Models and sessions."""

import operator
import os
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _streams
from ._core import Error
from ._idle import IdleSessions

Path = str | os.PathLike[str]
Inputs = Mapping[str, Any] | ArrayLike
Shapes = Mapping[str, Sequence[int | None]]


class TensorSpec(NamedTuple):
    """An input or an output. `dtype` is a name such as "f32"; a size that may vary is -1."""

    name: str
    dtype: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name}: {'x'.join([*map(str, self.shape), self.dtype]).replace('-1', '?')}"


def _dense(name: str, value: Any) -> Any:
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        if value.__dlpack_device__()[0] == _streams.CUDA:
            return _streams.borrow(value)
        if "bfloat16" in str(getattr(value, "dtype", "")):
            return value
        value = np.from_dlpack(value)
    array = np.asarray(value)
    if array.dtype.char not in "?bBhilqefdFD":
        raise Error(f"the input '{name}' has the dtype {array.dtype}, which no model takes")
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def _declare_shapes(options: _core.Options, shapes: Shapes) -> dict[str, list[int]]:
    """Returns a copy, which the caller cannot change before the model is pickled."""
    try:
        declared = {
            name: [-1 if size is None else operator.index(size) for size in shape]
            for name, shape in shapes.items()
        }
        for name, sizes in declared.items():
            options.declare_shape(name, sizes)
    except (AttributeError, TypeError, Error):
        raise Error(
            f"a model cannot be loaded with shapes={shapes!r}: it takes at most 9 sizes"
            ' for each name, as in {"x": (-1, 3, 32, -1)}'
        ) from None
    return declared


def options_from(settings: dict[str, Any]) -> _core.Options:
    options = _core.Options()
    for name, value in settings.items():
        try:
            if name == "shapes" and value is not None:
                settings[name] = _declare_shapes(options, value)
            elif value is not None:
                setattr(options, name, value)
        except (AttributeError, TypeError):
            raise Error(f"a model cannot be loaded with {name}={value!r}") from None
    return options


def specs_of(described: list[tuple[str, str, list[int]]]) -> tuple[TensorSpec, ...]:
    return tuple(TensorSpec(name, dtype, tuple(shape)) for name, dtype, shape in described)


def arrays_for(specs: Sequence[TensorSpec], inputs: Inputs) -> list[Any]:
    """The inputs in the model's order, each of them dense."""

    def refusal(cause: str) -> Error:
        return Error(f"{cause}; the model takes {', '.join(map(str, specs)) or 'no inputs'}")

    if not isinstance(inputs, Mapping):
        if len(specs) != 1:
            raise refusal("the inputs need their names, in a dict")
        inputs = {specs[0].name: inputs}
    names = {spec.name for spec in specs}
    if inputs.keys() != names:
        causes = [f"there is no input named '{x}'" for x in inputs if x not in names]
        causes += [f"the input '{x.name}' is missing" for x in specs if x.name not in inputs]
        raise refusal(causes[0])
    return [_dense(spec.name, inputs[spec.name]) for spec in specs]


class Session:
    """One caller's plans, memory and state. Calls from several threads take turns."""

    def __init__(self, model: "Model") -> None:
        self._model, self._session, self._lock = model, model._model.session(), threading.Lock()

    def run(
        self, inputs: Inputs, *, timeout: float | None = None, keep_on_device: bool = False
    ) -> dict[str, NDArray[Any]]:
        """As `Model.run`, but parameters that the program writes stay written."""
        arrays = arrays_for(self._model.inputs, inputs)
        if not self._lock.acquire(blocking=False):
            timeout = self._wait_for_turn(timeout)
        try:
            return self._model._run_on(self._session, arrays, timeout, keep_on_device)
        finally:
            self._lock.release()

    def _wait_for_turn(self, timeout: float | None) -> float | None:
        """Takes the lock, and returns what is left of the timeout."""
        if not timeout or not 0 < timeout < threading.TIMEOUT_MAX:
            self._lock.acquire()
            return timeout
        start = time.monotonic()
        if not self._lock.acquire(timeout=timeout):
            raise Error(f"the run passed its deadline of {timeout} s while the session was busy")
        return max(timeout - (time.monotonic() - start), 1e-9)

    @property
    def state(self) -> dict[str, NDArray[Any]]:
        """Copies of the parameters that the program writes, as they are now."""
        with self._lock:
            return self._session.state()

    def save(self, path: Path) -> None:
        """Writes what the session has learned.

        A .pdiparams holds the network's own parameters, for its inference program. Any other path
        gets a .mlirbc of the program with all of its state, from which a session goes on exactly.
        """
        with self._lock:
            self._session.save(os.fsencode(path))


class Model:
    """A compiled program with its weights, from `load` or `loads`. It never changes."""

    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]

    def __init__(
        self,
        source: bytes,
        weights: bytes,
        is_path: bool,
        settings: dict[str, Any],
        change: _core.GradientOptions | _core.TrainingOptions | None = None,
    ) -> None:
        options = options_from(settings)
        if change:
            self._model, messages = _core.load_changed(source, weights, change, options)
        else:
            self._model, messages = _core.load(source, weights, is_path, options)
        for message in messages:
            warnings.warn(message, stacklevel=3)
        self.inputs, self.outputs = specs_of(self._model.inputs()), specs_of(self._model.outputs())
        self._settings = settings
        self._idle, self._readers = IdleSessions(), _streams.Readers()

    def run(
        self, inputs: Inputs, *, timeout: float | None = None, keep_on_device: bool = False
    ) -> dict[str, NDArray[Any]]:
        """Returns the outputs, in the program's order. Any thread may call it.

        Inputs are arrays, or anything with `__dlpack__`, by name; a model's only input needs none.
        A run that passes `timeout` seconds raises `Error`. With `keep_on_device`, a GPU model's
        outputs are DLPack objects on its device.
        """
        arrays = arrays_for(self.inputs, inputs)
        session = self._idle.take() or self._model.session()
        try:
            return self._run_on(session, arrays, timeout, keep_on_device)
        finally:
            self._idle.give_back(session)

    def session(self) -> Session:
        return Session(self)

    def save(self, path: Path) -> None:
        """Writes a .mlirbc with the weights, for any device and precision."""
        self._model.save(os.fsencode(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._model.serialize(), b"", False, self._settings)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, specs)) for specs in (self.inputs, self.outputs))
        return f"<pirc.Model ({inputs}) -> ({outputs})>"

    def _run_on(
        self, session: _core.Session, arrays: list[Any], timeout: float | None, keep_on_device: bool
    ) -> dict[str, NDArray[Any]]:
        takes_signals = threading.current_thread() is threading.main_thread()
        results: list[Any] = session.run(
            self._model, arrays, timeout or 0, keep_on_device, takes_signals, self._readers.stream
        )
        if keep_on_device:
            results = [
                x if isinstance(x, np.ndarray) else _streams.DeviceArray(x, self._readers)
                for x in results
            ]
        return {spec.name: result for spec, result in zip(self.outputs, results, strict=True)}


def load(
    path: Path,
    device: str = "cpu",
    precision: str = "f32",
    threads: int | None = None,
    *,
    weights: Path | None = None,
    shapes: Shapes | None = None,
    **options: int | str | Sequence[str] | None,
) -> Model:
    """Loads a folder with inference.json and its .pdiparams, a .mlirbc, or any other model.

    `shapes` replaces the declared shapes of inputs, by name; -1 or None is a size that varies.
    Further options are `opt_level`, `memory_limit` in bytes, `own_threads`, and for a GPU `tf32`,
    `tune` and `cuda_graphs`.
    In 16 bits, `amp_level` is "O1" or "O2", and `amp_white` and `amp_black` list ops or layers.
    """
    settings = {"device": device, "precision": precision, "threads": threads, **options}
    return Model(os.fsencode(path), os.fsencode(weights or ""), True, settings | {"shapes": shapes})


def loads(
    program: bytes,
    weights: bytes | None = None,
    **options: str | int | Sequence[str] | Shapes | None,
) -> Model:
    """As `load`, from the contents of a program's file and of its .pdiparams."""
    return Model(program, weights or b"", False, options)
