# RUN: %python %s
import itertools

import numpy as np

from cases import randn, uniform
from legacy_cases import UNREAD, Filled, case, floats, i32, i64, main, old_case
from reference import softmax

x, row = randn(2, 3, 4), randn(5)

for name in ("sum", "mean", "max", "min", "prod", "all", "any"):
    op, function = f"reduce_{name}", getattr(np, name)
    source = x > 0 if name in ("all", "any") else x
    case(op, function(source, 0), X=source)
    case(op, function(source, (0, 2), keepdims=True), X=source, dim=[0, -1], keep_dim=True)
    case(op, function(source), X=source, dim=[1], reduce_all=True)
    old_case(op, function(source).reshape(1), X=source, dim=[0], reduce_all=True)
case("reduce_sum", x.sum(keepdims=True), X=x, dim=[0], reduce_all=True, keep_dim=True)
case("reduce_sum", x.sum(), X=x, dim=[])
case("reduce_sum", x.sum(1), X=x, dim=[Filled(1, "int64", is_attribute=True)])
case("reduce_sum", (x > 0).sum(1), X=x > 0, dim=[1], in_dtype=0, out_dtype=3)
old_case("reduce_sum", i32(6), X=i32(1, 2, 3), dim=[0], in_dtype=-1, out_dtype=-1)
old_case("reduce_max", row.max(keepdims=True), X=row, dim=[-1])
case("mean", x.mean(), X=x)
old_case("mean", floats(x.mean()), X=x)
case("logsumexp", np.log(np.exp(x).sum(1)), X=x, axis=[1])
case("frobenius_norm", np.sqrt((x**2).sum((1, 2))), X=x, dim=[1, 2])
case("p_norm", np.linalg.norm(x, 2, -1), X=x)
case("p_norm", np.linalg.norm(x, 1, 1, True), X=x, porder=1.0, axis=1, keepdim=True)
case("p_norm", abs(x).max(0), X=x, porder=np.inf, axis=0)
case("p_norm", np.linalg.norm(x), X=x, asvector=True)
old_case("p_norm", floats(np.linalg.norm(row)), X=row, axis=0)
lengths = np.sqrt((x**2).sum(1, keepdims=True) + 0.5)
case("norm", {"Out": x / lengths, "Norm": lengths}, X=x, axis=1, epsilon=0.5)
case("norm", {"Out": x / lengths, "Norm": UNREAD}, X=x, axis=-2, epsilon=0.5, is_test=True)

case("softmax", softmax(x, -1), X=x)
case("softmax", softmax(x, 1), X=x, axis=1, use_cudnn=False, data_format="AnyLayout", is_test=True)
case("log_softmax", np.log(softmax(x, 1)), X=x, axis=1)
case("cumsum", x.cumsum(-1), X=x)
case("cumsum", x.cumsum(), X=x, flatten=True)
case("cumsum", x[:, ::-1].cumsum(1)[:, ::-1] - x, X=x, axis=1, exclusive=True, reverse=True)
case("cumsum", i32(1, 3, 6), X=i32(1, 2, 3), axis=0)

for op, function in (("arg_max", np.argmax), ("arg_min", np.argmin)):
    case(op, function(x, 1), X=x, axis=np.int64(1))
    old_case(op, function(x, -1), X=x, axis=np.int64(-1), dtype=-1)
    old_case(op, function(row, keepdims=True), X=row, axis=np.int64(0))
    want = function(x, 2, keepdims=True).astype("int32")
    case(op, want, X=x, axis=np.int64(2), keepdims=True, dtype=2)
    case(op, function(x), X=x, axis=np.int64(0), flatten=True)


def ranked(axis, sign, count=None):
    order = np.argsort(sign * x, axis).take(range(count or x.shape[axis]), axis)
    return {"Out": np.take_along_axis(x, order, axis), "Indices": order}


