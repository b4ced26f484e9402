"""What the trials share."""

import re
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


def megabytes(field: str) -> float:
    """Of this process: VmRSS is what is resident now, and VmHWM its peak."""
    found = re.findall(rf"^{field}:\s*(\d+) kB", Path("/proc/self/status").read_text(), re.M)
    return int(found[0]) / 1024


def conclude(*checks: tuple[str, bool]) -> None:
    for finding, holds in checks:
        print("ok    " if holds else "FAILED", finding)
    sys.exit(0 if all(holds for _, holds in checks) else 1)
