"""Writes pd_op programs, and runs them through the tools."""

import os
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

DTYPES = {
    "i1": "bool",
    "i8": "int8",
    "ui8": "uint8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
}
COMPLEX = {"complex<f32>": "complex64", "complex<f64>": "complex128"}
FLOATS = ("f32", "f64", "f16", "bf16")
# As a result of `Program.op`: a tensor array, whose elements inference finds.
ARRAY = ((), "array")


class DType(str):
    """An attribute that is a type, not a string."""

    __slots__ = ()


def element_of(array):
    return next(name for name, numpy in (DTYPES | COMPLEX).items() if array.dtype == numpy)


def round_to(array, element):
    """The array as the tools take it. NumPy has no bf16, so that stays in f32."""
    if element != "bf16":
        with np.errstate(over="ignore"):
            return np.asarray(array).astype((DTYPES | COMPLEX)[element])
    bits = np.asarray(array, "float32").view("uint32")
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("float32")


def spell(value):
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, str):
        return value if isinstance(value, DType) else f'"{value}"'
    if isinstance(value, float):
        return f"0x{struct.pack('>d', value).hex()}"
    return str(value).lower()


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    element: str

    @property
    def type(self):
        if self.element == "array":
            return "!pd_op.array<?>"
        sizes = "".join(f"{'?' if size is None else size}x" for size in self.shape)
        return f"tensor<{sizes}{self.element}>"


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join("none" if value is None else value.type for value in values)


class Program:
    def __init__(self):
        self.lines, self.arguments, self.inputs, self.outputs = [], [], {}, []
        self.count = 0

    def fresh(self, shape, element):
        self.count += 1
        return Value(f"%v{self.count}", tuple(shape), element)

    def input(self, array, element=None, shape=None):
        value = self.fresh(shape or array.shape, element or element_of(array))
        self.inputs[f"arg{len(self.arguments)}"] = array
        self.arguments.append(value)
        return value

    def constant(self, array, element=None):
        array = np.asarray(array)
        value = self.fresh(array.shape, element or element_of(array))
        if element == "bf16":
            array = (array.view("uint32") >> 16).astype("uint16")
        data = f'"0x{array.tobytes().hex()}"'
        if array.dtype == bool:
            data = spell(array.tolist())
        self.lines.append(
            f"{value.name} = pd_op.constant dense<{data if array.size else ''}> : {value.type}"
        )
        return value

    def op(self, name, operands, attrs, results):
        """Operands are values, lists or None. Results are (shape, element) or None."""
        groups = [[x] if isinstance(x, Value) else x or [] for x in operands]
        spelled = [
            "none" if x is None else x.name if isinstance(x, Value) else f"[{names(x)}]"
            for x in operands
        ]
        values = [self.fresh(*(result or ((), "none"))) for result in results]
        present = [value if result else None for value, result in zip(values, results, strict=True)]
        settings = ", ".join(f"{key} = {spell(value)}" for key, value in attrs.items())
        self.lines.append(
            f"{names(values)} = pd_op.{name}({', '.join(spelled)}) {{{settings}}}"
            f" : ({types(x for group in groups for x in group)}) -> ({types(present)})"
        )
        return present

    def text(self, attributes=""):
        arguments = ", ".join(f"{x.name}: {x.type}" for x in self.arguments)
        body = "\n  ".join(self.lines)
        return (
            f"func.func @main({arguments}) -> ({types(self.outputs)}) {attributes} {{\n"
            f"  {body}\n  return {names(self.outputs)} : {types(self.outputs)}\n}}\n"
        )


def call(command, text, environment=()):
    variables = {**os.environ, **dict(environment)}
    done = subprocess.run(
        command, input=text, capture_output=True, text=True, env=variables, check=False
    )
    assert done.returncode == 0, f"{command[0]} gave {done.returncode}: {done.stderr[-2000:]}"
    return done.stdout


def transform(text, *flags):
    return call(["pirc-opt", "-", *flags], text)


def input_flags(inputs, folder):
    """Saves the arrays in the folder, and returns the flags that give them to pirc-run."""
    for name, array in inputs.items():
        np.save(f"{folder}/{name}.npy", array)
    return [f"--input={name}={folder}/{name}.npy" for name in inputs]


def run(text, inputs, *flags, environment=(), model="-"):
    """Returns the outputs, in order. `model` names a file to run in place of the text."""
    with tempfile.TemporaryDirectory() as folder:
        given = input_flags(inputs, folder)
        call(["pirc-run", model, f"--output-dir={folder}/out", *given, *flags], text, environment)
        count = len(list(Path(folder, "out").iterdir()))
        return [np.load(f"{folder}/out/fetch_name_{i}.npy") for i in range(count)]


def difference(got, want, element, tolerance=None, floor=0):
    """Says how two arrays differ, or returns None.

    A 16-bit result may be off by its own rounding and no more, which it is only if it
    was computed in f32, from scalars that were not rounded.
    """
    want = np.asarray(want)
    if got.shape != want.shape:
        return f"shape {got.shape}, not {want.shape}"
    if element not in (*FLOATS, *COMPLEX):
        return None if np.array_equal(got, want) else f"{got}, not {want}"
    rounding = {"f16": 2**-11, "bf16": 2**-8}.get(element, 0)
    noise = tolerance or (1e-12 if "f64" in element else 1e-5)
    size = np.abs(want[np.isfinite(want)]).max(initial=0)
    floor += noise * size + (2**-25 if element == "f16" else 0)
    close = np.isclose(got, want, rtol=rounding, atol=floor, equal_nan=True)
    if close.all():
        return None
    first = tuple(np.argwhere(~close)[0].tolist())
    return f"{(~close).sum()} of {close.size} differ; at {first}, {got[first]}, not {want[first]}"
