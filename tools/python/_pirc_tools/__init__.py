"""Puts the wheel's tools on PATH. It is apart from `pirc` so as not to import NumPy."""

import os
import signal
import sys


def _become(tool: str) -> None:
    # Python ignores this signal, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    path = os.path.join(os.path.dirname(__file__), "..", "pirc", "bin", tool)
    os.execv(path, [tool, *sys.argv[1:]])


def opt() -> None:
    _become("pirc-opt")


def run() -> None:
    _become("pirc-run")
