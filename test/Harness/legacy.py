"""Writes Paddle 1 and 2 programs (ProgramDesc protobufs) and their weights.

An attribute's type follows from its value. Paddle tells 64-bit integers from others, so
`np.int64` is a LONG and a tuple is LONGS.
"""

import struct
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

DTYPES = {"bool": 0, "int32": 2, "int64": 3, "float16": 4, "float32": 5, "float64": 6}
DTYPES |= {"uint8": 20, "int8": 21, "complex64": 23}
TENSOR, FEEDS, FETCHES, SCOPES, ARRAY = 7, 9, 10, 11, 13
PADDLE_1, PADDLE_2 = 1008005, 2006002


def varint(number):
    number, groups = int(number) % 2**64, []
    while number > 127:
        groups.append(number & 127 | 128)
        number >>= 7
    return bytes([*groups, number])


def encode(tag, *values):
    """One field of a message, repeated for each value."""

    def one(value):
        if isinstance(value, np.float64):
            return varint(tag << 3 | 1) + struct.pack("<d", value)
        if isinstance(value, float):
            return varint(tag << 3 | 5) + struct.pack("<f", value)
        if isinstance(value, (str, bytes)):
            data = value.encode() if isinstance(value, str) else value
            return varint(tag << 3 | 2) + varint(len(data)) + data
        return varint(tag << 3) + varint(value)

    return b"".join(map(one, values))


def describe(dtype, shape):
    return encode(1, DTYPES[dtype]) + encode(2, *shape)


def record(array):
    description = describe(array.dtype.name, array.shape)
    return bytes(16) + struct.pack("<i", len(description)) + description + array.tobytes()


def stored(array):
    """References work in float64, and programs in float32."""
    array = np.asarray(array)
    return array.astype("float32" if array.dtype == "float64" else array.dtype, order="C")


@dataclass(eq=False)
class Var:
    name: str
    dtype: str = "float32"
    shape: tuple = ()
    kind: int = TENSOR
    persistable: bool = False

    def encode(self):
        tensor = encode(1, describe(self.dtype, self.shape))
        details = {TENSOR: encode(3, tensor), ARRAY: encode(4, tensor)}.get(self.kind, b"")
        kind = encode(2, encode(1, self.kind) + details)
        return encode(1, self.name) + kind + encode(3, self.persistable)


@dataclass(eq=False)
class Block:
    index: int
    parent: int
    vars: list = field(default_factory=list)
    ops: list = field(default_factory=list)
    reads: list = field(default_factory=list)
    writes: list = field(default_factory=list)

    def encode(self):
        variables = encode(3, *(var.encode() for var in self.vars))
        return encode(1, self.index) + encode(2, self.parent) + variables + encode(4, *self.ops)

    def outer(self, variables):
        return [var for var in dict.fromkeys(variables) if var not in self.vars]


class Floats(list):
    """Tells an empty list of floats from one of integers."""


class Scalars(list):
    """Numbers that each carry their type, as Paddle 2.5 and later write some."""


def encode_scalar(value):
    if isinstance(value, float):
        return encode(1, 3) + encode(4, np.float64(value))
    return encode(1, 2) + encode(3, value)


# An attribute's type code and field: alone, and in a list.
ATTRIBUTES = {
    int: ((0, 3), (3, 6)),
    float: ((1, 4), (4, 7)),
    str: ((2, 5), (5, 8)),
    bool: ((6, 10), (7, 11)),
    np.int64: ((9, 13), (11, 15)),
    np.float64: ((15, 19), (12, 16)),
    Block: ((8, 12), (10, 14)),
    Var: ((13, 17), (14, 18)),
}


def encode_attribute(name, value):
    is_list = isinstance(value, (list, tuple))
    items = listed([*map(np.int64, value)] if isinstance(value, tuple) else value)
    empty = {tuple: np.int64, Floats: float}.get(type(value), int)
    code, tag = ATTRIBUTES[type(items[0]) if items else empty][is_list]
    if isinstance(value, Scalars):
        code, tag, items = 17, 21, map(encode_scalar, items)
    items = [
        x.name if isinstance(x, Var) else x.index if isinstance(x, Block) else x for x in items
    ]
    return encode(1, name) + encode(2, code) + encode(tag, *items)


