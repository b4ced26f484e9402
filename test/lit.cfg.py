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
config.excludes = ["Harness", "Inputs", "OnGpu", "Wheel", "lit.cfg.py"]
config.test_source_root = str(root / "test")
config.test_exec_root = str(build / "test")

tools = [
    build / "emulated",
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
compilers = "-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++"
if gcc := shutil.which("g++"):
    folder = Path(gcc).parent
    compilers = f"-DCMAKE_C_COMPILER={folder}/gcc -DCMAKE_CXX_COMPILER={gcc}"
    compilers += f" -DCMAKE_EXE_LINKER_FLAGS=-B{folder}"
config.substitutions += [
    ("%system_compilers", compilers),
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
for feature, option in (("sanitizers", "PIRC_SANITIZE"), ("onednn", "PIRC_USE_ONEDNN")):
    if f"{option}:BOOL=ON" in (build / "CMakeCache.txt").read_text():
        config.available_features.add(feature)
# utils/aarch64/check has put scripts there, which run the tools under QEMU.
if (build / "emulated").is_dir():
    config.available_features.add("aarch64")
    config.environment["QEMU_CPU"] = os.environ.get("QEMU_CPU", "")
else:
    config.available_features |= {os.uname().machine, "host-device"}
config.environment["PIRC_TEST_FEATURES"] = " ".join(config.available_features)
