"""A detector on a very large page: memory must follow its live values, and time its pixels."""

import argparse
import json
import os
import statistics
import subprocess
from typing import Any

from process import BUILD, conclude

SMALL, LARGE, ROUNDS = 1280, 4000, 3
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--input", default="x")
args = parser.parse_args()


def run(side: int, *flags: str) -> dict[str, Any]:
    image = f"--input={args.input}=1x3x{side}x{side}xf32"
    command = [str(BUILD / "bin/pirc-run"), args.model, image, "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        report: dict[str, Any] = json.loads(child.stdout.read() if child.stdout else "")
        _, child.returncode, usage = os.wait4(child.pid, 0)
    return report | {"peak_mb": usage.ru_maxrss / 1024}


def ms_per_pixel(side: int) -> float:
    return float(run(side, f"--benchmark={3 * LARGE // side}")["median_ms"]) / side**2


peak, live = run(LARGE)["peak_mb"], run(LARGE, "--profile")["live_mb"]
ratio = statistics.median(ms_per_pixel(LARGE) / ms_per_pixel(SMALL) for _ in range(ROUNDS))
conclude(
    (f"the peak is {peak:.0f} MB, for a largest live set of {live:.0f} MB", peak <= 2 * live + 100),
    (f"a pixel takes {ratio:.2f} times as long at {LARGE} as at {SMALL}", ratio <= 1.3),
)
