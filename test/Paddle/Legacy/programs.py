# RUN: %python %s
"""Whole programs: their files, variables that are written again, control flow and arrays."""

import tempfile
from pathlib import Path

import numpy as np

from cases import randn, uniform
from legacy import ARRAY, DTYPES, PADDLE_1
from legacy_cases import CASES, floats, i64, main, program_case

x, w, b = randn(2, 3), randn(3, 3), randn(3)
COUNTS = [(x, i64(n)) for n in (0, 1, 2, 5)]
SOME = COUNTS[1:]


def less(p, a, b, out=None):
    b = p.fill(b) if isinstance(b, int) else b
    return p.op("less_than", out or p.var([1], "bool"), X=a, Y=b)


def scaled(p, x, scale, bias=0, out=None):
    return p.op("scale", out, X=x, scale=float(scale), bias=float(bias))


def cast(p, x, dtype):
    return p.op(
        "cast", p.var(x.shape, dtype), X=x, in_dtype=DTYPES[x.dtype], out_dtype=DTYPES[dtype]
    )


def cond(p, flag, then, otherwise, *shapes, dtype="float32"):
    """As `paddle.static.nn.cond` writes it: a block for each side, and then a choice."""
    sides = []
    for branch in (then, otherwise):
        condition = flag if branch is then else p.op("logical_not", X=flag)
        sides.insert(0, outs := [p.var(shape, dtype) for shape in shapes])
        with p.inside("conditional_block", condition):
            for value, out in zip(branch(), outs, strict=True):
                p.op("assign", out, X=value)
    mask = cast(p, flag, "int32")
    return [p.op("select_input", X=[*pair], Mask=mask) for pair in zip(*sides, strict=True)]


def loop(p, count, body):
    """Calls `body` with the counter, which it returns."""
    i = p.fill(0)
    going = less(p, i, count)
    with p.inside("while", going):
        body(i)
        p.op("increment", i, X=i, step=1.0)
        less(p, i, count, going)
    return i


def array(p, shape=(2, 3)):
    return p.var(shape, kind=ARRAY)


def length(p, items):
    return p.op("lod_array_length", p.var([1], "int64"), X=items)


def push(p, items, value):
    p.op("write_to_array", items, X=value, I=length(p, items))


def read(p, items, index):
    return p.op("read_from_array", p.var(items.shape), X=items, I=index)


def joined(p, items, shape, **attrs):
    out, sizes = p.var(shape), p.var([-1], "int32")
    p.append("tensor_array_to_tensor", {"X": items}, {"Out": out, "OutIndex": sizes}, attrs)
    return out, sizes


def stacked(p, items):
    return joined(p, items, [-1, *items.shape], axis=0, use_stack=True)[0]


for files in (
    ("inference.pdmodel", "inference.pdiparams"),
    ("__model__", "__params__"),
    ("__model__", "params"),
    ("model", "params"),
    ("__model__", None),
):

    @program_case(lambda x: x @ w + b, [x], files=files)
    def weights_in(p, x):
        # Records are in the order of their names' bytes, whether or not an op reads them.
        p.weight(i64(7), "fc_1.steps"), p.weight(randn(5), "Z"), p.weight(randn(2), "zz")
        product = p.op("mul", X=x, Y=p.weight(w, "fc_10.w_0"))
        return p.op("elementwise_add", X=product, Y=p.weight(b, "fc_2.b_0"), axis=1)


@program_case(lambda x, y: [x - y, x, b], [x, 2 * x])
def fetches_an_input_and_a_weight(p, x, y):
    return [p.op("elementwise_sub", X=x, Y=y), x, p.weight(b)]


@program_case(lambda x: [np.maximum(2 * x + 1, 0) + 2 * x, 2 * x], [x])
def written_twice(p, x):
    t = scaled(p, x, 2)
    before = p.op("assign", X=t)
    scaled(p, t, 1, 1, t)
    p.op("relu", t, X=t)
    return [p.op("elementwise_add", t, X=t, Y=before), before]


@program_case(lambda x: (3 * x).T.reshape(6), [x], version=PADDLE_1)
def rewritten_in_another_shape(p, x):
    """Memory optimisation reused variables, and an inplace reshape declares only one shape."""
    scaled(p, x, 3, 0, x)
    t = p.op("transpose", p.var([6]), X=x, axis=[1, 0])
    p.append("reshape2", {"X": t}, {"Out": t, "XShape": p.var()}, {"shape": [6]})
    return t


