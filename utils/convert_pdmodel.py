"""Converts a Paddle 2 model to Paddle 3's format. Needs paddlepaddle 3.

usage: python utils/convert_pdmodel.py MODEL.pdmodel OUTPUT_FOLDER
"""

import argparse
import shutil
from pathlib import Path

import paddle


def main() -> None:
    parser = argparse.ArgumentParser(description="Converts a Paddle 2 model to Paddle 3's format.")
    parser.add_argument("model", type=Path, help="a .pdmodel, with its .pdiparams beside it")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    paddle.enable_static()
    with paddle.pir_utils.OldIrGuard():
        old = paddle.static.deserialize_program(args.model.read_bytes())
    args.folder.mkdir(parents=True, exist_ok=True)
    program = paddle.pir.translate_to_pir(old.desc)
    paddle.base.core.serialize_pir_program(program, str(args.folder / "inference.json"))
    # Weight files are the same in both versions.
    shutil.copyfile(args.model.with_suffix(".pdiparams"), args.folder / "inference.pdiparams")


if __name__ == "__main__":
    main()
