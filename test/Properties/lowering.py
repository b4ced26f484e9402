# RUN: %python %s
from random_programs import Generator, check_pass, transform

check_pass(["--pd-select-kernels"], lambda _, after: "phi_kernel.call" in after)
check_pass(["--pd-select-kernels=skip=simd", "--phi-inplace"], lambda _, after: "onednn" in after)
check_pass(["--pd-select-kernels", "--phi-inplace"], lambda _, after: " inplace " in after)
check_pass(["--pirc-pipeline"], lambda _, after: "simd" in after, run_flags=("--threads=3",))

# Nothing runs these, but the verifier checks each operand's place and dtype.
for seed in range(20):
    lowered = transform(Generator(seed).text, "--pirc-pipeline=device=cuda precision=f16")
    assert "#gpu" in transform(lowered, "--phi-verify-inplace")
