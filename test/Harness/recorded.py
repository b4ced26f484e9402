"""Programs that Paddle built, with their inputs and its results. See utils/differential."""

import json
from dataclasses import dataclass

import numpy as np

from program import difference, element_of, run


@dataclass
class Recorded:
    text: str
    inputs: dict
    results: list

    def size(self):
        return len(self.text) // 8 + sum(x.nbytes for x in (*self.inputs.values(), *self.results))

    def fault(self, *flags):
        try:
            results = run(self.text, self.inputs, *flags)
        except AssertionError as error:
            return " ".join(str(error).split())
        for i, (got, want) in enumerate(zip(results, self.results, strict=True)):
            if got.dtype != want.dtype:
                return f"result {i} is {got.dtype}, not {want.dtype}"
            if fault := difference(got, want, element_of(want), 1e-4, floor=2e-6):
                return f"result {i} with {flags}: {' '.join(fault.split())[:200]}"
        return None


def save(path, cases):
    """One index and one block of numbers compress far better than an entry for each array."""
    arrays = [x for case in cases.values() for x in (*case.inputs.values(), *case.results)]
    index = {
        "cases": {name: [x.text, list(x.inputs), len(x.results)] for name, x in cases.items()},
        "types": [[x.dtype.str, x.shape] for x in arrays],
    }
    blocks = {"index": json.dumps(index).encode(), "data": b"".join(x.tobytes() for x in arrays)}
    np.savez_compressed(path, **{key: np.frombuffer(x, "uint8") for key, x in blocks.items()})


def load(path):
    stored = np.load(path)
    index, data, arrays = json.loads(stored["index"].tobytes()), stored["data"].tobytes(), []
    for dtype, shape in index["types"]:
        arrays.append(np.ndarray(shape, dtype, data))
        data = data[arrays[-1].nbytes :]
    take = iter(arrays).__next__
    return {
        name: Recorded(text, {key: take() for key in inputs}, [take() for _ in range(count)])
        for name, (text, inputs, count) in index["cases"].items()
    }
