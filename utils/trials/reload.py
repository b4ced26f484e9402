"""Many loads, runs and drops of a model: nothing may leak."""

import argparse
import ctypes
import gc
import os
import sys
from pathlib import Path

import numpy as np
import pirc
from process import conclude, megabytes


class MallocInfo(ctypes.Structure):
    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("used", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


def holdings() -> dict[str, float]:
    libc = ctypes.CDLL(None)
    libc.mallinfo2.restype = MallocInfo
    libc.malloc_trim(0)
    info = libc.mallinfo2()
    return {
        "kB from malloc": (info.used + info.mapped) / 1024,
        "MB resident": megabytes("VmRSS"),
        "mappings": len(Path("/proc/self/maps").read_text().splitlines()),
        "open files": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }


# malloc counts what its threads have cached as in use.
if "GLIBC_TUNABLES" not in os.environ:
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0"
    os.execv(sys.executable, sys.orig_argv)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", type=Path, help="a folder with inputs/NAME.npy")
parser.add_argument("--loads", type=int, default=500)
args = parser.parse_args()

# Dropping a model must not wait for the collector.
gc.disable()
inputs = {file.stem: np.load(file) for file in (args.model / "inputs").glob("*.npy")}
counts = []
# The first few fill caches.
for loads in (20, args.loads):
    for _ in range(loads):
        pirc.load(args.model).run(inputs)
    counts.append(holdings())
# The smallest block, leaked in each of 500 loads, would show.
slack = {"kB from malloc": 16, "MB resident": 2, "mappings": 4}
conclude(
    *(
        (
            f"{name}: {before:.0f}, and {counts[1][name]:.0f} after {args.loads} more loads",
            counts[1][name] <= before + slack.get(name, 0),
        )
        for name, before in counts[0].items()
    )
)
