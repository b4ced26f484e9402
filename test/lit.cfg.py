import os
import shutil
import sys
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parents[1]
build = Path(os.environ.get("PIRC_BUILD_DIR", root / "build"))
shared = root.parent / "shared"

config.name = "pirc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".pir", ".py", ".test"]
config.excludes = ["Harness", "Inputs", "OnGpu", "lit.cfg.py"]
config.test_source_root = str(root / "test")
config.test_exec_root = str(build / "test")

tools = [
    build / "bin",
    Path(sys.prefix) / "libexec/llvm",
    Path(sys.prefix) / "bin",
    os.environ["PATH"],
]
config.environment["PATH"] = os.pathsep.join(map(str, tools))
config.environment["PYTHONPATH"] = f"{root}/test/Harness{os.pathsep}{build}/python"
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["PIRC_CUDA_BACKEND"] = str(build / "lib/libpirc_host_device.so")
# NumPy's threads would compete with the other tests'.
config.environment["OPENBLAS_NUM_THREADS"] = "1"
# The runtime is tried with the system's compilers, where it has any.
compilers = {"C": shutil.which("gcc") or "clang", "CXX": shutil.which("g++") or "clang++"}
config.substitutions += [
    ("%system_compilers", " ".join(f"-DCMAKE_{x}_COMPILER={y}" for x, y in compilers.items())),
    ("%python", sys.executable),
    ("%example", str(root / "docs/examples/shapes")),
    ("%root", str(root)),
    ("%build", str(build)),
    ("%shared", str(shared)),
    ("%cases", str(root / "test/Inputs/cases")),
]
if (shared / "models").is_dir():
    config.available_features.add("shared")
if (build / "lib/libpirc_cuda.so").exists():
    config.available_features.add("cuda-toolkit")
