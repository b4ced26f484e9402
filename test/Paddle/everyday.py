# RUN: %python %s %S/../Inputs/cases
"""What `to_static` makes of everyday Python, on the paths that Paddle's results do not cover."""

import sys
import unittest
from pathlib import Path

import numpy as np

from program import run, transform

CASES = Path(sys.argv.pop())
ROWS = np.arange(6, dtype="float32").reshape(2, 3)
LEVELS = ("-O0", "-O2")


def op(name, result, operands="", attrs="", kind="f32"):
    """Import needs no operand's type, and inference replaces the result's."""
    types = ", ".join("tensor<f32>" for _ in operands.split())
    return (
        f'({result}) = "pd_op.{name}" ({operands}) {{{attrs}}}'
        f" : ({types}) -> {f'tensor<{kind}>' if result else ''}\n"
    )


def program(*ops):
    inputs = op("data", "%x", attrs='name:"x"', kind="-1x3xf32")
    inputs += op("data", "%go", attrs='name:"go"', kind="b")
    fetch = op("fetch", "%out", "%y", 'name:"fetch_name_0",col:0')
    return f"{{\n{inputs}{''.join(ops)}{fetch}}}\n"


def number(result, value, dtype):
    kind = {"int64": "i64", "bool": "b"}[dtype]
    return op("full", result, attrs=f"shape:[],value:{value},dtype:{dtype}", kind=kind)


def loop(start, body, goes_on=0):
    """The body takes %t to %next."""
    return (
        f'(%y) = "pd_op.while" (cond=%go, inputs={start}) {{\n^%t\n{body}'
        f"{number('%again', goes_on, 'bool')}"
        '() = "cf.yield" (%again, %next) {} : (tensor<b>, tensor<f32>) -> \n}\n'
    )


def result_of(text, goes, *flags):
    return run(text, {"x": ROWS, "go": np.array(goes)}, *flags)[0]


class Loops(unittest.TestCase):
    def check(self, text, goes, want):
        for level in LEVELS:
            np.testing.assert_array_equal(result_of(text, goes, level), want, strict=True)

    def test_no_turns_give_the_start_in_the_type_of_the_others(self):
        as_float = op("cast", "%f", "%t", "dtype:float32")
        for body, want in (
            (as_float + op("add", "%next", "%f, %x"), ROWS + 7),
            (op("assign", "%next", "%x"), ROWS),
        ):
            text = program(number("%s", 7, "int64"), loop("%s", body))
            self.check(text, True, want)
            self.check(text, False, np.full((1, 1), 7, "float32"))

    def test_the_first_turn_has_the_first_type(self):
        halved = op("floor_divide", "%half", "%i, %two") + op(
            "cast", "%next", "%half", "dtype:float32"
        )
        body = op("cast", "%i", "%t", "dtype:int64") + halved
        # f32 does not hold this odd number, but it holds its half, rounded down.
        start = number("%s", 2**24 + 3, "int64") + number("%two", 2, "int64")
        self.check(program(start, loop("%s", body)), True, np.array(2**23 + 1, "float32"))

    def test_axes_that_would_go_need_a_turn(self):
        text = program(loop("%x", op("mean_all", "%next", "%t")))
        self.check(text, True, np.array(2.5, "float32"))
        for level in LEVELS:
            self.assertRaisesRegex(AssertionError, "ran no turn", result_of, text, False, level)

    def test_a_rank_that_never_settles_is_refused(self):
        text = program(loop("%x", op("unsqueeze", "%next", "%t", "axis:[0]")))
        self.assertRaisesRegex(AssertionError, r"\?x3xf32 on one path", result_of, text, True)

    def test_a_peeled_loop_goes_back_to_paddle(self):
        text = (CASES / "loop-sums-from-python-zero/inference.json").read_text()
        exported = transform(text, "--pd-simplify", "--emit=paddle-json")
        np.testing.assert_array_equal(run(exported, {"x": ROWS})[0], ROWS.sum(0))


class Debugging(unittest.TestCase):
    def test_an_assertion_stops_the_run(self):
        data = '(%all) = "builtin.combine" (%x) {} : (tensor<f32>) -> vec[tensor<f32>]\n'
        check = op("assert", "", "%go, %all", "summarize:3")
        text = program(data, check, op("print", "%y", "%x", 'message:"x"'))
        for form in (text, transform(text, "--pd-simplify", "--emit=paddle-json")):
            for flags in ("-O0", "-O2", "--device=cuda"):
                np.testing.assert_array_equal(result_of(form, True, flags), ROWS)
                with self.assertRaisesRegex(AssertionError, "assert.* is false"):
                    result_of(form, False, flags)


class NewerAttributes(unittest.TestCase):
    def test_only_a_value_that_is_known_to_change_nothing_is_dropped(self):
        transform(program(op("relu", "%y", "%x", "dilations:[1,1],antialias:false")))
        for attr, error in (
            ("dilations:[1,2]", "'dilations' only at its default"),
            ("antialias:true", "'antialias' only at its default"),
            ("exclusive:false", "unknown attribute 'exclusive'"),
        ):
            text = program(op("relu", "%y", "%x", attr))
            self.assertRaisesRegex(AssertionError, error, transform, text)

    def test_the_format_says_how_a_scale_is_rounded(self):
        text = (CASES / "nearest-with-an-inexact-scale/inference.json").read_text()
        self.assertIn("as_format4 = true", transform(text))
        self.assertNotIn("as_format4", transform(text, "--emit=paddle-json"))
        older = transform(text, "--emit=paddle-json", "--paddle-format=3")
        self.assertNotIn("as_format4", transform(older))


unittest.main()
