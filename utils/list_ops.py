"""Writes docs/ops.md, the names of the ops, from `pirc-opt --op-reference`."""

import argparse
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE, COMMAND = ROOT / "docs/ops.md", "python3 utils/list_ops.py"
INTRODUCTION = f"""# The ops

These are the ops that pirc runs, by their names in Paddle 3. It also takes each one's in-place
form, such as `add_`, and the ops of a program's structure, such as `if` and `while`. The ops of
Paddle 1 and 2 are [read](legacy.md) as these: `matmul_v2` as `matmul`, and so on.

`pirc-run MODEL --info` names a model's ops that pirc [lacks](deployment.md#an-unsupported-op).
`pirc-opt --op-reference` prints every op's operands, attributes, dtypes and kernels.

After a build, `{COMMAND}` writes this page.
"""


def page(reference: str) -> str:
    text = INTRODUCTION
    for section in reference.split("\n## ")[1:]:
        family, *ops = section.split("\n### ")
        names = sorted(op.split()[0] for op in ops if "\npirc's own:" not in op)
        if names:
            listed = textwrap.fill(" ".join(f"`{name}`" for name in names), 100)
            text += f"\n## {family.strip()}\n\n{listed}\n"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the page is stale")
    parser.add_argument("--pirc-opt", default=ROOT / "build/bin/pirc-opt")
    args = parser.parse_args()
    text = page(subprocess.check_output([args.pirc_opt, "--op-reference"], text=True))
    if not args.check:
        PAGE.write_text(text)
    elif text != PAGE.read_text():
        sys.exit(f"error: docs/ops.md is stale. To refresh it, run: {COMMAND}")


if __name__ == "__main__":
    main()
