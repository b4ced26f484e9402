"""Models that take sizes other than the declared ones, as Paddle's predictor does."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Error
from ._model import Model, Path, load

Arrays = dict[str, NDArray[Any]]
Shape = tuple[int, ...]


def usable_threads(wanted: int) -> int:
    """More threads than cores would only be slower."""
    return max(min(wanted, len(os.sched_getaffinity(0))), 1)


def _widened(declared: Shape, given: Shape) -> Shape:
    if len(declared) != len(given):
        return (-1,) * len(given)
    return tuple(size if size == other else -1 for size, other in zip(declared, given, strict=True))


def _shape_of(value: Any, declared: Shape) -> Shape:
    is_opaque = hasattr(value, "__dlpack__") and not hasattr(value, "shape")
    return declared if is_opaque else tuple(np.shape(value))


def _stamps(path: str) -> dict[str, tuple[int, int]]:
    """Of a file, or of a folder's model, whose files in Paddle 1 may have any names."""
    files = [x.path for x in os.scandir(path)] if os.path.isdir(path) else [path]
    if stems := {os.path.splitext(x)[0] for x in files if x.endswith(".pdiparams")}:
        files = [stem + x for stem in stems for x in (".json", ".pdmodel", ".pdiparams")]
    found = {file: os.stat(file) for file in files if os.path.isfile(file)}
    return {file: (status.st_size, status.st_mtime_ns) for file, status in found.items()}


class Resizable:
    """Compiles again, with an axis left open, the first time that an input differs along it.

    `compile` takes `shapes=`. Any thread may call `run`.
    """

    def __init__(self, first: Model, compile: Callable[..., Model]) -> None:
        self.inputs, self.outputs = first.inputs, first.outputs
        self._compile, self._lock = compile, threading.Lock()
        # The most general model so far, for each combination of the inputs' ranks.
        self._ranks = tuple(len(spec.shape) for spec in first.inputs)
        self._models = {self._ranks: first}

    @classmethod
    def load(cls, path: Path, weights: Path = "", **options: Any) -> "Resizable":
        first = load(path, weights=weights, **options)
        options.pop("shapes", None)
        path, weights = os.path.abspath(path), weights and os.path.abspath(weights)
        files = [path, os.fspath(weights) or os.path.splitext(path)[0] + ".pdiparams"]
        stamps = [_stamps(file) for file in files]

        def compile(shapes: Mapping[str, Shape]) -> Model:
            # Other weights in their place would give other results, and no error.
            for file, then in zip(files, stamps, strict=True):
                if not then.items() <= _stamps(file).items():
                    raise Error(f"{file}: it was changed or removed after the model was loaded")
            return load(path, weights=weights, shapes=shapes, **options)

        return cls(first, compile)

    def run(
        self, inputs: Mapping[str, Any], runner: Callable[[Model, Any], Arrays] = Model.run
    ) -> Arrays:
        given = {spec.name: _shape_of(inputs[spec.name], spec.shape) for spec in self.inputs}
        ranks = tuple(map(len, given.values()))
        model, shapes = self._nearest(ranks, given)
        if shapes is None:
            return runner(model, inputs)
        with self._lock:
            model, shapes = self._nearest(ranks, given)
            try:
                model = model if shapes is None else self._compile(shapes=shapes)
                outputs = runner(model, inputs)
            except Error as error:
                declared = ", ".join(map(str, self.inputs))
                raise Error(f"{error}\nnote: the model declares {declared}; got {given}") from None
            # Only now, so that one bad input does not leave a slower model behind.
            self._models[ranks] = model
            return outputs

    def _nearest(
        self, ranks: Shape, given: Mapping[str, Shape]
    ) -> tuple[Model, dict[str, Shape] | None]:
        """A model, and if it does not take the given shapes, those to declare."""
        model = self._models.get(ranks) or self._models[self._ranks]
        shapes = {spec.name: _widened(spec.shape, given[spec.name]) for spec in model.inputs}
        return model, None if all(x.shape == shapes[x.name] for x in model.inputs) else shapes