mean, variance = randn(3), uniform(0.5, 2, 3)
for op, unlike in (("batch_norm", ""), ("sync_batch_norm", "has this op only for GPUs")):

    @program_case(
        lambda x: (x - mean) / np.sqrt(variance + 1e-5) * b + b, [x], [x], unlike_paddle=unlike
    )
    def statistics_stay(p, x, op=op):
        m, v, y, shared = p.weight(mean), p.weight(variance), p.var(x.shape), p.weight(b)
        inputs = {"X": x, "Scale": shared, "Bias": shared, "Mean": m, "Variance": v}
        outputs = {"Y": y, "MeanOut": m, "VarianceOut": v}
        outputs |= {slot: p.var(()) for slot in ("SavedMean", "SavedVariance")}
        p.append(op, inputs, outputs, {"is_test": True})
        return y


@program_case(lambda x: np.round(x.clip(-2, 2) * 63.5) / 63.5, [x], [x / 2])
def quantisation_state_stays(p, x):
    state = {"Scale": p.weight(floats(2)), "State": p.weight(b[:1]), "Accum": p.weight(b[1:2])}
    inputs, outputs = ({side + k: v for k, v in state.items()} for side in ("In", "Out"))
    op, out = "fake_quantize_dequantize_moving_average_abs_max", p.var(x.shape)
    p.append(op, {"X": x, **inputs}, {"Out": out, **outputs}, {"is_test": True})
    return out


@program_case(lambda x: [x.reshape(-1, len(x)), i64(len(x), 3) * 1.0], [x], [w], version=PADDLE_1)
def sizes_of_one_element(p, x):
    shape = p.op("shape", p.var([2], "int32"), Input=x)
    first = {"axes": [0], "starts": [0], "ends": [1], "decrease_axis": [0]}
    rows = p.op("slice", p.var([1], "int32"), Input=shape, **first)
    out, sizes = p.var([-1, -1]), [p.fill(-1, "int32"), rows]
    p.append("reshape2", {"X": x, "ShapeTensor": sizes}, {"Out": out, "XShape": p.var()}, {})
    return [
        out,
        cast(p, p.op("concat", p.var([2], "int32"), X=[rows, p.fill(3, "int32")]), "float32"),
    ]


@program_case(lambda x, n: [x * 2, x @ w] if n < 2 else [x + 1, x], *COUNTS)
def paired(p, x, n):
    return cond(
        p,
        less(p, n, 2),
        lambda: [scaled(p, x, 2), p.op("matmul", X=x, Y=p.weight(w))],
        lambda: [scaled(p, x, 1, 1), x],
        x.shape,
        x.shape,
    )


@program_case(lambda x, n: x if n < 2 else np.concatenate([x, x]), *COUNTS)
def sides_of_two_sizes(p, x, n):
    def twice():
        return [p.op("concat", p.var([4, 3]), X=[x, x])]

    return cond(p, less(p, n, 2), lambda: [x], twice, [-1, 3])


@program_case(lambda x, n: x * (2 if n < 1 else 3 if n < 2 else 4), *COUNTS)
def nested(p, x, n):
    def inner():
        return cond(p, less(p, n, 1), lambda: [scaled(p, x, 2)], lambda: [scaled(p, x, 3)], x.shape)

    return cond(p, less(p, n, 2), inner, lambda: [scaled(p, x, 4)], x.shape)


@program_case(lambda x, n: w[n[0]] if n < 3 else b, *COUNTS)
def only_one_side_can_run(p, _, n):
    def row():
        picked = p.op("gather", p.var([1, 3]), X=p.weight(w), Index=n)
        return [p.op("reduce_sum", p.var([3]), X=picked, dim=[0])]

    return cond(p, less(p, n, 3), row, lambda: [p.weight(b)], [3])


@program_case(lambda x, n: x * 6 if n < 2 else x * 2, *COUNTS)
def lone(p, x, n):
    t = scaled(p, x, 2)
    with p.inside("conditional_block", less(p, n, 2)):
        scaled(p, t, 3, 0, t)
    return t


