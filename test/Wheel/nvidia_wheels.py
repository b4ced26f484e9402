"""With NVIDIA's wheels and no toolkit, the CUDA backend loads, and NVRTC compiles a kernel.

usage: nvidia_wheels.py [SITE-PACKAGES]
"""

import ctypes
import os
import re
import sys
import sysconfig
from pathlib import Path

packages = Path(sys.argv[1] if sys.argv[1:] else sysconfig.get_path("platlib")).resolve()
if sys.argv[2:] != ["--isolated"]:
    # The loader's cache would find a toolkit's libraries in their place.
    loader = re.search(r"/\S*/ld-\S*", Path("/proc/self/maps").read_text())[0]
    os.environ.pop("LD_LIBRARY_PATH", None)
    python = os.path.realpath(sys.executable)
    os.execv(loader, [loader, "--inhibit-cache", python, __file__, packages, "--isolated"])

backend = ctypes.CDLL(packages / "pirc/lib/libpirc_cuda.so")
backend.pircTryCompiler.restype = ctypes.c_char_p
assert not (fault := backend.pircTryCompiler()), fault
loaded = set(re.findall(r"/\S*/lib(?:nvrtc|cublas|cudnn)\S*", Path("/proc/self/maps").read_text()))
assert len(loaded) >= 4, loaded
assert all(file.startswith(f"{packages}/nvidia/") for file in loaded), loaded
