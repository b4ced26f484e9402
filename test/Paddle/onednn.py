# RUN: %python %s
"""What Paddle's oneDNN passes make is raised to plain ops that compute the same."""

import math
import subprocess

import numpy as np

from program import difference, run

rng = np.random.default_rng(0)
NEUTRAL = 'mkldnn_data_type:"float32",force_fp32_output:false,scale_out:1'


def dump(name, arrays, attrs, shape, lowered=False):
    def type_of(sizes):
        return f"cpu_tensor<{''.join(f'{size}x' for size in sizes)}f32>"

    lines = [
        f'(%{i}) = "pd_op.data" () {{name:"x{i}"}} : () -> {type_of(x.shape)}'
        for i, x in enumerate(arrays)
        if x is not None
    ]
    operands = ", ".join("<<NULL VALUE>>" if x is None else f"%{i}" for i, x in enumerate(arrays))
    if lowered:
        name, attrs = "onednn_kernel.phi_kernel", f'{attrs},op_name:"{name}",extra_args:[]'
    return "\n".join([*lines, f'(%y) = "{name}" ({operands}) {{{attrs}}} -> {type_of(shape)}'])


def check(name, shapes, attrs, function):
    arrays = [shape and rng.standard_normal(shape).astype("float32") for shape in shapes]
    inputs = {f"x{i}": x for i, x in enumerate(arrays) if x is not None}
    want = function(*(x.astype("float64") for x in inputs.values()))
    lowered = bool(rng.integers(2))
    [got] = run(
        dump(f"onednn_op.{name}", arrays, f"{attrs},{NEUTRAL}", want.shape, lowered), inputs
    )
    assert not (fault := difference(got, want, "f32")), (name, attrs, fault)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


ACTIVATIONS = {
    ("", 0, 0): lambda x: x,
    ("abs", 0, 0): np.abs,
    ("clip", -0.2, 0.3): lambda x: x.clip(-0.2, 0.3),
    ("gelu_erf", 0, 0): lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2,
    ("gelu_tanh", 0, 0): lambda x: x * sigmoid((8 / np.pi) ** 0.5 * (x + 0.044715 * x**3)),
    ("hard_sigmoid", 0.25, 0.4): lambda x: (0.25 * x + 0.4).clip(0, 1),
    ("hard_swish", 0.166667, 0.5): lambda x: x * (x / 6 + 0.5).clip(0, 1),
    ("leaky_relu", 0.1, 0): lambda x: np.maximum(x, 0.1 * x),
    ("mish", 0, 0): lambda x: x * np.tanh(np.logaddexp(0, x)),
    ("relu6", 0, 6): lambda x: x.clip(0, 6),
    ("swish", 1, 0): lambda x: x * sigmoid(x),
}
for (activation, alpha, beta), act in ACTIVATIONS.items():
    check(
        "fused_conv2d",
        [(1, 2, 3, 3), (3, 2, 1, 1), (3,) if alpha else (1, 3, 1, 1), (1, 3, 3, 3)],
        f'fuse_activation:"{activation}",fuse_alpha:{alpha},fuse_beta:{beta},'
        "fuse_residual_connection:true,scale_weights:[1]",
        lambda x, w, b, r, act=act: act(
            np.einsum("nchw,ocij->nohw", x, w) + b.reshape(3, 1, 1) + r
        ),
    )
check(
    "fused_conv2d",
    [(1, 3, 3, 2), (3, 2, 1, 1), (3,), None],
    'data_format:"NHWC",fuse_residual_connection:false',
    lambda x, w, b: x @ w[..., 0, 0].T + b,
)
check(
    "fc",
    [(2, 3, 4), (12, 6), (6,)],
    'in_num_col_dims:1,activation_type:"relu",fused_output_scale:2,fused_reshape2_shape:[0,2,3]',
    lambda x, w, b: 2 * np.maximum(x.reshape(2, 12) @ w + b, 0).reshape(2, 2, 3),
)
check("fc", [(2, 3, 4), (4, 5), None], "in_num_col_dims:2,padding_weights:false", np.matmul)
check(
    "fused_matmul",
    [(3, 2), (4, 3), (2, 4)],
    'trans_x:true,trans_y:true,matmul_alpha:3,fuse_activation:"tanh",fused_output_scale:0.5,'
    "scale_in_eltwise:0",
    lambda x, y, r: 0.5 * np.tanh(3 * x.T @ y.T + r),
)
check(
    "fused_matmul",
    [(1, 2, 3, 3), (1, 3, 8), None],
    "fused_reshape_x:[],fused_transpose_x:[],fused_reshape_y:[0,0,2,4],fused_transpose_y:[0,2,1,3],"
    "fused_transpose_out:[0,2,1,3],fused_reshape_out:[0,0,8]",
    lambda x, y: np.einsum("bhqk,bkhd->bqhd", x, y.reshape(1, 3, 2, 4)).reshape(1, 3, 8),
)
check(
    "fused_elementwise_sub",
    [(2, 3), (3,)],
    'axis:-1,fuse_activation:"sigmoid",fused_output_scale:3,fused_unsqueeze2_axes:[1]',
    lambda x, y: 3 * sigmoid(x - y)[:, None],
)
check(
    "fused_transpose",
    [(2, 1, 3)],
    'axis:[1,0],fused_squeeze2_axes:[1],scale:1,shift:0,output_data_type:"fp32"',
    lambda x: x[:, 0].T,
)
check("shuffle_channel", [(1, 6, 1, 1)], "group:2", lambda x: x[:, [0, 3, 1, 4, 2, 5]])
check(
    "softmax",
    [(2, 3)],
    'axis:0,data_format:"AnyLayout",is_test:true',
    lambda x: np.exp(x) / np.exp(x).sum(0),
)

# What would change the result, and has no plain form, is refused by name.
for name, attr in [
    ("add", "scale_x:0.5"),
    ("add", 'mkldnn_data_type:"bfloat16"'),
    ("fused_elementwise_add", "axis:0"),
    ("fused_elementwise_add", 'fuse_activation:"twist"'),
]:
    text = dump(f"onednn_op.{name}", [np.zeros(2)] * 2, attr, [2])
    refusal = subprocess.run(["pirc-opt"], input=text, capture_output=True, text=True, check=False)
    assert refusal.returncode == 1
    assert f"has the unknown attribute '{attr.split(':')[0]}'" in refusal.stderr, refusal.stderr
