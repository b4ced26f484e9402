# RUN: %python %s %cases %S/../Paddle/mutation.pir
"""A damaged program ends in a result or in an error, and never in a crash."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

rng = random.Random(0)
ODD_VALUES = [
    0,
    -1,
    1,
    2,
    3,
    7,
    -7,
    2**31,
    -(2**63),
    2**63 - 1,
    0.5,
    1e300,
    "",
    "x",
    [],
    [0],
    None,
    True,
]


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, (dict, list)):
            yield from places(child)


def damage_json(text):
    program = json.loads(text)
    spots = list(places(program["program"]))
    numbers = [(node, key) for node, key in spots if isinstance(node[key], (int, float))]
    node, key = rng.choice(numbers if rng.random() < 0.7 else spots)
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = rng.choice(ODD_VALUES)
    return json.dumps(program)


def damage_text(text):
    tokens = re.findall(r"\w+|\W", text[text.index("{\n") :])
    tokens[rng.randrange(len(tokens))] = rng.choice(["", "-1", "99", *rng.sample(tokens, 3)])
    return "".join(tokens)


def exit_status(command, text):
    done = subprocess.run(
        command, input=text, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode == 0 or (done.returncode == 1 and done.stderr), f"{command}: {done}"
    return done.returncode


statuses = []
for folder in sorted(Path(sys.argv[1]).iterdir()) * 4:
    flags = [f"--input={file.stem}={file}" for file in folder.glob("inputs/*.npy")]
    flags += [f"--weights={file}" for file in folder.glob("*.pdiparams")]
    flags += ["--memory-limit=500", "--timeout=5"]
    statuses.append(
        exit_status(["pirc-run", "-", *flags], damage_json((folder / "inference.json").read_text()))
    )
# This program has a loop, which damage can make endless, so it is only compiled.
for _ in range(100):
    statuses.append(
        exit_status(["pirc-opt", "--pirc-pipeline"], damage_text(Path(sys.argv[2]).read_text()))
    )
assert set(statuses) == {0, 1}