case("argsort", ranked(-1, 1), X=x)
case("argsort", ranked(1, -1), X=x, axis=1, descending=True)
for op in ("top_k", "top_k_v2"):
    case(op, ranked(-1, -1, 1), X=x)
    case(op, ranked(-1, -1, 3), X=x, k=3)
    case(op, ranked(-1, -1, 2), X=x, K=i32(2), k=1)
case("top_k_v2", ranked(1, 1, 2), X=x, k=2, axis=1, largest=False, sorted=True)

ids = i64(5, 2, 5, 9, 2, 2)
found = dict(zip(("Out", "Indices", "Index", "Counts"), np.unique(ids, 1, 1, 1), strict=True))
flags = {"return_index": True, "return_inverse": True, "return_counts": True}
case("unique", found, X=ids, dtype=3, is_sorted=True, **flags)
case("unique", {"Out": found["Out"], "Index": UNREAD}, X=ids, dtype=3, is_sorted=True)
# The first version keeps values in the order in which they appear.
old_case("unique", {"Out": i64(5, 2, 9), "Index": i32(0, 1, 0, 2, 1, 1)}, X=ids, dtype=2)

for flips in itertools.product([False, True], repeat=2):
    a, b = randn(2, 3, 4), randn(4, 5)
    x_given, y_given = (m.swapaxes(-1, -2) if f else m for m, f in zip((a, b), flips, strict=True))
    operands = {"X": x_given, "Y": y_given}
    case("matmul", a @ b / 2, transpose_X=flips[0], transpose_Y=flips[1], alpha=0.5, **operands)
    case("matmul_v2", a @ b, trans_x=flips[0], trans_y=flips[1], **operands)
batch, vector, other = randn(2, 4, 5), randn(4), randn(5)
for op in ("matmul", "matmul_v2", "bmm"):
    case(op, x @ batch, X=x, Y=batch)
case("matmul", x @ vector, X=x, Y=vector, head_number=1, fused_reshape_Out=[], Scale_x=1.0)
case("matmul_v2", row @ other, X=row, Y=other)
old_case("matmul", floats(row @ other), X=row, Y=other)
case("dot", row @ other, X=row, Y=other)
wide, narrow, bias = randn(12, 5), randn(4, 5), randn(5)
case("mul", x.reshape(2, 12) @ wide, X=x, Y=wide)
case("mul", x @ narrow, X=x, Y=narrow, x_num_col_dims=2, y_num_col_dims=1, scale_y=[1.0])
case("mul", x.reshape(2, 12) @ wide, X=x, Y=wide.reshape(3, 4, 5), y_num_col_dims=2)
case("mul", np.tensordot(x, batch.swapaxes(0, 1), 1), X=x, Y=batch.swapaxes(0, 1), x_num_col_dims=2)
case("fc", x.reshape(2, 12) @ wide, Input=x, W=wide)
want = np.maximum(x @ narrow + bias, 0)
case("fc", want, Input=x, W=narrow, Bias=bias, in_num_col_dims=2, activation_type="relu")
case("addmm", 2 * bias + 3 * x[0] @ narrow, X=x[0], Y=narrow, Input=bias[None], Alpha=3.0, Beta=2.0)
slots = {"Out": x @ batch, "InnerCache": [UNREAD] * 2, "XShape": [UNREAD] * 2}
case("einsum", slots, Operands=[x, batch], equation="bij,bjk->bik")
square = uniform(-1, 1, 2, 3, 3) + 3 * np.eye(3)
case("inverse", {"Output": np.linalg.inv(square)}, Input=square)


def best_path(emissions, transitions):
    def score(path):
        return emissions[range(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum()

    path = max(itertools.product(range(len(transitions)), repeat=len(emissions)), key=score)
    return score(path), path


transitions, counts = randn(4, 4), i64(3, 2)
paths = [best_path(own[:count], transitions) for own, count in zip(x, counts, strict=True)]
want = {"Scores": floats(*(s for s, _ in paths)), "Path": i64(paths[0][1], [*paths[1][1], 0])}
given = {"Input": x, "Transition": transitions, "Length": counts}
case("viterbi_decode", want, include_bos_eos_tag=False, **given)

main(__name__)
