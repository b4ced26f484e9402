"""Converts a Paddle 2 model to the format of Paddle 3.2 and later, with pirc-opt.

usage: python utils/convert_pdmodel.py MODEL.pdmodel OUTPUT_FOLDER
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description="Converts a Paddle 2 model to Paddle 3's format.")
    parser.add_argument("model", type=Path, help="a .pdmodel, with its .pdiparams beside it")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    os.environ["PATH"] += f"{os.pathsep}{Path(__file__).resolve().parents[1] / 'build/bin'}"
    flags = ["--emit=paddle-json", "--paddle-format=3", f"-o={args.folder / 'inference.json'}"]
    return subprocess.call(["pirc-opt", *flags, "--", args.model])


if __name__ == "__main__":
    sys.exit(main())
