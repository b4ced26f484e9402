# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import case, ints, main, randn

REDUCERS = {"SUM": np.sum, "MEAN": np.mean, "MAX": np.max, "MIN": np.min}
JOINS = {"ADD": np.add, "MUL": np.multiply}
# Node 1 gets no message.
sources, destinations = np.int32([0, 1, 2, 3, 1, 2]), np.int32([2, 0, 2, 2, 3, 3])


def receive(how, messages, rows, count):
    out = np.zeros((count, *messages.shape[1:]), messages.dtype)
    for row in set(rows):
        out[row] = REDUCERS[how](messages[rows == row], 0)
    return out


def join(how, x, y):
    return np.stack([JOINS[how](a, b) for a, b in zip(x, y, strict=True)])


def segment_pool(how, x, ids):
    return receive(how, x, ids, ids.max() + 1), None


def send_u_recv(how, x, sources, destinations, size):
    count = size[0] if size[0] > 0 else len(x)
    counts = np.int32(np.bincount(destinations, minlength=count)) if how == "MEAN" else None
    return receive(how, x[sources], destinations, count), counts


def send_ue_recv(joined, how, x, y, sources, destinations, _):
    return receive(how, join(joined, x[sources], y), destinations, len(x)), None


def send_uv(joined, x, y, sources, destinations):
    return join(joined, x[sources], y[destinations])


for how in REDUCERS:
    for x in (randn(4, 2, 3), randn(4), ints(-9, 9, 4, 3)):
        case("segment_pool", [x, np.array([1, 1, 1, 3])], partial(segment_pool, how), pooltype=how)
        for size in (0, 6):
            operands = [x, sources, destinations, size]
            case("send_u_recv", operands, partial(send_u_recv, how), reduce_op=how)
for joined, how in itertools.product(JOINS, REDUCERS):
    operands = [randn(4, 2, 1), randn(6, 3), sources, destinations, 0]
    reference = partial(send_ue_recv, joined, how)
    case("send_ue_recv", operands, reference, message_op=joined, reduce_op=how)
for joined in JOINS:
    operands = [randn(4, 3), randn(4, 2, 3), sources, destinations]
    case("send_uv", operands, partial(send_uv, joined), message_op=joined)

main(__name__)
