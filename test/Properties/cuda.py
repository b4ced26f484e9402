# RUN: %python %s
"""Random programs through the CUDA lowering. lit puts the host device behind it."""

from program import difference, run
from random_programs import Generator

for seed in range(16):
    generated = Generator(seed)
    for precision, tolerance in (("f32", 1e-4), ("f16", 3e-2)):
        flags = ("--device=cuda", "--cpu-fallback=false", f"--precision={precision}")
        results = run(generated.text, generated.program.inputs, *flags)
        for got, want in zip(results, generated.expected, strict=True):
            fault = difference(got, want, "f32", tolerance)
            assert not fault, f"seed {seed} in {precision}: {fault}\n{generated.text}"
