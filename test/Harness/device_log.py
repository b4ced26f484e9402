"""Runs models on the host device, and gives the lines of its log."""

import tempfile
from pathlib import Path

from program import call

CARDS = Path(__file__).resolve().parents[1] / "Inputs/cards"
# Nothing is computed then, so a large model is quick.
ONLY_PLANS = {"PIRC_HOST_DEVICE_CARDS": ""}


def logged(*arguments, text="", environment=()):
    with tempfile.NamedTemporaryFile("r") as log:
        command = ["pirc-run", *map(str, arguments), "--device=cuda", "--cpu-fallback=false"]
        call(command, text, {"PIRC_HOST_DEVICE_LOG": log.name, **dict(environment)})
        return log.read().splitlines()


def launches(lines):
    return [line for line in lines if line.startswith("launch ")]
