import os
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

tools = [build / "bin", Path(sys.prefix) / "libexec/llvm", os.environ["PATH"]]
config.environment["PATH"] = os.pathsep.join(map(str, tools))
config.environment["PYTHONPATH"] = str(root / "test/Harness")
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["PIRC_CUDA_BACKEND"] = str(build / "lib/libpirc_host_device.so")
# NumPy's threads would compete with the other tests'.
config.environment["OPENBLAS_NUM_THREADS"] = "1"
config.substitutions += [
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