@program_case(lambda x, n: x * 3 if n < 2 else x, *COUNTS)
def lone_and_selected(p, x, n):
    t, flag = p.var(x.shape), less(p, n, 2)
    with p.inside("conditional_block", flag):
        scaled(p, x, 3, 0, t)
    return p.op("select_input", X=[x, t], Mask=cast(p, flag, "int32"))


@program_case(lambda x, n: x * (n + 1), *COUNTS[:3])
def selected_from_three(p, x, n):
    return p.op("select_input", X=[x, scaled(p, x, 2), scaled(p, x, 3)], Mask=cast(p, n, "int32"))


@program_case(lambda x, n: x * (2 if n < 1 else 3 if n < 2 else 4), *COUNTS, version=PADDLE_1)
def switch(p, x, n):
    """Each case writes the same variable, which has no value before them."""
    out, first, second = p.var(x.shape), less(p, n, 1), less(p, n, 2)
    with p.inside("conditional_block", first):
        scaled(p, x, 2, 0, out)
    not_first = p.op("logical_not", X=first)
    with p.inside("conditional_block", p.op("logical_and", X=not_first, Y=second)):
        scaled(p, x, 3, 0, out)
    neither = p.op("logical_and", X=not_first, Y=p.op("logical_not", X=second))
    with p.inside("conditional_block", neither):
        scaled(p, x, 4, 0, out)
    return out


@program_case(lambda x, n: x * 3 if n < 2 else x * 2, *COUNTS)
def condition_changes_between_blocks(p, x, n):
    t, flag = scaled(p, x, 1), less(p, n, 2)
    with p.inside("conditional_block", flag):
        scaled(p, t, 1.5, 0, t)
    p.fill(0, out=flag)
    with p.inside("conditional_block", p.op("logical_not", X=flag)):
        scaled(p, t, 2, 0, t)
    return t


@program_case(lambda x, n: [x @ np.linalg.matrix_power(w, n[0]), n], *COUNTS)
def counted(p, x, n):
    t = p.op("assign", X=x)
    i = loop(p, n, lambda _: p.op("assign", t, X=p.op("matmul", X=t, Y=p.weight(w))))
    return [t, i]


@program_case(lambda x, n: [x, -x] if n % 2 == 0 else [-x, x], *COUNTS)
def swapped(p, x, n):
    one, other = scaled(p, x, 1), scaled(p, x, -1)

    def body(_):
        kept = p.op("assign", X=one)
        p.op("assign", one, X=other)
        p.op("assign", other, X=kept)

    loop(p, n, body)
    return [one, other]


@program_case(lambda x, n: np.tile(x, (n[0] + 1, 1)), *COUNTS)
def grows(p, x, n):
    """A variable's declared shape is only that of its first value."""
    t = p.op("assign", X=x)
    loop(p, n, lambda _: p.op("assign", t, X=p.op("concat", p.var([4, 3]), X=[t, x])))
    return t


@program_case(lambda x, n: x * (n - 1), *SOME)
def first_set_inside(p, x, n):
    out = p.var(x.shape)
    loop(p, n, lambda i: p.op("elementwise_mul", out, X=x, Y=cast(p, i, "float32")))
    return out


@program_case(lambda x, n: x * (n - 1), *SOME)
def placeholder_before(p, x, n):
    """`to_static` gives such a variable a first value of another shape and dtype."""
    out = p.var(x.shape)
    p.op("fill_constant", out, shape=(1,), dtype=DTYPES["float64"], value=1.77113e27)
    loop(p, n, lambda i: p.op("elementwise_mul", out, X=x, Y=cast(p, i, "float32")))
    return out


@program_case(lambda x, n: x + n * (n - 1) / 2, *COUNTS)
def nested_loops(p, x, n):
    t = p.op("assign", X=x)
    loop(p, n, lambda i: loop(p, i, lambda _: scaled(p, t, 1, 1, t)))
    return t


@program_case(lambda x, n: x * 2.0 ** min(n[0], 2) + max(n[0] - 2, 0), *COUNTS)
def choice_in_a_loop(p, x, n):
    t = p.op("assign", X=x)

    def body(i):
        sides = (lambda: [scaled(p, t, 2)], lambda: [scaled(p, t, 1, 1)])
        p.op("assign", t, X=cond(p, less(p, i, 2), *sides, x.shape)[0])

    loop(p, n, body)
    return t


