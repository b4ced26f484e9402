"""Quantising a model to 8-bit integers."""

import os
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from . import _core
from ._core import Error
from ._model import Inputs, Path, Shapes, arrays_for, options_from, specs_of


@dataclass(frozen=True)
class QuantizationReport:
    """What `quantize` did. Printing it gives the same in words."""

    samples: int
    quantized_layers: int
    float_layers: tuple[tuple[str, str], ...]
    """The name of each layer that stays in floats, and why."""
    scales_rows: bool
    """Whether matmuls take a scale for each row, such as a token, as they run."""
    error: float | None
    """The worst output's error as a share of its norm; None without samples."""
    float_bytes: int
    quantized_bytes: int
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text.rstrip()


def quantize(
    model: Path,
    samples: Iterable[Inputs] | None,
    output: Path,
    *,
    max_error: float = 0.05,
    weights_only: bool = False,
    progress: bool = True,
    threads: int | None = None,
    weights: Path | None = None,
    shapes: Shapes | None = None,
) -> QuantizationReport:
    """Writes the model at the path `model` to the .mlirbc `output`, with 8-bit layers.

    Each of `samples` is what `Model.run` takes. Layers stay in floats until no output's error, as
    a share of its norm, is above `max_error`. With `weights_only`, `samples` may be None.
    `progress` prints a line to stderr about once a second. The rest is as for `load`.
    """
    if isinstance(samples, Mapping | str):
        raise Error("the samples are a list or a generator, each item of which is a model's inputs")
    last = time.monotonic()

    def tell(line: str) -> None:
        nonlocal last
        if progress and time.monotonic() >= last + 1:
            last = time.monotonic()
            print(f"pirc.quantize: {line}", file=sys.stderr)

    calibrator = _core.Calibrator(
        os.fsencode(model),
        os.fsencode(weights or ""),
        os.fsencode(output),
        options_from({"threads": threads, "shapes": shapes}),
        max_error,
        weights_only,
        tell,
    )
    specs = specs_of(calibrator.inputs())
    for index, sample in enumerate(() if samples is None else samples):
        try:
            calibrator.add(arrays_for(specs, sample))
        except Error as error:
            raise Error(f"sample {index}: {error}") from None
    return QuantizationReport(*calibrator.finish())
