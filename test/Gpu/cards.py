# REQUIRES: cuda-toolkit
# RUN: %python %s %shared/models
"""The real cuDNN plans each convolution and attention for four cards, and no kernel spills.

usage: cards.py FOLDER-OF-MODELS   (without it, only the op tests' cases are tried)
"""

import collections
import os
import re
import sys
import tempfile
from pathlib import Path

import cases
from device_log import CARDS, logged
from fuzz_seeds import all_cases
from program import Program, call, input_flags
from weights import with_weights

# A kernel of pirc's own takes over from each of these.
EXPECTED = [
    # A T4 has no tensor cores for bf16, nor does cuDNN have attention for it.
    r"t4 (bf16|\w+ attention) ",
]


def logs_of_ops(folder):
    for dtype in ("f16", "bf16", "f32"):
        program = Program()
        for each in all_cases():
            if re.search("conv|attention", each.op) and each.takes(dtype):
                each.add_to(program, cases.Mode("", dtype, first_constant=1))
        yield logged("-", *input_flags(program.inputs, folder), text=program.text())


def logs_of_models(models, folder):
    for model in sorted(path.parent for path in models.glob("*/inference.json")):
        arguments = with_weights(model, folder)
        arguments += [f"--input={file.stem}={file}" for file in model.glob("inputs/*.npy")]
        yield logged(*arguments, "--random-inputs", "--precision=f16", environment=PTXAS)


PTXAS = {"PIRC_HOST_DEVICE_PTXAS": "1"}
with tempfile.TemporaryDirectory() as scratch:
    driver = Path(__file__).parent / "Inputs/driver.c"
    call(["clang", "-shared", "-fPIC", driver, "-o", f"{scratch}/libcuda.so.1"], "")
    os.environ |= {"LD_LIBRARY_PATH": scratch, "PIRC_CACHE_DIR": scratch}
    os.environ["PIRC_HOST_DEVICE_CARDS"] = str(CARDS)
    logs = [*logs_of_ops(Path(scratch)), *logs_of_models(Path(sys.argv[1]), Path(scratch))]

    # Compiled plans are read back, and so not written again.
    written = {file: file.stat().st_ino for file in Path(scratch).glob("attention-*")}
    next(logs_of_ops(Path(scratch)))
    assert written and written == {file: file.stat().st_ino for file in written}

lines = [line for log in logs for line in log]
planned = collections.Counter(line.split()[1] for line in lines if line.startswith("plans "))
refused = {line.removeprefix("refuses ") for line in lines if line.startswith("refuses ")}
print(dict(planned), len(refused), "refused")
assert len(planned) == 4 and min(planned.values()) > 50
unexpected = sorted(x for x in refused if not any(re.match(each, x) for each in EXPECTED))
assert not unexpected, "\n".join(unexpected)

spills = re.findall(r"(\d+) bytes spill stores", "\n".join(lines))
print(len(spills), "kernels")
assert set(spills) <= {"0"}, "\n".join(x for x in lines if re.search(" is PIRC|spill", x))
