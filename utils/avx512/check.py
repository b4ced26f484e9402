"""Runs lit tests on the AVX-512 and bf16 kernels, on a CPU that has only AVX2.

usage: .toolchain/bin/python utils/avx512/check.py [test/FILE-OR-FOLDER...]

The kernels are compiled to LLVM IR for AVX-512, and from there for AVX2, which splits each vector
in two. Instructions.cpp stands in for the few instructions that have no portable form.
"""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD, TOOLS = ROOT / "build", ROOT / ".toolchain/bin"
OUT = BUILD / "avx512"
TARGETS = "-DHWY_DISABLED_TARGETS=(~(HWY_AVX3_ZEN4|HWY_SSE2))"
INCLUDES = ("include", "build/include", "lib/Kernels/SIMD", ".toolchain/include")
CLANG = [str(TOOLS / "clang++"), "-std=c++20", "-O2", "-fPIC", "-w"]
FLOATS, VNNI = "<16 x float>", "@llvm.x86.avx512.vpdpbusd.512"
INTRINSIC = re.compile(r"declare (<.*?>) @llvm\.(x86\.avx512\w*\.([\w.]+)\.512)\((.*)\).*")


def define(declaration: re.Match[str]) -> str:
    """A definition that hands the intrinsic's operands to Instructions.cpp."""
    result, name, operation, listed = declaration.groups()
    types = listed.replace(" immarg", "").split(", ")
    callee = f"@emulate{operation.title().replace('.', '')}"
    spills = "".join(
        f"%p{i} = alloca {t}, align 64\nstore {t} %a{i}, ptr %p{i}\n" for i, t in enumerate(types)
    )
    return (
        f"declare void {callee}(ptr{', ptr' * len(types)})\n"
        f"define internal {result} @{name}"
        f"({', '.join(f'{t} %a{i}' for i, t in enumerate(types))}) alwaysinline {{\n"
        f"%out = alloca {result}, align 64\n{spills}"
        f"call void {callee}(ptr %out{''.join(f', ptr %p{i}' for i in range(len(types)))})\n"
        f"%result = load {result}, ptr %out\nret {result} %result\n}}"
    )


def compile_for_avx2(source: Path) -> str:
    flags = ["-DNDEBUG", TARGETS, *(f"-I{ROOT / folder}" for folder in INCLUDES)]
    text = subprocess.check_output([*CLANG, *flags, "-S", "-emit-llvm", "-o-", source], text=True)
    # This instruction is written as assembly.
    text, count = re.subn(r'asm "vpdpbusd[^"]*", "[^"]*"', VNNI, text)
    if count:
        text += f"\ndeclare {FLOATS} {VNNI}({FLOATS}, {FLOATS}, {FLOATS})\n"
    text = INTRINSIC.sub(define, text).replace("@llvm.x86.avx512", "@x86.avx512")
    text = re.sub(r"\+(avx512\w+|evex512|gfni),", "", text)
    target = str(OUT / f"{source.stem}.o")
    subprocess.run([*CLANG, "-c", "-xir", "-", "-o", target], input=text, text=True, check=True)
    return target


def main() -> None:
    subprocess.run([ROOT / "utils/build"], check=True)
    OUT.mkdir(exist_ok=True)
    sources = [
        *(ROOT / "lib/Kernels/SIMD").glob("*.cpp"),
        Path(__file__).with_name("Instructions.cpp"),
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = shlex.join(pool.map(compile_for_avx2, sources))
    ask: list[str | Path] = [TOOLS / "ninja", "-t", "commands", "-s", "lib/libpirc.so"]
    link = subprocess.check_output(ask, cwd=BUILD, text=True)
    link = link.replace("lib/libPircSimdKernels.a", objects, 1)
    link = re.sub(r"-Xlinker --dependency-file=\S+|lib/libPircSimdKernels.a", "", link)
    link = link.replace("-o lib/libpirc.so", f"-o {OUT.name}/libpirc.so")
    subprocess.run(link, shell=True, cwd=BUILD, check=True)
    tests = sys.argv[1:] or [f"{ROOT}/test/Ops", f"{ROOT}/test/Properties/restructure.py"]
    environment = {**os.environ, "LD_LIBRARY_PATH": str(OUT)}
    sys.exit(subprocess.run([ROOT / "utils/test", *tests], env=environment, check=False).returncode)


if __name__ == "__main__":
    main()
