# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import case, ints, main, randn


def best_paths(has_ends, potentials, transitions, lengths):
    """Tries every path."""

    def score(emitted, path):
        total = emitted[range(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum()
        return total + has_ends * (transitions[-1, path[0]] + transitions[-2, path[-1]])

    scores, paths = np.zeros(len(lengths)), np.zeros((len(lengths), lengths.max()), "int64")
    for i, (emitted, length) in enumerate(zip(potentials, lengths, strict=True)):
        candidates = map(list, itertools.product(range(len(transitions)), repeat=length))
        path = max(candidates, key=partial(score, emitted))
        scores[i], paths[i, :length] = score(emitted, path), path
    return scores, paths


for has_ends, lengths in itertools.product([False, True], [[4, 1, 3], [2, 2], [1]]):
    operands = [randn(len(lengths), 4, 4), randn(4, 4), np.array(lengths)]
    case("viterbi_decode", operands, partial(best_paths, has_ends), include_bos_eos_tag=has_ends)


def gather_tree(ids, parents):
    out, beams = np.zeros_like(ids), np.indices(ids.shape[1:])[1]
    for step in reversed(range(len(ids))):
        out[step] = np.take_along_axis(ids[step], beams, 1)
        beams = np.take_along_axis(parents[step], beams, 1)
    return out


for dtype in ("int32", "int64"):
    operands = [ints(0, 99, 5, 2, 3, dtype=dtype), ints(0, 3, 5, 2, 3, dtype=dtype)]
    case("gather_tree", operands, gather_tree)

main(__name__)
