"""Asks llvm-mca how near the matrix product's inner loops come to the multiply peak.

usage: python utils/aarch64/inner_loops.py build-aarch64/lib/libpirc.so

The peak is the time of a loop's multiplications alone. llvm-mca models the core, and takes every
load for a hit in the first cache. It fails if a loop touches the stack, or is under 85%.
"""

import re
import subprocess
import sys
from pathlib import Path

TOOLS = Path(sys.prefix) / "bin"
LOOPS = [
    ("F32Product", "fmla", ["neoverse-n1", "neoverse-v1"]),
    ("DotProduct", "sdot", ["neoverse-n1", "neoverse-v1"]),
    ("I8mmProduct", "usmmla", ["neoverse-v1"]),
    ("Bf16Product", "bfdot", ["neoverse-v1"]),
]


def output_of(tool: str, *arguments: str, given: str = "") -> str:
    return subprocess.check_output([TOOLS / tool, *arguments], input=given, text=True)


def inner_loop(library: str, product: str, multiply: str) -> list[str]:
    """Of the loops without a branch in the widest tiles, the one that multiplies most."""
    pattern = rf"\S*compute(?:TileILi.ELi4|PanelILi4)E\S*{product}\S*"
    symbols = ",".join(re.findall(rf" t ({pattern})", output_of("llvm-nm", library)))
    text = output_of(
        "llvm-objdump", library, f"--disassemble-symbols={symbols}", "--no-show-raw-insn"
    )
    code = {int(at, 16): line for at, line in re.findall(r"^ +(\w+):\s+(.*)", text, re.M)}
    branches = {
        at: int(target[1], 16)
        for at, line in code.items()
        if (target := re.match(r"(?:b|b\.\w+|[ct]bn?z)\s.*?0x(\w+) <", line))
    }
    loops = [
        [code[at] for at in range(start, end, 4)]
        for end, start in branches.items()
        if start in code and start < end and not any(start <= at < end for at in branches)
    ]
    return max(loops, key=lambda loop: sum(line.startswith(multiply) for line in loop))


def cycles(loop: list[str], cpu: str) -> int:
    given = "\n".join(["top:", *loop, "b.ne top"])
    report = output_of("llvm-mca", "-mtriple=aarch64", f"-mcpu={cpu}", given=given)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def main() -> bool:
    print("| Instruction | Core | Multiplications | Others | Spills | Of peak |")
    print("|---|---|--:|--:|--:|--:|")
    passes = True
    for product, multiply, cpus in LOOPS:
        loop = inner_loop(sys.argv[1], product, multiply)
        products = [line for line in loop if line.startswith(multiply)]
        spills = sum(bool(re.search(r"\[(sp|x29)\b|^st", line)) for line in loop)
        for cpu in cpus:
            share = cycles(products, cpu) / cycles(loop, cpu)
            counts = f"{len(products)} | {len(loop) - len(products) + 1} | {spills}"
            print(f"| `{multiply}` | {cpu} | {counts} | {share:.0%} |")
            passes &= len(products) >= 24 and spills == 0 and share >= 0.85
    return passes


if __name__ == "__main__":
    sys.exit(not main())
