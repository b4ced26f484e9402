# RUN: %python %s
from cases import FEATURES
from random_programs import check_pass

check_pass(["--pd-select-kernels"], lambda _, after: "phi_kernel.call" in after)
if "onednn" in FEATURES:
    check_pass(
        ["--pd-select-kernels=skip=simd", "--phi-inplace"], lambda _, after: "onednn" in after
    )
check_pass(["--pd-select-kernels", "--phi-inplace"], lambda _, after: " inplace " in after)
check_pass(["--pirc-pipeline"], lambda _, after: "simd" in after, run_flags=("--threads=3",))
