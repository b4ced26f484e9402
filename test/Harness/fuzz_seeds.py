"""Writes the fuzzers' first inputs, from the project's own tests.

usage: fuzz_seeds.py FOLDER   (with pirc-opt on PATH)
"""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import cases
import legacy_cases
from network import Network
from program import Program, transform
from random_programs import Generator

TESTS = Path(__file__).resolve().parents[1]
SPLATS = {"f": "0.5", "i": "1", "c": "(1.0, 1.0)"}
SPLIT = "// -----"
sys.path += [str(TESTS / "Ops"), str(TESTS / "Paddle/Legacy"), str(TESTS / "Properties")]


def shortened(program):
    """Large constants become one number, and each input's name lists its sizes."""
    text = re.sub(
        r'dense<"0x\w{600,}">( : \S+x(f|i|c))',
        lambda found: f"dense<{SPLATS[found[2]]}>{found[1]}",
        program.text(),
    )
    for (name, array), value in zip(program.inputs.items(), program.arguments, strict=True):
        argument, sizes = f"{value.name}: {value.type}", " ".join(map(str, array.shape))
        text = text.replace(argument, f'{argument} {{pd_op.name = "{name} {sizes}"}}', 1)
    return text


def all_cases():
    for file in sorted(TESTS.glob("Ops/*_ops.py")):
        importlib.import_module(file.stem)
    return cases.CASES


def op_programs():
    """A few cases of each op, with inputs and with weights in turn."""
    for op in sorted({each.op for each in all_cases()}):
        own = [each for each in cases.CASES if each.op == op]
        most = 12 if "conv" in op or "fused" in op else 4
        for index, each in enumerate(own[:: -(-len(own) // most)]):
            program = Program()
            each.add_to(program, cases.Mode("", first_constant=1 if index % 2 else sys.maxsize))
            yield program


def networks():
    restructure = importlib.import_module("restructure")
    for make in (restructure.pyramid,) * 3 + (restructure.normalized_sum, *restructure.SMALL):
        for hides_sizes in (False, True):
            net = Network(restructure.rng, hides_sizes)
            net.program.outputs = [x.value for x in make(net)[0]]
            yield net.program
    for seed in range(6):
        yield Generator(seed).program


def legacy_programs():
    """The first case of each op, and all whole programs."""
    for file in sorted(TESTS.glob("Paddle/Legacy/*.py")):
        importlib.import_module(file.stem)
    firsts = {each.name.split()[0]: each for each in reversed(legacy_cases.CASES)}
    return [each.program.encode() for each in firsts.values()]


def each_transformed(texts, *flags):
    """Leaves out those that pirc-opt refuses, as it does internal ops in Paddle's formats."""
    done = subprocess.run(
        ["pirc-opt", "--split-input-file", *flags],
        input=f"\n{SPLIT}\n".join(texts),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr[-3000:]
    return [text for text in done.stdout.split(SPLIT) if text.strip()]


def write(folder, seeds):
    assert seeds, folder
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds):
        (folder / str(index)).write_bytes(seed.encode() if isinstance(seed, str) else seed)


def small_files(pattern):
    files = sorted(TESTS.glob(pattern))
    return [file.read_bytes() for file in files if file.stat().st_size < 8192]


def main(folder):
    with np.errstate(all="ignore"):
        programs = [shortened(program) for program in (*op_programs(), *networks())]
    models = [*TESTS.glob("Inputs/cases/*/inference.json"), TESTS / "Paddle/mutation.pir"]
    stateful = (TESTS / "Compat/Inputs/regions-v1.mlir").read_text()
    programs += [stateful, transform(models[-1].read_text())]
    programs += [file.read_text() for file in sorted(TESTS.glob("Fuzz/Inputs/*.mlir"))]
    write(folder / "program", programs + each_transformed(programs, "--pirc-pipeline"))

    short = [text for text in programs if len(text) < 6000][::3]
    json = each_transformed(short, "--emit=paddle-json")
    write(folder / "json", json + small_files("Inputs/**/inference.json"))
    dumps = re.split(r"#--- .*\n", (TESTS / "Paddle/text.test").read_text())[1:]
    dumps += [models[-1].read_text(), re.sub(r"(?m)^", "[INFO] ", dumps[1])]
    write(folder / "text", each_transformed(short, "--emit=paddle-text") + dumps)
    write(folder / "legacy", legacy_programs())
    write(folder / "weights", small_files("Inputs/**/*.pdiparams"))
    write(folder / "npy", small_files("Inputs/cases/*/inputs/*.npy"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
