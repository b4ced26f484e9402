"""One very large page through a detector, and then small ones: its memory must come back."""

import argparse
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pirc
from process import conclude, megabytes

LARGE, SMALL, RUNS, MOST_MB = 3008, 320, 200, 150
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
model = pirc.load(parser.parse_args().model)


def check(name: str, runner: pirc.Model | pirc.Session, threads: int) -> tuple[str, bool]:
    def run(side: int) -> None:
        runner.run(np.ones((1, 3, side, side), "float32"))

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, [LARGE] * min(threads, 2)))
        before = megabytes("VmRSS")
        list(pool.map(run, [SMALL] * RUNS))
    after = megabytes("VmRSS")
    return f"{name}: {before:.0f} MB, and {after:.0f} MB after {RUNS} small runs", after < MOST_MB


conclude(
    check("a session", model.session(), 1),
    check("one thread", model, 1),
    check("four threads", model, 4),
)
