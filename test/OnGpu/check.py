"""Runs the numeric tests on a GPU, with no CPU fallback, and times pirc beside PyTorch.

It goes on past failures, and ends within 10 minutes. What had no time counts as a failure.
"""

import os
import site
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
START = time.monotonic()
TESTS_END, RACES_END = 260, 580


def prepend(variable, folders):
    os.environ[variable] = os.pathsep.join([*map(str, folders), os.environ.get(variable, "")])


def run(deadline, command):
    """Returns whether it passed, and prints what a user should see."""
    name = " ".join(Path(word).name for word in command if word != sys.executable)
    left = max(START + deadline - time.monotonic(), 0.01)
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=left, check=False)
    except subprocess.TimeoutExpired:
        print(f"OUT OF TIME: {name}", flush=True)
        return False
    if done.returncode:
        print(f"FAILED: {name}\n{(done.stdout + done.stderr)[-3000:]}", flush=True)
    elif deadline == RACES_END:
        print(done.stdout, end="", flush=True)
    return not done.returncode


def python(script, *arguments):
    return [sys.executable, str(script), *map(str, arguments)]


def main():
    # The backend finds NVIDIA's wheels as it does when pip has put it beside them.
    for folder in map(Path, site.getsitepackages()):
        if (folder / "nvidia/cu13").is_dir() and not (ROOT / "nvidia").exists():
            (ROOT / "nvidia").symlink_to(folder / "nvidia")
    prepend("PATH", [ROOT / "bin"])
    prepend("PYTHONPATH", [ROOT / "test/Harness", ROOT / "test/Ops"])
    os.environ |= {"PIRC_ROOT": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
    example = ["pirc-run", ROOT / "docs/examples/shapes", "--random-inputs", "--device=cuda"]
    probe = subprocess.run(example, capture_output=True, text=True, check=False)
    if "cannot be used" in probe.stderr:
        sys.exit(probe.stderr.strip())

    sys.path.append(str(ROOT / "test/Harness"))
    from networks import NETWORKS, OPS

    from cases import CUDA_MODES

    races = [
        python(HERE / "race.py", name, batch)
        for name, network in NETWORKS.items()
        for batch in network.batches
    ]
    tests = [
        ["pirc-unit-tests", "--gtest_brief=1", f"--gtest_filter={x}"]
        for x in ("Gpu.*", "*0_cuda", "*2_cuda")
    ]
    tests.append(python(ROOT / "test/Properties/cuda.py"))
    for mode in range(len(CUDA_MODES)):
        tests += [python(HERE / "numeric.py", x.stem, mode) for x in ROOT.glob("test/Ops/*_ops.py")]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for race in races:
            pool.submit(run, TESTS_END, [*race, "--warm-up"])
        passed = list(pool.map(partial(run, TESTS_END), tests))
    print(f"{sum(passed)} of {len(passed)} groups of numeric tests passed\n")

    print("| Work | pirc, ms | Peer | Peer, ms | Peer / pirc | Target |\n" + "|---" * 6 + "|")
    # It loads pirc beside PyTorch, which would otherwise have loaded an older libstdc++.
    preload = ["env", f"LD_PRELOAD={ROOT}/lib/libstdc++.so.6"]
    races.append(preload + python(HERE / "race.py", "OCR recogniser", 6, "--widths"))
    races += [python(HERE / "race.py", op) for op in OPS]
    passed += [run(RACES_END, race) for race in races]
    sys.exit(0 if all(passed) else 1)


main()