@program_case(lambda x, n: x + n if n < 3 else x, *COUNTS)
def loop_in_a_choice(p, x, n):
    def count():
        t = p.op("assign", X=x)
        loop(p, n, lambda _: scaled(p, t, 1, 1, t))
        return [t]

    return cond(p, less(p, n, 3), count, lambda: [x], x.shape)


@program_case(lambda x: [3 * x, i64(2), np.hstack([x, 3 * x]), np.array([3, 3], "int32")], [x])
def written_and_read(p, x):
    items = array(p)
    for index, scale in ((0, 1), (1, 2), (1, 3)):
        p.op("write_to_array", items, X=scaled(p, x, scale), I=p.fill(index))
    return [read(p, items, p.fill(1)), length(p, items), *joined(p, items, [2, -1], axis=1)]


@program_case(lambda x, n: [np.stack([x * 2**i for i in range(n[0] + 1)]), n + 1], *COUNTS)
def each_step_reads_the_last(p, x, n):
    items = array(p)
    p.op("write_to_array", items, X=x, I=p.fill(0))
    loop(p, n, lambda i: push(p, items, scaled(p, read(p, items, i), 2)))
    return [stacked(p, items), length(p, items)]


@program_case(lambda x, n: np.concatenate([x + i + 1 for i in range(n[0])]), *SOME)
def empty_before_the_loop(p, x, n):
    items, t = array(p, ()), p.op("assign", X=x)
    loop(p, n, lambda _: push(p, items, scaled(p, t, 1, 1, t)))
    return joined(p, items, [-1, 3], axis=0)[0]


@program_case(lambda x, n: np.stack([x] + [2 * x] * min(n[0], 2)), *COUNTS)
def pushed_in_a_choice(p, x, n):
    items = array(p)
    push(p, items, x)

    def body(i):
        with p.inside("conditional_block", less(p, i, 2)):
            push(p, items, scaled(p, x, 2))

    loop(p, n, body)
    return stacked(p, items)


@program_case(lambda x, n: [np.stack([x, 2 * x] if n < 2 else [x]), x[None]], *COUNTS)
def selected_array(p, x, n):
    items, longer, flag = array(p), array(p), less(p, n, 2)
    push(p, items, x)
    with p.inside("conditional_block", flag):
        push(p, p.op("assign", longer, X=items), scaled(p, x, 2))
    chosen = p.op("select_input", array(p), X=[items, longer], Mask=cast(p, flag, "int32"))
    return [stacked(p, chosen), stacked(p, items)]


@program_case(lambda x, n: [x * (n + 1), 3 * x, np.stack([2 * x, 3 * x])], *COUNTS[:3])
def sliced(p, x, n):
    items = array(p)
    for scale in (1, 2, 3):
        push(p, items, scaled(p, x, scale))
    one = {"Input": items, "axes": [0], "decrease_axis": [0]}
    ends = {"StartsTensorList": [n], "EndsTensorList": [scaled(p, n, 1, 1)]}
    at_n = p.op("slice", p.var(x.shape), starts=[-1], ends=[-1], infer_flags=[-1], **one, **ends)
    last = p.op("slice", p.var(x.shape), starts=[-1], ends=[2**31 - 1], **one)
    rest = p.op("slice", array(p), Input=items, axes=[0], starts=[1], ends=[3])
    return [at_n, last, stacked(p, rest)]


@program_case(lambda x, n: x, *COUNTS[:3], unlike_paddle="prints")
def checked(p, x, n):
    loop(
        p, n, lambda i: p.append("assert", {"Cond": less(p, i, 2), "Data": x}, {}, {"summarize": 3})
    )
    return p.op("print", p.var(x.shape), In=x, message="x", first_n=-1)


if __name__ == "__main__":
    import pirc

    with tempfile.TemporaryDirectory() as folder:
        CASES[-1].program.save(saved := Path(folder, "checked"))
        too_many = CASES[-1].inputs()[0] | {CASES[-1].program.feeds[1].name: i64(3)}
        np.testing.assert_raises_regex(pirc.Error, "is false", pirc.load(saved).run, too_many)

main(__name__)
