"""Times PaddleOCR and RapidOCR, from a picture to its text, on pirc, Paddle and ONNX Runtime.

It needs pirc's wheel and
`pip install paddleocr==3.7.0 rapidocr==3.10.0 paddlepaddle==3.2.2 paddle2onnx onnxruntime`.
A model's folder holds its inference.yml, as Paddle publishes it, and an inference.onnx if
paddle2onnx cannot export it. If both have a quantised inference.mlirbc too, those get a column.
Nothing is downloaded.

Each pair of a package and an engine has a process of its own, and they take turns at each page.
The first page only warms them up, and no page is read twice.
"""

import argparse
import difflib
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

THREADS = len(os.sched_getaffinity(0))
ENGINES = {"pirc": "pirc", "Paddle": "paddle", "ONNX Runtime": "onnxruntime"}
# Long enough for the last engine's threads to stop spinning.
PAUSE_SECONDS = 0.25
Reader = Callable[[str], Sequence[str]]
reader: Reader  # In each worker.


def description(model: Path) -> Any:
    return yaml.safe_load((model / "inference.yml").read_text("utf-8"))


def open_paddleocr(engine: str, detector: Path, recogniser: Path) -> Reader:
    from paddleocr import PaddleOCR

    if engine == "pirc":
        import pirc

        pirc.integrations.paddleocr.register()
    ocr = PaddleOCR(
        engine=engine,
        device="cpu",
        cpu_threads=THREADS,
        engine_config={"intra_op_num_threads": THREADS} if engine == "onnxruntime" else None,
        text_detection_model_name=description(detector)["Global"]["model_name"],
        text_detection_model_dir=str(detector),
        text_recognition_model_name=description(recogniser)["Global"]["model_name"],
        text_recognition_model_dir=str(recogniser),
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
    )
    return lambda page: ocr.predict(page)[0]["rec_texts"]


def open_rapidocr(engine: str, detector: Path, recogniser: Path) -> Reader:
    from rapidocr import EngineType, RapidOCR

    if engine == "pirc":
        import pirc

        pirc.integrations.rapidocr.register()
    keys = recogniser / "keys.txt"
    keys.write_text("\n".join(description(recogniser)["PostProcess"]["character_dict"]), "utf-8")
    settings = {
        "Global.log_level": "error",
        "Global.use_cls": False,
        "Global.model_root_dir": str(detector.parent),
        "EngineConfig.onnxruntime.intra_op_num_threads": THREADS,
        "Rec.rec_keys_path": str(keys),
    }
    for stage, folder in (("Det", detector), ("Rec", recogniser)):
        settings[f"{stage}.engine_type"] = EngineType("paddle" if engine == "pirc" else engine)
        settings[f"{stage}.model_dir"] = str(folder)
        settings[f"{stage}.model_path"] = str(folder / "inference.onnx")
        settings[f"{stage}.cpu_math_library_num_threads"] = THREADS
    ocr = RapidOCR(params=settings)
    return lambda page: ocr(page).txts or []


CLIENTS = {"PaddleOCR": open_paddleocr, "RapidOCR": open_rapidocr}


def start(client: str, engine: str, models: list[Path]) -> None:
    global reader
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Standard output is for the table.
    if engine == "onnxruntime":
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    reader = CLIENTS[client](engine, *models)


def read(page: Path) -> tuple[float, str]:
    time.sleep(PAUSE_SECONDS)
    began = time.perf_counter()
    lines = reader(str(page))
    return time.perf_counter() - began, "\n".join(lines)


def stage(model: Path, folder: Path) -> Path:
    """Copies a model, and exports it to ONNX unless it has an inference.onnx."""
    folder.mkdir()
    for file in model.glob("inference.*"):
        shutil.copyfile(file, folder / file.name)
    if (folder / "inference.onnx").exists():
        return folder
    program = "json" if (folder / "inference.json").exists() else "pdmodel"
    files = [folder / f"inference.{x}" for x in (program, "pdiparams", "onnx")]
    # The default optimiser installs packages. ONNX Runtime folds constants by itself.
    arguments = "*sys.argv[1:], opset_version=17, optimize_tool='None'"
    export = f"import paddle2onnx, sys; paddle2onnx.export({arguments})"
    subprocess.run([sys.executable, "-c", export, *files], stdout=sys.stderr, check=True)
    return folder


def stage_quantized(model: Path, folder: Path) -> Path:
    folder.mkdir()
    for name in ("inference.yml", "inference.mlirbc"):
        shutil.copyfile(model / name, folder / name)
    return folder


def race(client: str, columns: list[tuple[str, list[Path]]], pages: list[Path]) -> list[str]:
    """Returns a row of the table."""
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        workers = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in columns]
        for worker, (engine, models) in zip(workers, columns, strict=True):
            worker.submit(start, client, engine, models).result()
        rounds = [[worker.submit(read, page).result() for worker in workers] for page in pages]
    by_engine = list(zip(*rounds[1:], strict=True))
    seconds = [statistics.mean(seconds for seconds, _ in own) for own in by_engine]
    if not any(text for _, text in by_engine[1]):
        sys.exit(f"error: {client} found no text on Paddle, so no recogniser was timed")
    agreements = [
        statistics.mean(
            difflib.SequenceMatcher(None, ours, paddles, autojunk=False).ratio()
            for (_, ours), (_, paddles) in zip(own, by_engine[1], strict=True)
        )
        for own, (engine, _) in zip(by_engine, columns, strict=True)
        if engine == "pirc"
    ]
    return [client, *(f"{x:.2f}" for x in seconds), ", ".join(f"{x:.1%}" for x in agreements)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("detector", type=Path)
    parser.add_argument("recogniser", type=Path)
    parser.add_argument("pages", nargs="+", type=Path, help="two pictures or more")
    args = parser.parse_args()
    if len(args.pages) < 2:
        parser.error("the first page only warms up, so give two or more")
    for file in (args.detector / "inference.yml", args.recogniser / "inference.yml", *args.pages):
        if not file.is_file():
            parser.error(f"{file}: no such file")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK="True")
        os.environ.update(PADDLE_PDX_CACHE_HOME=scratch)
        models = [stage(getattr(args, x), Path(scratch, x)) for x in ("detector", "recogniser")]
        columns = {name: (engine, models) for name, engine in ENGINES.items()}
        if all((model / "inference.mlirbc").exists() for model in models):
            columns["pirc, INT8"] = "pirc", [stage_quantized(x, x / "int8") for x in models]
        rows = [race(client, list(columns.values()), args.pages) for client in CLIENTS]
    print(f"Mean seconds a page, over {len(args.pages) - 1} pages, on {THREADS} threads\n")
    print("| Through |", " | ".join(columns), "| pirc's text like Paddle's |")
    print("|---|" + "--:|" * (len(columns) + 1))
    for row in rows:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