def listed(value):
    return value if isinstance(value, list) else [value]


class Program:
    def __init__(self, version=PADDLE_2):
        self.version, self.blocks, self.weights, self.count = version, [Block(0, -1)], {}, 0
        self.block, self.feeds, self.fetches = self.blocks[0], [], []
        self.holders = [Var("feed", kind=FEEDS), Var("fetch", kind=FETCHES)]
        for holder in self.holders:
            holder.persistable = True
            self.block.vars.append(holder)

    def var(self, shape=(1,), dtype="float32", kind=TENSOR, name=None, block=None):
        self.count += 1
        var = Var(name or f"tmp_{self.count}", dtype, tuple(shape), kind)
        (block or self.block).vars.append(var)
        return var

    def feed(self, shape, dtype="float32"):
        var = self.var(shape, dtype)
        self.append("feed", {"X": self.holders[0]}, {"Out": var}, {"col": len(self.feeds)})
        self.feeds.append(var)
        return var

    def fetch(self, var):
        self.append("fetch", {"X": var}, {"Out": self.holders[1]}, {"col": len(self.fetches)})
        self.fetches.append(var)

    def weight(self, array, name=None):
        array = stored(array)
        var = self.var(array.shape, array.dtype.name, name=name, block=self.blocks[0])
        var.persistable, self.weights[var.name] = True, array
        return var

    def append(self, op, inputs, outputs, attrs):
        def slots(tag, given):
            names = {slot: [var.name for var in listed(given[slot])] for slot in sorted(given)}
            return encode(tag, *(encode(1, slot) + encode(2, *names[slot]) for slot in names))

        attributes = encode(4, *(encode_attribute(*item) for item in attrs.items()))
        self.block.ops.append(slots(1, inputs) + slots(2, outputs) + encode(3, op) + attributes)
        self.block.reads += [var for value in inputs.values() for var in listed(value)]
        self.block.writes += [var for value in outputs.values() for var in listed(value)]

    def op(self, op, out=None, **given):
        """Adds an op that writes `out`: by default, a new variable like its first input."""
        inputs = {k: v for k, v in given.items() if any(isinstance(x, Var) for x in listed(v))}
        if out is None:
            first = listed(next(iter(inputs.values())))[0]
            out = self.var(first.shape, first.dtype)
        self.append(op, inputs, {"Out": out}, {k: given[k] for k in given if k not in inputs})
        return out

    def fill(self, value, dtype="int64", shape=(1,), out=None):
        out = out or self.var(shape, dtype)
        code = DTYPES[out.dtype]
        return self.op("fill_constant", out, shape=out.shape, dtype=code, value=float(value))

    @contextmanager
    def inside(self, op, condition, **attrs):
        """What is added meanwhile is the body of a `while` or a `conditional_block`."""
        outer, body = self.block, Block(len(self.blocks), self.block.index)
        self.blocks.append(body)
        self.block = body
        yield
        self.block = outer
        is_loop = op == "while"
        slots = ("Condition", "X", "StepScopes") if is_loop else ("Cond", "Input", "Scope")
        attrs = ({"is_test": True} if is_loop else {"is_scalar_condition": True}) | attrs
        inputs = {slots[0]: condition, slots[1]: body.outer(body.reads)}
        outputs = {"Out": body.outer(body.writes), slots[2]: self.var(kind=SCOPES)}
        self.append(op, inputs, outputs, {"sub_block": body, **attrs})

    def encode(self):
        blocks = encode(1, *(block.encode() for block in self.blocks))
        return blocks + encode(4, encode(1, self.version))

    def save(self, folder, program="inference.pdmodel", weights="inference.pdiparams"):
        """With no name for the weights, each gets a file of its own."""
        folder.mkdir(parents=True)
        (folder / program).write_bytes(self.encode())
        records = {name: record(self.weights[name]) for name in sorted(self.weights)}
        if weights and records:
            records = {weights: b"".join(records.values())}
        for name, data in records.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(data)
