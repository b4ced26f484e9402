"""Runs the folders that check_legacy.py wrote through a Paddle's predictor.

It has to work with Paddle 1.8, and so with Python 3.7.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

import numpy as np
import paddle


def run(folder: Path) -> None:
    core = (paddle.base if hasattr(paddle, "base") else paddle.fluid).core
    programs = [folder / name for name in ("inference.pdmodel", "__model__", "model")]
    weights = [folder / name for name in ("inference.pdiparams", "__params__", "params")]
    files = [str(file) for file in programs + weights if file.exists()]
    if len(files) == 1:
        os.replace(files[0], folder / "__model__")
    config = core.AnalysisConfig(*files) if len(files) == 2 else core.AnalysisConfig(str(folder))
    config.disable_glog_info()
    config.switch_ir_optim(False)
    config.switch_use_feed_fetch_ops(False)
    if hasattr(config, "disable_mkldnn"):
        config.disable_mkldnn()
    predictor = core.create_paddle_predictor(config)
    for file in sorted(folder.glob("inputs*.npz")):
        for name, array in np.load(file).items():
            tensor = predictor.get_input_tensor(name)
            tensor.reshape(array.shape)
            getattr(tensor, "_copy_from_cpu_bind", tensor.copy_from_cpu)(array)
        predictor.zero_copy_run()
        names = predictor.get_output_names()
        results = [predictor.get_output_tensor(name).copy_to_cpu() for name in names]
        np.savez(folder / file.name.replace("inputs", "outputs"), *results)


if __name__ == "__main__":
    print(paddle.__version__, flush=True)
    for case in map(Path, sys.argv[1:]):
        # A process each, because Paddle aborts on some faults.
        if os.fork() == 0:
            try:
                run(case)
            except Exception as error:
                (case / "error").write_text(str(error))
            os._exit(0)
        os.wait()
