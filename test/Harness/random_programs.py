"""Seeded random programs on images, and what they give in NumPy.

Each step builds ops into a program, and computes their value in float64 beside them.
"""

from dataclasses import dataclass

import numpy as np

import reference
from program import Program, Value, difference, names, run, transform, types


@dataclass
class Node:
    value: Value
    array: np.ndarray


class Generator:
    def __init__(self, seed, misdeclares=False):
        self.rng, self.program = np.random.default_rng(seed), Program()
        self.misdeclares, self.depth = misdeclares, 0
        self.nodes = []
        # Channels, and columns too. 20 are more than a vector holds, and enough for Winograd.
        self.width = n = 20 if seed % 3 == 2 else 4
        for _ in range(2):
            array = self.rng.standard_normal((2, n, 6, n)).astype("float32")
            value = self.program.input(array, shape=[None, n, None, n] if seed % 2 else None)
            self.nodes.append(Node(value, array.astype("float64")))
        self.grow(14)
        outputs = [self.nodes[-1], self.pick(), self.pick()]
        self.program.outputs = [node.value for node in outputs]
        self.expected = [node.array for node in outputs]
        self.text = self.program.text("attributes {pd_op.declared_types}" * misdeclares)

    def choose(self, *options):
        return options[self.rng.integers(len(options))]

    def pick(self, like=None):
        """Mostly the newest value, so that chains form, and often an older one."""
        nodes = [n for n in self.nodes if like is None or n.array.shape == like.array.shape]
        return nodes[-1] if like is None and self.rng.random() < 0.6 else self.choose(*nodes)

    def constant(self, *shape, low=-1, high=1):
        array = self.rng.uniform(low, high, shape).astype("float32")
        return Node(self.program.constant(array), array.astype("float64"))

    def op(self, name, operands, array, extra_results=0, **attrs):
        def value_of(x):
            if isinstance(x, list):
                return [node.value for node in x]
            if isinstance(x, tuple):
                return self.program.constant(np.array(x))
            return x and x.value

        declared = ([None] * array.ndim, "f32")
        if self.misdeclares:
            declared = self.choose(declared, ([7], "f32"), (array.shape, "i32"))
        results = [declared] + [None] * extra_results
        return Node(self.program.op(name, list(map(value_of, operands)), attrs, results)[0], array)

    def grow(self, count):
        steps = [self.conv, self.conv, self.affine, self.batch_norm, self.activation, self.binary]
        steps += [self.binary, self.matmul, self.views, self.gate, self.along_axis, self.set_value]
        steps += [self.branch, self.loop] * (self.depth < 2)
        for _ in range(count):
            self.nodes.append(self.choose(*steps)(self.pick()))

    def conv(self, x):
        size, groups = self.choose(1, 3), self.choose(1, 1, 2, 4)
        n, bound = self.width, 0.8 / self.width**0.5
        settings = {"paddings": [size // 2] * 2, "groups": groups}
        weights = self.constant(n, n // groups, size, size, low=-bound, high=bound)
        return self.op(
            "conv2d", [x, weights], reference.conv2d(x.array, weights.array, settings), **settings
        )

    def matmul(self, x):
        bound = 2 / self.width**0.5
        weights = self.constant(self.width, self.width, low=-bound, high=bound)
        return self.op("matmul", [x, weights], x.array @ weights.array)

    def affine(self, x):
        n = self.width
        other = self.constant(*self.choose((1,), (n, 1, 1), (1, n, 1, 1), (n,)), low=0.5)
        name = self.choose("add", "subtract", "multiply", "divide", "scale")
        if name == "scale":
            return self.op(name, [x, (0.5,)], x.array * 0.5 + 0.25, bias=0.25)
        a, b = (x, other) if name == "divide" else self.choose((x, other), (other, x))
        return self.op(name, [a, b], getattr(np, name)(a.array, b.array))

    def batch_norm(self, x):
        operands = [self.constant(self.width, low=0.5) for _ in range(4)]
        mean, variance, scale, bias = (node.array[:, None, None] for node in operands)
        y = (x.array - mean) / np.sqrt(variance + 1e-5) * scale + bias
        return self.op("batch_norm", [x, *operands], y, extra_results=5)

    def activation(self, x):
        name = self.choose("relu", "tanh", "hardswish", "gelu", "sigmoid")
        return self.op(name, [x], reference.ACTIVATIONS[name](x.array))

    def binary(self, x):
        name, y = self.choose("add", "add", "subtract", "maximum"), self.pick(like=x)
        return self.op(name, [x, y], getattr(np, name)(x.array, y.array))

    def views(self, x):
        kind = self.choose("assign", "reshape", "transpose")
        if kind == "assign":
            return self.op(kind, [x], x.array)
        if kind == "transpose":
            return self.op(kind, [x], x.array.transpose(0, 3, 2, 1), perm=[0, 3, 2, 1])
        flat = self.op(kind, [x, (0, -1)], x.array.reshape(2, -1))
        flat = self.choose(flat, self.activation(flat))
        return self.op(kind, [flat, x.array.shape], flat.array.reshape(x.array.shape))

    def gate(self, x):
        means = self.op("mean", [x, (2, 3)], x.array.mean((2, 3), keepdims=True), keepdim=True)
        gate = self.activation(self.conv(means))
        if self.rng.random() < 0.3:
            return self.op("add", [gate, x], gate.array + x.array)
        gated = self.op("multiply", [x, gate], x.array * gate.array)
        return self.op("add", [x, gated], x.array + gated.array)

    def along_axis(self, x):
        axis = self.choose(1, 2, -1)
        if self.rng.random() < 0.5:
            return self.op("softmax", [x], reference.softmax(x.array, axis), axis=axis)
        y, size = self.pick(like=x), x.array.shape[axis]
        both = self.op("concat", [[x, y], (axis,)], np.concatenate([x.array, y.array], axis))
        middle = both.array.take(range(1, size + 1), axis)
        return self.op("slice", [both, (1,), (size + 1,)], middle, axes=[axis % 4])

    def set_value(self, x):
        y = self.pick(like=x)
        if self.rng.random() < 0.5:
            operands = [x, y, (-1,), (-99,), (-1,)]
            return self.op("set_value_with_tensor", operands, y.array[:, ::-1], axes=[1])
        array = x.array.copy()
        array[:, 1] = 0.5
        return self.op("set_value", [x, (1,), (2,), (1,)], array, axes=[1], shape=[1], values=[0.5])

    def region(self, arguments):
        """Generates a region's ops, and returns its last value."""
        outer = self.nodes
        self.nodes, self.depth = outer + arguments, self.depth + 1
        self.grow(self.rng.integers(0, 4))
        last, self.nodes, self.depth = self.pick(), outer, self.depth - 1
        return last

    def emit(self, line):
        self.program.lines.append(line)

    def branch(self, x):
        holds = np.array(self.rng.random() < 0.5)
        condition, result = self.program.input(holds), self.program.fresh([None] * 4, "f32")
        self.emit(f"{result.name} = pd_op.if {condition.name} : tensor<i1> -> {result.type} {{")
        sides = []
        for end in ("} else {", "}"):
            sides.append(self.region([x]))
            self.emit(f"pd_op.yield {sides[-1].value.name} : {sides[-1].value.type}\n{end}")
        return Node(result, sides[0 if holds else 1].array)

    def loop(self, x):
        """Runs twice, and swaps the two values that it carries."""
        program, y = self.program, self.pick(like=x)
        flag, *carried = program.fresh((), "i1"), *(program.fresh([None] * 4, "f32") for _ in "xy")
        results = [program.fresh(value.shape, value.element) for value in (flag, *carried)]
        yes, no = (program.constant(np.array(holds)) for holds in (True, False))
        starts = [yes, x.value, y.value]
        self.emit(f"{names(results)} = pd_op.while {yes.name}({names(starts)})")
        self.emit(f": ({types([yes, *starts])}) -> ({types(results)}) {{")
        self.emit(f"^bb0({', '.join(f'{v.name}: {v.type}' for v in (flag, *carried))}):")
        # The same random choices are made again, for the second iteration's values alone.
        state, first = (
            self.rng.bit_generator.state,
            [Node(carried[0], x.array), Node(carried[1], y.array)],
        )
        last = self.region(first)
        yields = [flag, no, last.value, carried[0]]
        self.emit(f"pd_op.yield {names(yields)} : {types(yields)}\n}}")
        self.rng.bit_generator.state, self.program = state, Program()
        second = self.region([Node(carried[0], last.array), Node(carried[1], x.array)])
        self.program = program
        return self.choose(Node(results[1], second.array), Node(results[2], last.array))


class LayerGenerator(Generator):
    def layer(self, x):
        """With nothing else that reads the values in between, so that all of it can fuse."""
        y = self.choose(self.affine, self.batch_norm)(self.conv(x))
        if self.choose(False, True):
            y = self.op("add", [x, y], x.array + y.array)
        return self.activation(y)

    def grow(self, count):
        for _ in range(count):
            self.nodes.append(self.choose(self.layer, self.binary)(self.pick()))


def check_pass(
    flags, marker, *, tolerance=1e-4, run_flags=("-O0",), misdeclares=False, kind=Generator
):
    """Results before and after the passes agree with NumPy's, and so with each other.

    `marker(before, after)` says whether the passes did something: they must, often.
    """
    changed, seeds = 0, range(40)
    for seed in seeds:
        generated = kind(seed, misdeclares)
        before, after = transform(generated.text), transform(generated.text, *flags)
        changed += bool(marker(before, after))
        for text, run_as, allowed in ((before, ("-O0",), 1e-4), (after, run_flags, tolerance)):
            results = run(text, generated.program.inputs, *run_as)
            for got, want in zip(results, generated.expected, strict=True):
                assert got.dtype == "float32"
                fault = difference(got, want, "f32", allowed)
                assert not fault, f"seed {seed}: {fault}\n{text}"
    assert changed >= len(seeds) // 4, changed
