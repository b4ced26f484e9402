"""Random choices and tensors, from which recipes build a static Paddle program."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import paddle

Tensor = Any
T = TypeVar("T")
FLOATS = ("float32", "float32", "float64")
NUMBERS = (*FLOATS, "int32", "int64")
ANY = (*NUMBERS, "bool")


class Draw:
    def __init__(self, seed: Sequence[int]) -> None:
        self.rng = np.random.default_rng(seed)
        self.inputs: dict[str, Any] = {}
        # Whether float inputs will be differentiated, and those that will.
        self.differentiates = False
        self.floats: list[Tensor] = []

    def of(self, *options: T) -> T:
        return options[self.int(0, len(options) - 1)]

    def call_one(self, *options: Callable[[], Any]) -> Any:
        return self.of(*options)()

    def int(self, low: int, high: int) -> int:
        """Both ends are included."""
        return int(self.rng.integers(low, high + 1))

    def ints(self, low: Any, high: Any, count: Any) -> list[Any]:
        return [self.int(low, high) for _ in range(count)]

    def flag(self) -> bool:
        return self.of(False, True)

    def axis(self, x: Tensor) -> Any:
        return self.int(-max(x.ndim, 1), max(x.ndim, 1) - 1)

    def axes(self, x: Tensor) -> list[Any]:
        chosen = self.rng.permutation(x.ndim)[: self.int(1, max(x.ndim, 1))]
        return [axis - self.of(0, x.ndim) for axis in chosen.tolist()]

    def feed(self, array: Any, dtype: Any = None) -> Tensor:
        name, array = f"x{len(self.inputs)}", np.asarray(array)
        self.inputs[name] = array.astype(
            paddle.base.data_feeder.convert_dtype(dtype or array.dtype)
        )
        tensor = paddle.static.data(name, array.shape, self.inputs[name].dtype)
        if self.differentiates and self.inputs[name].dtype.kind == "f":
            tensor.stop_gradient = False
            self.floats.append(tensor)
        return tensor

    def tensor(self, shape: Sequence[Any], dtype: Any = "float32") -> Tensor:
        values, name = self.rng.standard_normal(shape), str(dtype).lower()
        return self.feed(
            values > 0 if "bool" in name else values * (5 if "int" in name else 1), dtype
        )

    def weights(self, x: Tensor, *shape: Any) -> Tensor:
        """A constant, which pirc may fold and pack, or an input."""
        values = self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
        if self.rng.random() < 0.3:
            return self.feed(values, x.dtype)
        return paddle.assign(values.astype("float32")).astype(x.dtype)

    def broadcast(self, x: Tensor, dtype: Any = None) -> Tensor:
        shape = [self.of(size, size, 1) if size != 1 else self.of(1, 2) for size in x.shape]
        return self.tensor(
            self.of(shape, shape[self.int(0, x.ndim) :], [2, *shape]), dtype or x.dtype
        )

    def indices(self, size: Any, *shape: Any) -> Tensor:
        return self.feed(self.rng.integers(0, size, shape), self.of("int32", "int64"))

    def given(self, numbers: list[Any], dtype: str = "int32") -> Any:
        """As an attribute, as a tensor, or as a list with tensors in it."""
        form = self.int(0, 3) if numbers else 0
        if form == 3:
            return [self.feed(numbers[0], dtype), *numbers[1:]]
        return self.feed(numbers, dtype) if form == 2 else numbers


Build = Callable[[Draw, Tensor], Any]


@dataclass
class Recipe:
    build: Build
    ranks: Sequence[int]
    dtypes: Sequence[str]
    # Whether a small error in x stays small, so that random graphs can use it.
    is_smooth: bool
    takes_empty: bool


RECIPES: dict[str, Recipe] = {}


def recipe(
    ranks: Sequence[int] = range(5),
    dtypes: Sequence[str] = FLOATS,
    *,
    smooth: bool = True,
    empty: bool = False,
) -> Callable[[Build], None]:
    def register(build: Build) -> None:
        RECIPES[build.__name__] = Recipe(build, ranks, dtypes, smooth, empty)

    return register
