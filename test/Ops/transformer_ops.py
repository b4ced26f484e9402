# RUN: %python %s
import itertools
import math
from functools import partial

import numpy as np

from cases import Wide, case, ints, main, randn
from reference import softmax

gpu_case = partial(case, unlike_paddle="it has only a GPU kernel")
x = randn(2, 3, 8)


def rms_norm(first, x, scale):
    axes = tuple(range(first, x.ndim))
    factors = 1 / np.sqrt((x**2).mean(axes, keepdims=True) + 0.125)
    y = x * factors * (1 if scale is None else scale.reshape(x.shape[first:]))
    return y, Wide(factors.squeeze(axes))


def fused_rms_norm(first, x, bias, residual, weight, shift):
    if residual is not None:
        x = x + residual + (0 if bias is None else bias.reshape(x.shape[first:]))
    y, factors = rms_norm(first, x, weight)
    y += 0 if shift is None else shift.reshape(x.shape[first:])
    return y, None if residual is None else x, factors


for first, size in ((2, 8), (1, 24)):
    weight, shape = Wide(randn(size)), list(x.shape[first:])
    for scale in (None, weight):
        reference = partial(rms_norm, first)
        gpu_case("rms_norm", [x, scale], reference, normalized_shape=shape, epsilon=0.125)
    for bias, residual, shift in (
        (None, None, None),
        (None, randn(2, 3, 8), None),
        (randn(size), randn(2, 3, 8), Wide(randn(size))),
    ):
        gpu_case(
            "fused_rms_norm_quant",
            [x, bias, residual, weight, shift],
            partial(fused_rms_norm, first),
            begin_norm_axis=first,
            epsilon=0.125,
        )


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def bias_act(method, x, bias, *_):
    x = x if bias is None else x + bias
    gate, gated = np.split(x, 2, -1)
    return {
        "gelu": gelu(x),
        "relu": np.maximum(x, 0),
        "geglu": gelu(gate) * gated,
        "swiglu": gate / (1 + np.exp(-gate)) * gated,
    }[method]


for method, bias in itertools.product(["gelu", "relu", "geglu", "swiglu"], [None, randn(8)]):
    operands = [x, bias, None, None, None]
    gpu_case("fused_bias_act", operands, partial(bias_act, method), act_method=method)


def attention(causal, q, k, v, _, mask):
    k, v = (y.repeat(q.shape[2] // y.shape[2], 2) for y in (k, v))
    scores = np.einsum("bqhd,bkhd->bhqk", q, k) / math.sqrt(q.shape[3])
    weights = np.exp(scores if mask is None else scores + mask)
    weights = np.tril(weights) if causal else weights
    out = np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), v)
    return out, None, None, None


for causal, heads, masks in itertools.product([False, True], [4, 2], [False, True]):
    keys = 3 if causal else 5
    k, v = randn(2, 2, keys, heads, 8)
    gpu_case(
        "flash_attn",
        [randn(2, 3, 4, 8), k, v, None, randn(2, 1, 3, keys) if masks else None],
        partial(attention, causal),
        causal=causal,
        dropout=0.5,
        is_test=True,
    )


def rotary(neighbours, time_major, q, k, v, sin, cos, positions):
    if positions is None:
        positions = np.arange(q.shape[not time_major])[None]
    positions = (positions.T if time_major else positions)[..., None]
    if sin is None:
        angles = positions[..., None] / 100 ** (np.arange(8) // 2 / 4)
        sin, cos = np.sin(angles), np.cos(angles)
    else:
        sin, cos = (table.reshape(-1, 8)[positions] for table in (sin, cos))

    def turn(x):
        if neighbours:
            turned = np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape)
        else:
            turned = np.concatenate([-x[..., 4:], x[..., :4]], -1)
        return x * cos + turned * sin

    return tuple(None if x is None else turn(x) for x in (q, k, v))


q, k, v = randn(2, 3, 4, 8), randn(2, 3, 2, 8), randn(2, 3, 2, 8)
for neighbours, time_major in itertools.product([False, True], repeat=2):
    positions = ints(0, 5, *((3, 2) if time_major else (2, 3)))
    for operands in (
        [q, None, None, None, None, None],
        [q, k, None, *randn(2, 5, 8), None],
        [q, k, v, *randn(2, 1, 5, 1, 8), positions],
    ):
        gpu_case(
            "fused_rotary_position_embedding",
            operands,
            partial(rotary, neighbours, time_major),
            use_neox_rotary_style=neighbours,
            time_major=time_major,
            rotary_emb_base=100.0,
        )


scores = randn(2, 3, 4, 4)
case("fused_softmax_mask", [scores, randn(2, 1, 4, 4)], lambda x, mask: softmax(x + mask, -1))
gpu_case(
    "fused_softmax_mask_upper_triangle",
    [scores],
    lambda x: softmax(np.where(np.tri(4), x, -np.inf), -1),
)


def gemm_epilogue(activation, x, y, bias):
    x = x @ y.T + bias
    inner = np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)
    return {"none": x, "relu": np.maximum(x, 0), "gelu": x * (1 + np.tanh(inner)) / 2}[
        activation
    ], None


for activation in ("none", "relu", "gelu"):
    operands, reference = (
        [randn(2, 3, 4), randn(5, 4), randn(5)],
        partial(gemm_epilogue, activation),
    )
    gpu_case("fused_gemm_epilogue", operands, reference, trans_y=True, activation=activation)

main(__name__)
