# RUN: %python %s
"""What ops do not handle, and values that have no result, are errors that say so."""

import numpy as np

from program import Program, run

x, heads, eye = np.ones((2, 4)), np.ones((1, 2, 2, 4)), np.eye(2)
longer, two = np.ones((1, 3, 2, 4)), np.array([2, 2])


def refuses(words, op, operands, results=1, **attrs):
    """The sizes of floats are unknown until the run."""
    program = Program()
    values = [
        y if y is None else program.input(y, shape=[None] * y.ndim if y.dtype == float else None)
        for y in operands
    ]
    program.outputs += program.op(op, values, attrs, [((), "f64")] + [None] * (results - 1))[:1]
    try:
        run(program.text("attributes {pd_op.declared_types}"), program.inputs)
    except AssertionError as error:
        message = str(error)
    else:
        message = "nothing"
    assert "gave 1:" in message, (op, message)
    assert words in message, (op, message)


refuses("not positive definite", "cholesky", [-eye])
refuses("a pair", "as_complex", [x])
refuses("frames of 5", "frame", [x], frame_length=5, hop_length=1)
refuses("axis = 1", "frame", [x], frame_length=2, hop_length=1, axis=1)
refuses("hop_length = 3", "overlap_add", [x], hop_length=3)
refuses("the range from", "histogram", [np.array([1, np.nan]), None])
refuses("no elements", "median", [np.zeros(0, int)], 2)
refuses("probabilities", "bernoulli", [2 * x])
refuses("not negative", "multinomial", [-x, np.array([1])])
refuses("1 positive weights", "multinomial", [eye, np.array([2])])
refuses("index -1", "nll_loss", [x, np.array([0, -1]), None], 2)
refuses("LoD", "warpctc", [x, two, None, None], 2)
refuses("the lengths 2 and 2", "warpctc", [x[None], np.ones((2, 2), int), two, two], 2)
refuses("dropout = 0.5", "flash_attn", [heads, heads, heads, None, None], 4, dropout=0.5)
refuses("flash_attn", "flash_attn", [heads, longer, longer, None, None], 4, causal=True)
refuses("quant_scale", "fused_bias_act", [x, None, None, None, None], quant_scale=1.0)
refuses("smooth", "fused_bias_act", [x, None, None, x[0], x[0]])
refuses("quant_scale", "fused_rms_norm_quant", [x, None, None, x[0], None], 3, quant_scale=1.0)
refuses("singular", "solve", [np.ones((2, 2)), x])
refuses("not finite", "svdvals", [x * np.nan])
refuses("not finite", "eigvalsh", [np.full((3, 3), np.nan)], 2)
refuses("the pivot 3", "lu_solve", [x, eye, np.array([1, 3])])
refuses("index 2", "send_u_recv", [x, two - 2, two, np.array([0])], 2)
refuses("fold", "fold", [np.ones((1, 4, 3))], output_sizes=[3, 3], kernel_sizes=[2, 2])
